/* The switch's two loops: over the packets of a pass, and over frames that have just come in. */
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

/* False if there is no buffer for it. */
ZF_ALWAYS_INLINE bool send_copy(const struct zf_shortcut *shortcut, const uint8_t *packet)
{
    struct rte_mbuf *frame = zf_outlet_new_frame(&shortcut->outlet);

    if (ZF_UNLIKELY(!frame))
        return false;

    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);
    size_t size = shortcut->size;
    copy_after_head(start + ZF_PLAIN_HEADER_SIZE, packet, size);
    zf_shortcut_update(shortcut, start + ZF_PLAIN_HEADER_SIZE, packet, size);
    zf_outlet_send(&shortcut->outlet, frame, start);
    return true;
}

ZF_ALWAYS_INLINE void cross(struct zf_worker *worker, const struct zf_shortcut *shortcut,
                            uint8_t *packet, unsigned frame)
{
    zf_shortcut_update(shortcut, packet, packet, shortcut->size);
    zf_cross(worker, (struct zf_packet){packet, shortcut->egress, shortcut->size, frame, true},
             shortcut->link);
}

static void relay_packets(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    const struct zf_packet *end = packets + count;
    struct zf_shortcuts *shortcuts = zf_stage_memory(worker, packets->iface);

    for (const struct zf_packet *packet = packets; packet < end;) {
        uint32_t iface = packet->iface;
        const struct zf_relay_table *table = zf_iface_table(&worker->ifaces[iface]);
        uint64_t ingress = zf_shortcut_ingress(worker, iface);

        for (; packet < end && packet->iface == iface; packet++) {
            uint8_t *bytes = packet->bytes;
            struct zf_shortcut *shortcut =
                zf_shortcut_find(worker, shortcuts, table, ingress, bytes);

            if (ZF_UNLIKELY(!shortcut || shortcut->size != packet->size ||
                            !(packet->checked || ecrc_ok(bytes, packet->size)))) {
                zf_relay_in_full(worker, *packet);
                continue;
            }
            zf_shortcut_count(worker, shortcuts, shortcut);
            if (!shortcut->outlet.backlog || packet->frame != ZF_NO_FRAME ||
                !send_copy(shortcut, bytes))
                cross(worker, shortcut, bytes, packet->frame);
        }
    }
    zf_shortcuts_settle(worker, shortcuts);
}

/* A capture must see each packet leave, which one that takes a shortcut does unseen. */
static void receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    if (ZF_LIKELY(!worker->taps)) {
        relay_packets(worker, packets, count);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        zf_relay_in_full(worker, packets[i]);
}

/* False if the frame is too short for its packet, which the engine then has to count. */
static __attribute__((noinline)) bool relay_frame_in_full(struct zf_worker *worker, uint32_t iface,
                                                          struct rte_mbuf **frame)
{
    uint8_t *packet = rte_pktmbuf_mtod_offset(*frame, uint8_t *, ZF_PLAIN_HEADER_SIZE);
    size_t room = ZF_MAX((*frame)->data_len, ZF_PLAIN_HEADER_SIZE) - ZF_PLAIN_HEADER_SIZE;
    size_t size = zf_bundle_next(packet, room);

    if (size)
        zf_relay_in_full(worker, (struct zf_packet){packet, iface, size, frame - worker->frames});
    return size;
}

static __attribute__((noinline)) void drop_damaged(struct zf_worker *worker, uint32_t iface)
{
    zf_count_drops(&worker->counters, iface, ZF_DROP_BAD_ECRC, 1);
}

ZF_ALWAYS_INLINE bool has_header(const uint8_t *start, const uint8_t *header)
{
    return ZF_LIKELY(zf_load64(start) == zf_load64(header)) &&
           ZF_LIKELY(zf_load64(start + 8) == zf_load64(header + 8)) &&
           ZF_LIKELY(zf_load32(start + 16) == zf_load32(header + 16));
}

/* A frame leaves in its own buffer, with the padding that its sender gave it. */
static unsigned receive_frames(struct zf_worker *worker, uint32_t iface, struct rte_mbuf **frames,
                               unsigned count)
{
    struct zf_shortcuts *shortcuts = zf_stage_memory(worker, iface);
    const struct zf_relay_table *table = zf_iface_table(&worker->ifaces[iface]);
    uint64_t ingress = zf_shortcut_ingress(worker, iface);
    struct rte_mbuf **next = frames;
    uint8_t header[ZF_PLAIN_HEADER_SIZE];

    memcpy(header, rte_pktmbuf_mtod(*frames, void *), sizeof(header));
    for (; next < frames + count; next++) {
        struct rte_mbuf *frame = *next;
        uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);
        uint8_t *packet = start + ZF_PLAIN_HEADER_SIZE;

        if (ZF_UNLIKELY(!has_header(start, header)) || ZF_UNLIKELY(frame->nb_segs != 1))
            break;

        struct zf_shortcut *shortcut = zf_shortcut_find(worker, shortcuts, table, ingress, packet);
        if (ZF_UNLIKELY(!shortcut) || ZF_UNLIKELY(frame->data_len < shortcut->frame_size)) {
            if (!relay_frame_in_full(worker, iface, next))
                break;
        } else if (ZF_UNLIKELY(!ecrc_ok(packet, shortcut->size))) {
            drop_damaged(worker, iface);
        } else {
            zf_shortcut_count(worker, shortcuts, shortcut);
            if (ZF_LIKELY(shortcut->outlet.backlog)) {
                zf_shortcut_update(shortcut, packet, packet, shortcut->size);
                zf_outlet_send(&shortcut->outlet, frame, start);
                *next = NULL;
            } else {
                cross(worker, shortcut, packet, next - worker->frames);
            }
        }
    }
    zf_shortcuts_settle(worker, shortcuts);
    return next - frames;
}

const struct zf_stage STAGE = {
    .receive = receive,
    .receive_frames = receive_frames,
    .admits = true,
    .memory_size = sizeof(struct zf_shortcuts),
};
