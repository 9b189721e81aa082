/* The firmware's end of one session with its endpoint. */
#pragma once

#include "dataplane/endpoint/bridge.h"

struct zf_io_lane {
    struct zf_session *session;
    uint32_t staged;
    uint32_t reaped;
};

bool zf_io_lane_open(struct zf_io_lane *lane, struct zf_bridge *bridge, uint64_t data_size,
                     struct zf_error *error);

/* The caller keeps to ZF_HOST_QUEUE_DEPTH. */
void zf_io_lane_submit(struct zf_io_lane *lane, const struct zf_host_submission *submission);
void zf_io_lane_publish(struct zf_io_lane *lane);
bool zf_io_lane_reap(struct zf_io_lane *lane, struct zf_host_completion *completion);

/* Has the next completion make the session's bell readable. False if one waits already. */
bool zf_io_lane_arm(struct zf_io_lane *lane);
