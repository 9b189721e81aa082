/* Copies that memories make among themselves, by Buffer Put or Buffer Get. */
#include "control/library/copies.h"

#include <stdlib.h>
#include <string.h>

#include "base/sleep.h"
#include "control/library/library.h"
#include "dataplane/wire/codes.h"

/* So much is ordered at once, so that the bridge's other programs get their turn in between. */
#define SLICE (4 * ZF_MIB)
#define PAUSE (20 * ZF_MILLISECOND)
#define REPEATS_MAX (4 * ZF_SECOND / PAUSE)

static int check_source(const struct zf_region *to, const struct zf_region *from, uint64_t offset,
                        uint64_t size)
{
    int code = zf_region_check(from, offset, size);

    if (code)
        return code;
    if (to->host != from->host)
        return zf_failed(ZF_ERR_INVALID, "open both regions of a copy on the same zf_host");
    if (strcmp(to->listing.bridge, from->listing.bridge) != 0)
        return zf_failed(ZF_ERR_INVALID,
                         "'%s' is open through %s and '%s' through %s; give zf_connect() one "
                         "bridge that is granted both",
                         to->listing.entry.name, to->listing.bridge, from->listing.entry.name,
                         from->listing.bridge);
    return 0;
}

/* Checks the whole copy, so that one which cannot be made changes nothing. */
static int plan(struct zf_op *op, const struct zf_region *to, struct zf_region *from,
                uint64_t from_offset, unsigned flags)
{
    int code = zf_region_check(to, op->offset, op->size);

    if (code || (code = check_source(to, from, from_offset, op->size)))
        return code;
    if (zf_flags_check(flags, ZF_COPY_PUT))
        return ZF_ERR_INVALID;

    uint64_t target = to->listing.entry.address + op->offset;
    uint64_t source = from->listing.entry.address + from_offset;
    if (ZF_MAX(target, source) - ZF_MIN(target, source) < op->size)
        return zf_failed(ZF_ERR_INVALID,
                         "the two ranges of region '%s' overlap; copy by way of a third",
                         to->listing.entry.name);
    op->submission.op = flags & ZF_COPY_PUT ? ZF_HOST_BUFFER_PUT : ZF_HOST_BUFFER_GET;
    op->submission.second_address = source;
    op->source = from;
    op->name = "copy";
    op->repeatable = true;
    return 0;
}

/* A memory on a point-to-point link has no way to any other. */
static bool must_pass_host(const struct zf_region *to, const struct zf_region *from)
{
    return to->listing.entry.protocol != ZF_PROTOCOL_CORE64 ||
           from->listing.entry.protocol != ZF_PROTOCOL_CORE64;
}

int zf_queue_copy(struct zf_queue *queue, uint64_t offset, struct zf_region *from,
                  uint64_t from_offset, uint64_t size, unsigned flags, uint64_t tag)
{
    struct zf_op op = {.offset = offset, .size = size, .tag = tag};
    int code = queue ? plan(&op, zf_queue_region(queue), from, from_offset, flags) : 0;

    if (queue && !code && must_pass_host(zf_queue_region(queue), from))
        return zf_failed(ZF_ERR_UNSUPPORTED,
                         "a memory on a point-to-point link makes no copies; use zf_region_copy(), "
                         "which passes the bytes through this program");
    return code ? code : zf_queue_add(queue, &op);
}

/*
 * A session follows only its own region, so it takes one of the source's to see that go or reset.
 */
static int probe(struct zf_region *region, uint64_t offset)
{
    uint8_t byte;

    return zf_read(region, offset, &byte, sizeof(byte));
}

/* If the source has ended, that says more than the copy's own failure. */
static int blame_source(struct zf_region *source, uint64_t offset, int code)
{
    struct zf_error cause = *zf_thread_error();
    int probed = probe(source, offset);

    if (probed == ZF_ERR_REVOKED || probed == ZF_ERR_RESET)
        return probed;
    *zf_thread_error() = cause;
    return code;
}

static int copy_through_host(struct zf_region *to, const struct zf_op *slice, uint64_t from_offset,
                             struct zf_completion *completion)
{
    void *bytes = malloc(slice->size);
    int code =
        bytes ? zf_read(slice->source, from_offset, bytes, slice->size) : zf_failed_no_memory();

    if (!code)
        code = zf_write(to, slice->offset, bytes, slice->size);
    *completion = (struct zf_completion){.done = code ? 0 : slice->size};
    free(bytes);
    return code;
}

