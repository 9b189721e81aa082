/*
 * Follows one made-up packet, and then its response, through this node. Every verdict comes from
 * the code that decides for real packets; these files only walk the links and find the words.
 */
#pragma once

#include "control/api/handlers.h"
#include "control/api/show.h"
#include "dataplane/endpoint/what_if.h"

struct zf_trace {
    const struct zf_api *api;
    const struct zf_iface *ifaces;
    bool check_address; /* the request is for an address, not merely for a component */

    uint8_t bytes[ZF_PACKET_MAX];
    size_t size;
    struct zf_link_end at; /* where the packet arrives next */
    bool travelling;
    bool looping; /* it has been here before, so further hops are not listed */
    /* The requests that routers have reissued, and are yet to answer. */
    struct zf_header crossed[ZF_TOPOLOGY_MAX_ROUTERS_IN_A_ROW];
    unsigned crossed_count;

    json_t *hops;
    json_t *result; /* "verdict" and what goes with it */
};

struct zf_question {
    struct zf_view view;
    uint32_t from;
    uint32_t to;     /* ZF_NONE for a CID that no known component has */
    uint32_t target; /* the destination's global ID, once that is known */
    uint32_t region; /* or ZF_NONE */
    uint64_t offset;
    bool control; /* the destination has no Data Space */
    bool message; /* it is between a bridge and an IO unit */
    struct zf_request request;
    bool invalid; /* a failure is the caller's mistake */
    struct zf_error error;
};

/* trace_start.c. Both fail with the question's `error`. */

bool zf_trace_start_at_source(struct zf_trace *trace, struct zf_question *question);

/* `at` is an interface, and `packet` is hexadecimal or NULL. */
bool zf_trace_start_midway(struct zf_trace *trace, struct zf_question *question, const char *at,
                           const json_t *packet);

/* trace_report.c */

/* The component's name, or with an interface "sw0.1". */
struct zf_end_text zf_trace_place(const struct zf_trace *trace, struct zf_link_end end);

/* Lists a step at `end`, whose interface is ZF_NONE where the packet starts. Takes `entry`. */
void zf_trace_hop(struct zf_trace *trace, struct zf_link_end end, const char *table, json_t *entry);

/* These add to the last step. They take `value` and `text`. */
void zf_trace_set(struct zf_trace *trace, const char *key, json_t *value);
void zf_trace_alternative(struct zf_trace *trace, json_t *text);

/* The last step ends the packet's journey. The first cause that is given is the trace's. */
void zf_trace_end(struct zf_trace *trace, const char *verdict, struct zf_link_end where,
                  const char *reason, const char *meaning);
void zf_trace_drop(struct zf_trace *trace, struct zf_link_end where, enum zf_drop drop);

/* trace_path.c */

struct zf_row_name {
    char table[8];
    char text[24];
};

/* Of the row that subnet `sid` has for the packet's destination: "LPRT[3]" or "MPRT[1]". */
struct zf_row_name zf_trace_row(const struct zf_trace *trace, unsigned sid, bool relayed);

/* The packet leaves by `egress`, and crosses its link if that has an end on this node. */
void zf_trace_leave(struct zf_trace *trace, struct zf_link_end egress);

/* Follows the packet from `at` until nothing travels on this node any more. */
void zf_trace_follow(struct zf_trace *trace);

/* trace_ends.c */

/* For a component that is not a switch. */
const struct zf_endpoint *zf_trace_endpoint(const struct zf_trace *trace, uint32_t component);

/* The packet leaves an endpoint as zf_endpoint_route() chose from row `vc` of its VCAT. */
void zf_trace_send(struct zf_trace *trace, struct zf_link_end from, unsigned vc,
                   const struct zf_egress *egress);

/* The packet arrives at a bridge or a memory, at an external, or at a Control Space. */
void zf_trace_reach_endpoint(struct zf_trace *trace);
void zf_trace_reach_external(struct zf_trace *trace);
void zf_trace_reach_control(struct zf_trace *trace);

/* Lists a responder's step, and then whether it executes the request or answers with `reason`. */
void zf_trace_explain_access(struct zf_trace *trace, const struct zf_endpoint *endpoint,
                             enum zf_drop drop);
void zf_trace_conclude(struct zf_trace *trace, enum zf_drop drop, unsigned reason);

/* trace_io.c */

size_t zf_trace_build_message(uint8_t *out, const struct zf_header *header);

/* For a Write MSG that a bridge or an IO unit has admitted. */
void zf_trace_reach_context(struct zf_trace *trace);

/* trace_router.c: for a data packet that either side of a router has admitted. */
void zf_trace_reach_router(struct zf_trace *trace, const struct zf_packet *packet);
