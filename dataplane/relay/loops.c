/*
 * The switch's two loops: over the packets of a pass, and over frames that have just come in.
 *
 * Both go by runs of packets that take the same shortcut. A run is first measured, which stores
 * nothing, so all that it compares with stays in registers and no packet waits for a lookup. Then
 * the whole run is counted, updated and sent.
 */
#include "dataplane/relay/loops.h"

#include "dataplane/relay/shortcut.h"

#ifdef ZF_FOR_AVX2

#include "dataplane/wire/crc_clmul.h"

#define STAGE zf_switch_stage_avx2

/* Only a long packet repays the call to wider vectors. */
ZF_ALWAYS_INLINE bool ecrc_ok(const uint8_t *packet, size_t size)
{
    if (ZF_UNLIKELY(size > 96))
        return zf_ecrc_ok(packet, size);
    return zf_clmul_syndrome(packet, size) == 0;
}

#else

#include "dataplane/wire/crc.h"

#define STAGE zf_switch_stage_portable

ZF_ALWAYS_INLINE bool ecrc_ok(const uint8_t *packet, size_t size)
{
    return zf_ecrc_ok(packet, size);
}

#endif

/* The interface at which packets arrive. */
struct ingress {
    struct zf_worker *worker;
    struct zf_shortcuts *shortcuts;
    const struct zf_relay_table *table;
    uint32_t iface;
};

/* Packets in a row that fit one shortcut, and whose ECRCs are all good or all bad. */
struct run {
    unsigned count;
    bool intact;
};

ZF_ALWAYS_INLINE struct ingress ingress_of(struct zf_worker *worker, uint32_t iface)
{
    return (struct ingress){worker, zf_stage_memory(worker, iface),
                            zf_iface_table(&worker->ifaces[iface]), iface};
}

ZF_ALWAYS_INLINE struct zf_shortcut *find(const struct ingress *ingress, const uint8_t *packet)
{
    return zf_shortcut_find(ingress->worker, ingress->shortcuts, ingress->table, ingress->iface,
                            packet);
}

/* False if the run was damaged, and has been dropped. */
ZF_ALWAYS_INLINE bool count_run(const struct ingress *ingress, struct zf_shortcut *shortcut,
                                struct run run)
{
    if (ZF_LIKELY(run.intact))
        zf_shortcut_count(ingress->worker, ingress->shortcuts, shortcut, run.count);
    else
        zf_count_drops(&ingress->worker->counters, ingress->iface, ZF_DROP_BAD_ECRC, run.count);
    return run.intact;
}

ZF_ALWAYS_INLINE void cross(struct zf_worker *worker, const struct zf_shortcut *shortcut,
                            uint8_t *packet, unsigned frame)
{
    zf_relay_flip(&shortcut->flips, packet, packet, shortcut->size);
    zf_cross(worker, (struct zf_packet){packet, shortcut->egress, shortcut->size, frame, true},
             shortcut->link);
}

/* The packets of a pass */

ZF_ALWAYS_INLINE struct run measure_packets(const struct ingress *ingress,
                                            const struct zf_shortcut *shortcut,
                                            const struct zf_packet *packets, unsigned count)
{
    struct zf_shortcut_test test = zf_shortcut_test_of(shortcut, ingress->table);
    size_t size = shortcut->size;
    bool intact = packets->checked || ecrc_ok(packets->bytes, size);
    const struct zf_packet *next = packets + 1;

    while (next < packets + count && next->iface == ingress->iface && next->size == size &&
           zf_shortcut_fits(&test, next->bytes) &&
           (next->checked || ecrc_ok(next->bytes, size)) == intact)
        next++;
    return (struct run){next - packets, intact};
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
            memcpy(to + at, from + at, 32);
        memcpy(to + size - 32, from + size - 32, 32);
    }
}

/* False if there are too few buffers. */
ZF_ALWAYS_INLINE bool send_copies(const struct zf_shortcut *shortcut,
                                  const struct zf_packet *packets, unsigned count)
{
    const struct zf_outlet outlet = shortcut->outlet;
    const struct zf_relay_flips flips = shortcut->flips;
    size_t size = shortcut->size;
    struct rte_mbuf **frames = zf_outlet_add_new(&outlet, count);

    if (ZF_UNLIKELY(!frames))
        return false;
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *from = packets[i].bytes;
        uint8_t *to = zf_outlet_fill_new(&outlet, frames[i]);

        copy_after_head(to, from, size);
        zf_relay_flip(&flips, to, from, size);
    }
    return true;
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
        arrivals[i] = (struct zf_packet){packets[i].bytes, peer, size, packets[i].frame, true};
        zf_relay_flip(&flips, arrivals[i].bytes, arrivals[i].bytes, size);
    }
    return arrivals;
}

/* Returns how many packets it took. */
ZF_ALWAYS_INLINE unsigned relay_packets(const struct ingress *ingress,
                                        const struct zf_packet *packets, unsigned count)
{
    struct zf_shortcut *shortcut = find(ingress, packets->bytes);

    if (ZF_UNLIKELY(!shortcut || shortcut->size != packets->size)) {
        zf_relay_in_full(ingress->worker, *packets);
        return 1;
    }

    struct run run = measure_packets(ingress, shortcut, packets, count);
    if (!count_run(ingress, shortcut, run) ||
        (shortcut->outlet.backlog ? send_copies(shortcut, packets, run.count)
                                  : pass_on(ingress->worker, shortcut, packets, run.count)))
        return run.count;
    for (unsigned i = 0; i < run.count; i++)
        cross(ingress->worker, shortcut, packets[i].bytes, packets[i].frame);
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
    for (unsigned done = 0; done < count;) {
        struct ingress ingress = ingress_of(worker, packets[done].iface);

        done += relay_packets(&ingress, packets + done, count - done);
    }
    zf_shortcuts_settle(worker, zf_stage_memory(worker, packets->iface));
}

