/* The calls on a logical unit. */
#include "control/library/io.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/library/contexts.h"

enum {
    DRAIN_BATCH = 32,
};

int zf_io_open(struct zf_host *host, const char *target, unsigned flags, struct zf_io **io)
{
    if (io)
        *io = NULL;

    int code = zf_host_check(host);
    if (code)
        return code;
    if (!target || !io)
        return zf_failed(ZF_ERR_INVALID, "zf_io_open() needs a target, and a place for the handle");
    if (zf_flags_check(flags, 0))
        return ZF_ERR_INVALID;

    struct zf_io *opened = calloc(1, sizeof(*opened));
    if (!opened)
        return zf_failed_no_memory();
    opened->host = host;
    opened->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    opened->progressed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    STAILQ_INIT(&opened->unissued);
    STAILQ_INIT(&opened->finished);
    STAILQ_INIT(&opened->spare);
    code = zf_io_target_parse(target, &opened->target, zf_thread_error())
               ? zf_io_connect(opened)
               : zf_io_fail_misspelt(host, &opened->target);
    if (code) {
        zf_io_close(opened);
        return code;
    }
    opened->name = zf_io_target_text(&opened->target);
    opened->last_stale_tag = opened->line.last_tag;
    *io = opened;
    return 0;
}

void zf_io_close(struct zf_io *io)
{
    if (!io)
        return;
    if (io->host->lineage == zf_lineage)
        zf_io_disconnect(&io->line, &io->connection);
    zf_io_line_close(&io->line);
    free(io);
}

const char *zf_io_target(const struct zf_io *io)
{
    return io ? io->name.text : "";
}

const char *zf_io_bridge(const struct zf_io *io)
{
    return io ? io->bridge : "";
}

uint64_t zf_io_size(const struct zf_io *io)
{
    return io ? io->size : 0;
}

int zf_io_is_writable(const struct zf_io *io)
{
    return io && io->writable;
}

void *zf_io_buffer(struct zf_io *io)
{
    return io ? io->line.window : NULL;
}

/* Takes the lock, if it returns 0. */
static int enter(struct zf_io *io)
{
    if (!io)
        return zf_failed(ZF_ERR_INVALID, "the unit is NULL; open one with zf_io_open()");

    int code = zf_host_check(io->host);
    if (!code)
        pthread_mutex_lock(&io->lock);
    return code;
}

/* Passes on `result`. */
static int leave(struct zf_io *io, int result)
{
    pthread_mutex_unlock(&io->lock);
    return result;
}

int zf_io_check_range(const struct zf_io *io, uint64_t offset, uint64_t size)
{
    if (offset <= io->size && size <= io->size - offset)
        return 0;
    return zf_failed(ZF_ERR_RANGE,
                     "%" PRIu64 " bytes at offset %" PRIu64
                     " go past the end of unit %s, which has "
                     "%" PRIu64 " bytes",
                     size, offset, io->name.text, io->size);
}

static int check_job(const struct zf_io *io, const struct zf_io_job *job)
{
    if (io->ended)
        return zf_failed(io->ended, "%s", io->why_cut_off.text);
    if (job->op == ZF_IO_FLUSH)
        return 0;
    if (job->size && !job->into && !job->from)
        return zf_failed(ZF_ERR_INVALID, "the bytes are NULL");
    return zf_io_check_range(io, job->offset, job->size);
}

static void add(struct zf_io *io, struct zf_io_job *job)
{
    job->done = job->op == ZF_IO_FLUSH ? 0 : job->size;
    job->finished = !job->size;
    if (job->size)
        STAILQ_INSERT_TAIL(&io->unissued, job, link);
    else if (!job->blocking)
        STAILQ_INSERT_TAIL(&io->finished, job, link);
}

/* Only one thread may sleep on the session, or take what comes on it. */
static void advance(struct zf_io *io)
{
    if (io->watched)
        zf_io_issue(io);
    else
        zf_io_advance(io);
}

static void watch_session(struct zf_io *io, uint64_t longest)
{
    uint64_t nap = ZF_MIN(longest, zf_io_line_nap(&io->line));

    io->watched = true;
    pthread_mutex_unlock(&io->lock);
    if (nap)
        zf_attachment_await(io->line.attachment, nap);
    pthread_mutex_lock(&io->lock);
    io->watched = false;
}

/* Waits for `job`, or without one for a completion. */
static void await(struct zf_io *io, const struct zf_io_job *job, uint64_t timeout)
{
    uint64_t start = zf_now(), deadline = zf_deadline_after(timeout);
    uint64_t spin = atomic_load_explicit(&io->host->spin, memory_order_relaxed);
    struct timespec until = zf_timespec(deadline);

    for (uint64_t now = start;; now = zf_now()) {
        advance(io);
        if (now >= deadline || (job ? job->finished : !STAILQ_EMPTY(&io->finished) || !io->pending))
            break;
        if (io->watched)
            pthread_cond_clockwait(&io->progressed, &io->lock, CLOCK_MONOTONIC, &until);
        else
            watch_session(io, now - start < spin ? 0 : deadline - now);
    }
    /* Another may have to watch now. */
    pthread_cond_broadcast(&io->progressed);
}

static int run(struct zf_io *io, struct zf_io_job job)
{
    int code = enter(io);

    if (code)
        return code;
    code = check_job(io, &job);
    if (code)
        return leave(io, code);
    job.blocking = true;
    add(io, &job);
    await(io, &job, ZF_FOREVER);
    if (job.error)
        zf_io_explain(io, &job);
    return leave(io, job.error);
}

