/* The switch's loop over the packets of a pass: those from bundles, and from links in memory. */
#include "dataplane/relay/loop_private.h"

/* Packets in a row that fit one shortcut, and whose ECRCs are all good or all bad. */
struct run {
    unsigned count;
    bool intact;
};

ZF_ALWAYS_INLINE struct run measure_sized(const struct zf_shortcut_test *test, size_t size,
                                          const struct zf_packet *packets, unsigned count)
{
    bool intact = packets->checked || zf_loop_ecrc_ok(packets->bytes, size);
    const struct zf_packet *next = packets + 1;

    for (; next < packets + count; next++) {
        if (ZF_UNLIKELY(next->iface != packets->iface) || ZF_UNLIKELY(next->size != size) ||
            !zf_shortcut_fits(test, next->bytes))
            break;
        if (ZF_LIKELY(intact) ? !next->checked && ZF_UNLIKELY(!zf_loop_ecrc_ok(next->bytes, size))
                              : next->checked || zf_loop_ecrc_ok(next->bytes, size))
            break;
    }
    return (struct run){next - packets, intact};
}

static __attribute__((noinline)) struct run measure(const struct zf_ingress *ingress,
                                                    const struct zf_shortcut *shortcut,
                                                    const struct zf_packet *packets, unsigned count)
{
    struct zf_shortcut_test test = zf_shortcut_test_of(shortcut, ingress->table, packets->bytes);
    size_t size = shortcut->size;
    struct run run;

    ZF_BY_SIZE(size, run = measure_sized(&test, size, packets, count));
    return run;
}

