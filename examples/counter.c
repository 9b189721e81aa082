/*
 * A lock and a counter that hosts share. The lock is a word that only the fabric's atomics touch.
 * The counter is plain data behind a pointer, and is exact only because of the lock.
 *
 *     cc counter.c -o counter $(pkg-config --cflags --libs zfab)
 *     ./counter host0 shared 1000 & ./counter host1 shared 1000; wait
 *     ./counter host0 shared 0
 *
 * A program that dies while it holds the lock leaves it held. This frees it:
 *
 *     zfab atomic swap shared 0 0
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <zfab.h>

enum {
    LOCK_OFFSET = 0,
    COUNTER_OFFSET = 8
};
enum {
    FREE = 0,
    HELD = 1
};
enum {
    PAUSE_US = 50,
    PATIENCE_S = 30
};

_Noreturn static void die(const char *cause)
{
    fprintf(stderr, "counter: %s\n", cause);
    exit(1);
}

static void check(int code)
{
    if (code < 0)
        die(zf_last_error());
}

static void lock(struct zf_region *region)
{
    time_t start = time(NULL);
    uint64_t old;

    for (;;) {
        check(zf_atomic_cas(region, LOCK_OFFSET, FREE, HELD, &old));
        if (old == FREE)
            return;
        if (time(NULL) - start > PATIENCE_S)
            die("the lock stays held; if its holder died, run 'zfab atomic swap REGION 0 0'");
        usleep(PAUSE_US);
    }
}

static void unlock(struct zf_region *region)
{
    check(zf_atomic_swap(region, LOCK_OFFSET, FREE, NULL));
}

/* Returns the new value. */
static uint64_t add(struct zf_region *region, uint64_t *counter, uint64_t amount)
{
    lock(region);
    check(zf_refresh(counter, sizeof(*counter))); /* see what the last holder stored */

    uint64_t value = *counter += amount;

    check(zf_flush(counter, sizeof(*counter))); /* and let the next see this */
    unlock(region);
    return value;
}

int main(int argc, char **argv)
{
    struct zf_host *host;
    struct zf_region *region;
    void *counter;
    char *end = NULL;
    long times = argc == 4 ? strtol(argv[3], &end, 10) : -1;

    if (times < 0 || end == argv[3] || *end) {
        fputs("usage: counter BRIDGE REGION TIMES\n", stderr);
        return 2;
    }
    check(zf_connect(NULL, argv[1], &host));
    check(zf_region_open(host, argv[2], 0, &region));
    check(zf_map(region, COUNTER_OFFSET, sizeof(uint64_t), ZF_MAP_PRINT_FATAL, &counter));

    for (long i = 0; i < times; i++)
        add(region, counter, 1);
    printf("%" PRIu64 "\n", add(region, counter, 0));

    check(zf_unmap(counter));
    zf_region_close(region);
    zf_disconnect(host);
    return 0;
}
