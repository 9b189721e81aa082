#include "control/library/transfer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/library/conduit.h"

enum {
    SLOTS = 16,
    SLOT_SIZE = ZF_TRANSFER_BUFFER / SLOTS,
};

struct slot {
    bool complete;
    struct zf_completion completion;
    struct zf_error cause; /* if it failed */
};

/* Operation N uses slot N % SLOTS. Operations complete in any order, and are retired in order. */
struct stream {
    struct zf_transfer *transfer;
    bool writing;
    struct zf_sink sink;
    int input;
    struct zf_conduit conduit;
    uint64_t issued;
    uint64_t retired;
    uint64_t issued_bytes;
    bool more_may_have_landed; /* than `done` says */
    struct slot slots[SLOTS];
};

static uint8_t *slot_data(const struct stream *stream, uint64_t operation)
{
    return stream->conduit.buffer + operation % SLOTS * SLOT_SIZE;
}

static void complete(struct slot *slot, const struct zf_completion *completion)
{
    slot->complete = true;
    slot->completion = *completion;
    if (completion->error)
        zf_error_set(&slot->cause, "%s", zf_last_error());
}

/* One that cannot be added fails in its turn, after those before it have been delivered. */
static void issue(struct stream *stream, uint32_t size)
{
    uint64_t offset = stream->transfer->offset + stream->issued_bytes, tag = stream->issued;
    uint8_t *bytes = slot_data(stream, tag);
    int code = stream->conduit.start(&stream->conduit, offset, bytes, size, tag);

    stream->slots[tag % SLOTS].complete = false;
    if (code)
        complete(&stream->slots[tag % SLOTS],
                 &(struct zf_completion){.error = code, .flags = ZF_COMPLETION_NO_EFFECT});
    stream->issued++;
    stream->issued_bytes += size;
}

static const struct slot *await_slot(struct stream *stream, uint64_t operation)
{
    struct zf_completion completion;

    while (!stream->slots[operation % SLOTS].complete)
        if (stream->conduit.wait(&stream->conduit, &completion) == 1)
            complete(&stream->slots[completion.tag % SLOTS], &completion);
    return &stream->slots[operation % SLOTS];
}

/* Later requests were already on their way, and may have gone to pages that took them. */
static bool was_refused_whole(struct stream *stream, uint64_t failed)
{
    for (uint64_t operation = failed; operation < stream->issued; operation++)
        if (!(await_slot(stream, operation)->completion.flags & ZF_COMPLETION_NO_EFFECT))
            return false;
    return true;
}

static bool retire_oldest(struct stream *stream, struct zf_error *error)
{
    struct zf_transfer *transfer = stream->transfer;
    uint64_t oldest = stream->retired;
    const struct slot *slot = await_slot(stream, oldest);
    uint64_t done = slot->completion.done;

    if (stream->sink.take &&
        !stream->sink.take(stream->sink.context, slot_data(stream, oldest), done, error))
        return false;
    transfer->done += done;
    stream->retired++;
    if (transfer->progress)
        transfer->progress(transfer->progress_context, transfer->done);
    if (!slot->completion.error)
        return true;
    stream->more_may_have_landed = transfer->done || !was_refused_whole(stream, oldest);
    *error = slot->cause;
    return false;
}

static bool free_a_slot(struct stream *stream, struct zf_error *error)
{
    return stream->issued - stream->retired < SLOTS || retire_oldest(stream, error);
}

static bool drain(struct stream *stream, struct zf_error *error)
{
    while (stream->retired < stream->issued)
        if (!retire_oldest(stream, error))
            return false;
    return true;
}

static bool pump_reads(struct stream *stream, struct zf_error *error)
{
    uint64_t length = stream->transfer->length;

    while (stream->issued_bytes < length) {
        if (!free_a_slot(stream, error))
            return false;
        issue(stream, ZF_MIN(length - stream->issued_bytes, SLOT_SIZE));
    }
    return drain(stream, error);
}

/* Reads until `size` bytes have come or the input ends. */
static bool fill(const struct stream *stream, uint8_t *bytes, size_t size, size_t *filled,
                 struct zf_error *error)
{
    for (*filled = 0; *filled < size;) {
        if (stream->conduit.await_input(&stream->conduit, stream->input))
            return zf_fail(error, "%s", zf_last_error());

        ssize_t got = read(stream->input, bytes + *filled, size - *filled);
        if (got == 0)
            break;
        if (got > 0)
            *filled += got;
        else if (errno != EINTR && errno != EAGAIN)
            return zf_fail(error, "cannot read the input: %s", strerror(errno));
    }
    return true;
}

