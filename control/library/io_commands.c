/* Jobs as commands of the block service, which outlast the connection that they were sent on. */
#include "control/library/io.h"

#include <inttypes.h>

/* A disk may take any time, so after this much silence the unit is asked whether it lives. */
#define PING_AFTER (500 * ZF_MILLISECOND)

enum {
    FRUITLESS_MAX = 6,
};

static const uint8_t *bytes_of(const struct zf_io_slot *slot)
{
    return (const uint8_t *)(slot->job->into ? slot->job->into : slot->job->from) + slot->at;
}

static bool is_in_buffer(const struct zf_io *io, const struct zf_io_slot *slot)
{
    uintptr_t offset = (uintptr_t)bytes_of(slot) - (uintptr_t)io->line.window;

    return offset <= ZF_IO_BUFFER_SIZE - slot->size;
}

/* Where in the window the unit finds or leaves the data. */
static uint64_t data_offset(const struct zf_io *io, const struct zf_io_slot *slot)
{
    return is_in_buffer(io, slot)
               ? (uint64_t)(bytes_of(slot) - io->line.window)
               : ZF_IO_BUFFER_SIZE + (uint64_t)(slot - io->slots) * ZF_IO_TRANSFER_MAX;
}

static bool send_command(struct zf_io *io, struct zf_io_slot *slot)
{
    struct zf_io_job *job = slot->job;
    struct zf_io_message message = {ZF_IO_COMMAND, .connection = io->connection.id,
                                    .tag = ++io->line.last_tag,
                                    .command = {job->op, job->flags, io->target.unit}};

    if (job->op != ZF_IO_FLUSH) {
        message.command.size = slot->size;
        message.command.offset = job->offset + slot->at;
        message.command.address = zf_io_window(io->line.channel) + data_offset(io, slot);
    }
    if (!zf_io_line_send(&io->line, &message))
        return false;
    slot->tag = message.tag;
    slot->writes = io->writes;
    io->counters[ZF_IO_COUNT_COMMANDS]++;
    return true;
}

static void fill_slot(struct zf_io *io, struct zf_io_slot *slot)
{
    struct zf_io_job *job = STAILQ_FIRST(&io->unissued);
    uint64_t size = ZF_MIN(job->size - job->issued, io->connection.agreed.transfer);

    *slot = (struct zf_io_slot){job, job->issued, size};
    if (job->from && !is_in_buffer(io, slot))
        memcpy(io->line.window + data_offset(io, slot), bytes_of(slot), size);
    job->issued += size;
    job->commands_out++;
    if (job->issued == job->size)
        STAILQ_REMOVE_HEAD(&io->unissued, link);
    if (!io->slots_used++)
        io->heard_at = zf_now();
}

void zf_io_issue(struct zf_io *io)
{
    for (unsigned i = 0; io->connection.id && i < ZF_IO_DEPTH_MAX; i++) {
        struct zf_io_slot *slot = &io->slots[i];

        if (!slot->job && io->slots_used < io->connection.agreed.depth &&
            !STAILQ_EMPTY(&io->unissued))
            fill_slot(io, slot);
        if (slot->job && !slot->tag && !send_command(io, slot))
            return;
    }
}

static void finish_if_idle(struct zf_io *io, struct zf_io_job *job)
{
    if (job->commands_out || job->issued < job->size)
        return;
    job->finished = true;
    if (!job->blocking)
        STAILQ_INSERT_TAIL(&io->finished, job, link);
    pthread_cond_broadcast(&io->progressed);
}

/* No more of the job is issued. */
static void fail_job(struct zf_io *io, struct zf_io_job *job, uint64_t at, int code, uint8_t status)
{
    if (!job->error) {
        job->error = code;
        job->status = status;
    }
    job->done = ZF_MIN(job->done, at);
    if (job->issued < job->size)
        STAILQ_REMOVE(&io->unissued, job, zf_io_job, link);
    job->issued = job->size;
}

static void release(struct zf_io *io, struct zf_io_slot *slot)
{
    struct zf_io_job *job = slot->job;

    *slot = (struct zf_io_slot){0};
    io->slots_used--;
    job->commands_out--;
    finish_if_idle(io, job);
}

static void take_response(struct zf_io *io, struct zf_io_slot *slot, uint8_t status)
{
    struct zf_io_job *job = slot->job;
    int code = zf_io_status_code(status);

    io->fruitless = 0;
    /* A reset that the connection has outlived lost nothing. */
    io->incarnation = io->line.incarnation;
    job->had_effect |= !code || code == ZF_ERR_MEDIA;
    if (code)
        fail_job(io, job, slot->at, code == ZF_ERR_INVALID ? ZF_ERR_REVOKED : code, status);
    else if (job->op == ZF_IO_FLUSH)
        io->flushed = ZF_MAX(io->flushed, slot->writes);
    else if (job->op == ZF_IO_WRITE)
        io->writes += !(job->flags & ZF_IO_DURABLE);
    else if (!is_in_buffer(io, slot))
        memcpy((uint8_t *)job->into + slot->at, io->line.window + data_offset(io, slot),
               slot->size);
    release(io, slot);
}

