/* Keeps the requests of an IO connection on the interface that its path begins with. */
#pragma once

#include "dataplane/endpoint/requester.h"

enum {
    ZF_SHUNNED_MAX = 256
};

/* An interface on which a peer has fallen silent, while another leads there too. */
struct zf_shunned {
    uint64_t until;
    uint32_t peer;
    uint8_t by;
};

/* Whether a new request may leave by `by`, which is as zf_io_by() gives it. */
bool zf_pin_holds(const struct zf_worker *worker, const struct zf_bridge *bridge, uint32_t peer,
                  unsigned by);

/*
 * The way out for a request, or `otherwise` if the pin has failed since it was first sent. No
 * request can be withdrawn, and one that stays unanswered holds up all others to its peer.
 */
struct zf_egress zf_pin_egress(const struct zf_worker *worker, struct zf_bridge *bridge,
                               uint32_t peer, unsigned by, const struct zf_flight *flight,
                               struct zf_egress otherwise);
