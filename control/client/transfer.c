#include "control/client/transfer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/client/attachment.h"
#include "dataplane/wire/codes.h"
#include "dataplane/wire/header.h"

/* A route that is withdrawn during a transfer gets this long to come back. */
#define ROUTE_PATIENCE (4 * ZF_SECOND)
#define ROUTE_PAUSE (20 * ZF_MILLISECOND)

enum {
    SLOTS = 16,
    SLOT_SIZE = ZF_TRANSFER_BUFFER / SLOTS,
};

struct slot {
    struct zf_host_submission submission;
    bool complete;
    struct zf_host_completion completion;
};

/* Operation N uses slot N % SLOTS. Operations complete in any order, and are retired in order. */
struct stream {
    struct zf_transfer *transfer;
    enum zf_host_op op;
    struct zf_sink sink;
    int input;
    struct zf_attachment *attachment;
    uint64_t issued;
    uint64_t retired;
    uint64_t issued_bytes;
    uint64_t retired_at;       /* the time of the last */
    bool more_may_have_landed; /* than `done` says */
    struct slot slots[SLOTS];
    uint32_t incarnations[ZF_CID_COUNT];
};

static uint64_t slot_offset(uint64_t operation)
{
    return operation % SLOTS * SLOT_SIZE;
}

static uint8_t *slot_data(const struct stream *stream, uint64_t operation)
{
    return zf_attachment_data(stream->attachment) + slot_offset(operation);
}

static void issue(struct stream *stream, uint32_t size)
{
    const struct zf_transfer *transfer = stream->transfer;
    struct slot *slot = &stream->slots[stream->issued % SLOTS];

    *slot = (struct slot){{
        .user = stream->issued,
        .address = transfer->region->entry.address + transfer->offset + stream->issued_bytes,
        .offset = slot_offset(stream->issued),
        .size = size,
        .op = stream->op,
    }};
    zf_attachment_submit(stream->attachment, &slot->submission);
    stream->issued++;
    stream->issued_bytes += size;
}

static void explain_refusal(const struct stream *stream, const struct zf_host_completion *failed,
                            struct zf_error *error)
{
    const struct zf_region_listing *region = stream->transfer->region;
    const char *reason = zf_reason_name(failed->reason);
    bool writing = stream->op == ZF_HOST_WRITE;

    zf_error_set(error, "%s (CID %u) refused the %s from %s with Reason %s (0x%02x): %s%s",
                 region->entry.memory, failed->responder, writing ? "write" : "read",
                 region->bridge, reason ? reason : "unknown", failed->reason,
                 zf_reason_meaning(failed->reason),
                 writing && !region->entry.writable ? ", as the bridge's R-Key is read-only" : "");
}

static const char *status_text(const struct zf_region_listing *region, unsigned status)
{
    if (status == ZF_HOST_MEMORY_RESET && region->entry.presented)
        return "the router, or the memory beyond it, was reset; see 'zfab show events'";
    return zf_host_status_text(status);
}

static bool explain(const struct stream *stream, const struct zf_host_completion *failed,
                    struct zf_error *error)
{
    const struct zf_region_listing *region = stream->transfer->region;

    if (failed->status == ZF_HOST_REFUSED)
        explain_refusal(stream, failed, error);
    else
        zf_error_set(error, "%s cannot %s %s: %s", region->bridge,
                     stream->op == ZF_HOST_WRITE ? "write to" : "read from", region->entry.memory,
                     status_text(region, failed->status));
    return false;
}

/* Each operation is whole by itself; only here can a reset between two of them be seen. */
static void check_incarnation(struct stream *stream, struct zf_host_completion *completion)
{
    uint32_t *known = &stream->incarnations[completion->responder % ZF_CID_COUNT];

    if (!completion->incarnation)
        return;
    if (*known && *known != completion->incarnation) {
        completion->status = ZF_HOST_MEMORY_RESET;
        completion->done = 0;
    }
    *known = completion->incarnation;
}

static bool await_slot(struct stream *stream, struct slot *slot, struct zf_error *error)
{
    struct zf_host_completion completion;

    while (!slot->complete) {
        if (!zf_attachment_reap(stream->attachment, &completion, error))
            return false;
        stream->slots[completion.user % SLOTS].completion = completion;
        stream->slots[completion.user % SLOTS].complete = true;
    }
    check_incarnation(stream, &slot->completion);
    return true;
}

/*
 * The manager withdraws the route to a memory that it has lost. Only once that is back can it be
 * told whether a link flapped, and the transfer can go on, or the memory restarted.
 */
static bool outlast_lost_route(struct stream *stream, struct slot *slot, struct zf_error *error)
{
    const struct timespec pause = zf_timespec(ROUTE_PAUSE);
    const struct zf_host_completion first = slot->completion;

    if (first.status != ZF_HOST_NO_ROUTE || !stream->incarnations[first.responder % ZF_CID_COUNT])
        return true;
    for (;;) {
        slot->complete = false;
        zf_attachment_submit(stream->attachment, &slot->submission);
        if (!await_slot(stream, slot, error))
            return false;
        if (slot->completion.status != ZF_HOST_NO_ROUTE)
            return true;
        if (zf_now() - stream->retired_at >= ROUTE_PATIENCE)
            break;
        nanosleep(&pause, NULL);
    }
    slot->completion = first;
    return true;
}

