#include "dataplane/traffic/checker.h"

#include "base/alloc.h"
#include "dataplane/wire/crc.h"

/* What a switch may change: VC and PCRC in the first word, deadline and ECN in the third. */
#define VC_AND_PCRC (0x1fU << 19 | 0x3fU << 26)
#define DEADLINE_AND_ECN (0x7ffU << 6)

#define SEQUENCE_MASK ((UINT64_C(1) << ZF_FLOW_SEQUENCE_BITS) - 1)

struct zf_checker *zf_checker_create(const struct zf_flow *flow, const struct zf_framing *framing)
{
    struct zf_checker *checker = zf_alloc(1, sizeof(*checker));

    checker->flow = flow;
    checker->framing = *framing;
    return checker;
}

void zf_checker_note_sent(struct zf_checker *checker, const struct zf_flow_cursor *cursor,
                          uint64_t now)
{
    if (checker->stopwatch) {
        for (uint64_t at = checker->cursor.sequence; at < cursor->sequence; at++)
            checker->stopwatch->sent_at[at % ZF_CHECKER_MEMORY] = now;
    }
    checker->cursor = *cursor;
    checker->tally.sent = cursor->sequence - checker->first;
}

void zf_checker_start_over(struct zf_checker *checker)
{
    checker->first = checker->cursor.sequence;
    checker->tally = (struct zf_tally){0};
}

static uint64_t *seen_word(struct zf_checker *checker, uint64_t sequence)
{
    return &checker->seen[sequence % ZF_CHECKER_MEMORY / 64];
}

static uint64_t seen_bit(uint64_t sequence)
{
    return UINT64_C(1) << sequence % 64;
}

/* A packet whose time has been overwritten gets the oldest that is left. */
static void time_arrival(const struct zf_checker *checker, uint64_t sequence)
{
    struct zf_stopwatch *stopwatch = checker->stopwatch;

    if (checker->cursor.sequence - sequence > ZF_CHECKER_MEMORY)
        sequence = checker->cursor.sequence;
    zf_histogram_add(&stopwatch->latencies,
                     stopwatch->now - stopwatch->sent_at[sequence % ZF_CHECKER_MEMORY]);
}

ZF_ALWAYS_INLINE void record(struct zf_checker *checker, uint64_t sequence)
{
    if (ZF_UNLIKELY(sequence < checker->first))
        return;
    if (ZF_LIKELY(sequence >= checker->next)) {
        /* The bits of the numbers that it skips still belong to much older packets. */
        if (ZF_UNLIKELY(sequence - checker->next > ZF_CHECKER_MEMORY))
            checker->next = sequence - ZF_CHECKER_MEMORY;
        for (; checker->next < sequence; checker->next++)
            *seen_word(checker, checker->next) &= ~seen_bit(checker->next);
        checker->next++;
    } else if (checker->next - sequence > ZF_CHECKER_MEMORY ||
               *seen_word(checker, sequence) & seen_bit(sequence)) {
        checker->tally.duplicated++;
        return;
    } else {
        checker->tally.reordered++;
    }
    *seen_word(checker, sequence) |= seen_bit(sequence);
    checker->tally.verified++;
    if (checker->stopwatch)
        time_arrival(checker, sequence);
}

static bool is_intact(const uint8_t *packet, size_t size)
{
    return zf_pcrc_ok(packet) && zf_ecrc_ok(packet, size);
}

static ZF_COLD void reject(struct zf_checker *checker, const uint8_t *packet, size_t size)
{
    if (is_intact(packet, size) &&
        zf_load32(packet + ZF_FLOW_SIGNATURE_AT) != checker->flow->config.signature)
        checker->tally.foreign++;
    else
        checker->tally.wrong++;
}

static bool deadline_fits(const struct zf_flow_config *config, unsigned deadline)
{
    if (!config->deadline)
        return !deadline;
    return config->any_hops ? deadline && deadline <= config->deadline
                            : deadline + config->hops == config->deadline;
}

static bool is_allowed(const struct zf_flow_config *config, struct zf_packet_change change,
                       const uint8_t *packet, size_t size)
{
    return !(change.first & ~VC_AND_PCRC) && !(change.flags & ~DEADLINE_AND_ECN) &&
           !(change.last & 0xff) && deadline_fits(config, zf_packet_deadline(packet)) &&
           is_intact(packet, size);
}

