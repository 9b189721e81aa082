/* What the files of libzfab share: the handles' insides, and the way to add an operation. */
#pragma once

#include <pthread.h>

#include "base/no_memory.h"
#include "control/client/attachment.h"
#include "control/client/region.h"
#include "dataplane/wire/header.h"
#include "include/zfab.h"

enum {
    ZF_LOANS_MAX = 16, /* of a bridge's 64 sessions, those that one host's blocking calls take */
};

/* A queue that is lent to blocking calls. */
struct zf_loan {
    struct zf_region *region; /* NULL while the place is empty */
    struct zf_queue *queue;
    uint64_t returned; /* orders the idle ones by their last use */
    bool out;
};

struct zf_host {
    char *socket;
    char *bridge; /* NULL if the program named none */
    unsigned lineage;
    _Atomic uint64_t spin;
    _Atomic uint64_t patience;

    pthread_mutex_t client_lock;
    struct zf_client *client;

    pthread_mutex_t loan_lock;
    pthread_cond_t loan_returned;
    uint64_t returns;
    struct zf_loan loans[ZF_LOANS_MAX];
};

struct zf_region {
    struct zf_host *host;
    struct zf_region_listing listing;
    _Atomic int ended; /* 0, or the code with which everything now fails */
    struct zf_error why_ended;
    _Atomic uint32_t incarnations[ZF_CID_COUNT]; /* the first heard from each responder */
};

/* ---- Failing ---- */

/* This thread's zf_last_error(), to hand to calls that fill a struct zf_error. */
struct zf_error *zf_thread_error(void);

/* For `return zf_failed(ZF_ERR_..., "format", ...)`. */
#define zf_failed(code, ...) (zf_error_set(zf_thread_error(), __VA_ARGS__), (code))

#define zf_failed_no_memory() zf_failed(ZF_ERR_NO_MEMORY, ZF_NO_MEMORY_TEXT)

/* `code`, unless this thread's error says that the heap ran out. */
int zf_code_or_no_memory(int code);

/* 0, unless `flags` has one that is not `known`, such as a later release's. */
int zf_flags_check(unsigned flags, unsigned known);

/* The code for a call on `client` that has just failed. It leaves the text alone. */
int zf_client_code(struct zf_client *client);

int zf_completion_code(const struct zf_host_completion *completion);

/* ---- Hosts and regions ---- */

/* Rises in the child of each fork(). */
extern unsigned zf_lineage;

/* 0, unless `host` is NULL or was made before a fork(). */
int zf_host_check(const struct zf_host *host);

/* zf_client_call() from any thread. `result` may be NULL. */
int zf_host_call(struct zf_host *host, const char *name, json_t *arguments, json_t **result);

/* 0, unless `region` is NULL, inherited or ended, or the range passes its end. */
int zf_region_check(const struct zf_region *region, uint64_t offset, uint64_t size);

/* Makes all later use of the region fail with `code`, and this thread's error as the text. */
void zf_region_end(struct zf_region *region, int code);

/* ---- Sessions ---- */

/* Attaches to the host's own node, with its patience. `region` is as for zf_attach(). */
int zf_session_open(struct zf_host *host, const char *bridge, const char *region,
                    uint64_t data_size, bool with_bell, struct zf_attachment **attachment);

/* The same for a region, which must be as it was when it was opened. Close it even on failure. */
int zf_session_open_region(struct zf_region *region, uint64_t data_size, bool with_bell,
                           struct zf_attachment **attachment);

/* 0, unless the region was removed, resized or granted anew. */
int zf_session_confirm(struct zf_attachment *attachment, struct zf_region *region);

/* The code for a session whose connection has ended. */
int zf_session_end_code(const struct zf_attachment *attachment);

/* `lineage` is that of the process that opened it. `attachment` may be NULL. */
void zf_session_close(struct zf_attachment *attachment, unsigned lineage);

/* ---- Operations ---- */

struct zf_op {
    /* The op, and whatever else it needs. The queue sets user, address, offset and size. */
    struct zf_host_submission submission;
    uint64_t offset; /* in the region */
    uint64_t size;   /* 0 completes at once */
    /*
     * The program's bytes, of which many are split over several submissions. With neither, it is
     * one submission, whose `size` must fit in 32 bits.
     */
    void *into;
    const void *from;
    struct zf_region *source; /* of a copy */
    uint64_t tag;
    const char *name; /* for errors: "the NAME from host0", such as "atomic add" */
    bool inquiry;     /* it asks about the byte at `offset`, and `size` is that of the answer */
    bool repeatable;  /* doing it twice is harmless, so it can outlast a withdrawn route */
};

/* How many bytes of the region it concerns. */
static inline uint64_t zf_op_extent(const struct zf_op *op)
{
    return op->inquiry ? 1 : op->size;
}

/* The asynchronous form of a call. It checks the queue, the region and the range. */
int zf_queue_add(struct zf_queue *queue, const struct zf_op *op);

/* The blocking form, for any thread. `completion` may be NULL. */
int zf_region_run(struct zf_region *region, const struct zf_op *op,
                  struct zf_completion *completion);

/*
 * For a blocking call of several operations, or one that needs the queue's buffer. `work` leaves
 * nothing pending. The buffer's start is what an op without `into` or `from` has as its `offset`.
 */
int zf_region_borrow(struct zf_region *region, int (*work)(struct zf_queue *queue, void *context),
                     void *context);

struct zf_region *zf_queue_region(const struct zf_queue *queue);

/* Waits until `fd` can be read, or fails as soon as the queue's session has ended. */
int zf_queue_await_input(struct zf_queue *queue, int fd);

/* Puts the reason why `op` failed into this thread's error. */
void zf_op_explain(const struct zf_region *region, const struct zf_op *op,
                   const struct zf_host_completion *failed);

/* The same, for a copy. */
void zf_copy_explain(const struct zf_region *to, const struct zf_op *op,
                     const struct zf_host_completion *failed);

/* Destroys the queues that were lent for `region`. */
void zf_loans_recall(struct zf_region *region);
