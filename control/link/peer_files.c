/* Tells the peer of a new file, and where the two have different digests, finds the items. */
#include <stdio.h>
#include <string.h>

#include "control/link/peer_private.h"

enum {
    NAMED_MAX = 4
};

void zf_peer_begin_comparison(struct zf_peer *peer)
{
    peer->comparison = (struct zf_comparison){
        .running = peer->established && peer->file.digest != peer->config.self->file_digest};
    peer->changed = true;
}

void zf_peer_announce_file(struct zf_peer *peer)
{
    peer->file.due = peer->file.rounds = 0;
    zf_peer_begin_comparison(peer);
}

static void send_file(const struct zf_peer *peer, bool answer_wanted)
{
    const struct zf_self *self = peer->config.self;
    struct zf_message_record record = {ZF_MESSAGE_FILE,
                                       .file = {self->file_version, peer->file.version,
                                                answer_wanted, self->file_digest, self->keepalive}};

    zf_peer_send_record(peer, &record, 0);
}

void zf_peer_take_file(struct zf_peer *peer, const struct zf_message_file *file)
{
    if (file->acknowledged == peer->config.self->file_version)
        peer->file.acknowledged = file->acknowledged;
    if ((int32_t)(file->version - peer->file.version) > 0 &&
        zf_keepalive_is_sound(file->keepalive)) {
        peer->file.version = file->version;
        peer->file.digest = file->digest;
        peer->file.keepalive = file->keepalive;
        zf_peer_begin_comparison(peer);
        /* The answers show which of our links its file still has. */
        for (uint32_t i = 0; i < peer->link_count; i++)
            zf_peer_announce(peer, &peer->links[i]);
    }
    if (file->answer_wanted)
        send_file(peer, false);
}

uint64_t zf_peer_run_file(struct zf_peer *peer, uint64_t now)
{
    if (peer->file.acknowledged == peer->config.self->file_version)
        return ZF_NEVER;
    if (now >= peer->file.due) {
        send_file(peer, true);
        peer->file.due = now + zf_repeat_period(peer->file.rounds++);
    }
    return peer->file.due;
}

void zf_peer_send_items(const struct zf_peer *peer, uint32_t first)
{
    const struct zf_self *self = peer->config.self;
    struct zf_message message = zf_peer_begin_message(peer);

    for (size_t i = first; i < self->item_count; i++) {
        struct zf_message_record record = {ZF_MESSAGE_ITEM,
                                           .item = {i, self->item_count, self->items[i].digest}};

        snprintf(record.item.name, sizeof(record.item.name), "%s", self->items[i].name);
        if (!zf_message_add(&message, &record))
            break;
    }
    zf_peer_send_message(peer, &message);
}

/* `only_on` is the one node whose file has the item, or NULL if both have it. */
static void note(struct zf_comparison *comparison, const char *item, const char *only_on)
{
    struct zf_error earlier = comparison->named;

    if (comparison->differences++ < NAMED_MAX)
        zf_error_set(&comparison->named, "%s%s%s%s%s%s", earlier.text, earlier.text[0] ? ", " : "",
                     item, only_on ? " (only on " : "", only_on ? only_on : "", only_on ? ")" : "");
}

/* Notes our items that sort before `name`, or all that are left if it is NULL. */
static void pass_ours(struct zf_peer *peer, const char *name)
{
    const struct zf_self *self = peer->config.self;
    struct zf_comparison *comparison = &peer->comparison;

    while (comparison->ours < self->item_count &&
           (!name || strcmp(self->items[comparison->ours].name, name) < 0))
        note(comparison, self->items[comparison->ours++].name, self->node);
}

void zf_peer_take_item(struct zf_peer *peer, const struct zf_message_item *item)
{
    const struct zf_self *self = peer->config.self;
    struct zf_comparison *comparison = &peer->comparison;

    if (!comparison->running || item->index != comparison->next)
        return;
    pass_ours(peer, item->name);
    if (comparison->ours == self->item_count ||
        strcmp(self->items[comparison->ours].name, item->name) != 0)
        note(comparison, item->name, peer->config.node);
    else if (self->items[comparison->ours++].digest != item->digest)
        note(comparison, item->name, NULL);
    comparison->due = 0;
    if (++comparison->next >= item->total) {
        pass_ours(peer, NULL);
        comparison->running = false;
        peer->changed = true;
    }
}

uint64_t zf_peer_run_comparison(struct zf_peer *peer, uint64_t now)
{
    struct zf_comparison *comparison = &peer->comparison;

    if (!comparison->running)
        return ZF_NEVER;
    if (now >= comparison->due) {
        struct zf_message_record wanted = {ZF_MESSAGE_ITEMS_WANTED,
                                           .items_wanted = {comparison->next}};

        zf_peer_send_record(peer, &wanted, 0);
        comparison->due = now + zf_repeat_period(0);
    }
    return comparison->due;
}

bool zf_peer_file_problem(const struct zf_peer *peer, struct zf_error *problem)
{
    const struct zf_comparison *comparison = &peer->comparison;
    char more[40] = "";

    if (comparison->running || !comparison->differences)
        return false;
    if (comparison->differences > NAMED_MAX)
        snprintf(more, sizeof(more), " and %zu more", comparison->differences - NAMED_MAX);
    zf_error_set(problem,
                 "the topology files of nodes %s and %s differ in %s%s; run the same file on both",
                 peer->config.self->node, peer->config.node, comparison->named.text, more);
    return true;
}
