/*
 * The large reads and buffer moves that a worker's memories have in hand. They share one task, so
 * that an idle memory costs nothing. Zeroed memory is a valid start.
 */
#pragma once

#include "dataplane/endpoint/atp_agent.h"
#include "dataplane/endpoint/lanes.h"
#include "dataplane/endpoint/order.h"

enum {
    ZF_LARGE_READS_MAX = 1024,
    ZF_MOVES_MAX = 2048,
    ZF_MOVER_BUDGET = 64, /* packets of one sort in a round */
};

/* A Buffer Put or Get with two buffers. */
struct zf_move {
    struct zf_move *next; /* among its lane's unsent, the finished, or the free */
    struct zf_move_order order;
    struct zf_buffer far;
    struct zf_move_lane *lane; /* NULL while it is free */
    uint32_t far_incarnation;
    uint16_t waiting; /* pieces in flight */
    uint8_t opcode;
    uint8_t reason; /* of the first failure */
    bool unsent;
};

struct zf_mover {
    struct zf_task task;
    bool started; /* the control thread's own */

    uint32_t reads_taken;
    uint32_t reads_done;
    unsigned moves_in_hand;
    unsigned moves_used;
    unsigned turns; /* that lanes have had */
    struct zf_move *free_moves;
    struct zf_move_queue finished;
    struct zf_move_order reads[ZF_LARGE_READS_MAX];
    struct zf_move moves[ZF_MOVES_MAX];
    struct zf_move_lanes lanes;
    struct zf_atp_holders holders; /* their invalidations use the same task */
};

static inline struct zf_mover *zf_mover_at(const struct zf_worker *worker, uint32_t iface)
{
    return zf_stage_memory(worker, iface);
}

/* mover.c, for the control thread: has the memory's worker run the task, if it does not yet. */
void zf_mover_start(const struct zf_endpoint *endpoint);

/* These runs send a bounded number of packets, and return 0 if there was nothing to do. */

/* large_reads.c */
extern const struct zf_service zf_large_read_service;
unsigned zf_large_reads_run(struct zf_mover *mover, struct zf_worker *worker);

/* move_requests.c: orders, and the pieces that other memories move */
extern const struct zf_service zf_buffer_service;

/* moves.c */
extern const struct zf_service zf_piece_response_service;

/* NULL if there is no room. `peer` is the other memory, as in peer_id.h. */
struct zf_move *zf_move_begin(struct zf_mover *mover, const struct zf_move *move, uint32_t peer,
                              uint64_t now);
unsigned zf_moves_run(struct zf_mover *mover, struct zf_worker *worker);
uint64_t zf_moves_due(struct zf_mover *mover);

/* The answer to an order that succeeded: a Read Response with the other memory's incarnation. */
size_t zf_move_build_report(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                            uint64_t incarnation);