/* A call to memcpy() would cost more than the copy of a small packet does. */
ZF_ALWAYS_INLINE void copy_after_head(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size <= 48) {
        if (size > 32)
            memcpy(to + 16, from + 16, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else {
        for (size_t at = 16; at < size - 32; at += 32)
            *(zf_bytes32 *)(to + at) = *(const zf_bytes32 *)(from + at);
        *(zf_bytes32 *)(to + size - 32) = *(const zf_bytes32 *)(from + size - 32);
    }
}

ZF_ALWAYS_INLINE void copy_sized(const struct zf_shortcut *shortcut, size_t size,
                                 struct rte_mbuf **frames, const struct zf_packet *packets,
                                 unsigned count)
{
    const struct zf_chute chute = shortcut->chute;
    const struct zf_relay_flips flips = shortcut->flips;

    for (size_t i = 0; i < count; i++) {
        const uint8_t *from = packets[i].bytes;
        uint8_t *to = zf_chute_fill(&chute, frames[i], size);

        copy_after_head(to, from, size);
        zf_relay_flip(&flips, to, from, size);
    }
}

/* False if there are too few buffers. */
static __attribute__((noinline)) bool send_copies(const struct zf_shortcut *shortcut,
                                                  const struct zf_packet *packets, unsigned count)
{
    struct rte_mbuf **frames = zf_chute_add_new(&shortcut->chute, count);
    size_t size = shortcut->size;

    if (ZF_LIKELY(frames))
        ZF_BY_SIZE(size, copy_sized(shortcut, size, frames, packets, count));
    return frames;
}

/* False if the link leads to a port, or to another worker's endpoint. */
ZF_ALWAYS_INLINE bool pass_on(struct zf_worker *worker, const struct zf_shortcut *shortcut,
                              const struct zf_packet *packets, unsigned count)
{
    const struct zf_relay_flips flips = shortcut->flips;
    uint32_t peer = shortcut->link->peer;
    struct zf_packet *arrivals = shortcut->link->port ? NULL : zf_arrivals(worker, peer, count);
    size_t size = shortcut->size;

    for (unsigned i = 0; arrivals && i < count; i++) {
        uint8_t *bytes = packets[i].bytes;

        arrivals[i] = (struct zf_packet){bytes, peer, size, packets[i].frame, true};
        zf_relay_flip(&flips, bytes, bytes, size);
    }
    return arrivals;
}

ZF_ALWAYS_INLINE void send_on(struct zf_worker *worker, const struct zf_shortcut *shortcut,
                              const struct zf_packet *packets, unsigned count)
{
    if (shortcut->chute.backlog ? send_copies(shortcut, packets, count)
                                : pass_on(worker, shortcut, packets, count))
        return;
    for (unsigned i = 0; i < count; i++) {
        struct zf_packet packet = {packets[i].bytes, shortcut->egress, shortcut->size,
                                   packets[i].frame, true};

        zf_relay_flip(&shortcut->flips, packet.bytes, packet.bytes, packet.size);
        zf_cross(worker, packet, shortcut->link);
    }
}

static bool is_same_flow(const struct zf_packet *packet, const struct zf_packet *first)
{
    const uint64_t within_lot = (uint64_t)(ZF_LOT_TAGS - 1) << 40;

    return packet->iface == first->iface && packet->size == first->size &&
           !((zf_load64(packet->bytes) ^ zf_load64(first->bytes)) & ~within_lot) &&
           zf_load64(packet->bytes + ZF_FLAGS_OFFSET) == zf_load64(first->bytes + ZF_FLAGS_OFFSET);
}

/*
 * Packets between subnets share a decision within one flow. Kept apart, it costs the others
 * nothing.
 */
static __attribute__((noinline)) unsigned
relay_otherwise(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    struct zf_shortcuts *shortcuts = zf_stage_memory(worker, packets->iface);
    struct zf_shortcut *shortcut =
        zf_packet_gc(packets->bytes) ? zf_shortcut_for_global(worker, shortcuts, packets) : NULL;
    unsigned taken = 0;

    while (shortcut && taken < count && is_same_flow(&packets[taken], packets) &&
           (packets[taken].checked || zf_loop_ecrc_ok(packets[taken].bytes, packets->size)))
        taken++;
    if (!taken) {
        zf_relay_in_full(worker, *packets);
        return 1;
    }
    zf_shortcut_open(worker, shortcuts, shortcut);
    shortcut->packets += taken;
    send_on(worker, shortcut, packets, taken);
    return taken;
}

/* Returns how many packets it took. */
ZF_ALWAYS_INLINE unsigned relay_run(struct zf_worker *worker, const struct zf_packet *packets,
                                    unsigned count)
{
    struct zf_ingress ingress = zf_ingress_of(worker, packets->iface);
    struct zf_shortcut *shortcut = zf_ingress_find(&ingress, packets->bytes);

    if (ZF_UNLIKELY(!shortcut || shortcut->size != packets->size))
        return relay_otherwise(worker, packets, count);

    struct run run = measure(&ingress, shortcut, packets, count);
    if (ZF_UNLIKELY(!run.intact)) {
        zf_count_drops(&worker->counters, ingress.iface, ZF_DROP_BAD_ECRC, run.count);
        return run.count;
    }
    zf_shortcut_open(worker, ingress.shortcuts, shortcut);
    shortcut->packets += run.count;
    send_on(worker, shortcut, packets, run.count);
    return run.count;
}

static void receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    /* A capture must see each packet leave, which one that takes a shortcut does unseen. */
    if (ZF_UNLIKELY(worker->taps)) {
        for (unsigned i = 0; i < count; i++)
            zf_relay_in_full(worker, packets[i]);
        return;
    }
    for (unsigned done = 0; done < count;)
        done += relay_run(worker, packets + done, count - done);
    zf_shortcuts_settle(worker, zf_stage_memory(worker, packets->iface));
}

const struct zf_stage ZF_VARIANT(zf_switch_stage) = {
    .receive = receive,
    .receive_frames = ZF_VARIANT(zf_relay_frames),
    .admits = true,
    .memory_size = sizeof(struct zf_shortcuts),
};
