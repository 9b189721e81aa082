#include "dataplane/traffic/checker.h"

#include "base/alloc.h"
#include "dataplane/wire/crc.h"
#include "dataplane/wire/link.h"

enum {
    LINK_HEADER_AT = ZF_FLOW_PACKETS_AT - ZF_LINK_HEADER_SIZE,
    ETHERTYPE_AT = LINK_HEADER_AT - 2,
};

/* The bits that a switch may change: VC and PCRC in the first word, deadline and ECN in the third.
 */
#define VC_AND_PCRC (0x1fULL << 19 | 0x3fULL << 26)
#define DEADLINE_AND_ECN (0x7ffU << 6)

struct zf_checker *zf_checker_create(const struct zf_flow *flow)
{
    struct zf_checker *checker = zf_alloc(1, sizeof(*checker));

    checker->flow = flow;
    return checker;
}

static bool matches(const struct zf_flow *flow, const uint8_t *packet, uint64_t sequence)
{
    const uint8_t *sent = zf_flow_template(flow, sequence);
    unsigned deadline = flow->config.deadline ? flow->config.deadline - flow->config.hops : 0;

    return !((zf_load64(packet) ^ zf_load64(sent)) & ~VC_AND_PCRC) &&
           !((zf_packet_flags(packet) ^ zf_packet_flags(sent)) & ~DEADLINE_AND_ECN) &&
           zf_packet_deadline(packet) == deadline &&
           memcmp(packet + ZF_FLOW_PAYLOAD_AT, sent + ZF_FLOW_PAYLOAD_AT,
                  flow->packet_size - ZF_FLOW_PAYLOAD_AT - ZF_ECRC_SIZE) == 0;
}

static uint64_t *seen_word(struct zf_checker *checker, uint64_t sequence)
{
    return &checker->seen[sequence % ZF_CHECKER_MEMORY / 64];
}

static uint64_t seen_bit(uint64_t sequence)
{
    return UINT64_C(1) << sequence % 64;
}

static void record(struct zf_checker *checker, uint64_t sequence)
{
    if (ZF_LIKELY(sequence >= checker->next)) {
        /* The bits of the numbers that it skips still belong to much older packets. */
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
}

static void take_packet(struct zf_checker *checker, const uint8_t *packet, size_t size)
{
    const struct zf_flow *flow = checker->flow;
    bool intact = zf_pcrc_ok(packet) && zf_ecrc_ok(packet, size);

    if (ZF_UNLIKELY(intact && zf_load32(packet + ZF_FLOW_SIGNATURE_AT) != flow->signature)) {
        checker->tally.foreign++;
        return;
    }

    uint64_t sequence =
        intact && size == flow->packet_size ? zf_load64(packet + ZF_FLOW_SEQUENCE_AT) : UINT64_MAX;
    if (ZF_LIKELY(sequence < checker->tally.sent && matches(flow, packet, sequence)))
        record(checker, sequence);
    else
        checker->tally.wrong++;
}

/* 0 for a frame that carries no Gen-Z packets. */
static unsigned count_packets(const struct zf_flow *flow, const uint8_t *frame, size_t length)
{
    if (length < ZF_FLOW_PACKETS_AT ||
        memcmp(frame + ETHERTYPE_AT, flow->frame_header + ETHERTYPE_AT, 2) != 0)
        return 0;

    struct zf_link_header header = zf_link_header_load(frame + LINK_HEADER_AT);
    return header.version == ZF_LINK_VERSION && header.kind == ZF_LINK_PACKETS ? header.count : 0;
}

void zf_checker_take_frame(struct zf_checker *checker, const uint8_t *frame, size_t length)
{
    unsigned count = count_packets(checker->flow, frame, length);

    checker->tally.foreign += count == 0;
    for (size_t at = ZF_FLOW_PACKETS_AT; count; count--) {
        size_t size = zf_bundle_next(frame + at, length - at);

        if (ZF_UNLIKELY(!size)) {
            checker->tally.wrong++;
            return;
        }
        take_packet(checker, frame + at, size);
        at += size;
    }
}
