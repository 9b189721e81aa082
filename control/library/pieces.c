/* Cuts jobs into submissions, and puts their completions together again. */
#include <string.h>

#include "control/library/queue.h"

/* A route that is withdrawn while it is in use gets this long to come back. */
#define ROUTE_PATIENCE (4 * ZF_SECOND)
#define RETRY_PAUSE (20 * ZF_MILLISECOND)

enum {
    PIECE_MAX = 256 * ZF_KIB
};

uint64_t zf_pieces_init(struct zf_queue *queue)
{
    /* Small operations stay close together, and so in the cache. */
    static const struct {
        uint32_t size, count;
    } plan[ZF_SHELVES] = {{256, ZF_HOST_QUEUE_DEPTH}, {4096, ZF_HOST_QUEUE_DEPTH}, {PIECE_MAX, 16}};
    uint32_t end = ZF_QUEUE_BUFFER_SIZE;

    for (unsigned i = 0; i < ZF_SHELVES; i++) {
        struct zf_shelf *shelf = &queue->shelves[i];

        shelf->size = plan[i].size;
        for (; shelf->count < plan[i].count; end += shelf->size)
            shelf->places[shelf->count++] = end;
    }
    for (unsigned i = ZF_HOST_QUEUE_DEPTH; i-- > 0;)
        queue->free_pieces[queue->free_piece_count++] = i;
    return end;
}

static void stage(struct zf_queue *queue, const struct zf_piece *piece)
{
    const struct zf_op *op = &piece->job->op;
    struct zf_host_submission *submission = zf_attachment_stage(queue->attachment);

    *submission = op->submission;
    submission->user = piece - queue->pieces;
    submission->address = queue->region->listing.entry.address + op->offset + piece->start;
    submission->offset = piece->place;
    submission->size = piece->size;
}

/* A completion tells of one memory and whether that was reset, so a piece stays in one stripe. */
static uint64_t longest_piece(const struct zf_region *region, uint64_t offset)
{
    uint64_t stripe = region->listing.entry.stripes.size;

    return ZF_LIKELY(!stripe) ? PIECE_MAX : ZF_MIN(stripe - offset % stripe, (uint64_t)PIECE_MAX);
}

/* Gives the piece its size and its place. False if the shared memory has no room for it yet. */
static bool place_piece(struct zf_queue *queue, struct zf_piece *piece)
{
    const struct zf_op *op = &piece->job->op;
    const uint8_t *bytes = op->from ? op->from : op->into;
    uintptr_t in_buffer = (uintptr_t)bytes - (uintptr_t)queue->data;
    struct zf_shelf *shelf = queue->shelves;

    if (!bytes) {
        piece->size = op->size;
        return true;
    }
    piece->size =
        ZF_MIN(op->size - piece->start, longest_piece(queue->region, op->offset + piece->start));
    if (in_buffer < ZF_QUEUE_BUFFER_SIZE && op->size <= ZF_QUEUE_BUFFER_SIZE - in_buffer) {
        piece->place = in_buffer + piece->start;
        return true;
    }
    while (shelf->size < piece->size)
        shelf++;
    if (!shelf->count)
        return false;
    piece->shelf = shelf;
    piece->place = shelf->places[--shelf->count];
    if (op->from)
        memcpy(queue->data + piece->place, bytes + piece->start, piece->size);
    return true;
}

static bool issue_piece(struct zf_queue *queue, struct zf_job *job)
{
    if (!queue->free_piece_count)
        return false;

    struct zf_piece *piece = &queue->pieces[queue->free_pieces[queue->free_piece_count - 1]];
    *piece = (struct zf_piece){.job = job, .start = job->issued};
    if (!place_piece(queue, piece)) {
        piece->job = NULL;
        return false;
    }
    queue->free_piece_count--;
    job->issued += piece->size;
    job->pieces_out++;
    stage(queue, piece);
    return true;
}

void zf_pieces_issue(struct zf_queue *queue)
{
    struct zf_job *job;

    while ((job = queue->unissued.first) && issue_piece(queue, job)) {
        if (job->issued == job->op.size)
            queue->unissued.first = job->next;
        /* The bridge can start on this while the next is copied. */
        if (job->op.size >= PIECE_MAX)
            zf_attachment_publish(queue->attachment);
    }
    zf_attachment_publish(queue->attachment);
}

