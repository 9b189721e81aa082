/* Whether the in-band agent is to execute a control request. */
#pragma once

#include "control/space/private.h"
#include "dataplane/wire/control.h"

/* With `drop` ZF_DROP_NONE, the request is accepted. */
struct zf_refusal {
    enum zf_reason reason;
    enum zf_drop drop;
    const char *why;
};

struct zf_control_exchange {
    struct zf_control_request request;
    unsigned iface;
    bool well_formed;
    bool is_write;
    bool by_key;     /* C-Access decides, since it is no manager's */
    bool only_halts; /* its source may halt the outstanding event, and do nothing else */
    bool sequenced;  /* its Next Header is ours, and enabled for its source */
    struct zf_sequence sequence;
    uint32_t incarnation; /* as the request found it */
    uint64_t now;
};

static inline uint32_t zf_request_source(const struct zf_space *space,
                                         const struct zf_control_request *request)
{
    return zf_header_source(&request->header, zf_core_sid(space->core));
}

/* Also sets the exchange's `by_key` and `only_halts`. */
const struct zf_refusal *zf_space_judge(const struct zf_space *space,
                                        struct zf_control_exchange *exchange);