static int enqueue(struct zf_io *io, struct zf_io_job job)
{
    int code = enter(io);

    if (code)
        return code;
    code = check_job(io, &job);
    if (!code && io->pending == ZF_QUEUE_DEPTH)
        code = zf_failed(ZF_ERR_BUSY, "the unit has %d operations; collect some with zf_io_wait()",
                         ZF_QUEUE_DEPTH);
    if (code)
        return leave(io, code);

    struct zf_io_job *kept = STAILQ_FIRST(&io->spare);
    if (kept)
        STAILQ_REMOVE_HEAD(&io->spare, link);
    else
        kept = &io->jobs[io->jobs_used++];
    *kept = job;
    add(io, kept);
    io->pending++;
    return leave(io, 0);
}

int zf_io_read(struct zf_io *io, uint64_t offset, void *bytes, size_t size)
{
    return run(io, (struct zf_io_job){ZF_IO_READ, 0, offset, size, .into = bytes});
}

int zf_io_write(struct zf_io *io, uint64_t offset, const void *bytes, size_t size)
{
    return run(io, (struct zf_io_job){ZF_IO_WRITE, 0, offset, size, .from = bytes});
}

int zf_io_write_persistent(struct zf_io *io, uint64_t offset, const void *bytes, size_t size)
{
    return run(io, (struct zf_io_job){ZF_IO_WRITE, ZF_IO_DURABLE, offset, size, .from = bytes});
}

int zf_io_flush(struct zf_io *io)
{
    return run(io, (struct zf_io_job){ZF_IO_FLUSH, .size = 1});
}

int zf_io_queue_read(struct zf_io *io, uint64_t offset, void *bytes, size_t size, uint64_t tag)
{
    return enqueue(io, (struct zf_io_job){ZF_IO_READ, 0, offset, size, .into = bytes, .tag = tag});
}

int zf_io_queue_write(struct zf_io *io, uint64_t offset, const void *bytes, size_t size,
                      uint64_t tag)
{
    return enqueue(io, (struct zf_io_job){ZF_IO_WRITE, 0, offset, size, .from = bytes, .tag = tag});
}

int zf_io_queue_write_persistent(struct zf_io *io, uint64_t offset, const void *bytes, size_t size,
                                 uint64_t tag)
{
    return enqueue(io, (struct zf_io_job){ZF_IO_WRITE, ZF_IO_DURABLE, offset, size, .from = bytes,
                                          .tag = tag});
}

int zf_io_queue_flush(struct zf_io *io, uint64_t tag)
{
    return enqueue(io, (struct zf_io_job){ZF_IO_FLUSH, .size = 1, .tag = tag});
}

int zf_io_submit(struct zf_io *io)
{
    int code = enter(io);

    if (code)
        return code;
    zf_io_issue(io);
    return leave(io, 0);
}

static unsigned hand_over(struct zf_io *io, struct zf_completion *completions, unsigned capacity)
{
    bool explained = false;
    unsigned count = 0;

    for (struct zf_io_job *job; count < capacity && (job = STAILQ_FIRST(&io->finished)); count++) {
        completions[count] = (struct zf_completion){
            .tag = job->tag,
            .done = job->done,
            .error = job->error,
            .flags = job->error && !job->had_effect ? ZF_COMPLETION_NO_EFFECT : 0};
        if (job->error && !explained) {
            zf_io_explain(io, job);
            explained = true;
        }
        STAILQ_REMOVE_HEAD(&io->finished, link);
        STAILQ_INSERT_HEAD(&io->spare, job, link);
    }
    io->pending -= count;
    return count;
}

int zf_io_wait(struct zf_io *io, struct zf_completion *completions, unsigned capacity,
               uint64_t timeout_ns)
{
    int code = enter(io);

    if (code)
        return code;
    if (!completions || !capacity)
        return leave(io, zf_failed(ZF_ERR_INVALID, "zf_io_wait() needs room for a completion"));
    await(io, NULL, timeout_ns);
    return leave(io, (int)hand_over(io, completions, capacity));
}

int zf_io_drain(struct zf_io *io)
{
    struct zf_completion completions[DRAIN_BATCH] = {0};
    struct zf_error cause;
    int first = 0, count;

    while ((count = zf_io_wait(io, completions, DRAIN_BATCH, ZF_FOREVER)) > 0) {
        for (int i = 0; i < count && !first; i++) {
            first = completions[i].error;
            if (first)
                cause = *zf_thread_error();
        }
    }
    if (first)
        *zf_thread_error() = cause;
    return first ? first : count;
}

unsigned zf_io_pending(struct zf_io *io)
{
    return enter(io) ? 0 : (unsigned)leave(io, (int)io->pending);
}

int64_t zf_io_count(struct zf_io *io, enum zf_io_counter counter)
{
    int code = enter(io);

    if (code)
        return code;
    if ((unsigned)counter >= ZF_COUNT(io->counters))
        return leave(io, zf_failed(ZF_ERR_INVALID, "libzfab %s has no counter %d", ZF_VERSION,
                                   (int)counter));
    io->counters[ZF_IO_COUNT_PATHS] = io->records.count;

    int64_t value = (int64_t)io->counters[counter];
    leave(io, 0);
    return value;
}

int zf_io_await_input(struct zf_io *io, int fd)
{
    return zf_io_line_await_input(&io->line, fd);
}

bool zf_io_has_ended(const struct zf_io *io)
{
    return io->ended != 0;
}