/* Frames that have just come in */

ZF_ALWAYS_INLINE uint8_t *packet_in(const struct rte_mbuf *frame)
{
    return rte_pktmbuf_mtod_offset(frame, uint8_t *, ZF_PLAIN_HEADER_SIZE);
}

/* Whether the frame is whole, and has this header. */
ZF_ALWAYS_INLINE bool is_like(const struct rte_mbuf *frame, const uint8_t *header)
{
    const uint8_t *start = rte_pktmbuf_mtod(frame, const uint8_t *);

    return ZF_LIKELY(zf_load64(start) == zf_load64(header)) &&
           ZF_LIKELY(zf_load64(start + 8) == zf_load64(header + 8)) &&
           ZF_LIKELY(zf_load32(start + 16) == zf_load32(header + 16)) &&
           ZF_LIKELY(frame->nb_segs == 1);
}

ZF_ALWAYS_INLINE struct run measure_frames(const struct ingress *ingress,
                                           const struct zf_shortcut *shortcut,
                                           const uint8_t *header, struct rte_mbuf **frames,
                                           unsigned count)
{
    struct zf_shortcut_test test = zf_shortcut_test_of(shortcut, ingress->table);
    size_t size = shortcut->size;
    bool intact = ecrc_ok(packet_in(*frames), size);
    struct rte_mbuf **next = frames + 1;

    while (next < frames + count && is_like(*next, header) &&
           ZF_LIKELY((*next)->data_len >= shortcut->frame_size) &&
           zf_shortcut_fits(&test, packet_in(*next)) &&
           ZF_LIKELY(ecrc_ok(packet_in(*next), size) == intact))
        next++;
    return (struct run){next - frames, intact};
}

/* Each leaves in its own buffer, with the padding that its sender gave it. */
ZF_ALWAYS_INLINE void send_in_place(const struct zf_shortcut *shortcut, struct rte_mbuf **frames,
                                    unsigned count)
{
    const struct zf_outlet outlet = shortcut->outlet;
    const struct zf_relay_flips flips = shortcut->flips;
    size_t size = shortcut->size;
    struct rte_mbuf **queued = zf_outlet_add(&outlet, count);

    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf *frame = queued[i] = frames[i];
        uint8_t *packet = zf_outlet_fill_received(&outlet, frame);

        zf_relay_flip(&flips, packet, packet, size);
        frames[i] = NULL;
    }
}

/* False if the frame is too short for its packet, which the engine then has to count. */
ZF_ALWAYS_INLINE bool relay_frame_in_full(const struct ingress *ingress, struct rte_mbuf **frame)
{
    struct zf_worker *worker = ingress->worker;
    uint8_t *packet = packet_in(*frame);
    size_t room = ZF_MAX((*frame)->data_len, ZF_PLAIN_HEADER_SIZE) - ZF_PLAIN_HEADER_SIZE;
    size_t size = zf_bundle_next(packet, room);

    if (size && !zf_pcrc_ok(packet))
        zf_count_drops(&worker->counters, ingress->iface, ZF_DROP_BAD_PCRC, 1);
    else if (size)
        zf_relay_in_full(worker,
                         (struct zf_packet){packet, ingress->iface, size, frame - worker->frames});
    return size;
}

/* Returns how many frames it took. */
ZF_ALWAYS_INLINE unsigned relay_frames(const struct ingress *ingress, const uint8_t *header,
                                       struct rte_mbuf **frames, unsigned count)
{
    const uint8_t *first = packet_in(*frames);
    struct zf_shortcut *shortcut = zf_pcrc_ok(first) ? find(ingress, first) : NULL;

    if (ZF_UNLIKELY(!shortcut || (*frames)->data_len < shortcut->frame_size))
        return relay_frame_in_full(ingress, frames);

    struct run run = measure_frames(ingress, shortcut, header, frames, count);
    if (!count_run(ingress, shortcut, run))
        return run.count;
    if (ZF_LIKELY(shortcut->outlet.backlog)) {
        send_in_place(shortcut, frames, run.count);
        return run.count;
    }
    for (unsigned i = 0; i < run.count; i++)
        cross(ingress->worker, shortcut, packet_in(frames[i]), frames + i - ingress->worker->frames);
    return run.count;
}

static unsigned receive_frames(struct zf_worker *worker, uint32_t iface, struct rte_mbuf **frames,
                               unsigned count)
{
    struct ingress ingress = ingress_of(worker, iface);
    uint8_t header[ZF_PLAIN_HEADER_SIZE];
    unsigned done = 0;

    memcpy(header, rte_pktmbuf_mtod(*frames, void *), sizeof(header));
    for (unsigned taken = 1; taken && done < count && is_like(frames[done], header); done += taken)
        taken = relay_frames(&ingress, header, frames + done, count - done);
    zf_shortcuts_settle(worker, ingress.shortcuts);
    return done;
}

const struct zf_stage STAGE = {
    .receive = receive,
    .receive_frames = receive_frames,
    .admits = true,
    .memory_size = sizeof(struct zf_shortcuts),
};
