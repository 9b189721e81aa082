/* The ways in which pages come into a pager: faults, reading ahead, and prefetching. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/paging/pager.h"

#define AHEAD_GROWTH 4

static bool is_barred(const struct zf_pager *pager, uint64_t page)
{
    for (size_t i = 0; i < pager->barred_count; i++)
        if (pager->barred[i] == page)
            return true;
    return false;
}

/* How many pages in a row are missing from `first`, which is, up to `most`. */
static size_t count_missing(const struct zf_pager *pager, uint64_t first, uint64_t most)
{
    size_t count = 1;

    most = ZF_MIN(most, ZF_MIN(pager->frames.capacity / 4, ZF_PAGER_MAX_AHEAD));
    while (count < most && first + count < pager->window.pages &&
           !zf_frames_find(&pager->frames, first + count) && !is_barred(pager, first + count))
        count++;
    return count;
}

static int install(struct zf_pager *pager, uint64_t page, const uint8_t *bytes, bool dirty)
{
    struct zf_frame *frame = zf_frames_add(&pager->frames, page);
    int result = dirty && !zf_frames_mark_dirty(&pager->frames, frame, bytes)
                     ? -ENOMEM
                     : zf_window_fill(&pager->window, page, bytes, !dirty);

    if (result)
        zf_frames_remove(&pager->frames, frame);
    else
        pager->counts.pages_read++;
    return result;
}

/* Reads missing pages. Only the first matters: one that was read ahead and failed stays missing. */
static int fetch(struct zf_pager *pager, uint64_t first, size_t count, bool store,
                 struct zf_error *error)
{
    const struct zf_pager_backing *backing = &pager->setup.backing;
    struct zf_extent extents[ZF_PAGER_MAX_AHEAD] = {0};
    int result = zf_pager_make_room(pager, count, error);

    count = ZF_MIN(count, pager->frames.capacity - pager->frames.count);
    if (!count)
        return result;
    for (size_t i = 0; i < count; i++) {
        struct zf_run part = zf_pager_mapped_part(pager, first + i);

        extents[i].offset = zf_pager_backing_offset(pager, first + i, part.start);
        extents[i].bytes = pager->incoming[i] + part.start;
        extents[i].size = part.end - part.start;
        if (extents[i].size < ZF_PAGE_BYTES)
            memset(pager->incoming[i], 0, ZF_PAGE_BYTES);
    }
    result = backing->read(backing->context, extents, count, error);
    if (!extents[0].done)
        return result;
    /* The first goes in last, or the thread that it wakes would fault on the second. */
    for (size_t i = 1; i < count; i++)
        if (extents[i].done)
            install(pager, first + i, pager->incoming[i], false);
    return zf_pager_explain(install(pager, first, pager->incoming[0], store), error);
}

/* How many pages to read for a fault: more each time, while faults follow on from each other. */
static size_t plan_reading(struct zf_pager *pager, uint64_t page)
{
    struct zf_pager_stream *stream = NULL;

    for (size_t i = 0; i < ZF_PAGER_STREAMS; i++)
        if (pager->streams[i].ahead && pager->streams[i].next == page)
            stream = &pager->streams[i];

    size_t count = count_missing(pager, page, stream ? stream->ahead * AHEAD_GROWTH : 1);
    if (!stream)
        stream = &pager->streams[pager->streams_begun++ % ZF_PAGER_STREAMS];
    *stream = (struct zf_pager_stream){page + count, count};
    return count;
}

static int allow_stores(struct zf_pager *pager, struct zf_frame *frame, struct zf_error *error)
{
    const uint8_t *bytes = zf_window_page(&pager->window, frame->page);

    if (!frame->twin && !zf_frames_mark_dirty(&pager->frames, frame, bytes))
        return zf_pager_explain(-ENOMEM, error);
    zf_frames_make_youngest(&pager->frames, frame);
    return zf_pager_explain(zf_window_protect(&pager->window, frame->page, false), error);
}

static int resolve(struct zf_pager *pager, const struct zf_page_fault *fault,
                   struct zf_error *error)
{
    struct zf_frame *frame = zf_frames_find(&pager->frames, fault->page);

    if (frame && !fault->missing)
        return allow_stores(pager, frame, error);
    if (!frame && fault->missing && !is_barred(pager, fault->page))
        return fetch(pager, fault->page, plan_reading(pager, fault->page), fault->store, error);
    /* The page changed state after the thread found it so. */
    zf_window_wake(&pager->window, fault->page);
    return 0;
}

/* The shell would say no more than "Bus error". Not through stdio, whose lock may be held. */
static void explain_if_fatal(const struct zf_error *error)
{
    struct sigaction action;
    char line[sizeof(error->text) + sizeof("libzfab: \n")];

    if (sigaction(SIGBUS, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;

    int size = snprintf(line, sizeof(line), "libzfab: %s\n", error->text);
    ZF_UNUSED ssize_t written = write(STDERR_FILENO, line, size);
}

static bool bar(struct zf_pager *pager, uint64_t page)
{
    if (zf_frames_find(&pager->frames, page))
        return false;
    if (pager->barred_count == ZF_PAGER_MAX_BARRED)
        zf_pager_discard(pager, (struct zf_pages){pager->barred[0], pager->barred[0] + 1});
    if (pager->barred_count == ZF_PAGER_MAX_BARRED || zf_window_bar(&pager->window, page) != 0)
        return false;
    pager->barred[pager->barred_count++] = page;
    return true;
}

void zf_pager_serve(struct zf_pager *pager, const struct zf_page_fault *fault)
{
    struct zf_error error;
    int result = resolve(pager, fault, &error);

    pager->counts.faults++;
    if (!result)
        return;
    zf_error_prefix(&error, "cannot %s the mapped page at offset %" PRIu64,
                    fault->store ? "store to" : "load from",
                    zf_pager_backing_offset(pager, fault->page, 0));
    pager->counts.failed_faults++;
    pager->last_failure = result;
    pager->last_error = error;
    if (pager->setup.print_fatal)
        explain_if_fatal(&error);
    /* Only a process that is out of memory or of memory areas gets the signal with no address. */
    if (!bar(pager, fault->page))
        tgkill(getpid(), fault->thread, SIGBUS);
}

static int prefetch_page(struct zf_pager *pager, struct zf_pages rest, bool for_stores,
                         struct zf_error *error)
{
    struct zf_frame *frame = zf_frames_find(&pager->frames, rest.first);

    if (frame)
        return for_stores ? allow_stores(pager, frame, error) : 0;
    if (is_barred(pager, rest.first))
        zf_pager_discard(pager, (struct zf_pages){rest.first, rest.first + 1});
    return fetch(pager, rest.first, count_missing(pager, rest.first, rest.end - rest.first),
                 for_stores, error);
}

int zf_pager_prefetch(struct zf_pager *pager, struct zf_pages pages, bool for_stores,
                      struct zf_error *error)
{
    struct zf_frames *frames = &pager->frames;
    int result = 0;

    /* With these two, making room for the last page cannot evict the first. */
    if (frames->capacity < pager->window.pages && pages.end - pages.first > frames->capacity / 2) {
        zf_error_set(error, "at most half the resident limit, %zu bytes, can be prefetched at once",
                     frames->capacity / 2 * ZF_PAGE_BYTES);
        return ZF_ERR_INVALID;
    }
    for (size_t i = 0, count = zf_frames_choose(frames, pages, false); i < count; i++)
        zf_frames_make_youngest(frames, frames->chosen[i]);
    for (; !result && pages.first < pages.end; pages.first++)
        result = prefetch_page(pager, pages, for_stores, error);
    return result;
}
