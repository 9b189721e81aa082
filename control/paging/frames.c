#include "control/paging/frames.h"

#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

bool zf_frames_init(struct zf_frames *frames, size_t capacity)
{
    *frames = (struct zf_frames){.capacity = capacity, .bucket_bits = 1};
    TAILQ_INIT(&frames->by_age);
    TAILQ_INIT(&frames->dirty);
    while ((size_t)1 << frames->bucket_bits < capacity)
        frames->bucket_bits++;
    frames->all = calloc(capacity, sizeof(struct zf_frame));
    frames->chosen = calloc(capacity, sizeof(struct zf_frame *));
    frames->buckets = calloc((size_t)1 << frames->bucket_bits, sizeof(struct zf_frame *));
    return frames->all && frames->chosen && frames->buckets;
}

void zf_frames_free(struct zf_frames *frames)
{
    for (struct zf_frame *frame = TAILQ_FIRST(&frames->dirty); frame;
         frame = TAILQ_NEXT(frame, among_dirty))
        free(frame->twin);
    free(frames->all);
    free(frames->chosen);
    free(frames->buckets);
}

/* The pointer to a page's frame, or the null one at the end of its bucket. */
static struct zf_frame **link_to(const struct zf_frames *frames, uint64_t page)
{
    struct zf_frame **link = &frames->buckets[page * GOLDEN_RATIO >> (64 - frames->bucket_bits)];

    while (*link && (*link)->page != page)
        link = &(*link)->next;
    return link;
}

struct zf_frame *zf_frames_find(const struct zf_frames *frames, uint64_t page)
{
    return *link_to(frames, page);
}

struct zf_frame *zf_frames_add(struct zf_frames *frames, uint64_t page)
{
    /* With none spare, exactly the first `count` are in use. */
    struct zf_frame *frame = frames->spare ? frames->spare : &frames->all[frames->count];

    frames->spare = frame->next;
    frames->count++;
    *frame = (struct zf_frame){.page = page};
    *link_to(frames, page) = frame;
    TAILQ_INSERT_TAIL(&frames->by_age, frame, by_age);
    return frame;
}

void zf_frames_remove(struct zf_frames *frames, struct zf_frame *frame)
{
    zf_frames_mark_clean(frames, frame);
    TAILQ_REMOVE(&frames->by_age, frame, by_age);
    *link_to(frames, frame->page) = frame->next;
    frame->next = frames->spare;
    frames->spare = frame;
    frames->count--;
}

void zf_frames_make_youngest(struct zf_frames *frames, struct zf_frame *frame)
{
    TAILQ_REMOVE(&frames->by_age, frame, by_age);
    TAILQ_INSERT_TAIL(&frames->by_age, frame, by_age);
}

bool zf_frames_mark_dirty(struct zf_frames *frames, struct zf_frame *frame, const uint8_t *bytes)
{
    frame->twin = zf_twin_create(bytes);
    if (!frame->twin)
        return false;
    TAILQ_INSERT_TAIL(&frames->dirty, frame, among_dirty);
    frames->dirty_count++;
    return true;
}

void zf_frames_mark_clean(struct zf_frames *frames, struct zf_frame *frame)
{
    if (!frame->twin)
        return;
    free(frame->twin);
    frame->twin = NULL;
    TAILQ_REMOVE(&frames->dirty, frame, among_dirty);
    frames->dirty_count--;
}

/* Goes through the pages or through the frames, whichever are fewer. */
size_t zf_frames_choose(struct zf_frames *frames, struct zf_pages pages, bool only_dirty)
{
    struct zf_frame *frame;
    size_t count = 0;

    if (pages.end - pages.first < (only_dirty ? frames->dirty_count : frames->count)) {
        for (uint64_t page = pages.first; page < pages.end; page++) {
            frame = zf_frames_find(frames, page);
            if (frame && (frame->twin || !only_dirty))
                frames->chosen[count++] = frame;
        }
        return count;
    }
    frame = only_dirty ? TAILQ_FIRST(&frames->dirty) : TAILQ_FIRST(&frames->by_age);
    for (; frame; frame = only_dirty ? TAILQ_NEXT(frame, among_dirty) : TAILQ_NEXT(frame, by_age))
        if (frame->page >= pages.first && frame->page < pages.end)
            frames->chosen[count++] = frame;
    return count;
}

size_t zf_frames_choose_oldest(struct zf_frames *frames, size_t count, bool only_clean)
{
    size_t found = 0;

    for (struct zf_frame *frame = TAILQ_FIRST(&frames->by_age); frame && found < count;
         frame = TAILQ_NEXT(frame, by_age))
        if (!frame->twin || !only_clean)
            frames->chosen[found++] = frame;
    return found;
}
