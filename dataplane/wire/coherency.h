/* What P2P-Coherency adds to p2p.h, whose layouts its bridges' requests have. */
#pragma once

#include "dataplane/wire/p2p.h"
#include "dataplane/wire/sequence.h"

enum {
    ZF_LINE_SIZE = 64
};

#define ZF_COHERENCY_OPCODES                                                                    \
    (1U << ZF_OP_P2P_READ_SHARED | 1U << ZF_OP_P2P_READ_EXCLUSIVE | 1U << ZF_OP_P2P_EXCLUSIVE | \
     1U << ZF_OP_P2P_RELEASE | 1U << ZF_OP_P2P_WRITEBACK)

/* Of a Release: it is a home's recall, which gets no response. */
#define ZF_FLAG_P2P_UN (1U << 21)

static inline size_t zf_recall_build(uint8_t *out, unsigned responder, unsigned bank,
                                     uint64_t address, const struct zf_sequence *sequence)
{
    struct zf_header header = zf_p2p_header(ZF_OP_P2P_RELEASE, responder, bank, sequence->number);
    uint8_t *end = zf_put_address(out + zf_body_offset(false), address);
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    zf_sequence_store(next_header, sequence);
    return zf_body_close(out, end, &header, (uint32_t)ZF_LINE_SIZE << 23 | ZF_FLAG_P2P_UN,
                         next_header, 0);
}
