/*
 * One-way latency between two bridges that share a Master Time. One sends probes to a multicast
 * group, the other answers each, and each end tells the time by its own clock alone.
 */
#pragma once

#include "control/bench/trial.h"
#include "control/client/master_time.h"
#include "control/client/messages.h"

enum {
    ZF_PROBE_MIN = 48
};

/* A bridge on the node, attached and listening. */
struct zf_probe_end;

struct zf_probe_plan {
    const char *peer;               /* the bridge that answers */
    struct zf_probe_end *reflector; /* the peer if it is on this node, or else NULL */
    size_t size;                    /* of a message, from ZF_PROBE_MIN to ZF_GROUP_MESSAGE_MAX */
    uint64_t duration;
    uint64_t interval; /* between an answer and the next probe */
    bool (*interrupted)(void);
};

struct zf_one_way {
    struct zf_latency latency;
    uint64_t negative; /* arrived before it left, by the clocks' error; counted as 0 */
};

struct zf_probe_result {
    struct zf_one_way out, back;
    uint64_t sent;
    uint64_t lost;           /* had no answer */
    uint64_t unsynchronised; /* not timed, since the ends were not both locked to one time */
};

/* `bridge` may be NULL, for the group's first member on the node. `client` must outlive it. */
struct zf_probe_end *zf_probe_end_open(struct zf_client *client, const char *group,
                                       const char *bridge, struct zf_error *error);

/* `end` may be NULL. */
void zf_probe_end_close(struct zf_probe_end *end);

const char *zf_probe_end_bridge(const struct zf_probe_end *end);
const char *zf_probe_end_domain(const struct zf_probe_end *end);

/* Answers the next probe that is meant for it, if one comes before `deadline`. */
bool zf_probe_reflect(struct zf_probe_end *end, uint64_t deadline, struct zf_error *error);

/* Fails unless the peer answers, and both are locked to one grandmaster in one domain. */
bool zf_probe_check(struct zf_probe_end *end, const struct zf_probe_plan *plan,
                    struct zf_error *error);

bool zf_probe_measure(struct zf_probe_end *end, const struct zf_probe_plan *plan,
                      struct zf_probe_result *result, struct zf_error *error);
