/* A pager's life, and the ways in which pages leave it. */
#include "control/paging/pager.h"

#include <errno.h>
#include <string.h>

int zf_pager_open(struct zf_pager *pager, const struct zf_pager_setup *setup,
                  struct zf_error *error)
{
    uint64_t span = setup->offset % ZF_PAGE_BYTES + setup->length;
    uint64_t pages = ZF_ROUND_UP(span, ZF_PAGE_BYTES) / ZF_PAGE_BYTES;

    pager->setup = *setup;

    int result = zf_window_open(&pager->window, pages, setup->writable, error);
    if (!result && !zf_frames_init(&pager->frames, ZF_MIN(pages, setup->resident_pages)))
        result = zf_pager_explain(-ENOMEM, error);
    return result;
}

void zf_pager_close(struct zf_pager *pager)
{
    zf_window_close(&pager->window);
    zf_frames_free(&pager->frames);
}

int zf_pager_explain(int result, struct zf_error *error)
{
    if (!result)
        return 0;
    zf_error_set(error, "cannot keep a page in this process: %s", strerror(-result));
    return result == -ENOMEM ? ZF_ERR_NO_MEMORY : ZF_ERR_FAILED;
}

uint64_t zf_pager_backing_offset(const struct zf_pager *pager, uint64_t page, uint32_t byte)
{
    return (pager->setup.offset / ZF_PAGE_BYTES + page) * ZF_PAGE_BYTES + byte;
}

struct zf_run zf_pager_mapped_part(const struct zf_pager *pager, uint64_t page)
{
    const struct zf_pager_setup *setup = &pager->setup;
    uint64_t left = setup->offset + setup->length - zf_pager_backing_offset(pager, page, 0);

    return (struct zf_run){page ? 0 : setup->offset % ZF_PAGE_BYTES, ZF_MIN(left, ZF_PAGE_BYTES)};
}

/* Neighbours go in one system call, because each call interrupts the program's other cores. */
static void drop_chosen(struct zf_pager *pager, size_t count)
{
    struct zf_pages run = {0};

    for (size_t i = 0; i < count; i++) {
        struct zf_frame *frame = pager->frames.chosen[i];

        if (frame->page != run.end) {
            zf_window_drop(&pager->window, run.first, run.end - run.first);
            run.first = frame->page;
        }
        run.end = frame->page + 1;
        zf_frames_remove(&pager->frames, frame);
    }
    zf_window_drop(&pager->window, run.first, run.end - run.first);
}

int zf_pager_make_room(struct zf_pager *pager, size_t wanted, struct zf_error *error)
{
    struct zf_frames *frames = &pager->frames;
    size_t spare = frames->capacity - frames->count;

    if (spare >= wanted)
        return 0;

    /* Several at a time share the round trip of their writes. */
    size_t goal = ZF_MAX(wanted - spare, ZF_MIN(frames->capacity / 8, ZF_PAGER_MAX_AHEAD));
    size_t count = zf_frames_choose_oldest(frames, goal, false);
    int result = zf_pager_write_back(pager, count, error);

    /* Changes that cannot be written stay, and younger pages go in their place. */
    if (result)
        count = zf_frames_choose_oldest(frames, goal, true);
    drop_chosen(pager, count);
    pager->counts.pages_evicted += count;
    if (spare + count >= wanted)
        return 0;
    zf_error_prefix(error, "changed pages fill the resident limit, and cannot be written back");
    return result;
}

void zf_pager_discard(struct zf_pager *pager, struct zf_pages pages)
{
    size_t kept = 0;

    drop_chosen(pager, zf_frames_choose(&pager->frames, pages, false));
    for (size_t i = 0; i < pager->barred_count; i++) {
        uint64_t page = pager->barred[i];

        if (page < pages.first || page >= pages.end || zf_window_unbar(&pager->window, page) != 0)
            pager->barred[kept++] = page;
    }
    pager->barred_count = kept;
}

int zf_pager_refresh(struct zf_pager *pager, struct zf_pages pages, struct zf_error *error)
{
    int result = zf_pager_write_back(pager, zf_frames_choose(&pager->frames, pages, true), error);

    if (!result)
        zf_pager_discard(pager, pages);
    return result;
}

int zf_pager_flush(struct zf_pager *pager, struct zf_pages pages, struct zf_error *error)
{
    const struct zf_pager_backing *backing = &pager->setup.backing;
    int result = zf_pager_write_back(pager, zf_frames_choose(&pager->frames, pages, true), error);

    if (result || !pager->unpersisted)
        return result;
    result = backing->persist(backing->context, error);
    pager->unpersisted = result != 0;
    return result;
}
