/* Patterns: ranges that a memory fills or searches by itself. */
#include "base/host_patterns.h"
#include "control/library/library.h"
#include "dataplane/wire/pattern.h"

_Static_assert(ZF_PATTERN_SIZE_MAX == ZF_PATTERN_BYTES_MAX, "the header states the wire's limit");

enum {
    /* A Match wastes at most these slices beyond the place that it finds. */
    SLICE = 256 * ZF_KIB,
    SLICES_IN_FLIGHT = 32,
    SEAM_MAX = 2 * ZF_PATTERN_BYTES_MAX,
};

/* The queue's buffer. */
struct shared {
    uint8_t pattern[ZF_PATTERN_BYTES_MAX];
    uint8_t seams[SLICES_IN_FLIGHT][SEAM_MAX];
};

struct slice {
    bool in_flight;
    uint64_t offset;
    unsigned seam_size; /* not 0 if it is read, and searched here */
};

struct sweep {
    unsigned opcode;
    const char *name;
    struct zf_pattern pattern;
    uint64_t start, end;

    struct zf_queue *queue;
    struct shared *shared;
    uint64_t next; /* the next byte to set, or the next place to look at */
    struct slice slices[SLICES_IN_FLIGHT];
    uint64_t found; /* places; a Match may stop at any number above 0 */
    uint64_t first;
};

static bool has_more(const struct sweep *sweep)
{
    if (sweep->opcode == ZF_OP_PATTERN_MATCH && sweep->found)
        return false;
    return sweep->end - sweep->next >= (sweep->pattern.stride ? sweep->pattern.size : 1U);
}

static uint64_t stripe_end(const struct sweep *sweep)
{
    uint64_t stripe = zf_queue_region(sweep->queue)->listing.entry.stripes.size;

    return stripe ? ZF_MIN(sweep->next - sweep->next % stripe + stripe, sweep->end) : sweep->end;
}

/* Moves past all that lies within `size` bytes. */
static void advance(struct sweep *sweep, uint64_t size)
{
    uint64_t stride = sweep->pattern.stride;

    sweep->next += stride ? (size - sweep->pattern.size) / stride * stride : size;
    sweep->next += ZF_MIN(stride, sweep->end - sweep->next);
}

/* No memory has all of a place that crosses from one stripe into the next. */
static int add_seam(struct sweep *sweep, unsigned tag)
{
    unsigned size = ZF_MIN(stripe_end(sweep) + sweep->pattern.size - 1, sweep->end) - sweep->next;

    sweep->slices[tag].seam_size = size;
    advance(sweep, size);
    return zf_queue_read(sweep->queue, sweep->slices[tag].offset, sweep->shared->seams[tag], size,
                         tag);
}

static int add_slice(struct sweep *sweep, unsigned tag)
{
    const struct zf_pattern *pattern = &sweep->pattern;
    uint64_t phase = (sweep->next - sweep->start) % pattern->size;
    struct zf_op op = {
        .submission = {.op = ZF_HOST_PATTERN,
                       .argument =
                           sweep->opcode | (pattern->different ? ZF_HOST_PATTERN_DIFFERENT : 0),
                       .operands = {pattern->size, pattern->stride ? pattern->stride : phase}},
        .offset = sweep->next,
        .size = ZF_MIN(stripe_end(sweep) - sweep->next, (uint64_t)SLICE),
        .tag = tag,
        .name = sweep->name,
        .repeatable = true,
    };

    sweep->slices[tag] = (struct slice){.in_flight = true, .offset = sweep->next};
    if (pattern->stride && op.size < pattern->size)
        return add_seam(sweep, tag);
    /* Only a write of a whole line cures its poison, so no line is divided between two slices. */
    if (!pattern->stride)
        op.size = ZF_MIN(op.size, SLICE - sweep->next % SLICE);
    advance(sweep, op.size);
    return zf_queue_add(sweep->queue, &op);
}

