/* Who may send to which context: as the manager writes it, and a bridge's worker obeys. */
#pragma once

#include <stdint.h>

enum {
    ZF_CONTEXT_GRANTS_MAX = 4096, /* that a manager gives one bridge */
    /* So that the next list always fits before or after the one in force. */
    ZF_CONTEXT_GRANT_ROWS = 3 * ZF_CONTEXT_GRANTS_MAX,
};

enum zf_context_role {
    ZF_CONTEXT_LISTEN = 1, /* the bridge has this context; there is no peer */
    ZF_CONTEXT_ACCEPT,     /* the peer may send to it */
    ZF_CONTEXT_SEND,       /* the bridge may send to the peer's */
};

struct zf_context_grant {
    uint64_t serial; /* the peer's, by which programs know it whatever its CID */
    uint32_t gcid;   /* the peer's */
    uint32_t context;
    uint8_t role;
};
