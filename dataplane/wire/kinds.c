/*
 * These layouts are Gen-Z Core 1.1's, as linux-genz/genz-utils publishes them, except for those
 * that are listed with OWN_KIND.
 */
#include "dataplane/wire/kinds.h"

#include "base/macros.h"
#include "dataplane/wire/codes.h"
#include "dataplane/wire/p2p.h"

/* clang-format off */
#define PART(field, bits, low_bit) {ZF_F_##field, bits, low_bit, ZF_F_NONE}
#define BITS(field, bits) PART(field, bits, 0)
#define FLAG(field) BITS(field, 1)
#define SKIP(bits) BITS(NONE, bits)
#define REST(field) BITS(field, 0)
#define IF(flag, field, bits) {ZF_F_##field, bits, 0, ZF_F_##flag}
#define LOW_THEN_HIGH(field) PART(field, 32, 0), PART(field, 32, 32)

/* The first 84 bits. Each kind goes on with twelve bits of its own. */
#define HEADER_WITH(to, tag) \
    PART(to, 5, 0), PART(LEN, 3, 0), PART(to, 4, 5), PART(LEN, 4, 3), PART(to, 3, 9), \
    BITS(VC, 5), PART(OPCODE, 2, 0), BITS(PCRC, 6), \
    PART(OPCODE, 3, 2), BITS(OCL, 5), BITS(tag, 12), BITS(SCID, 12), \
    BITS(AKEY, 6), BITS(DEADLINE, 10), FLAG(ECN), FLAG(GC), FLAG(NH), FLAG(PM)
#define HEADER HEADER_WITH(DCID, TAG)
#define SUBNETS IF(GC, DSID, 16), IF(GC, SSID, 16)
/* The arguments fill the byte before the ECRC. */
#define TRAILER(...) IF(NH, NEXT_HDR, 128), __VA_ARGS__, BITS(ECRC, 24)

#define CORE64_HEADER HEADER, FLAG(LP), FLAG(TA), FLAG(RK)
#define CORE64_WRITE_FLAGS FLAG(TC), FLAG(NS), FLAG(UN), FLAG(PU), FLAG(RC)
#define CORE64_TARGET SUBNETS, IF(RK, RKEY, 32), PART(ADDR, 32, 32), PART(ADDR, 32, 0)
#define CORE64_TRAILER TRAILER(SKIP(5), FLAG(PD), BITS(FPS, 2))

#define CONTROL_HEADER HEADER, SKIP(2), FLAG(RK), FLAG(DR)
#define CONTROL_TARGET \
    SUBNETS, IF(RK, RKEY, 32), BITS(DR_IFACE, 12), PART(ADDR, 20, 32), PART(ADDR, 32, 0)
#define CONTROL_TRAILER(...) BITS(MGR_UUID, 128), TRAILER(__VA_ARGS__, BITS(FPS, 2))

#define CONTEXTS BITS(RSP_CTXID, 24), PART(REQ_CTXID, 8, 0), PART(REQ_CTXID, 16, 8)
/* The arguments are two bits that depend on the OpClass. */
#define MESSAGE(...) BITS(WOFF, 11), FLAG(CH), __VA_ARGS__, BITS(PAD_CNT, 2), BITS(MSG_ID, 32)
#define GRANDMASTER BITS(GTC_CID, 12), SKIP(4), BITS(GTC_SID, 16)

static const struct zf_wire_part common[] = {
    HEADER, SKIP(12), SUBNETS, REST(BODY), SKIP(8), BITS(ECRC, 24),
};

static const struct zf_wire_part ack[] = {
    HEADER, BITS(RNR_QD, 3), PART(RS, 3, 0), BITS(REASON, 6), SUBNETS, TRAILER(PART(RS, 8, 3)),
};

