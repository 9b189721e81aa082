/*
 * The greeting. Each end has a session number, which grows whenever it loses the path. An end is
 * established once it hears its own number back, so both start from nothing after any break,
 * even one that only one of them noticed.
 */
#include <stdio.h>
#include <stdlib.h>

#include "control/link/peer_private.h"
#include "dataplane/wire/frame.h"

void zf_peer_init(struct zf_peer *peer, const struct zf_peer_config *config)
{
    *peer = (struct zf_peer){.config = *config, .session = config->self->incarnation};
}

void zf_peer_release(struct zf_peer *peer)
{
    free(peer->links);
}

static void forget_session(struct zf_peer *peer)
{
    peer->established = false;
    peer->changed = true;
    peer->hellos = 0;
    peer->hello_due = 0;
    peer->probing = (struct zf_probing){0};
    peer->comparison = (struct zf_comparison){0};
    zf_peer_links_restart(peer);
}

void zf_peer_lose(struct zf_peer *peer)
{
    forget_session(peer);
    peer->session++;
    peer->hello.session = 0;
    peer->challenger = 0;
}

static void establish(struct zf_peer *peer)
{
    peer->established = true;
    peer->changed = true;
    peer->file = (struct zf_file_news){.digest = peer->hello.file_digest,
                                       .keepalive = peer->hello.keepalive};
    zf_peer_begin_comparison(peer);
}

/* A peer that has restarted leaves its old self silent, so the path is soon free for it. */
static enum zf_greeting weigh_challenge(struct zf_peer *peer, uint64_t incarnation, uint64_t now)
{
    if (peer->challenger != incarnation) {
        peer->challenger = incarnation;
        peer->challenged_at = now;
    }
    return now - peer->challenged_at > 3 * peer->config.self->keepalive ? ZF_GREETING_IMPOSTOR
                                                                        : ZF_GREETING_IGNORED;
}

enum zf_greeting zf_peer_take_hello(struct zf_peer *peer, const struct zf_message_hello *hello,
                                    uint64_t now)
{
    bool same_life = hello->incarnation == peer->hello.incarnation;

    if (!hello->session || !hello->path_id || !zf_keepalive_is_sound(hello->keepalive))
        return ZF_GREETING_IGNORED;
    if (peer->established && !same_life)
        return weigh_challenge(peer, hello->incarnation, now);
    if (same_life && hello->session < peer->hello.session)
        return ZF_GREETING_IGNORED;
    if (!same_life || hello->session != peer->hello.session) {
        /* A number serves one session only, or old hellos could bring that session back. */
        peer->session += peer->established;
        forget_session(peer);
    }
    peer->hello = *hello;
    peer->hello_is_owed |= !hello->established;
    if (!peer->established && hello->peer_session == peer->session)
        establish(peer);
    return ZF_GREETING_ACCEPTED;
}

static void take_record(struct zf_peer *peer, const struct zf_message_record *record)
{
    if (record->type == ZF_MESSAGE_LINK)
        zf_peer_take_link(peer, &record->link);
    else if (record->type == ZF_MESSAGE_PROBE)
        zf_peer_send_record(
            peer, &(struct zf_message_record){ZF_MESSAGE_PROBE_ACK, .probe = record->probe}, 0);
    else if (record->type == ZF_MESSAGE_PROBE_ACK)
        zf_peer_take_probe_ack(peer, record->probe.mtu);
    else if (record->type == ZF_MESSAGE_ITEMS_WANTED)
        zf_peer_send_items(peer, record->items_wanted.first);
    else if (record->type == ZF_MESSAGE_ITEM)
        zf_peer_take_item(peer, &record->item);
    else if (record->type == ZF_MESSAGE_FILE)
        zf_peer_take_file(peer, &record->file);
}

void zf_peer_take_message(struct zf_peer *peer, struct zf_message_reader *reader)
{
    struct zf_message_record record;

    if (!zf_message_next(reader, &record) || record.type != ZF_MESSAGE_SESSION ||
        !peer->hello.session || record.session.from != peer->hello.session ||
        record.session.to != peer->session)
        return;
    /* It has our number, so the hello that said so was merely lost. */
    if (!peer->established)
        establish(peer);
    while (zf_message_next(reader, &record))
        take_record(peer, &record);
}

struct zf_message zf_peer_begin_message(const struct zf_peer *peer)
{
    struct zf_message_session session = {peer->session, peer->hello.session};
    struct zf_message message = {0};

    zf_message_add(&message, &(struct zf_message_record){ZF_MESSAGE_SESSION, .session = session});
    return message;
}

void zf_peer_send_message(const struct zf_peer *peer, const struct zf_message *message)
{
    peer->config.send(peer->config.context, peer->hello.path_id, message, 0);
}

void zf_peer_send_record(const struct zf_peer *peer, const struct zf_message_record *record,
                         unsigned mtu)
{
    struct zf_message message = zf_peer_begin_message(peer);

    zf_message_add(&message, record);
    peer->config.send(peer->config.context, peer->hello.path_id, &message, mtu);
}

static void send_hello(const struct zf_peer *peer)
{
    const struct zf_peer_config *config = &peer->config;
    struct zf_message_record record = {
        ZF_MESSAGE_HELLO,
        .hello = {.incarnation = config->self->incarnation,
                  .session = peer->session,
                  .peer_session = peer->hello.session,
                  .file_digest = config->self->file_digest,
                  .keepalive = config->self->keepalive,
                  .path_id = config->path_id,
                  .mtu = config->mtu,
                  .established = peer->established},
    };
    struct zf_message message = {0};

    snprintf(record.hello.node, ZF_MESSAGE_NAME_SIZE, "%s", config->self->node);
    snprintf(record.hello.port, ZF_MESSAGE_NAME_SIZE, "%s", config->port);
    snprintf(record.hello.to_node, ZF_MESSAGE_NAME_SIZE, "%s", config->node);
    snprintf(record.hello.to_port, ZF_MESSAGE_NAME_SIZE, "%s", config->node_port);
    zf_message_add(&message, &record);
    config->send(config->context, 0, &message, 0);
}

uint64_t zf_peer_run(struct zf_peer *peer, uint64_t now)
{
    if (peer->hello_is_owed || (!peer->established && now >= peer->hello_due)) {
        send_hello(peer);
        peer->hello_is_owed = false;
        peer->hello_due = now + zf_repeat_period(peer->hellos++);
    }
    if (!peer->established)
        return peer->hello_due;

    uint64_t probes_due = zf_peer_run_probes(peer, now);
    uint64_t file_due = zf_peer_run_file(peer, now);
    uint64_t comparison_due = zf_peer_run_comparison(peer, now);
    uint64_t links_due = zf_peer_run_links(peer, now);
    uint64_t due = ZF_MIN(probes_due, file_due);

    due = ZF_MIN(due, comparison_due);
    return ZF_MIN(due, links_due);
}

bool zf_peer_is_usable(const struct zf_peer *peer)
{
    return peer->established && peer->probing.mtu >= ZF_MTU_MIN;
}
