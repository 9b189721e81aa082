/* A queue's calls: making one, adding to it, and waiting on it. */
#include "control/library/queue.h"

#include <stdlib.h>

/* How often a silent node's socket is looked at. */
#define LOOK_INTERVAL (50 * ZF_MILLISECOND)

enum {
    PINGS_IN_PATIENCE = 6,
    DRAIN_BATCH = 32,
};

int zf_queue_create(struct zf_region *region, struct zf_queue **queue)
{
    if (!queue)
        return zf_failed(ZF_ERR_INVALID, "zf_queue_create() needs a place for the queue");
    *queue = NULL;

    int code = zf_region_check(region, 0, 0);
    if (code)
        return code;

    struct zf_queue *made = calloc(1, sizeof(*made));
    if (!made)
        return zf_failed_no_memory();
    made->region = region;
    made->lineage = zf_lineage;
    code = zf_session_open_region(region, zf_pieces_init(made), false, &made->attachment);
    if (code) {
        zf_queue_destroy(made);
        return code;
    }
    made->data = zf_attachment_data(made->attachment);
    *queue = made;
    return 0;
}

void zf_queue_destroy(struct zf_queue *queue)
{
    if (!queue)
        return;
    zf_session_close(queue->attachment, queue->lineage);
    free(queue);
}

void *zf_queue_buffer(struct zf_queue *queue)
{
    return queue ? queue->data : NULL;
}

struct zf_region *zf_queue_region(const struct zf_queue *queue)
{
    return queue ? queue->region : NULL;
}

unsigned zf_queue_pending(const struct zf_queue *queue)
{
    return queue ? queue->pending : 0;
}

static int check_queue(const struct zf_queue *queue)
{
    if (ZF_UNLIKELY(!queue))
        return zf_failed(ZF_ERR_INVALID, "the queue is NULL; make one with zf_queue_create()");
    return queue->lineage == zf_lineage ? 0 : zf_host_check(queue->region->host);
}

int zf_queue_add(struct zf_queue *queue, const struct zf_op *op)
{
    int code =
        queue ? zf_region_check(queue->region, op->offset, zf_op_extent(op)) : check_queue(queue);

    if (ZF_UNLIKELY(code))
        return code;
    if (ZF_UNLIKELY(queue->pending == ZF_QUEUE_DEPTH))
        return zf_failed(ZF_ERR_BUSY,
                         "the queue holds %d operations; collect some with zf_queue_wait()",
                         ZF_QUEUE_DEPTH);
    if (ZF_UNLIKELY(op->size > UINT32_MAX && !op->into && !op->from))
        return zf_failed(ZF_ERR_INVALID, "one %s must be of less than 4 GiB", op->name);

    struct zf_job *job = queue->free_jobs;
    if (job)
        queue->free_jobs = job->next;
    else
        job = &queue->jobs[queue->jobs_used++];
    job->op = *op;
    job->issued = job->value = job->pieces_out = job->error = 0;
    job->had_effect = job->cut_off = false;
    job->done = op->size;
    zf_jobs_append(op->size ? &queue->unissued : &queue->finished, job);
    queue->pending++;
    return 0;
}

int zf_queue_submit(struct zf_queue *queue)
{
    int code = check_queue(queue);

    if (!code)
        zf_pieces_issue(queue);
    return code;
}

/* This thread's error says why. What the bridge had finished still counts. */
static void end_session(struct zf_queue *queue)
{
    queue->ended = zf_session_end_code(queue->attachment);
    zf_region_end(queue->region, queue->ended);
    zf_pieces_collect(queue);
    zf_pieces_abandon(queue);
}

int zf_queue_await_input(struct zf_queue *queue, int fd)
{
    if (!zf_client_await_input(zf_attachment_client(queue->attachment), fd, zf_thread_error()))
        end_session(queue);
    return queue->ended;
}

