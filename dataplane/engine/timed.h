/*
 * Precision Time packets, which are stamped as they leave and as they arrive: the control thread's
 * side. Each crosses one link, and goes straight to the control thread at the other end, whatever
 * the interfaces' states and keys. docs/timestamps.md says how stamps are taken.
 */
#pragma once

#include "dataplane/device/stamp.h"
#include "dataplane/engine/engine.h"

enum {
    ZF_TIMED_MAX = 64 /* bytes, which any PTREQ or PTRSP fits */
};

/* Both are called from zf_engine_receive(), and may transmit. */
struct zf_timed_listener {
    /*
     * A PTREQ or PTRSP with good CRCs. Returns why it is dropped, or ZF_DROP_NONE. The stamp's kind
     * is ZF_STAMP_NONE if that is missing or stale, as for a port's first packets.
     */
    enum zf_drop (*arrived)(void *context, uint32_t iface, const uint8_t *packet, size_t size,
                            struct zf_stamp stamp);
    /*
     * At most once for each packet, and never if it was dropped or its stamp is missing. On a port
     * this may come after the answer to the packet, by up to ZF_STAMP_PATIENCE.
     */
    void (*departed)(void *context, uint32_t iface, uint64_t cookie, struct zf_stamp stamp);
    void *context;
};

/* With no listener, or NULL, arrivals are dropped as unsupported. */
void zf_engine_listen_timed(struct zf_engine *engine, const struct zf_timed_listener *listener);

/* Like zf_engine_transmit(). A port begins to take stamps when it is first given such a packet. */
void zf_engine_transmit_timed(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                              size_t size, uint64_t cookie);

/* What the link of an interface gives now. The counts are those of its whole port. */
struct zf_stamp_status {
    enum zf_stamp_kind kind; /* ZF_STAMP_NONE while the link is down */
    const char *why;         /* why that kind, in a few words */
    uint64_t taken;
    uint64_t missing;
    uint64_t stale; /* they came, but belonged to another frame */
};

struct zf_stamp_status zf_engine_stamp_status(const struct zf_engine *engine, uint32_t iface);