/* Once there is no more room, input of unknown length must be at its end. */
static bool check_input_ended(const struct stream *stream, struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;
    const struct zf_conduit *conduit = &stream->conduit;
    uint8_t extra;
    size_t got = 0;

    if (transfer->length == ZF_LENGTH_UNKNOWN && !fill(stream, &extra, 1, &got, error))
        return false;
    return !got || zf_fail(error,
                           "the input goes past the end of %s '%s', which has room for %" PRIu64
                           " bytes at offset %" PRIu64,
                           conduit->kind, conduit->name, conduit->size - transfer->offset,
                           transfer->offset);
}

static bool pump_writes(struct stream *stream, struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;
    bool known = transfer->length != ZF_LENGTH_UNKNOWN;
    uint64_t limit = known ? transfer->length : stream->conduit.size - transfer->offset;
    size_t wanted = ZF_MIN(limit, known ? SLOT_SIZE : ZF_TRANSFER_BUFFER);
    size_t got;

    /* Reading ahead lets a short input that does not fit be refused whole. */
    if (!fill(stream, slot_data(stream, 0), wanted, &got, error) ||
        (got == limit && !check_input_ended(stream, error)))
        return false;
    while (stream->issued_bytes < got)
        issue(stream, ZF_MIN(got - stream->issued_bytes, SLOT_SIZE));
    if (got == limit)
        return drain(stream, error);

    while (got == wanted && stream->issued_bytes < limit) {
        wanted = ZF_MIN(limit - stream->issued_bytes, SLOT_SIZE);
        if (!free_a_slot(stream, error) ||
            !fill(stream, slot_data(stream, stream->issued), wanted, &got, error))
            return false;
        if (got)
            issue(stream, got);
    }
    return drain(stream, error) && (got < wanted || check_input_ended(stream, error));
}

static bool pump_durably(struct stream *stream, struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;

    if (!pump_writes(stream, error))
        return false;
    return !stream->conduit.persist(&stream->conduit, transfer->offset, transfer->done) ||
           zf_fail(error, "%s", zf_last_error());
}

static void say_how_far(const struct stream *stream, struct zf_error *error)
{
    const struct zf_error cause = *error;
    bool writing = stream->writing;
    bool unflushed = writing && stream->transfer->done && stream->conduit.persistent;

    zf_error_set(error, "%s; %" PRIu64 " bytes were %s%s%s", cause.text, stream->transfer->done,
                 writing ? "written" : "read", unflushed ? " but may not be durable" : "",
                 writing && stream->more_may_have_landed &&
                         stream->issued_bytes > stream->transfer->done
                     ? ", and perhaps some after them"
                     : "");
}

static struct stream *new_stream(struct zf_transfer *transfer, bool writing)
{
    struct stream *stream = zf_alloc(1, sizeof(*stream));

    stream->transfer = transfer;
    stream->writing = writing;
    stream->more_may_have_landed = true;
    transfer->done = 0;
    return stream;
}

/* Frees `stream`. */
static bool run_stream(struct stream *stream, uint64_t known_length,
                       bool (*pump)(struct stream *stream, struct zf_error *error),
                       struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;
    bool finished = zf_conduit_open(&stream->conduit, transfer, stream->writing, known_length)
                        ? zf_fail(error, "%s", zf_last_error())
                        : pump(stream, error);

    if (!finished)
        say_how_far(stream, error);
    zf_conduit_close(&stream->conduit);
    free(stream);
    return finished;
}

bool zf_transfer_read(struct zf_transfer *transfer, struct zf_sink sink, struct zf_error *error)
{
    struct stream *stream = new_stream(transfer, false);

    stream->sink = sink;
    return run_stream(stream, transfer->length, pump_reads, error);
}

bool zf_transfer_write(struct zf_transfer *transfer, int input, struct zf_error *error)
{
    struct stream *stream = new_stream(transfer, true);

    stream->input = input;
    return run_stream(stream, transfer->length == ZF_LENGTH_UNKNOWN ? 0 : transfer->length,
                      pump_durably, error);
}
