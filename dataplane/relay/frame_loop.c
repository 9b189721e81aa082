/* The switch's loop over frames that have just come in, each with one packet. */
#include "dataplane/relay/loop_private.h"

/*
 * A frame's first 32 bytes are all of its header and the part of its packet's that is relayed by.
 */
union front {
    zf_bytes32 vector;
    struct __attribute__((packed)) {
        uint8_t header[ZF_PLAIN_HEADER_SIZE];
        uint64_t words;
        uint32_t flags;
    };
};

/* What the frames of a run have in common. */
struct pattern {
    union front like;
    union front flips;
    struct zf_shortcut_test test;
    uint32_t last_flips;
    uint32_t frame_size;
};

struct run {
    unsigned count;
    unsigned bad_pcrcs;
    uint64_t damaged; /* a bit for each frame with a bad CRC */
};

ZF_ALWAYS_INLINE uint8_t *start_of(const struct rte_mbuf *frame)
{
    return rte_pktmbuf_mtod(frame, uint8_t *);
}

ZF_ALWAYS_INLINE uint8_t *packet_in(const struct rte_mbuf *frame)
{
    return start_of(frame) + ZF_PLAIN_HEADER_SIZE;
}

/* Such a frame need not end a run, or a flood of them would cost more than good traffic does. */
ZF_ALWAYS_INLINE bool has_only_bad_pcrc(const struct rte_mbuf *frame, const union front *like)
{
    size_t room = ZF_MAX(frame->data_len, ZF_PLAIN_HEADER_SIZE) - ZF_PLAIN_HEADER_SIZE;

    return !zf_pcrc_ok(packet_in(frame)) && zf_bundle_next(packet_in(frame), room) &&
           frame->nb_segs == 1 && memcmp(start_of(frame), like->header, sizeof(like->header)) == 0;
}

/* Checks and updates frames for as long as they fit. Each keeps the padding that it came with. */
ZF_ALWAYS_INLINE struct run take_run(const struct pattern *pattern, size_t size,
                                     struct rte_mbuf **frames, unsigned count)
{
    union front counts = {.words = htole64(pattern->test.word_bits),
                          .flags = htole32(ZF_SHORTCUT_FLAG_BITS)};
    const zf_bytes32 like = pattern->like.vector;
    const zf_bytes32 flips = pattern->flips.vector;
    const struct zf_shortcut_test test = pattern->test;
    const uint32_t frame_size = pattern->frame_size;
    uint64_t damaged = 0;
    unsigned bad_pcrcs = 0;
    size_t i = 0;

    memset(counts.header, 0xff, sizeof(counts.header));
    for (const zf_bytes32 mask = counts.vector; i < count; i++) {
        struct rte_mbuf *frame = frames[i];
        uint8_t *start = start_of(frame);
        uint8_t *packet = start + ZF_PLAIN_HEADER_SIZE;
        zf_bytes32 front = *(zf_bytes32 *)start;

        if (ZF_UNLIKELY(!zf_bytes32_agree(&front, &like, &mask)) ||
            ZF_UNLIKELY(frame->data_len < frame_size) || ZF_UNLIKELY(frame->nb_segs != 1) ||
            ZF_UNLIKELY(!zf_shortcut_fits_route(&test, packet))) {
            if (!has_only_bad_pcrc(frame, &pattern->like))
                break;
            bad_pcrcs++;
            damaged |= UINT64_C(1) << i;
            continue;
        }
        if (ZF_UNLIKELY(!zf_loop_ecrc_ok(packet, size))) {
            damaged |= UINT64_C(1) << i;
            continue;
        }
        zf_flip32(packet + size - 4, pattern->last_flips);
        *(zf_bytes32 *)start = front ^ flips;
        zf_frame_trim(frame, frame_size);
    }
    return (struct run){i, bad_pcrcs, damaged};
}

