/* What would make one run of an input differ from the next: the clock, chance, and threads. */
#include <sys/eventfd.h>

#include "control/io/private.h"
#include "tests/fuzz/wire/lab.h"
#include "tests/fuzz/wire/wrap.h"

#define TIME_OF_DAY (UINT64_C(1700000000) * ZF_SECOND)

/* Those of an IO unit, which take turns with everything else. */
struct threads {
    struct zf_io_unit *unit;
    struct zf_servant *servants[8];
    size_t servant_count;
};

void threads_start(void)
{
    lab->threads = zf_alloc(1, sizeof(*lab->threads));
}

bool threads_turn(void)
{
    struct threads *threads = lab->threads;
    bool served = false;

    if (!threads->unit)
        return false;
    for (size_t i = 0; i < threads->servant_count; i++) {
        if (atomic_exchange(&threads->servants[i]->called, false)) {
            threads->servants[i]->serve(threads->servants[i]->context);
            served = true;
        }
    }
    zf_io_unit_work(threads->unit);
    return served;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (!lab)
        return __real_clock_gettime(clock, time);
    *time = zf_timespec(lab->now + (clock == CLOCK_REALTIME ? TIME_OF_DAY : 0));
    return 0;
}

WRAP(void, zf_random_secret, void *bytes, size_t size)
{
    zf_random_fill(&lab->random, bytes, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *unit)
{
    if (!lab)
        return __real_pthread_create(thread, attributes, run, unit);
    ck_assert_ptr_null(lab->threads->unit);
    lab->threads->unit = unit;
    *thread = pthread_self();
    return 0;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    return lab ? 0 : __real_pthread_join(thread, result);
}

WRAP(int, zf_servant_start, struct zf_servant *servant, const char *name ZF_UNUSED,
     void (*serve)(void *context), void *context)
{
    ck_assert_uint_lt(lab->threads->servant_count, ZF_COUNT(lab->threads->servants));
    *servant = (struct zf_servant){serve, context, .event_fd = -1};
    lab->threads->servants[lab->threads->servant_count++] = servant;
    return 0;
}

/* No one waits for these two, and they take most of an input's time. */

WRAP(int, eventfd_write, int fd ZF_UNUSED, eventfd_t value ZF_UNUSED)
{
    return 0;
}

WRAP(int, fdatasync, int fd ZF_UNUSED)
{
    return 0;
}
