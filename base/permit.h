/* A range of a responder that one requester may use: as the manager writes it, and workers obey. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ZF_PERMITS_MAX = 4096, /* that a manager gives one responder */
    /* So that the next list always fits before or after the one in force. */
    ZF_PERMIT_ROWS = 3 * ZF_PERMITS_MAX,
};

struct zf_permit {
    uint64_t address;
    uint64_t length;    /* 0 confines the requester, and opens nothing */
    uint32_t requester; /* its global CID */
    bool writable;
};