/* Where the frames leave by a chute, the flips turn their header into its header too. */
static __attribute__((noinline)) struct run take_run_like_first(const struct zf_ingress *ingress,
                                                                const struct zf_shortcut *shortcut,
                                                                struct rte_mbuf **frames,
                                                                unsigned count)
{
    struct pattern pattern = {
        .like.vector = *(zf_bytes32 *)start_of(*frames),
        .test = zf_shortcut_test_of(shortcut, ingress->table, packet_in(*frames)),
        .last_flips = shortcut->flips.last,
        .frame_size = shortcut->frame_size,
    };
    const uint8_t *header = shortcut->chute.backlog ? shortcut->chute.header : pattern.like.header;
    size_t size = shortcut->size;
    struct run run;

    for (size_t at = 0; at < ZF_PLAIN_HEADER_SIZE; at += 4)
        zf_store32(pattern.flips.header + at,
                   zf_load32(pattern.like.header + at) ^ zf_load32(header + at));
    memcpy(&pattern.flips.words, &shortcut->flips.head, sizeof(union front) - ZF_PLAIN_HEADER_SIZE);
    ZF_BY_SIZE(size, run = take_run(&pattern, size, frames, count));
    return run;
}

/* For frames that have been updated. */
ZF_ALWAYS_INLINE void send_on(struct zf_worker *worker, const struct zf_shortcut *shortcut,
                              struct rte_mbuf **frames, unsigned count)
{
    const struct zf_link *link = shortcut->link;
    struct zf_packet packet = {NULL, link->peer, shortcut->size, frames - worker->frames, true};

    if (ZF_LIKELY(shortcut->chute.backlog)) {
        zf_chute_take(&shortcut->chute, frames, count);
        return;
    }

    struct zf_packet *arrivals = link->port ? NULL : zf_arrivals(worker, link->peer, count);
    if (!arrivals)
        packet.iface = shortcut->egress;
    for (unsigned i = 0; i < count; i++, packet.frame++) {
        packet.bytes = packet_in(frames[i]);
        if (arrivals)
            arrivals[i] = packet;
        else
            zf_cross(worker, packet, link);
    }
}

/* False if the frame is too short for its packet, which the engine then has to count. */
ZF_ALWAYS_INLINE bool relay_in_full(const struct zf_ingress *ingress, struct rte_mbuf **frame)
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
ZF_ALWAYS_INLINE unsigned relay_run(const struct zf_ingress *ingress, struct rte_mbuf **frames,
                                    unsigned count)
{
    const uint8_t *first = packet_in(*frames);
    struct zf_shortcut *shortcut = zf_pcrc_ok(first) ? zf_ingress_find(ingress, first) : NULL;

    if (ZF_UNLIKELY(!shortcut || (*frames)->data_len < shortcut->frame_size))
        return relay_in_full(ingress, frames);
    zf_shortcut_open(ingress->worker, ingress->shortcuts, shortcut);

    struct run run = take_run_like_first(ingress, shortcut, frames, count);
    /* The row was rewritten since the lookup. Sending nothing on would start an empty pass. */
    if (ZF_UNLIKELY(!run.count))
        return 0;

    unsigned damaged = __builtin_popcountll(run.damaged);
    shortcut->packets += run.count - damaged;
    if (ZF_LIKELY(!damaged)) {
        send_on(ingress->worker, shortcut, frames, run.count);
        return run.count;
    }
    zf_count_drops(&ingress->worker->counters, ingress->iface, ZF_DROP_BAD_PCRC, run.bad_pcrcs);
    zf_count_drops(&ingress->worker->counters, ingress->iface, ZF_DROP_BAD_ECRC,
                   damaged - run.bad_pcrcs);
    for (unsigned i = 0; damaged < run.count && i < run.count; i++) {
        if (!(run.damaged >> i & 1))
            send_on(ingress->worker, shortcut, frames + i, 1);
    }
    return run.count;
}

unsigned ZF_VARIANT(zf_relay_frames)(struct zf_worker *worker, uint32_t iface,
                                     struct rte_mbuf **frames, unsigned count)
{
    struct zf_ingress ingress = zf_ingress_of(worker, iface);
    uint8_t header[ZF_PLAIN_HEADER_SIZE];
    unsigned done = 0;

    _Static_assert(ZF_BURST <= 64, "a run has one bit for each frame");
    memcpy(header, start_of(*frames), sizeof(header));
    for (unsigned taken = 1; taken && done < count; done += taken) {
        if (memcmp(start_of(frames[done]), header, sizeof(header)) != 0 ||
            frames[done]->nb_segs != 1)
            break;
        taken = relay_run(&ingress, frames + done, count - done);
    }
    zf_shortcuts_settle(worker, ingress.shortcuts);
    return done;
}
