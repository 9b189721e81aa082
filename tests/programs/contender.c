/*
 * contender REGION ROUNDS BRIDGE...: a thread on each bridge counts in its own word of one line,
 * and checks that each read has all that the others had finished writing before it began.
 * Prints the lines that were fetched in all. With 0 rounds it tries the cache's calls.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <zfab.h>

enum {
    THREADS_MAX = 7, /* the line's last word is the sum */
    SUM = THREADS_MAX * sizeof(uint64_t),
};

struct contender {
    struct zf_host *host;
    struct zf_region *region;
    pthread_t thread;
    _Atomic uint64_t written;
};

static struct contender contenders[THREADS_MAX];
static uint64_t rounds;

#define EXPECT(condition) expect(condition, #condition)

static void expect(int holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s (%s)\n", condition, zf_last_error());
    exit(EXIT_FAILURE);
}

static void check_line(struct zf_region *region)
{
    uint64_t floors[THREADS_MAX], line[THREADS_MAX];

    for (unsigned i = 0; i < THREADS_MAX; i++)
        floors[i] = contenders[i].written;
    EXPECT(zf_read(region, 0, line, sizeof(line)) == 0);
    for (unsigned i = 0; i < THREADS_MAX; i++)
        EXPECT(line[i] >= floors[i]);
}

static void *contend(void *argument)
{
    struct contender *self = argument;
    uint64_t offset = (self - contenders) * sizeof(uint64_t);

    for (uint64_t round = 1; round <= rounds; round++) {
        EXPECT(zf_write(self->region, offset, &round, sizeof(round)) == 0);
        self->written = round;
        check_line(self->region);
        EXPECT(zf_atomic_add(self->region, SUM, 1, NULL) == 0);
        check_line(self->region);
    }
    return NULL;
}

/* Lines also leave by the clock, so only what time cannot undo is expected. */
static void try_calls(struct zf_region *mine, struct zf_region *theirs)
{
    int64_t writebacks = zf_cache_count(mine, ZF_CACHE_COUNT_WRITEBACKS);
    uint64_t size = zf_region_size(mine), value = 0;

    EXPECT(zf_cache_fetch(theirs, 0, 100, 0) == 0);
    EXPECT(zf_cache_state(theirs, 64) <= ZF_LINE_SHARED);
    EXPECT(zf_cache_fetch(mine, 0, 100, ZF_FETCH_EXCLUSIVE) == 0);
    EXPECT(zf_cache_state(theirs, 64) == ZF_LINE_ABSENT);
    EXPECT(zf_write(mine, 64, &size, sizeof(size)) == 0);
    EXPECT(zf_cache_write_back(mine, 0, size) == 0);
    EXPECT(zf_cache_count(mine, ZF_CACHE_COUNT_WRITEBACKS) == writebacks + 1);
    EXPECT(zf_read(theirs, 64, &value, sizeof(value)) == 0 && value == size);
    EXPECT(zf_cache_release(theirs, 64, 1) == 0);
    EXPECT(zf_cache_state(theirs, 64) == ZF_LINE_ABSENT);
    EXPECT(zf_cache_state(mine, size) == ZF_ERR_RANGE);
    EXPECT(zf_cache_release(mine, 1, size) == ZF_ERR_RANGE);
    EXPECT(zf_cache_fetch(mine, 0, 1, 2) == ZF_ERR_INVALID);
    EXPECT(zf_cache_fetch(mine, 0, ZF_CACHE_SIZE + 1, 0) == ZF_ERR_INVALID);
    EXPECT(zf_cache_count(mine, ZF_CACHE_COUNT_REFUSED_WRITEBACKS + 1) == ZF_ERR_INVALID);
    EXPECT(zf_cache_release(NULL, 0, 1) == ZF_ERR_INVALID);
}

int main(int argc, char **argv)
{
    struct contender *end = contenders;
    int64_t fetches = 0;

    EXPECT(argc > 3 && argc - 3 <= THREADS_MAX);
    rounds = strtoull(argv[2], NULL, 10);
    for (int i = 3; i < argc; i++, end++) {
        EXPECT(zf_connect(NULL, argv[i], &end->host) == 0);
        EXPECT(zf_region_open(end->host, argv[1], 0, &end->region) == 0);
        EXPECT(zf_cache_release(end->region, 0, 1) == 0 && zf_region_is_coherent(end->region));
    }
    if (!rounds)
        try_calls(contenders[0].region, end[-1].region);
    for (struct contender *each = contenders; each < end; each++)
        EXPECT(pthread_create(&each->thread, NULL, contend, each) == 0);
    for (struct contender *each = contenders; each < end; each++) {
        pthread_join(each->thread, NULL);
        fetches += zf_cache_count(each->region, ZF_CACHE_COUNT_FETCHES);
        zf_region_close(each->region);
        zf_disconnect(each->host);
    }
    printf("%" PRId64 "\n", fetches);
    return 0;
}
