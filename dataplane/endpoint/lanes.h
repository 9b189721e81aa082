/*
 * The streams on which a worker's memories send requests to other memories. Few pairs are busy at
 * once, so they share a small pool. A lane that is opened anew takes a later epoch, which tells the
 * responder that its numbers start again. Zeroed memory is a valid start.
 */
#pragma once

#include "dataplane/endpoint/stream.h"

enum {
    ZF_MOVE_LANES = 32
};

struct zf_move;

struct zf_move_queue {
    struct zf_move *first;
    struct zf_move *last;
};

struct zf_move_lane {
    uint64_t epoch; /* 0 if it was never opened */
    uint64_t last_used;
    uint32_t owner; /* the first interface of the memory that sends */
    uint32_t peer;  /* as in peer_id.h */
    uint32_t users;
    struct zf_move_queue unsent;
    struct zf_stream stream;
};

struct zf_move_lanes {
    uint64_t last_epoch;
    unsigned count; /* that were ever opened */
    struct zf_move_lane items[ZF_MOVE_LANES];
};

/* NULL if there is none. */
struct zf_move_lane *zf_move_lane_find(struct zf_move_lanes *lanes, uint32_t owner, uint32_t peer);

/* Adds a user to the pair's lane. NULL while every lane is another pair's. */
struct zf_move_lane *zf_move_lane_take(struct zf_move_lanes *lanes, uint32_t owner, uint32_t peer,
                                       uint64_t now);

/* The user must have no request in flight. */
void zf_move_lane_leave(struct zf_move_lane *lane, uint64_t now);