/* The region whose memory answers. */
static struct zf_region *region_asked(const struct zf_queue *queue, const struct zf_job *job)
{
    return ZF_UNLIKELY(job->op.submission.op == ZF_HOST_BUFFER_PUT) ? job->op.source
                                                                    : queue->region;
}

/* Each submission is whole by itself; only here can a reset between two of them be seen. */
static void check_incarnation(struct zf_region *region, struct zf_host_completion *completion)
{
    _Atomic uint32_t *first = &region->incarnations[completion->responder % ZF_CID_COUNT];
    uint32_t known = atomic_load_explicit(first, memory_order_relaxed);

    if (ZF_LIKELY(known == completion->incarnation) || !completion->incarnation)
        return;
    /* The bridge answered by itself, with what it last heard: perhaps before the region opened. */
    if (!known && completion->status == ZF_HOST_OK && !completion->accepted &&
        zf_region_is_coherent(region))
        return;
    if (!known && atomic_compare_exchange_strong(first, &known, completion->incarnation))
        return;
    if (known != completion->incarnation) {
        completion->status = ZF_HOST_MEMORY_RESET;
        completion->done = 0;
    }
}

/*
 * The manager withdraws the route to a memory that it has lost. Only once that is back can it be
 * told whether a link flapped, and the work can go on, or the memory restarted.
 */
static bool route_may_return(struct zf_queue *queue, const struct zf_job *job,
                             const struct zf_host_completion *completion)
{
    if (completion->status != ZF_HOST_NO_ROUTE || !job->op.repeatable ||
        !queue->region->incarnations[completion->responder % ZF_CID_COUNT])
        return false;
    if (!queue->route_lost_at)
        queue->route_lost_at = zf_now();
    return zf_now() - queue->route_lost_at < ROUTE_PATIENCE;
}

static bool is_ordered(const struct zf_job *job)
{
    return job->op.submission.op == ZF_HOST_ORDERED;
}

/* A bridge in C-LP is woken by a program that attaches, but not by one that is attached. */
static bool bridge_may_wake(struct zf_queue *queue, struct zf_piece *piece,
                            const struct zf_host_completion *completion)
{
    const struct zf_op *op = &piece->job->op;
    const struct zf_region *region = queue->region;
    struct zf_error ignored;

    if (completion->status != ZF_HOST_BRIDGE_DOWN || piece->woke_bridge || is_ordered(piece->job) ||
        (!op->repeatable && (op->from || completion->accepted)))
        return false;
    piece->woke_bridge = true;
    if (!queue->parked_count)
        zf_detach(zf_attach(region->host->socket, region->listing.bridge, NULL, 1, &ignored));
    return true;
}

static bool park(struct zf_queue *queue, struct zf_piece *piece,
                 const struct zf_host_completion *completion)
{
    if (!route_may_return(queue, piece->job, completion) &&
        !bridge_may_wake(queue, piece, completion))
        return false;
    if (!queue->parked_count++)
        queue->retry_at = zf_now() + RETRY_PAUSE;
    piece->parked = true;
    return true;
}

void zf_pieces_retry(struct zf_queue *queue, uint64_t now)
{
    if (!queue->parked_count || now < queue->retry_at)
        return;
    for (unsigned i = 0; i < ZF_HOST_QUEUE_DEPTH; i++) {
        if (queue->pieces[i].parked)
            stage(queue, &queue->pieces[i]);
        queue->pieces[i].parked = false;
    }
    queue->parked_count = 0;
    zf_attachment_publish(queue->attachment);
}

static bool may_have_had_effect(const struct zf_host_completion *completion)
{
    return completion->accepted || completion->status == ZF_HOST_OK ||
           completion->status == ZF_HOST_TIMED_OUT || completion->status == ZF_HOST_BAD_RESPONSE ||
           completion->status == ZF_HOST_MEMORY_RESET;
}

static void finish(struct zf_queue *queue, struct zf_job *job)
{
    if (ZF_LIKELY(!queue->cause)) {
        zf_jobs_append(&queue->finished, job);
        return;
    }

    bool follows = job != queue->cause && job->error == ZF_ERR_CANCELED;
    zf_jobs_append(follows ? &queue->canceled : &queue->finished, job);
    if (job != queue->cause)
        return;
    queue->cause = NULL;
    while ((job = queue->canceled.first)) {
        queue->canceled.first = job->next;
        zf_jobs_append(&queue->finished, job);
    }
}

