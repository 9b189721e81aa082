/* The thread that runs one route's handler, on one request after another. */
#pragma once

#include <sys/queue.h>

#include "control/http/line.h"
#include "control/http/reply.h"

struct zf_http_job {
    struct zf_http_request request;
    struct zf_http_reply reply;
    /* On the lane's thread, once `reply` is filled. The lane does not touch the job again. */
    void (*done)(struct zf_http_job *job);
    void *context;
    uint64_t submitted;
    STAILQ_ENTRY(zf_http_job) link;
};

struct zf_http_lane;

struct zf_http_lane *zf_http_lane_start(zf_http_handler *handle, struct zf_http_node *node,
                                        struct zf_error *error);

/* False if too many are waiting already. */
bool zf_http_lane_submit(struct zf_http_lane *lane, struct zf_http_job *job);

/* Every job is done when this returns, even if the node no longer answers. */
void zf_http_lane_stop(struct zf_http_lane *lane);

/* Names the calling thread, and has it give way to the node's own. */
void zf_http_thread_step_back(const char *name);