static const struct zf_wire_part read_response[] = {
    HEADER, FLAG(LP), SKIP(3), BITS(PAD_CNT, 2), BITS(MS, 2), BITS(REASON, 4),
    SUBNETS, REST(PAYLOAD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part core64_read[] = {
    CORE64_HEADER, BITS(RD_SIZE, 9), CORE64_TARGET, CORE64_TRAILER,
};

static const struct zf_wire_part core64_write[] = {
    CORE64_HEADER, CORE64_WRITE_FLAGS, BITS(MS, 2), BITS(PAD_CNT, 2),
    CORE64_TARGET, REST(PAYLOAD), CORE64_TRAILER,
};

static const struct zf_wire_part core64_write_partial[] = {
    CORE64_HEADER, CORE64_WRITE_FLAGS, SKIP(4),
    CORE64_TARGET, LOW_THEN_HIGH(MASK), REST(PAYLOAD), CORE64_TRAILER,
};

static const struct zf_wire_part core64_upkeep[] = {
    CORE64_HEADER, BITS(SIZE, 9), CORE64_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part interrupt[] = {
    HEADER, SKIP(12), SUBNETS, BITS(RSP_CTXID, 24), BITS(VECTOR, 8), TRAILER(SKIP(8)),
};

static const struct zf_wire_part line_read[] = {
    HEADER, SKIP(2), FLAG(RK), BITS(RD_SIZE, 9), CORE64_TARGET, BITS(COOKIE, 32), TRAILER(SKIP(8)),
};

static const struct zf_wire_part notification[] = {
    HEADER, SKIP(12), SUBNETS, BITS(COOKIE, 32), TRAILER(SKIP(8)),
};

static const struct zf_wire_part control_read[] = {
    CONTROL_HEADER, BITS(RD_SIZE, 8), CONTROL_TARGET, CONTROL_TRAILER(SKIP(6)),
};

static const struct zf_wire_part control_write[] = {
    CONTROL_HEADER, SKIP(8),
    CONTROL_TARGET, REST(PAYLOAD), CONTROL_TRAILER(BITS(PAD_CNT, 2), SKIP(4)),
};

static const struct zf_wire_part control_write_partial[] = {
    CONTROL_HEADER, SKIP(8),
    CONTROL_TARGET, LOW_THEN_HIGH(MASK), REST(PAYLOAD), CONTROL_TRAILER(SKIP(6)),
};

static const struct zf_wire_part unsolicited_event[] = {
    HEADER_WITH(DCID, NONE), FLAG(CV), FLAG(SV), FLAG(IV), BITS(EVENT, 8), SKIP(1), SUBNETS,
    BITS(RC_CID, 12), BITS(IFACE_ID, 12), PART(RC_SID, 8, 0),
    PART(RC_SID, 8, 8), SKIP(8), BITS(EVENT_ID, 16),
    BITS(ES, 32), TRAILER(SKIP(8)),
};

static const struct zf_wire_part control_message[] = {
    HEADER, FLAG(IV), BITS(MSG_SIZE, 11), SUBNETS, CONTEXTS, MESSAGE(FLAG(DR), FLAG(SDR)),
    BITS(DR_IFACE, 12), BITS(INSTANCE_ID, 20), REST(PAYLOAD), TRAILER(SKIP(6), BITS(FPS, 2)),
};

static const struct zf_wire_part context_message[] = {
    HEADER, FLAG(RT), BITS(MSG_SIZE, 11), SUBNETS, CONTEXTS, MESSAGE(FLAG(NS), FLAG(ER)),
    IF(RT, RCV_TAG, 96), REST(PAYLOAD), TRAILER(SKIP(5), FLAG(CA), BITS(FPS, 2)),
};

static const struct zf_wire_part multicast_message[] = {
    HEADER_WITH(MGID, TAG), FLAG(RT), BITS(MSG_SIZE, 11), IF(GC, GMCP, 16), IF(GC, SSID, 16),
    SKIP(16), MESSAGE(FLAG(NS), SKIP(1)), IF(RT, RCV_TAG, 96), REST(PAYLOAD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part time_request[] = {
    HEADER, FLAG(NP), FLAG(SV), SKIP(10), SUBNETS, GRANDMASTER, TRAILER(SKIP(8)),
};

static const struct zf_wire_part time_response[] = {
    HEADER, FLAG(TP), FLAG(SV), FLAG(GU), SKIP(9), SUBNETS, GRANDMASTER,
    LOW_THEN_HIGH(MASTER_TIME), BITS(PROP_DELAY, 32), TRAILER(SKIP(8)),
};

#define ATOMIC_TARGET \
    HEADER, SKIP(2), FLAG(RK), BITS(WORD_SIZE, 2), FLAG(SIGNED), SKIP(6), CORE64_TARGET

static const struct zf_wire_part atomic_fetch[] = {
    ATOMIC_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part atomic_update[] = {
    ATOMIC_TARGET, LOW_THEN_HIGH(OPERAND), TRAILER(SKIP(8)),
};

static const struct zf_wire_part atomic_cas[] = {
    ATOMIC_TARGET, LOW_THEN_HIGH(OPERAND), LOW_THEN_HIGH(EXPECTED), TRAILER(SKIP(8)),
};

static const struct zf_wire_part atomic_result[] = {
    HEADER, SKIP(12), SUBNETS, LOW_THEN_HIGH(OLD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part large_read[] = {
    HEADER, SKIP(2), FLAG(RK), SKIP(9), CORE64_TARGET, BITS(SIZE, 32), TRAILER(SKIP(8)),
};

static const struct zf_wire_part large_read_response[] = {
    HEADER, SKIP(4), BITS(PAD_CNT, 2), BITS(REASON, 6), SUBNETS, REST(PAYLOAD),
    TRAILER(BITS(PIECE, 8)),
};

#define BUFFERS \
    CORE64_TARGET, BITS(SIZE, 32), BITS(OTHER_CID, 12), SKIP(4), BITS(OTHER_SID, 16), \
    IF(TB, OTHER_RKEY, 32), {ZF_F_OTHER_ADDR, 32, 32, ZF_F_TB}, IF(TB, OTHER_ADDR, 32)

static const struct zf_wire_part buffer_put[] = {
    HEADER, SKIP(2), FLAG(RK), FLAG(TB), BITS(PAD_CNT, 2), SKIP(6), BUFFERS, REST(PAYLOAD),
    TRAILER(SKIP(8)),
};

static const struct zf_wire_part buffer_get[] = {
    HEADER, SKIP(2), FLAG(RK), FLAG(TB), SKIP(8), BUFFERS, TRAILER(SKIP(8)),
};

#define P2P_TARGET SUBNETS, PART(ADDR, 32, 32), PART(ADDR, 32, 0)

static const struct zf_wire_part p2p_request[] = {
    HEADER, SKIP(3), BITS(SIZE, 9), P2P_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part p2p_release[] = {
    HEADER, SKIP(1), FLAG(UN), SKIP(1), BITS(SIZE, 9), P2P_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part p2p_write[] = {
    HEADER, SKIP(6), FLAG(PU), SKIP(3), BITS(PAD_CNT, 2), P2P_TARGET, REST(PAYLOAD),
    TRAILER(SKIP(8)),
};

#define SOD_HEADER HEADER, SKIP(2), FLAG(RK)
#define SOD_TARGET \
    SUBNETS, BITS(SOD_ID, 16), BITS(SOD_OPEN, 16), BITS(SOD_SEQ, 32), BITS(INCARNATION, 32), \
    IF(RK, RKEY, 32), PART(ADDR, 32, 32), PART(ADDR, 32, 0)

static const struct zf_wire_part sod_read[] = {
    SOD_HEADER, BITS(RD_SIZE, 9), SOD_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part sod_write[] = {
    SOD_HEADER, SKIP(7), BITS(PAD_CNT, 2), SOD_TARGET, REST(PAYLOAD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part sod_sync[] = {
    SOD_HEADER, SKIP(9), SOD_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part sod_ack[] = {
    HEADER, FLAG(HELD), SKIP(11), SUBNETS, TRAILER(SKIP(8)),
};

static const struct zf_wire_part sod_read_response[] = {
    HEADER, SKIP(10), BITS(PAD_CNT, 2), SUBNETS, REST(PAYLOAD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part translation_request[] = {
    HEADER, SKIP(2), FLAG(RK), SKIP(9), CORE64_TARGET, TRAILER(SKIP(8)),
};

static const struct zf_wire_part translation_response[] = {
    HEADER, FLAG(WRITABLE), SKIP(11), SUBNETS, PART(ADDR, 32, 32), PART(ADDR, 32, 0),
    PART(MEDIA_ADDR, 32, 32), PART(MEDIA_ADDR, 32, 0), BITS(SIZE, 32), BITS(LIFETIME, 16), SKIP(16),
    TRAILER(SKIP(8)),
};

static const struct zf_wire_part invalidation[] = {
    HEADER, SKIP(12), SUBNETS, PART(ADDR, 32, 32), PART(ADDR, 32, 0), BITS(SIZE, 32),
    BITS(COOKIE, 32), TRAILER(SKIP(8)),
};

static const struct zf_wire_part pattern_request[] = {
    HEADER, SKIP(2), FLAG(RK), FLAG(DIFFERENT), BITS(PAD_CNT, 2), SKIP(6), CORE64_TARGET,
    BITS(SIZE, 32), BITS(STRIDE, 32), REST(PAYLOAD), TRAILER(SKIP(8)),
};

static const struct zf_wire_part pattern_response[] = {
    HEADER, SKIP(12), SUBNETS, BITS(FOUND, 32), BITS(FIRST, 32), TRAILER(SKIP(8)),
};

/* The R-Keys that its flag tells of are in the inner packets. */
static const struct zf_wire_part encap_request[] = {
    HEADER, SKIP(2), FLAG(RK), SKIP(9), SUBNETS, REST(INNER), TRAILER(SKIP(8)),
};

static const struct zf_wire_part encap_response[] = {
    HEADER, SKIP(12), SUBNETS, REST(INNER), TRAILER(SKIP(8)),
};

#define KIND(ocl, opcode, parts) {ZF_OCL_##ocl, ZF_OP_##opcode, ZF_COUNT(parts), parts}
#define OWN_KIND(ocl, opcode, parts) {ZF_OCL_##ocl, ZF_OP_##opcode, ZF_COUNT(parts), parts, true}
/* clang-format on */

const struct zf_wire_kind zf_wire_kinds[] = {
    KIND(CORE64, READ, core64_read),
    KIND(CORE64, READ_RESPONSE, read_response),
    KIND(CORE64, WRITE, core64_write),
    KIND(CORE64, WRITE_PARTIAL, core64_write_partial),
    KIND(CORE64, ACK, ack),
    OWN_KIND(CORE64, WRITE_POISON, core64_upkeep),
    OWN_KIND(CORE64, PERSISTENT_FLUSH, core64_upkeep),
    OWN_KIND(CORE64, INTERRUPT, interrupt),
    OWN_KIND(CORE64, LN_READ, line_read),
    OWN_KIND(CORE64, LN_NOTIFICATION, notification),
    KIND(CONTROL, READ, control_read),
    KIND(CONTROL, READ_RESPONSE, read_response),
    KIND(CONTROL, WRITE, control_write),
    KIND(CONTROL, WRITE_PARTIAL, control_write_partial),
    KIND(CONTROL, ACK, ack),
    KIND(CONTROL, UNSOLICITED_EVENT, unsolicited_event),
    KIND(CONTROL, WRITE_MSG, control_message),
    KIND(CONTROL, UNREL_WRITE_MSG, control_message),
    OWN_KIND(DR, READ, control_read),
    OWN_KIND(DR, READ_RESPONSE, read_response),
    OWN_KIND(DR, WRITE, control_write),
    OWN_KIND(DR, ACK, ack),
    KIND(DR, UNREL_WRITE_MSG, control_message),
    KIND(CTXID, WRITE_MSG, context_message),
    KIND(CTXID, UNREL_WRITE_MSG, context_message),
    KIND(MULTICAST, UNREL_WRITE_MSG, multicast_message),
    KIND(ADV2, PTREQ, time_request),
    KIND(ADV2, PTRSP, time_response),
    OWN_KIND(ATOMIC1, ATOMIC_RESULT, atomic_result),
    OWN_KIND(ATOMIC1, ATOMIC_FETCH, atomic_fetch),
    OWN_KIND(ATOMIC1, ATOMIC_CAS, atomic_cas),
    OWN_KIND(ATOMIC1, ATOMIC_ADD, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_SWAP, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_OR, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_XOR, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_AND, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_MAX, atomic_update),
    OWN_KIND(ATOMIC1, ATOMIC_MIN, atomic_update),
    OWN_KIND(P2P64, ACK, ack),
    OWN_KIND(P2P64, READ_RESPONSE, read_response),
    OWN_KIND(P2P64, P2P_READ, p2p_request),
    OWN_KIND(P2P64, P2P_WRITE, p2p_write),
    OWN_KIND(P2P64, P2P_READ_SHARED, p2p_request),
    OWN_KIND(P2P64, P2P_READ_EXCLUSIVE, p2p_request),
    OWN_KIND(P2P64, P2P_EXCLUSIVE, p2p_request),
    OWN_KIND(P2P64, P2P_RELEASE, p2p_release),
    OWN_KIND(P2P64, P2P_WRITEBACK, p2p_write),
    OWN_KIND(P2P64, P2P_WRITE_POISON, p2p_request),
    OWN_KIND(P2P64, P2P_PERSISTENT_FLUSH, p2p_request),
    OWN_KIND(LDM1, LARGE_READ, large_read),
    OWN_KIND(LDM1, LARGE_READ_RESPONSE, large_read_response),
    OWN_KIND(LDM1, BUFFER_PUT, buffer_put),
    OWN_KIND(LDM1, BUFFER_GET, buffer_get),
    OWN_KIND(ADV1, PATTERN_SET, pattern_request),
    OWN_KIND(ADV1, PATTERN_COUNT, pattern_request),
    OWN_KIND(ADV1, PATTERN_MATCH, pattern_request),
    OWN_KIND(ADV1, PATTERN_RESPONSE, pattern_response),
    OWN_KIND(ADV2, ENCAP_REQUEST, encap_request),
    OWN_KIND(ADV2, ENCAP_RESPONSE, encap_response),
    OWN_KIND(SOD, ACK, sod_ack),
    OWN_KIND(SOD, READ_RESPONSE, sod_read_response),
    OWN_KIND(SOD, READ, sod_read),
    OWN_KIND(SOD, WRITE, sod_write),
    OWN_KIND(SOD, SOD_WRITE_PERSISTENT, sod_write),
    OWN_KIND(SOD, SOD_SYNC, sod_sync),
    OWN_KIND(CTXID, TRANSLATION_REQ, translation_request),
    OWN_KIND(CTXID, TRANSLATION_RSP, translation_response),
    OWN_KIND(CTXID, INVALIDATE_REQ, invalidation),
    OWN_KIND(CTXID, INVALIDATE_RSP, invalidation),
};

const size_t zf_wire_kind_count = ZF_COUNT(zf_wire_kinds);

const struct zf_wire_kind zf_wire_common = {.part_count = ZF_COUNT(common), .parts = common};

const struct zf_wire_kind *zf_wire_kind_find(unsigned ocl, unsigned opcode)
{
    for (size_t i = 0; i < ZF_COUNT(zf_wire_kinds); i++)
        if (zf_wire_kinds[i].ocl == ocl && zf_wire_kinds[i].opcode == opcode)
            return &zf_wire_kinds[i];
    return NULL;
}