/* `completion` tells of the copy alone, and not of the probes. */
static int copy_slice(struct zf_region *to, const struct zf_op *slice, uint64_t from_offset,
                      struct zf_completion *completion)
{
    int code = probe(slice->source, from_offset);

    *completion = (struct zf_completion){0};
    if (code)
        return code;
    code = zf_region_run(to, slice, completion);
    if (code == ZF_ERR_DENIED)
        return blame_source(slice->source, from_offset, code);
    return code ? code : probe(slice->source, from_offset + slice->size - 1);
}

/*
 * An order may outlive a key that is being rotated, or meet a route that is withdrawn for a moment.
 * A copy that has never got anywhere is asked for only once more, so that a refusal comes quickly.
 */
static bool is_worth_repeating(const struct zf_region *to, const struct zf_completion *failed,
                               uint64_t done, unsigned failures)
{
    bool may_pass = failed->reason == ZF_REASON_PKT_EXE_ABORT ||
                    (failed->reason == ZF_REASON_INV_ACC_PERM && to->listing.entry.writable);

    return may_pass && failures <= (done ? REPEATS_MAX : 1);
}

int zf_copy_reporting(const struct zf_copy_job *job, uint64_t *done)
{
    struct zf_op op = {.offset = job->to_offset, .size = job->size};
    int code = plan(&op, job->to, job->from, job->from_offset, job->flags);
    unsigned failures = 0; /* since it last got further */

    for (*done = 0; !code && *done < job->size;) {
        struct zf_completion completion;
        struct zf_op slice = op;

        slice.offset += *done;
        slice.submission.second_address += *done;
        slice.size = ZF_MIN(job->size - *done, SLICE);
        code = (must_pass_host(job->to, job->from) ? copy_through_host : copy_slice)(
            job->to, &slice, job->from_offset + *done, &completion);
        *done += completion.done;
        failures = completion.done ? 0 : failures + 1;
        if (code && code == completion.error &&
            is_worth_repeating(job->to, &completion, *done, failures)) {
            zf_sleep(PAUSE);
            code = 0;
        }
        if (job->progress)
            job->progress(job->progress_context, *done);
    }
    return code;
}

int zf_region_copy(struct zf_region *to, uint64_t to_offset, struct zf_region *from,
                   uint64_t from_offset, uint64_t size, unsigned flags)
{
    uint64_t done;

    return zf_copy_reporting(&(struct zf_copy_job){to, from, to_offset, from_offset, size, flags},
                             &done);
}

#define THROUGH_THE_HOST "; read the bytes and write them instead"

static const char *cause_of(const struct zf_region *to, const struct zf_host_completion *failed)
{
    if (failed->status == ZF_HOST_OPCODE_OFF || failed->status == ZF_HOST_UNSEQUENCED ||
        failed->reason == ZF_REASON_UNSUPPORTED_REQ)
        return "the bridge or a memory has no buffer moves, or its OpCode Set disables "
               "them" THROUGH_THE_HOST;
    if (failed->status != ZF_HOST_REFUSED)
        return zf_host_status_text(failed->status);
    if (failed->reason == ZF_REASON_PKT_EXE_ABORT)
        return "the memories have no route to each other: one is down, in an enclosure or beyond "
               "a router, they share no partition, or the bridge uses over 64 "
               "memories" THROUGH_THE_HOST;
    if (failed->reason == ZF_REASON_MAX_REQ_PKT_RETRANS)
        return "one memory got no answer from the other; see 'zfab show links'";
    if (failed->reason == ZF_REASON_ABORT_TRANSITION)
        return "a memory was reset during the copy";
    if (failed->reason == ZF_REASON_INV_ACC_PERM && !to->listing.entry.writable)
        return "the bridge's R-Key for the destination is read-only";
    return zf_reason_meaning(failed->reason);
}

/* The directory names only the first memory of an interleaved region. */
static const char *place_of(const struct zf_directory_entry *entry)
{
    return entry->stripes.ways ? entry->name : entry->memory;
}

void zf_copy_explain(const struct zf_region *to, const struct zf_op *op,
                     const struct zf_host_completion *failed)
{
    const struct zf_directory_entry *source = &op->source->listing.entry;
    const char *reason = failed->status == ZF_HOST_REFUSED ? zf_reason_name(failed->reason) : NULL;

    zf_error_set(zf_thread_error(), "%s cannot copy from %s to %s%s%s%s: %s", to->listing.bridge,
                 place_of(source), place_of(&to->listing.entry), reason ? " (Reason " : "",
                 reason ? reason : "", reason ? ")" : "", cause_of(to, failed));
}