/*
 * The bridge cancels what follows a failure of its own, but takes a request that a reset memory has
 * executed for a success. It would go on with the next job, though the rest of this one is dropped.
 */
static void cancel_unissued_ordered(struct zf_queue *queue)
{
    struct zf_job *next = queue->unissued.first;

    queue->unissued.first = NULL;
    for (struct zf_job *job; (job = next);) {
        next = job->next;
        if (!is_ordered(job)) {
            zf_jobs_append(&queue->unissued, job);
            continue;
        }
        job->failure = (struct zf_host_completion){.status = ZF_HOST_ORDER_BROKEN};
        job->error = ZF_ERR_CANCELED;
        job->done = job->issued;
        if (!job->pieces_out)
            finish(queue, job);
    }
}

static void fail_piece(struct zf_queue *queue, const struct zf_piece *piece,
                       const struct zf_host_completion *failed)
{
    struct zf_job *job = piece->job;
    uint64_t done = piece->start + ZF_MIN(failed->done, piece->size);

    if (!job->error || done < job->done) {
        job->error = zf_completion_code(failed);
        job->failure = *failed;
        job->done = done;
    }
    if (failed->status == ZF_HOST_MEMORY_RESET) {
        zf_op_explain(queue->region, &job->op, failed);
        zf_region_end(region_asked(queue, job), ZF_ERR_RESET);
    }
    /* Only the first in line can be partly issued. The rest of it stays undone. */
    if (queue->unissued.first == job)
        queue->unissued.first = job->next;
    if (!is_ordered(job) || failed->status == ZF_HOST_ORDER_BROKEN)
        return;
    if (!queue->cause)
        queue->cause = job;
    cancel_unissued_ordered(queue);
}

static void release(struct zf_queue *queue, struct zf_piece *piece)
{
    struct zf_job *job = piece->job;

    if (piece->shelf)
        piece->shelf->places[piece->shelf->count++] = piece->place;
    piece->job = NULL;
    queue->free_pieces[queue->free_piece_count++] = piece - queue->pieces;
    if (!--job->pieces_out && queue->unissued.first != job)
        finish(queue, job);
}

static void complete(struct zf_queue *queue, struct zf_piece *piece,
                     struct zf_host_completion *completion)
{
    struct zf_job *job = piece->job;
    uint32_t moved = piece->size;

    check_incarnation(region_asked(queue, job), completion);
    /* A memory may have moved some pieces of a copy before it met the one that it refused. */
    job->had_effect |= may_have_had_effect(completion) || job->op.source;
    if (ZF_LIKELY(completion->status == ZF_HOST_OK)) {
        queue->route_lost_at = 0;
        job->value = completion->value;
    } else if (park(queue, piece, completion)) {
        return;
    } else {
        moved = ZF_MIN(completion->done, piece->size);
        fail_piece(queue, piece, completion);
    }
    if (piece->shelf && job->op.into)
        memcpy((uint8_t *)job->op.into + piece->start, queue->data + piece->place, moved);
    release(queue, piece);
}

void zf_pieces_collect(struct zf_queue *queue)
{
    struct zf_host_completion completion;

    while (zf_attachment_take(queue->attachment, &completion)) {
        struct zf_piece *piece = &queue->pieces[completion.user % ZF_HOST_QUEUE_DEPTH];

        queue->silent_since = 0;
        if (ZF_LIKELY(piece->job && !piece->parked))
            complete(queue, piece, &completion);
    }
}

static void cut_off(struct zf_job *job, uint64_t done, int code)
{
    job->done = ZF_MIN(job->done, done);
    if (!job->error) {
        job->error = code;
        job->cut_off = true;
    }
}

void zf_pieces_abandon(struct zf_queue *queue)
{
    for (struct zf_job *job; (job = queue->unissued.first);) {
        queue->unissued.first = job->next;
        cut_off(job, job->issued, queue->ended);
        if (!job->pieces_out)
            zf_jobs_append(&queue->finished, job);
    }
    for (struct zf_piece *piece = queue->pieces; piece < queue->pieces + ZF_HOST_QUEUE_DEPTH;
         piece++) {
        if (!piece->job)
            continue;
        piece->job->had_effect = true;
        piece->parked = false;
        cut_off(piece->job, piece->start, queue->ended);
        release(queue, piece);
    }
    queue->parked_count = 0;
}