enum trouble {
    NONE,
    CONNECTION_LOST,
    PATH_LOST,
};

static enum trouble hear(struct zf_io *io, const struct zf_io_message *message)
{
    if (message->connection != io->connection.id || message->tag <= io->last_stale_tag)
        return NONE;
    io->heard_at = zf_now();
    io->pinged_at = 0;
    if (message->status == ZF_IO_NO_CONNECTION || message->status == ZF_IO_PATH_FAILED ||
        message->status == ZF_IO_BUFFER_REFUSED) {
        zf_error_set(zf_thread_error(), "%s keeps answering '%s' (see 'zfab show drops')",
                     io->line.unit, zf_io_status_text(message->status));
        return message->status == ZF_IO_PATH_FAILED ? PATH_LOST : CONNECTION_LOST;
    }
    for (unsigned i = 0; message->type == ZF_IO_RESPONSE && i < ZF_IO_DEPTH_MAX; i++)
        if (io->slots[i].tag == message->tag)
            take_response(io, &io->slots[i], message->status);
    return NONE;
}

static enum trouble collect(struct zf_io *io)
{
    /* Before the poll, so that a program that was stopped meanwhile finds its answers. */
    uint64_t now = zf_now();
    struct zf_io_message message;
    int result;

    while ((result = zf_io_line_poll(&io->line, &message)) > 0) {
        enum trouble trouble = hear(io, &message);

        if (trouble)
            return trouble;
    }
    if (result)
        return PATH_LOST;
    if (!io->slots_used)
        return NONE;
    if (io->pinged_at && now >= io->pinged_at + ZF_IO_ANSWER_TIME) {
        zf_error_set(zf_thread_error(), "%s has stopped answering", io->line.unit);
        return PATH_LOST;
    }
    if (!io->pinged_at && now >= io->heard_at + PING_AFTER) {
        message = (struct zf_io_message){ZF_IO_PING, .connection = io->connection.id,
                                         .tag = ++io->line.last_tag};
        zf_io_line_send(&io->line, &message);
        io->pinged_at = now;
    }
    return NONE;
}

/* The window is shut, so the program may have its buffers back. */
static void abandon(struct zf_io *io, int code)
{
    io->why_cut_off = *zf_thread_error();
    zf_error_prefix(&io->why_cut_off, "%s lost unit %s", io->bridge, io->name.text);
    io->fruitless = 0;
    for (struct zf_io_slot *slot = io->slots; slot < io->slots + ZF_IO_DEPTH_MAX; slot++) {
        if (slot->job) {
            fail_job(io, slot->job, slot->at, code, ZF_IO_OK);
            release(io, slot);
        }
    }
    for (struct zf_io_job *job; (job = STAILQ_FIRST(&io->unissued));) {
        fail_job(io, job, job->issued, code, ZF_IO_OK);
        finish_if_idle(io, job);
    }
}

/* Whatever is unanswered may have been done. Doing it again is harmless once that copy is dead. */
static void recover(struct zf_io *io, enum trouble trouble)
{
    int code = io->line.ended;

    for (struct zf_io_slot *slot = io->slots; slot < io->slots + ZF_IO_DEPTH_MAX; slot++) {
        if (slot->tag) {
            slot->job->had_effect = true;
            io->counters[ZF_IO_COUNT_REPEATS]++;
        }
        slot->tag = 0;
    }
    io->connection.id = 0;
    if (!code && io->fruitless++ < FRUITLESS_MAX)
        code = zf_io_reconnect(io, trouble == PATH_LOST);
    else if (!code)
        code = zf_io_line_shut(&io->line) ? io->line.ended : ZF_ERR_UNREACHABLE;
    if (io->line.ended) {
        code = zf_failed(io->line.ended, "%s", io->line.why_ended.text);
        io->ended = code;
    }
    io->last_stale_tag = io->line.last_tag;
    io->heard_at = zf_now();
    io->pinged_at = 0;
    if (!io->connection.id)
        abandon(io, code ? code : ZF_ERR_UNREACHABLE);
}

void zf_io_advance(struct zf_io *io)
{
    if (io->ended || (!io->slots_used && STAILQ_EMPTY(&io->unissued)))
        return;

    enum trouble trouble = io->connection.id ? collect(io) : CONNECTION_LOST;
    if (trouble)
        recover(io, trouble);
    zf_io_issue(io);
}

void zf_io_explain(const struct zf_io *io, const struct zf_io_job *job)
{
    const char *cause = job->status == ZF_IO_MEDIA_FULL ? "the disk that holds its file is full"
                        : job->status == ZF_IO_MEDIA_FAILED
                            ? "its file has failed; see the log of its node"
                            : zf_io_status_text(job->status);

    if (job->status == ZF_IO_OK)
        *zf_thread_error() = io->why_cut_off;
    else if (job->op == ZF_IO_FLUSH)
        zf_error_set(zf_thread_error(), "unit %s could not flush: %s", io->name.text, cause);
    else
        zf_error_set(zf_thread_error(), "unit %s could not %s at offset %" PRIu64 ": %s",
                     io->name.text, job->into ? "read" : "write", job->offset + job->done, cause);
}
