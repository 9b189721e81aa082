/* Which operations each kind of endpoint can request or serve, as its OpCode Set advertises. */
#pragma once

#include <stdint.h>

#include "dataplane/wire/codes.h"

/* The OpClasses whose requests an OpCode Set switches for the workers, numbered without gaps. */
enum {
    ZF_DATA_CLASSES = 7
};

static const uint8_t zf_data_ocls[ZF_DATA_CLASSES] = {
    ZF_OCL_CORE64, ZF_OCL_ATOMIC1, ZF_OCL_LDM1, ZF_OCL_CTXID, ZF_OCL_SOD, ZF_OCL_ADV1, ZF_OCL_ADV2};

/* For one OpCode Set and one role. Bit N: opcode N of that class. */
struct zf_repertoire {
    uint32_t opcodes[ZF_DATA_CLASSES];
};

static inline bool zf_repertoire_has(const struct zf_repertoire *repertoire, unsigned ocl,
                                     unsigned opcode)
{
    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
        if (zf_data_ocls[i] == ocl)
            return repertoire->opcodes[i] >> opcode & 1;
    return false;
}

enum zf_actor {
    ZF_BY_BRIDGE = 1,
    ZF_BY_MEMORY = 2,
    ZF_BY_ROUTER_NEAR = 4,
    ZF_BY_ROUTER_FAR = 8,
};

/* The requests and responses of `ocl` that the actor supports as a responder, or as a requester. */
uint32_t zf_repertoire_of(enum zf_actor actor, unsigned ocl, bool responder);