static void tally(struct sweep *sweep, const struct zf_completion *completion)
{
    struct slice *slice = &sweep->slices[completion->tag];
    uint64_t found = completion->value;
    uint64_t first = slice->offset + completion->value - 1; /* of a Match */

    slice->in_flight = false;
    if (slice->seam_size) {
        struct zf_pattern_result seam = zf_pattern_scan(
            &sweep->pattern, sweep->shared->seams[completion->tag], slice->seam_size, false);

        found = seam.found;
        first = slice->offset + seam.first;
    }
    if (found && (!sweep->found || first < sweep->first))
        sweep->first = first;
    sweep->found += found;
}

static int step(struct sweep *sweep)
{
    struct zf_completion completions[SLICES_IN_FLIGHT];

    for (unsigned tag = 0; tag < SLICES_IN_FLIGHT && has_more(sweep); tag++) {
        int code = sweep->slices[tag].in_flight ? 0 : add_slice(sweep, tag);

        if (code)
            return code;
    }

    int count = zf_queue_wait(sweep->queue, completions, SLICES_IN_FLIGHT, ZF_FOREVER);
    for (int i = 0; i < count; i++) {
        if (completions[i].error)
            return completions[i].error;
        tally(sweep, &completions[i]);
    }
    return ZF_MIN(count, 0);
}

static int sweep_range(struct zf_queue *queue, void *context)
{
    struct sweep *sweep = context;
    int code = 0;

    sweep->queue = queue;
    sweep->shared = zf_queue_buffer(queue);
    memcpy(sweep->shared->pattern, sweep->pattern.bytes, sweep->pattern.size);
    while (!code && (has_more(sweep) || zf_queue_pending(queue)))
        code = step(sweep);
    if (code) {
        struct zf_error cause = *zf_thread_error();

        zf_queue_drain(queue);
        *zf_thread_error() = cause;
    }
    return code;
}

static int run(struct sweep *sweep, struct zf_region *region, uint64_t offset, uint64_t size,
               const void *pattern, size_t pattern_size)
{
    int code = zf_region_check(region, offset, size);

    if (code)
        return code;
    if (!pattern)
        return zf_failed(ZF_ERR_INVALID, "the pattern is NULL");
    if (!pattern_size || pattern_size > ZF_PATTERN_SIZE_MAX)
        return zf_failed(ZF_ERR_INVALID, "a pattern has 1 to %d bytes, not %zu",
                         ZF_PATTERN_SIZE_MAX, pattern_size);
    sweep->pattern.bytes = pattern;
    sweep->pattern.size = pattern_size;
    sweep->start = sweep->next = offset;
    sweep->end = offset + size;
    return zf_region_borrow(region, sweep_range, sweep);
}

static int plan_search(struct sweep *sweep, uint64_t stride, unsigned flags, const uint64_t *answer)
{
    if (!stride)
        return zf_failed(ZF_ERR_INVALID, "the stride is 0; give 1 to look at every offset");
    if (!answer)
        return zf_failed(ZF_ERR_INVALID, "the place for the result of the %s is NULL", sweep->name);
    sweep->pattern.stride = stride;
    sweep->pattern.different = flags & ZF_PATTERN_DIFFERENT;
    return zf_flags_check(flags, ZF_PATTERN_DIFFERENT);
}

int zf_pattern_set(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                   size_t pattern_size)
{
    struct sweep sweep = {.opcode = ZF_OP_PATTERN_SET, .name = "Pattern Set"};

    return run(&sweep, region, offset, size, pattern, pattern_size);
}

int zf_pattern_count(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                     size_t pattern_size, uint64_t stride, unsigned flags, uint64_t *count)
{
    struct sweep sweep = {.opcode = ZF_OP_PATTERN_COUNT, .name = "Pattern Count"};
    int code = plan_search(&sweep, stride, flags, count);

    if (code || (code = run(&sweep, region, offset, size, pattern, pattern_size)))
        return code;
    *count = sweep.found;
    return 0;
}

int zf_pattern_match(struct zf_region *region, uint64_t offset, uint64_t size, const void *pattern,
                     size_t pattern_size, uint64_t stride, unsigned flags, uint64_t *place)
{
    struct sweep sweep = {.opcode = ZF_OP_PATTERN_MATCH, .name = "Pattern Match"};
    int code = plan_search(&sweep, stride, flags, place);

    if (code || (code = run(&sweep, region, offset, size, pattern, pattern_size)))
        return code;
    if (sweep.found)
        *place = sweep.first;
    return sweep.found != 0;
}
