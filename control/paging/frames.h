/* The record of which pages are resident. Its size follows their limit, not the mapping's size. */
#pragma once

#include <sys/queue.h>

#include "control/paging/twin.h"

struct zf_frame {
    uint64_t page;
    struct zf_twin *twin;  /* NULL while the page is clean, and then it is write-protected */
    struct zf_frame *next; /* in its bucket, or among the spare */
    TAILQ_ENTRY(zf_frame) by_age;
    TAILQ_ENTRY(zf_frame) among_dirty;
};

struct zf_frames {
    size_t capacity;
    size_t count;
    size_t dirty_count;
    TAILQ_HEAD(, zf_frame) by_age; /* the oldest first */
    TAILQ_HEAD(, zf_frame) dirty;
    struct zf_frame *all;
    struct zf_frame *spare;
    struct zf_frame **buckets;
    unsigned bucket_bits;
    struct zf_frame **chosen; /* what the last zf_frames_choose...() found */
};

/* The pages from `first` up to `end`. */
struct zf_pages {
    uint64_t first;
    uint64_t end;
};

/* False if memory is short. zf_frames_free() is due either way. */
bool zf_frames_init(struct zf_frames *frames, size_t capacity);
void zf_frames_free(struct zf_frames *frames);

struct zf_frame *zf_frames_find(const struct zf_frames *frames, uint64_t page);

/* There must be room, and the page must have no frame. */
struct zf_frame *zf_frames_add(struct zf_frames *frames, uint64_t page);
void zf_frames_remove(struct zf_frames *frames, struct zf_frame *frame);
void zf_frames_make_youngest(struct zf_frames *frames, struct zf_frame *frame);

/* Gives a clean frame a twin with these bytes. False if memory is short. */
bool zf_frames_mark_dirty(struct zf_frames *frames, struct zf_frame *frame, const uint8_t *bytes);
void zf_frames_mark_clean(struct zf_frames *frames, struct zf_frame *frame);

/* These fill `chosen`, and return how many they chose. */
size_t zf_frames_choose(struct zf_frames *frames, struct zf_pages pages, bool only_dirty);
size_t zf_frames_choose_oldest(struct zf_frames *frames, size_t count, bool only_clean);
