/* What the parts of the link protocol share. Each `run` returns when it is next due. */
#pragma once

#include "base/clock.h"
#include "control/link/peer.h"
#include "control/topology/link_limits.h"

/* A message that starts with the session, as all on an established path do. */
struct zf_message zf_peer_begin_message(const struct zf_peer *peer);
void zf_peer_send_message(const struct zf_peer *peer, const struct zf_message *message);
void zf_peer_send_record(const struct zf_peer *peer, const struct zf_message_record *record,
                         unsigned mtu);

/* The wait before a repeat: short at first, and longer for a peer that may not be there at all. */
static inline uint64_t zf_repeat_period(unsigned repeats)
{
    return (repeats < 25 ? 20 : 200) * ZF_MILLISECOND;
}

/* A longer one would keep a dead path up for good, and its node from ever coming back. */
static inline bool zf_keepalive_is_sound(uint64_t keepalive)
{
    return keepalive >= ZF_KEEPALIVE_MIN && keepalive <= ZF_KEEPALIVE_MAX;
}

/* peer_links.c */
void zf_peer_links_restart(struct zf_peer *peer);
void zf_peer_take_link(struct zf_peer *peer, const struct zf_message_link *theirs);
uint64_t zf_peer_run_links(struct zf_peer *peer, uint64_t now);

/* peer_mtu.c */
void zf_peer_take_probe_ack(struct zf_peer *peer, unsigned mtu);
uint64_t zf_peer_run_probes(struct zf_peer *peer, uint64_t now);

/* peer_files.c */
void zf_peer_begin_comparison(struct zf_peer *peer);
void zf_peer_take_file(struct zf_peer *peer, const struct zf_message_file *file);
uint64_t zf_peer_run_file(struct zf_peer *peer, uint64_t now);
void zf_peer_send_items(const struct zf_peer *peer, uint32_t first);
void zf_peer_take_item(struct zf_peer *peer, const struct zf_message_item *item);
uint64_t zf_peer_run_comparison(struct zf_peer *peer, uint64_t now);
