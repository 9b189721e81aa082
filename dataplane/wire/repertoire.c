#include "dataplane/wire/repertoire.h"

#include "base/macros.h"
#include "dataplane/wire/atomic.h"
#include "dataplane/wire/coherency.h"
#include "dataplane/wire/p2p.h"
#include "dataplane/wire/pattern.h"
#include "dataplane/wire/sod.h"

#define OP(name) (1U << ZF_OP_##name)
#define REQUESTERS (ZF_BY_BRIDGE | ZF_BY_ROUTER_FAR)
#define RESPONDERS (ZF_BY_MEMORY | ZF_BY_ROUTER_NEAR)

static const struct offer {
    uint8_t ocl;
    uint32_t opcodes; /* requests, and the responses that they get */
    uint8_t requesters;
    uint8_t responders;
} offers[] = {
    {ZF_OCL_CORE64, OP(READ) | OP(WRITE) | OP(ACK) | OP(READ_RESPONSE), REQUESTERS, RESPONDERS},
    {ZF_OCL_CORE64, OP(WRITE_PARTIAL), ZF_BY_ROUTER_FAR, RESPONDERS},
    {ZF_OCL_CORE64, OP(PERSISTENT_FLUSH) | OP(WRITE_POISON), REQUESTERS, RESPONDERS},
    {ZF_OCL_ATOMIC1, ZF_ATOMIC_OPCODES | OP(ATOMIC_RESULT), REQUESTERS, RESPONDERS},
    {ZF_OCL_LDM1, OP(LARGE_READ) | OP(LARGE_READ_RESPONSE), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_LDM1, OP(BUFFER_PUT) | OP(BUFFER_GET), ZF_BY_BRIDGE | ZF_BY_MEMORY, ZF_BY_MEMORY},
    {ZF_OCL_CTXID, OP(WRITE_MSG) | OP(UNREL_WRITE_MSG), ZF_BY_BRIDGE, ZF_BY_BRIDGE},
    {ZF_OCL_CORE64, OP(READ) | OP(WRITE) | OP(READ_RESPONSE), 0, ZF_BY_BRIDGE}, /* its windows */
    {ZF_OCL_CORE64, OP(INTERRUPT) | OP(ACK), ZF_BY_BRIDGE, ZF_BY_BRIDGE},
    {ZF_OCL_P2P64, OP(P2P_READ) | OP(P2P_WRITE) | OP(ACK) | OP(READ_RESPONSE), ZF_BY_BRIDGE,
     ZF_BY_MEMORY},
    {ZF_OCL_P2P64, OP(P2P_PERSISTENT_FLUSH) | OP(P2P_WRITE_POISON), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_P2P64, ZF_COHERENCY_OPCODES, ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_P2P64, OP(P2P_RELEASE), ZF_BY_MEMORY, ZF_BY_BRIDGE},
    {ZF_OCL_ADV1, ZF_PATTERN_OPCODES | OP(PATTERN_RESPONSE), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_ADV2, OP(ENCAP_REQUEST) | OP(ENCAP_RESPONSE), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_CORE64, OP(LN_READ), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_CORE64, OP(LN_NOTIFICATION), ZF_BY_MEMORY, ZF_BY_BRIDGE},
    {ZF_OCL_SOD, ZF_SOD_REQUESTS | OP(ACK) | OP(READ_RESPONSE), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_CTXID, OP(TRANSLATION_REQ) | OP(TRANSLATION_RSP), ZF_BY_BRIDGE, ZF_BY_MEMORY},
    {ZF_OCL_CTXID, OP(INVALIDATE_REQ) | OP(INVALIDATE_RSP), ZF_BY_MEMORY, ZF_BY_BRIDGE},
};

uint32_t zf_repertoire_of(enum zf_actor actor, unsigned ocl, bool responder)
{
    uint32_t opcodes = 0;

    for (const struct offer *offer = offers; offer < offers + ZF_COUNT(offers); offer++)
        if (offer->ocl == ocl && (responder ? offer->responders : offer->requesters) & actor)
            opcodes |= offer->opcodes;
    return opcodes;
}
