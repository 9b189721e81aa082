/*
 * The inside of a queue. Each operation that is added becomes a job. A job goes to the bridge as
 * one or more pieces, each of which is one submission, with a stretch of the shared memory.
 */
#pragma once

#include "control/library/library.h"

struct zf_job {
    struct zf_op op;
    struct zf_job *next;
    uint64_t issued; /* bytes */
    uint64_t done;   /* lowered by each piece that fails */
    uint64_t value;
    unsigned pieces_out;
    int error;
    bool had_effect;
    bool cut_off;                      /* by the end of the session, so `failure` is empty */
    struct zf_host_completion failure; /* that `error` comes from */
};

struct zf_jobs {
    struct zf_job *first;
    struct zf_job *last;
};

struct zf_piece {
    struct zf_job *job; /* NULL while it is free */
    uint64_t start;     /* in the job's bytes */
    uint32_t size;
    uint32_t place;         /* in the shared memory */
    struct zf_shelf *shelf; /* that `place` is from; NULL if nothing is copied */
    bool parked;            /* until the route or the bridge may be back */
    bool woke_bridge;
};

/* Free stretches of the shared memory, all of one size. */
struct zf_shelf {
    uint32_t size;
    unsigned count;
    uint32_t places[ZF_HOST_QUEUE_DEPTH];
};

enum {
    ZF_SHELVES = 3
};

struct zf_queue {
    struct zf_region *region;
    struct zf_attachment *attachment;
    uint8_t *data;
    unsigned lineage;
    int ended; /* 0, or why the session is of no more use */

    unsigned pending;
    struct zf_jobs unissued;
    struct zf_jobs finished;
    struct zf_job *free_jobs;
    unsigned jobs_used;

    struct zf_job *cause;    /* an ordered job that has failed, and still has pieces out */
    struct zf_jobs canceled; /* by it. They finish after it, so that a program learns it first */

    unsigned parked_count;
    uint64_t retry_at;      /* for the parked pieces */
    uint64_t route_lost_at; /* 0 while operations succeed */

    uint64_t silent_since; /* 0 if the node was heard since the last look */
    uint64_t looked_at;

    unsigned free_piece_count;
    uint16_t free_pieces[ZF_HOST_QUEUE_DEPTH];
    struct zf_piece pieces[ZF_HOST_QUEUE_DEPTH];
    struct zf_shelf shelves[ZF_SHELVES];
    struct zf_job jobs[ZF_QUEUE_DEPTH];
};

static inline void zf_jobs_append(struct zf_jobs *jobs, struct zf_job *job)
{
    job->next = NULL;
    if (jobs->first)
        jobs->last->next = job;
    else
        jobs->first = job;
    jobs->last = job;
}

/* Lays out the shared memory, and returns its size. */
uint64_t zf_pieces_init(struct zf_queue *queue);

/* Submits as much of the unissued jobs as there is room for. */
void zf_pieces_issue(struct zf_queue *queue);

/* Takes the bridge's completions, and moves the jobs that they end to `finished`. */
void zf_pieces_collect(struct zf_queue *queue);

/* Submits the parked pieces again, if it is time. */
void zf_pieces_retry(struct zf_queue *queue, uint64_t now);

/* Finishes every job with `queue->ended`. */
void zf_pieces_abandon(struct zf_queue *queue);
