/* Timers in order of when they are due: a binary heap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* It starts zeroed, and stays at one address while it is set. */
struct zf_alarm {
    uint64_t due;
    size_t place; /* in the heap, plus 1; 0 while it is not set */
};

/* It starts zeroed. */
struct zf_schedule {
    struct zf_alarm **heap;
    size_t count;
    size_t capacity;
};

/* Sets or moves it. ZF_NEVER takes it out. */
void zf_schedule_set(struct zf_schedule *schedule, struct zf_alarm *alarm, uint64_t due);

/* NULL if none is set. */
static inline struct zf_alarm *zf_schedule_first(const struct zf_schedule *schedule)
{
    return schedule->count ? schedule->heap[0] : NULL;
}

void zf_schedule_release(struct zf_schedule *schedule);
