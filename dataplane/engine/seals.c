/*
 * Seals the frames that go to other nodes, and opens theirs. docs/seals.md has the rules.
 */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/engine/port_private.h"
#include "dataplane/engine/replay.h"

/* A node that misses a peer greets it five times a second. */
#define TROUBLE_MEMORY (2 * ZF_SECOND)

/* What lasts for one session of a path. Only the window changes once it is published. */
struct zf_session_seal {
    struct zf_path_keys keys;
    struct zf_replay_window window;
};

static void release_session(void *session)
{
    if (session)
        sodium_memzero(session, sizeof(struct zf_path_keys));
    free(session);
}

void zf_path_set_keys(struct zf_path *path, const struct zf_path_keys *keys)
{
    struct zf_session_seal *session = NULL;

    if (keys && path->seal && !sodium_memcmp(&path->seal->keys, keys, sizeof(*keys)))
        return;
    if (keys) {
        session = zf_alloc_aligned(sizeof(*session));
        session->keys = *keys;
    }
    zf_engine_retire(path->port->engine, atomic_exchange(&path->seal, session), release_session);
}

static size_t covered_size(const uint8_t *seal)
{
    return ZF_SEAL_SIZE - ZF_SEAL_COUNTER_AT + zf_seal_length(seal);
}

/* Several nodes use the greeting key and could choose one counter, so this tag has no nonce. */
static void tag_greeting(const struct zf_port *port, const uint8_t *seal, uint8_t *tag)
{
    crypto_generichash(tag, ZF_SEAL_TAG_SIZE, seal + ZF_SEAL_COUNTER_AT, covered_size(seal),
                       port->greeting_key, ZF_SEAL_KEY_SIZE);
}

static void tag_in_session(const uint8_t *key, const uint8_t *seal, uint8_t *tag)
{
    uint8_t nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES] = {0};
    uint8_t nothing = 0;

    memcpy(nonce + 4, seal + ZF_SEAL_COUNTER_AT, 8);
    crypto_aead_chacha20poly1305_ietf_encrypt_detached(&nothing, tag, NULL, &nothing, 0,
                                                       seal + ZF_SEAL_COUNTER_AT,
                                                       covered_size(seal), NULL, nonce, key);
}

/* Moves the headers below the link header forward, and returns the seal, which has no tag yet. */
static uint8_t *insert_seal(const struct zf_port *port, const struct zf_unsealed *frame,
                            uint16_t path_id, uint64_t counter)
{
    struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_SEALED, 0, path_id, port->fabric_id};
    size_t below = frame->header_size - ZF_LINK_HEADER_SIZE;
    uint8_t *seal = frame->start + below - ZF_SEAL_SIZE;

    memmove(frame->start - ZF_SEAL_SIZE, frame->start, below);
    zf_link_header_store(seal, &header);
    zf_store_be32(seal + ZF_SEAL_COUNTER_AT, counter >> 32);
    zf_store_be32(seal + ZF_SEAL_COUNTER_AT + 4, counter);
    zf_store_be16(seal + ZF_SEAL_LENGTH_AT, ZF_LINK_HEADER_SIZE + frame->load_size);
    if (port->framing.udp)
        zf_frame_finish_udp(zf_frame_ipv4(seal + ZF_LINK_HEADER_SIZE),
                            ZF_SEAL_SIZE + frame->load_size);
    return seal;
}

/* The clock counts them, so that they go on rising when a port is closed and opened again. */
void zf_seal_greeting(struct zf_port *port, const struct zf_unsealed *frame)
{
    port->last_greeting = ZF_MAX(port->last_greeting + 1, zf_now());

    uint8_t *seal = insert_seal(port, frame, ZF_SEAL_GREETING, port->last_greeting);
    tag_greeting(port, seal, seal + ZF_SEAL_TAG_AT);
}

/* The counter belongs to the path, so no nonce repeats even if a session's keys come back. */
void zf_seal_on_path(struct zf_path *path, uint16_t peer_path_id, const struct zf_unsealed *frame)
{
    const struct zf_session_seal *session = atomic_load_explicit(&path->seal, memory_order_acquire);
    uint64_t counter = atomic_fetch_add_explicit(&path->sealed_frames, 1, memory_order_relaxed);
    uint8_t *seal = insert_seal(path->port, frame, peer_path_id, counter);

    /* A path that was just lost has no keys, and its peer would take no frame anyway. */
    if (session)
        tag_in_session(session->keys.sending, seal, seal + ZF_SEAL_TAG_AT);
    else
        memset(seal + ZF_SEAL_TAG_AT, 0, ZF_SEAL_TAG_SIZE);
}

static enum zf_drop check_greeting(const struct zf_port *port, const uint8_t *seal)
{
    struct zf_link_header inner = zf_link_header_load(seal + ZF_SEAL_SIZE);
    uint8_t tag[ZF_SEAL_TAG_SIZE];

    if (inner.kind != ZF_LINK_MESSAGE || inner.link_id)
        return ZF_DROP_BAD_SEAL;
    tag_greeting(port, seal, tag);
    return crypto_verify_16(tag, seal + ZF_SEAL_TAG_AT) ? ZF_DROP_BAD_SEAL : ZF_DROP_NONE;
}

static enum zf_drop check_on_path(const struct zf_port *port, unsigned path_id, const uint8_t *seal)
{
    uint8_t tag[ZF_SEAL_TAG_SIZE];

    if (path_id > atomic_load_explicit(&port->path_count, memory_order_acquire))
        return ZF_DROP_BAD_SEAL;

    struct zf_session_seal *session =
        atomic_load_explicit(&port->paths[path_id - 1]->seal, memory_order_acquire);
    if (!session)
        return ZF_DROP_BAD_SEAL;
    tag_in_session(session->keys.receiving, seal, tag);
    if (crypto_verify_16(tag, seal + ZF_SEAL_TAG_AT))
        return ZF_DROP_BAD_SEAL;
    return zf_replay_admit(&session->window, zf_seal_counter(seal)) ? ZF_DROP_NONE
                                                                    : ZF_DROP_REPLAYED_FRAME;
}

static enum zf_drop check_seal(const struct zf_port *port, const uint8_t *frame,
                               struct zf_frame_view *view)
{
    const uint8_t *seal = frame + view->offset;
    struct zf_link_header header = zf_link_header_load(seal);

    if (!zf_is_seal(seal))
        return ZF_DROP_UNSEALED_FRAME;
    if (!port->sealed)
        return ZF_DROP_UNEXPECTED_SEAL;
    if (header.count || header.fabric_id != port->fabric_id || !zf_seal_skip(frame, view))
        return ZF_DROP_BAD_SEAL;
    return header.link_id == ZF_SEAL_GREETING ? check_greeting(port, seal)
                                              : check_on_path(port, header.link_id, seal);
}

enum zf_drop zf_seal_open(struct zf_port *port, const uint8_t *frame, struct zf_frame_view *view,
                          uint64_t now)
{
    bool greets = !zf_link_header_load(frame + view->offset).link_id;
    enum zf_drop drop = check_seal(port, frame, view);

    if (drop && greets) {
        atomic_store_explicit(&port->seal_trouble, drop, memory_order_relaxed);
        atomic_store_explicit(&port->seal_trouble_at, now, memory_order_relaxed);
    }
    return drop;
}

enum zf_drop zf_port_seal_trouble(const struct zf_port *port)
{
    return zf_now() < port->seal_trouble_at + TROUBLE_MEMORY ? port->seal_trouble : ZF_DROP_NONE;
}
