/* Each end repeats its record of a link until the other acknowledges that version. */
#include "base/alloc.h"
#include "control/link/peer_private.h"

/* In one turn, so that a path with thousands of links does not overrun its peer. */
enum {
    MESSAGES_AT_ONCE = 64
};

uint32_t zf_peer_add_link(struct zf_peer *peer, uint32_t index, const struct zf_message_link *ours)
{
    struct zf_peer_link *link = ZF_APPEND(peer->links, peer->link_count);

    link->index = index;
    link->ours = *ours;
    zf_peer_announce(peer, link);
    return peer->link_count - 1;
}

void zf_peer_renumber_links(struct zf_peer *peer, const uint32_t *successor)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < peer->link_count; i++) {
        peer->links[i].index = successor[peer->links[i].index];
        if (peer->links[i].index != ZF_NONE)
            peer->links[kept++] = peer->links[i];
    }
    peer->link_count = kept;
    peer->link_cursor = 0;
}

static void owe(struct zf_peer *peer, struct zf_peer_link *link)
{
    link->owed = true;
    peer->links_are_owed = true;
}

void zf_peer_announce(struct zf_peer *peer, struct zf_peer_link *link)
{
    link->ours.version = ++peer->link_version;
    link->acknowledged = false;
    peer->link_rounds = 0;
    peer->links_due = 0;
}

void zf_peer_links_restart(struct zf_peer *peer)
{
    for (struct zf_peer_link *link = peer->links; link < peer->links + peer->link_count; link++) {
        link->heard = link->denied = false;
        link->changed = true;
        link->ours.acknowledged = 0;
        zf_peer_announce(peer, link);
    }
}

static struct zf_peer_link *find_link(struct zf_peer *peer, const struct zf_message_link *theirs)
{
    for (uint32_t tried = 0; tried < peer->link_count; tried++) {
        struct zf_peer_link *link = &peer->links[peer->link_cursor];
        const struct zf_message_link *ours = &link->ours;

        peer->link_cursor = (peer->link_cursor + 1) % peer->link_count;
        if (ours->serial == theirs->peer_serial && ours->iface == theirs->peer_iface &&
            ours->peer_serial == theirs->serial && ours->peer_iface == theirs->iface)
            return link;
    }
    return NULL;
}

static void deny(struct zf_peer *peer, const struct zf_message_link *theirs)
{
    struct zf_message_record record = {
        ZF_MESSAGE_LINK,
        .link = {theirs->peer_serial, theirs->serial, theirs->peer_iface, theirs->iface,
                 .version = ++peer->link_version, .acknowledged = theirs->version}};

    zf_peer_send_record(peer, &record, 0);
}

void zf_peer_take_link(struct zf_peer *peer, const struct zf_message_link *theirs)
{
    struct zf_peer_link *link = find_link(peer, theirs);

    if (!link) {
        if (theirs->answer_wanted && theirs->link_id)
            deny(peer, theirs);
        return;
    }
    link->acknowledged |= theirs->acknowledged == link->ours.version;
    if (theirs->answer_wanted)
        owe(peer, link);
    if ((link->heard || link->denied) && (int32_t)(theirs->version - link->theirs.version) <= 0)
        return;
    /* With another ID it has been removed and added again, and counts from nothing. */
    link->reset_is_wanted |= link->heard && theirs->link_id == link->theirs.link_id &&
                             theirs->resets != link->theirs.resets;
    link->theirs = *theirs;
    link->ours.acknowledged = theirs->version;
    link->heard = theirs->link_id != 0;
    link->denied = !link->heard;
    link->changed = peer->changed = true;
}

static void send_owed(struct zf_peer *peer)
{
    struct zf_message message = zf_peer_begin_message(peer);
    unsigned sent = 0;

    for (struct zf_peer_link *link = peer->links; link < peer->links + peer->link_count; link++) {
        struct zf_message_record record = {ZF_MESSAGE_LINK, .link = link->ours};

        if (!link->owed)
            continue;
        record.link.answer_wanted = !link->acknowledged;
        if (!zf_message_add(&message, &record)) {
            zf_peer_send_message(peer, &message);
            if (++sent == MESSAGES_AT_ONCE)
                return;
            message = zf_peer_begin_message(peer);
            zf_message_add(&message, &record);
        }
        link->owed = false;
    }
    zf_peer_send_message(peer, &message);
    peer->links_are_owed = false;
}

static void repeat_unacknowledged(struct zf_peer *peer, uint64_t now)
{
    peer->links_due = ZF_NEVER;
    for (struct zf_peer_link *link = peer->links; link < peer->links + peer->link_count; link++) {
        if (!link->acknowledged) {
            owe(peer, link);
            peer->links_due = now + zf_repeat_period(peer->link_rounds);
        }
    }
    peer->link_rounds++;
}

uint64_t zf_peer_run_links(struct zf_peer *peer, uint64_t now)
{
    if (now >= peer->links_due)
        repeat_unacknowledged(peer, now);
    if (peer->links_are_owed)
        send_owed(peer);
    return peer->links_are_owed ? now + ZF_MILLISECOND : peer->links_due;
}