/* A dead node's socket closes; only a call that goes unanswered shows up a frozen one. */
static void watch_node(struct zf_queue *queue, uint64_t now, uint64_t deadline)
{
    struct zf_client *client = zf_attachment_client(queue->attachment);

    if (!queue->silent_since)
        queue->silent_since = queue->looked_at = now;
    if (now - queue->looked_at < LOOK_INTERVAL)
        return;
    queue->looked_at = now;

    uint64_t patience = queue->region->host->patience;
    uint64_t silence = now - queue->silent_since;
    /* A short wait is not drawn out by the question, until the silence is itself too long. */
    bool may_block = deadline > now + patience || silence >= patience;
    if (zf_queue_await_input(queue, -1) || silence < patience / PINGS_IN_PATIENCE || !may_block)
        return;
    zf_client_set_patience(client, patience);
    if (!zf_client_ping(client, zf_thread_error()))
        end_session(queue);
    queue->silent_since = 0;
}

static bool advance(struct zf_queue *queue)
{
    if (ZF_LIKELY(!queue->ended)) {
        zf_pieces_collect(queue);
        zf_pieces_issue(queue);
    }
    if (ZF_UNLIKELY(queue->parked_count))
        zf_pieces_retry(queue, zf_now());
    return queue->finished.first || !queue->pending;
}

static void await_job(struct zf_queue *queue, uint64_t timeout)
{
    uint64_t start = zf_now();
    uint64_t deadline = timeout < ZF_NEVER - start ? start + timeout : ZF_NEVER;
    uint64_t spin = atomic_load_explicit(&queue->region->host->spin, memory_order_relaxed);

    for (uint64_t now = start;; now = zf_now()) {
        watch_node(queue, now, deadline);
        if (advance(queue) || now >= deadline)
            return;
        if (now - start >= spin) {
            uint64_t nap = queue->parked_count ? LOOK_INTERVAL / 2 : LOOK_INTERVAL;

            zf_attachment_await(queue->attachment, ZF_MIN(deadline - now, nap));
        }
    }
}

static bool was_unmapped(const struct zf_job *job)
{
    return !job->cut_off && job->failure.status == ZF_HOST_UNMAPPED;
}

static bool failed_with_region(const struct zf_region *region, const struct zf_job *job)
{
    return job->cut_off || (was_unmapped(job) && region->ended);
}

/* It may learn from the directory that the region has ended. */
static void explain(struct zf_queue *queue, const struct zf_job *job)
{
    struct zf_region *region = queue->region;

    if (was_unmapped(job) && !region->ended)
        zf_session_confirm(queue->attachment, region);
    if (failed_with_region(region, job))
        *zf_thread_error() = region->why_ended;
    else
        zf_op_explain(region, &job->op, &job->failure);
}

static unsigned hand_over(struct zf_queue *queue, struct zf_completion *completions,
                          unsigned capacity)
{
    bool explained = false;
    unsigned count = 0;

    for (struct zf_job *job; count < capacity && (job = queue->finished.first); count++) {
        struct zf_completion *completion = &completions[count];

        *completion = (struct zf_completion){job->op.tag, job->value, job->done, job->error};
        if (ZF_UNLIKELY(job->error)) {
            completion->flags = job->had_effect ? 0 : ZF_COMPLETION_NO_EFFECT;
            completion->reason = job->cut_off ? 0 : job->failure.reason;
            if (!explained)
                explain(queue, job);
            explained = true;
            if (failed_with_region(queue->region, job))
                completion->error = queue->region->ended;
        }
        queue->finished.first = job->next;
        job->next = queue->free_jobs;
        queue->free_jobs = job;
    }
    queue->pending -= count;
    return count;
}

int zf_queue_wait(struct zf_queue *queue, struct zf_completion *completions, unsigned capacity,
                  uint64_t timeout_ns)
{
    int code = check_queue(queue);

    if (code)
        return code;
    if (!completions || !capacity)
        return zf_failed(ZF_ERR_INVALID, "zf_queue_wait() needs room for a completion");
    if (!advance(queue))
        await_job(queue, timeout_ns);
    return (int)hand_over(queue, completions, capacity);
}

int zf_queue_drain(struct zf_queue *queue)
{
    struct zf_completion completions[DRAIN_BATCH] = {0};
    struct zf_error cause;
    int first = check_queue(queue);

    if (first)
        return first;
    while (queue->pending) {
        int count = zf_queue_wait(queue, completions, DRAIN_BATCH, ZF_FOREVER);

        for (int i = 0; i < count && !first; i++) {
            first = completions[i].error;
            if (first)
                cause = *zf_thread_error();
        }
    }
    if (first)
        *zf_thread_error() = cause;
    return first;
}