ZF_ALWAYS_INLINE bool same_payload(const uint8_t *packet, const uint8_t *template, size_t size)
{
    size_t end = size - 4;

    if (end > ZF_FLOW_PAYLOAD_AT + 16)
        return memcmp(packet + ZF_FLOW_PAYLOAD_AT, template + ZF_FLOW_PAYLOAD_AT,
                      end - ZF_FLOW_PAYLOAD_AT) == 0;
    return zf_load64(packet + ZF_FLOW_PAYLOAD_AT) == zf_load64(template + ZF_FLOW_PAYLOAD_AT) &&
           zf_load64(packet + end - 8) == zf_load64(template + end - 8);
}

/*
 * Compares every byte with what was sent. A device changes most packets alike, and the same change
 * moves the CRCs of any packet of that size by the same bits, so only a new change has them
 * computed.
 */
ZF_ALWAYS_INLINE bool matches(struct zf_checker *checker, const uint8_t *packet, size_t size)
{
    const struct zf_flow *flow = checker->flow;
    unsigned index = zf_packet_tag(packet) / ZF_FLOW_TEMPLATES;

    if (ZF_UNLIKELY(index >= flow->config.mix.count || size != flow->shapes[index].packet_size))
        return false;

    uint64_t stamp = zf_load64(packet + ZF_FLOW_STAMP_AT);
    uint64_t sequence = stamp & SEQUENCE_MASK;
    unsigned pair = stamp >> ZF_FLOW_SEQUENCE_BITS;
    if (ZF_UNLIKELY(pair >= flow->pairs || sequence >= checker->cursor.sequence))
        return false;

    const struct zf_flow_shape *shape = &flow->shapes[index];
    const uint8_t *template = shape->templates[sequence % ZF_FLOW_TEMPLATES];
    uint64_t head = zf_load64(packet) ^ zf_load64(template) ^ flow->id_flips[pair];
    uint64_t rest = zf_load64(packet + ZF_FLAGS_OFFSET) ^ zf_load64(template + ZF_FLAGS_OFFSET);
    if (ZF_UNLIKELY((head | rest) >> 32 || !same_payload(packet, template, size)))
        return false;

    struct zf_packet_change *allowed = &checker->allowed[index];
    struct zf_packet_change change = {head, rest,
                                      zf_load32(packet + size - 4) ^
                                          zf_load32(template + size - 4) ^
                                          zf_flow_ecrc_flips(shape, pair, sequence),
                                      true};
    if (ZF_LIKELY(allowed->known && change.first == allowed->first &&
                  change.flags == allowed->flags && change.last == allowed->last))
        return true;
    if (!is_allowed(&flow->config, change, packet, size))
        return false;
    *allowed = change;
    return true;
}

/* 0 for a frame that carries no Gen-Z packets. */
static unsigned count_packets(const uint8_t *frame, struct zf_frame_view view)
{
    if (ZF_UNLIKELY(view.kind != ZF_FRAME_GENZ || view.size < ZF_LINK_HEADER_SIZE))
        return 0;

    struct zf_link_header header = zf_link_header_load(frame + view.offset);
    return header.version == ZF_LINK_VERSION && header.kind == ZF_LINK_PACKETS ? header.count : 0;
}

void zf_checker_take_frame(struct zf_checker *checker, const uint8_t *frame, size_t length)
{
    struct zf_frame_view view = zf_frame_open(&checker->framing, frame, length);
    unsigned count = count_packets(frame, view);
    size_t end = view.offset + view.size;

    checker->tally.foreign += count == 0;
    for (size_t at = view.offset + ZF_LINK_HEADER_SIZE; count; count--) {
        const uint8_t *packet = frame + at;
        size_t size = zf_bundle_next(packet, end - at);

        if (ZF_UNLIKELY(!size)) {
            checker->tally.wrong++;
            return;
        }
        if (ZF_LIKELY(matches(checker, packet, size)))
            record(checker, zf_load64(packet + ZF_FLOW_STAMP_AT) & SEQUENCE_MASK);
        else
            reject(checker, packet, size);
        at += size;
    }
}
