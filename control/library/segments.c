/* Gathers and scatters: several reads or writes in one encapsulated request. */
#include <inttypes.h>

#include "base/host_patterns.h"
#include "control/library/library.h"

_Static_assert(ZF_SEGMENTS_MAX == ZF_HOST_LIST_PARTS && ZF_SEGMENT_BYTES_MAX == ZF_HOST_LIST_BYTES,
               "the header states a list's limits");

struct errand {
    const struct zf_segment *segments;
    unsigned count;
    bool reads;
};

static int check_segment(const struct zf_region *region, const struct zf_segment *segment,
                         const struct zf_segment *first)
{
    int code = zf_region_check(region, segment->offset, segment->size);

    if (code)
        return code;
    if (!segment->bytes || !segment->size || segment->reserved)
        return zf_failed(ZF_ERR_INVALID, "the segment at offset %" PRIu64 " %s", segment->offset,
                         segment->reserved ? "has a `reserved` that is not 0" : "has no bytes");

    const struct zf_stripes *stripes = &region->listing.entry.stripes;
    uint32_t way = zf_stripes_locate(stripes, first->offset).way;
    if (zf_stripes_locate(stripes, segment->offset).way != way ||
        zf_stripes_locate(stripes, segment->offset + segment->size - 1).way != way)
        return zf_failed(ZF_ERR_INVALID,
                         "one memory must hold all the segments, but region '%s' is interleaved in "
                         "stripes of %s; move the segment at offset %" PRIu64,
                         region->listing.entry.name, zf_size_text(stripes->size).text,
                         segment->offset);
    return 0;
}

static int check(const struct zf_region *region, const struct errand *errand)
{
    uint64_t total = 0;

    if (!errand->segments || !errand->count || errand->count > ZF_SEGMENTS_MAX)
        return zf_failed(ZF_ERR_INVALID, "give 1 to %d segments, not %u", ZF_SEGMENTS_MAX,
                         errand->segments ? errand->count : 0);
    for (unsigned i = 0; i < errand->count; i++) {
        int code = check_segment(region, &errand->segments[i], errand->segments);

        if (code)
            return code;
        total += errand->segments[i].size;
    }
    if (total > ZF_SEGMENT_BYTES_MAX)
        return zf_failed(ZF_ERR_INVALID,
                         "the segments have %" PRIu64 " bytes in all, and one packet holds %d",
                         total, ZF_SEGMENT_BYTES_MAX);
    return 0;
}

static int deliver(struct zf_queue *queue, void *context)
{
    const struct errand *errand = context;
    const struct zf_segment *segments = errand->segments;
    struct zf_host_list *list = zf_queue_buffer(queue);
    struct zf_op op = {
        .submission = {.op = ZF_HOST_ENCAPSULATED,
                       .argument = errand->reads ? ZF_OP_READ : ZF_OP_WRITE},
        .offset = segments[0].offset,
        .size = 1,
        .name = errand->reads ? "gather" : "scatter",
        .repeatable = errand->reads,
    };
    uint8_t *at = list->bytes;

    list->count = errand->count;
    for (unsigned i = 0; i < errand->count; i++) {
        list->parts[i].address = zf_queue_region(queue)->listing.entry.address + segments[i].offset;
        list->parts[i].size = segments[i].size;
        if (!errand->reads)
            at = mempcpy(at, segments[i].bytes, segments[i].size);
    }

    int code = zf_queue_add(queue, &op);
    if (code || (code = zf_queue_drain(queue)) || !errand->reads)
        return code;
    for (unsigned i = 0; i < errand->count; at += segments[i++].size)
        memcpy(segments[i].bytes, at, segments[i].size);
    return 0;
}

static int run(struct zf_region *region, struct errand errand)
{
    int code = check(region, &errand);

    return code ? code : zf_region_borrow(region, deliver, &errand);
}

int zf_gather(struct zf_region *region, const struct zf_segment *segments, unsigned count)
{
    return run(region, (struct errand){segments, count, true});
}

int zf_scatter(struct zf_region *region, const struct zf_segment *segments, unsigned count)
{
    return run(region, (struct errand){segments, count, false});
}
