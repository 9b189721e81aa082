/* Sends the changed bytes of dirty pages, many runs at a time. */
#include "control/paging/pager.h"

struct outgoing {
    struct zf_pager *pager;
    struct zf_error *error;
    struct zf_extent extents[ZF_MAX_EXTENTS];
    size_t count;
    size_t gathered; /* the chosen frames before this have all their runs sent or in `extents` */
    size_t settled;  /* and those before this one are clean */
};

static int send_extents(struct outgoing *outgoing)
{
    struct zf_pager *pager = outgoing->pager;
    const struct zf_pager_backing *backing = &pager->setup.backing;

    if (outgoing->count) {
        pager->unpersisted = true;

        int result =
            backing->write(backing->context, outgoing->extents, outgoing->count, outgoing->error);
        if (result)
            return result;
    }
    pager->counts.writes += outgoing->count;
    for (size_t i = 0; i < outgoing->count; i++)
        pager->counts.bytes_written += outgoing->extents[i].size;
    outgoing->count = 0;
    while (outgoing->settled < outgoing->gathered)
        zf_frames_mark_clean(&pager->frames, pager->frames.chosen[outgoing->settled++]);
    return 0;
}

static int gather(struct outgoing *outgoing, const struct zf_frame *frame)
{
    struct zf_pager *pager = outgoing->pager;
    uint8_t *bytes = zf_window_page(&pager->window, frame->page);
    struct zf_run rest = zf_pager_mapped_part(pager, frame->page);

    /* From here on another thread's store waits for us, and so cannot be missed. */
    int result = zf_window_protect(&pager->window, frame->page, true);
    if (result)
        return zf_pager_explain(result, outgoing->error);

    zf_twin_compare(frame->twin, bytes);
    while (!result) {
        struct zf_run run = pager->setup.sole_writer ? zf_twin_span(frame->twin, rest)
                                                     : zf_twin_first_run(frame->twin, rest);
        if (run.start == run.end)
            break;
        outgoing->extents[outgoing->count++] = (struct zf_extent){
            .offset = zf_pager_backing_offset(pager, frame->page, run.start),
            .bytes = bytes + run.start,
            .size = run.end - run.start,
        };
        rest.start = run.end;
        if (outgoing->count == ZF_MAX_EXTENTS)
            result = send_extents(outgoing);
    }
    return result;
}

int zf_pager_write_back(struct zf_pager *pager, size_t count, struct zf_error *error)
{
    struct outgoing outgoing = {.pager = pager, .error = error};

    for (; outgoing.gathered < count; outgoing.gathered++) {
        const struct zf_frame *frame = pager->frames.chosen[outgoing.gathered];
        int result = frame->twin ? gather(&outgoing, frame) : 0;

        if (result)
            return result;
    }
    return send_extents(&outgoing);
}