static bool had_no_effect(const struct zf_host_completion *completion)
{
    return !completion->accepted && completion->status != ZF_HOST_TIMED_OUT &&
           completion->status != ZF_HOST_BAD_RESPONSE && completion->status != ZF_HOST_MEMORY_RESET;
}

/* Later requests were already on their way, and may have gone to pages that took them. */
static bool was_refused_whole(struct stream *stream, const struct zf_host_completion *failed)
{
    struct zf_error ignored;
    bool whole = had_no_effect(failed);

    for (uint64_t later = stream->retired; whole && later < stream->issued; later++) {
        struct slot *slot = &stream->slots[later % SLOTS];

        whole = await_slot(stream, slot, &ignored) && had_no_effect(&slot->completion);
    }
    return whole;
}

static bool retire_oldest(struct stream *stream, struct zf_error *error)
{
    struct zf_transfer *transfer = stream->transfer;
    struct slot *slot = &stream->slots[stream->retired % SLOTS];
    struct zf_host_completion *completion = &slot->completion;

    if (!await_slot(stream, slot, error) || !outlast_lost_route(stream, slot, error))
        return false;

    uint32_t done = completion->status == ZF_HOST_OK ? slot->submission.size : completion->done;
    done = ZF_MIN(done, slot->submission.size);
    if (stream->sink.take &&
        !stream->sink.take(stream->sink.context, slot_data(stream, stream->retired), done, error))
        return false;
    transfer->done += done;
    stream->retired++;
    stream->retired_at = zf_now();
    if (transfer->progress)
        transfer->progress(transfer->progress_context, transfer->done);
    if (completion->status == ZF_HOST_OK)
        return true;
    stream->more_may_have_landed = transfer->done || !was_refused_whole(stream, completion);
    return explain(stream, completion, error);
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
        if (!zf_client_await_input(zf_attachment_client(stream->attachment), stream->input, error))
            return false;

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

/* Once the region is full, input of unknown length must be at its end. */
static bool check_input_ended(const struct stream *stream, struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;
    const struct zf_directory_entry *entry = &transfer->region->entry;
    uint8_t extra;
    size_t got = 0;

    if (transfer->length == ZF_LENGTH_UNKNOWN && !fill(stream, &extra, 1, &got, error))
        return false;
    return !got || zf_fail(error,
                           "the input goes past the end of region '%s', which has room for %" PRIu64
                           " bytes at offset %" PRIu64,
                           entry->name, entry->size - transfer->offset, transfer->offset);
}

static bool pump_writes(struct stream *stream, struct zf_error *error)
{
    const struct zf_transfer *transfer = stream->transfer;
    bool known = transfer->length != ZF_LENGTH_UNKNOWN;
    uint64_t limit = known ? transfer->length : transfer->region->entry.size - transfer->offset;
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

static void say_how_far(const struct stream *stream, struct zf_error *error)
{
    const struct zf_error cause = *error;
    bool writing = stream->op == ZF_HOST_WRITE;

    zf_error_set(error, "%s; %" PRIu64 " bytes were %s%s", cause.text, stream->transfer->done,
                 writing ? "written" : "read",
                 writing && stream->more_may_have_landed &&
                         stream->issued_bytes > stream->transfer->done
                     ? ", and perhaps some after them"
                     : "");
}

static struct stream *new_stream(struct zf_transfer *transfer, enum zf_host_op op)
{
    struct stream *stream = zf_alloc(1, sizeof(*stream));

    stream->transfer = transfer;
    stream->op = op;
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

    if (zf_region_check_range(transfer->region, transfer->offset, known_length, error))
        stream->attachment = zf_attach(transfer->socket, transfer->region->bridge,
                                       transfer->region->entry.name, ZF_TRANSFER_BUFFER, error);

    bool finished = stream->attachment && pump(stream, error);
    if (!finished)
        say_how_far(stream, error);
    zf_detach(stream->attachment);
    free(stream);
    return finished;
}

bool zf_transfer_read(struct zf_transfer *transfer, struct zf_sink sink, struct zf_error *error)
{
    struct stream *stream = new_stream(transfer, ZF_HOST_READ);

    stream->sink = sink;
    return run_stream(stream, transfer->length, pump_reads, error);
}

bool zf_transfer_write(struct zf_transfer *transfer, int input, struct zf_error *error)
{
    struct stream *stream = new_stream(transfer, ZF_HOST_WRITE);

    stream->input = input;
    return run_stream(stream, transfer->length == ZF_LENGTH_UNKNOWN ? 0 : transfer->length,
                      pump_writes, error);
}
