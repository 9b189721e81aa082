/*
 * The insides of a struct zf_io. Each operation is a job, and a job is carried out by commands of
 * the block service. io.c has the calls, io_commands.c the commands, and io_route.c the connection.
 */
#pragma once

#include <sys/queue.h>

#include "control/library/io_steps.h"

/* The window is the program's buffer, and then a place for the data of each command. */
#define ZF_IO_WINDOW_SIZE (ZF_IO_BUFFER_SIZE + (uint64_t)ZF_IO_DEPTH_MAX * ZF_IO_TRANSFER_MAX)

struct zf_io_job {
    enum zf_io_op op;
    uint8_t flags;
    uint64_t offset;
    uint64_t size; /* 1 for a flush */
    void *into;
    const void *from;
    uint64_t tag;
    bool blocking; /* it is on its caller's stack, and gives no completion */

    uint64_t issued;
    uint64_t done;
    unsigned commands_out;
    int error;
    uint8_t status; /* the unit's, or ZF_IO_OK if the error is the connection's */
    bool had_effect;
    bool finished;
    STAILQ_ENTRY(zf_io_job) link;
};

STAILQ_HEAD(zf_io_jobs, zf_io_job);

struct zf_io_slot {
    struct zf_io_job *job; /* NULL while it is free */
    uint64_t at;           /* in the job */
    uint32_t size;
    uint64_t tag;    /* 0 until it is sent on the present connection */
    uint64_t writes; /* for a flush: how many had been answered when it was sent */
};

struct zf_io {
    struct zf_host *host;
    struct zf_io_target target;
    struct zf_io_target_text name;
    char bridge[ZF_IO_UNIT_NAME_SIZE];
    uint64_t size;
    bool writable;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t progressed;
    bool watched;      /* one thread sleeps on the session, and the others on `progressed` */
    _Atomic int ended; /* 0, or the code with which everything now fails */
    struct zf_error why_cut_off;

    struct zf_io_line line;
    struct zf_io_host_connection connection;
    struct zf_io_path_records records;
    unsigned path; /* of those */
    uint32_t incarnation;
    unsigned fruitless;      /* connections in a row on which no command was carried out */
    uint64_t last_stale_tag; /* what has this tag or a lower is not of the present connection */
    uint64_t heard_at;
    uint64_t pinged_at; /* 0 if the unit has been heard since */

    struct zf_io_slot slots[ZF_IO_DEPTH_MAX];
    unsigned slots_used;
    uint64_t writes;  /* that were answered, and needed a flush */
    uint64_t flushed; /* of those */
    uint64_t counters[ZF_IO_COUNT_PATHS + 1];

    struct zf_io_jobs unissued, finished, spare;
    unsigned pending;
    unsigned jobs_used;
    struct zf_io_job jobs[ZF_QUEUE_DEPTH];
};

/* All five steps. */
int zf_io_connect(struct zf_io *io);

/*
 * Connects anew, by another path first if `move`. When it returns, the window is closed to the old
 * connection. It sets `ended` if there can never be another.
 */
int zf_io_reconnect(struct zf_io *io, bool move);

/* Sends what there is room for. */
void zf_io_issue(struct zf_io *io);

/* Takes the answers, and connects anew if it must. If it cannot, every job fails. */
void zf_io_advance(struct zf_io *io);

/* Puts the reason why a job failed into this thread's error. */
void zf_io_explain(const struct zf_io *io, const struct zf_io_job *job);

int zf_io_check_range(const struct zf_io *io, uint64_t offset, uint64_t size);

/* Waits until `fd` can be read, or fails as soon as the node has gone. For the only user. */
int zf_io_await_input(struct zf_io *io, int fd);

/* Whether it can only be closed. */
bool zf_io_has_ended(const struct zf_io *io);
