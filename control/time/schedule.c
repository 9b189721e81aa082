#include "control/time/schedule.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

static void put(struct zf_schedule *schedule, size_t at, struct zf_alarm *alarm)
{
    schedule->heap[at] = alarm;
    alarm->place = at + 1;
}

/* Moves the hole at `at` up or down to where `alarm` belongs. */
static void settle(struct zf_schedule *schedule, size_t at, struct zf_alarm *alarm)
{
    struct zf_alarm **heap = schedule->heap;

    for (; at > 0 && heap[(at - 1) / 2]->due > alarm->due; at = (at - 1) / 2)
        put(schedule, at, heap[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < schedule->count; at = child) {
        child += child + 1 < schedule->count && heap[child + 1]->due < heap[child]->due;
        if (heap[child]->due >= alarm->due)
            break;
        put(schedule, at, heap[child]);
    }
    put(schedule, at, alarm);
}

static void take_out(struct zf_schedule *schedule, struct zf_alarm *alarm)
{
    struct zf_alarm *last = schedule->heap[--schedule->count];

    if (last != alarm)
        settle(schedule, alarm->place - 1, last);
    alarm->place = 0;
}

void zf_schedule_set(struct zf_schedule *schedule, struct zf_alarm *alarm, uint64_t due)
{
    alarm->due = due;
    if (due == ZF_NEVER) {
        if (alarm->place)
            take_out(schedule, alarm);
        return;
    }
    if (!alarm->place && schedule->count == schedule->capacity) {
        schedule->capacity = 2 * schedule->capacity + 16;
        schedule->heap =
            zf_or_exit(reallocarray(schedule->heap, schedule->capacity, sizeof(struct zf_alarm *)));
    }
    settle(schedule, alarm->place ? alarm->place - 1 : schedule->count++, alarm);
}

void zf_schedule_release(struct zf_schedule *schedule)
{
    free(schedule->heap);
}
