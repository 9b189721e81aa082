/*
 * Uses patterns, gathers and scatters as any program would. The region must not be in use.
 *
 *     pattern_user model REGION    sets and searches at random, against a copy of its own
 *     pattern_user pairs REGION    gathers two words while another thread scatters them
 *     pattern_user speed REGION    times each call against plain reads and writes
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zfab.h>

#define EXPECT(condition) expect(condition, #condition)

enum {
    MODEL_SIZE = 600 * 1024,
    FAR = 65536,
    TRANSFERS = 300,
    TIMINGS = 7,
};

static struct zf_region *region;

static void expect(int holds, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s (last error: %s)\n", text, zf_last_error());
    exit(1);
}

static uint64_t below(uint64_t limit)
{
    static uint64_t state = 11;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static void search(const char *model, const char *pattern, size_t length)
{
    uint64_t start = below(MODEL_SIZE / 2), size = below(MODEL_SIZE - start);
    uint64_t stride = 1 + below(UINT64_C(1) << 4 * below(5));
    unsigned flags = below(3) ? 0 : ZF_PATTERN_DIFFERENT;
    uint64_t count = 0, first = 0, counted, place;

    for (uint64_t at = start; at + length <= start + size; at += stride)
        if ((memcmp(model + at, pattern, length) != 0) == (flags != 0) && !count++)
            first = at;
    EXPECT(!zf_pattern_count(region, start, size, pattern, length, stride, flags, &counted));
    EXPECT(counted == count);
    EXPECT(zf_pattern_match(region, start, size, pattern, length, stride, flags, &place) ==
           (count > 0));
    EXPECT(!count || place == first);
}

static void make_wrong_calls(void)
{
    char bytes[ZF_SEGMENT_BYTES_MAX] = {0};
    struct zf_segment segments[] = {{0, bytes, sizeof(bytes), 0}, {0, bytes, 1, 0}};
    uint64_t count, size = zf_region_size(region);

    EXPECT(zf_pattern_set(region, 1, size, "x", 1) == ZF_ERR_RANGE);
    EXPECT(zf_pattern_set(region, 0, 1, bytes, ZF_PATTERN_SIZE_MAX + 1) == ZF_ERR_INVALID);
    EXPECT(zf_pattern_set(NULL, 0, 1, "x", 1) == ZF_ERR_INVALID);
    EXPECT(zf_pattern_count(region, 0, 1, "x", 1, 0, 0, &count) == ZF_ERR_INVALID);
    EXPECT(zf_pattern_count(region, 0, 1, "x", 1, 1, 2, &count) == ZF_ERR_INVALID);
    EXPECT(!zf_pattern_count(region, 1, size - 1, "", 1, UINT64_MAX, 0, &count) && count == 1);
    EXPECT(!zf_pattern_count(region, size, 0, "", 1, 1, 0, &count) && count == 0);
    EXPECT(zf_scatter(region, segments, 2) == ZF_ERR_INVALID);
    EXPECT(zf_gather(region, segments, 0) == ZF_ERR_INVALID);
    EXPECT(zf_gather(NULL, segments, 1) == ZF_ERR_INVALID);
}

static void follow_model(void)
{
    static char model[MODEL_SIZE], copy[MODEL_SIZE];

    make_wrong_calls();
    for (unsigned round = 0; round < 12; round++) {
        char pattern[ZF_PATTERN_SIZE_MAX];
        size_t length = 1 + below(round % 2 ? sizeof(pattern) : 4);
        uint64_t start = below(MODEL_SIZE / 2), size = below(MODEL_SIZE - start);

        for (size_t i = 0; i < length; i++)
            pattern[i] = "ab"[below(2)];
        for (uint64_t i = 0; i < size; i++)
            model[start + i] = pattern[i % length];
        EXPECT(!zf_pattern_set(region, start, size, pattern, length));
        for (unsigned i = 0; i < 3; i++)
            search(model, pattern, length);
    }
    EXPECT(!zf_read(region, 0, copy, sizeof(copy)) && memcmp(copy, model, sizeof(copy)) == 0);
}

static void *transfer(void *unused)
{
    for (int64_t moved = 1; moved <= TRANSFERS; moved++) {
        int64_t owed = -moved;
        struct zf_segment accounts[] = {{0, &moved, 8, 0}, {FAR, &owed, 8, 0}};

        EXPECT(!zf_scatter(region, accounts, 2));
    }
    return unused;
}

static void watch_pairs(void)
{
    int64_t moved = 0, owed;
    struct zf_segment accounts[] = {{0, &moved, 8, 0}, {FAR, &owed, 8, 0}};
    pthread_t writer;

    EXPECT(!zf_pattern_set(region, 0, FAR + 8, "", 1));
    EXPECT(!pthread_create(&writer, NULL, transfer, NULL));
    while (moved < TRANSFERS) {
        int64_t before = moved;

        EXPECT(!zf_gather(region, accounts, 2));
        EXPECT(moved + owed == 0 && moved >= before);
    }
    pthread_join(writer, NULL);
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Even numbers are the calls, and the number after each is what a program would do without it. */
static void do_one(unsigned which, char *bytes, size_t size)
{
    struct zf_segment words[ZF_SEGMENTS_MAX];
    uint64_t place;

    for (size_t i = 0; i < ZF_SEGMENTS_MAX; i++)
        words[i] = (struct zf_segment){i * FAR, &place, 8, 0};
    if (which == 0)
        EXPECT(!zf_pattern_set(region, 0, size, bytes, 61));
    if (which == 1)
        EXPECT(!zf_write(region, 0, bytes, size));
    if (which == 2)
        EXPECT(!zf_pattern_match(region, 0, size, "a needle", 8, 1, 0, &place));
    if (which == 3)
        EXPECT(!zf_read(region, 0, bytes, size) && !memmem(bytes, size, "a needle", 8));
    for (unsigned i = 0; which == 4 && i < 1000; i++)
        EXPECT(!zf_gather(region, words, ZF_SEGMENTS_MAX));
    for (unsigned i = 0; which == 5 && i < 1000 * ZF_SEGMENTS_MAX; i++)
        EXPECT(!zf_read(region, words[i % ZF_SEGMENTS_MAX].offset, &place, 8));
}

static void compare_speeds(void)
{
    static const char *const names[] = {"set", "write", "match", "read+memmem", "gather", "reads"};
    size_t size = zf_region_size(region);
    char *bytes = malloc(size);
    double best[6] = {0};

    EXPECT(bytes != NULL);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)below(256);
    for (unsigned i = 0; i < TIMINGS * 6; i++) {
        double start = seconds();

        do_one(i % 6, bytes, size);

        double taken = seconds() - start;
        if (i < 6 || taken < best[i % 6])
            best[i % 6] = taken;
    }
    for (unsigned i = 0; i < 6; i += 2)
        printf("%s %.1f ms, %s %.1f ms: %.1f times as fast\n", names[i], 1e3 * best[i],
               names[i + 1], 1e3 * best[i + 1], best[i + 1] / best[i]);
    free(bytes);
}

int main(int count, char **words)
{
    struct zf_host *host;

    EXPECT(count == 3);
    EXPECT(!zf_connect(NULL, NULL, &host) && !zf_region_open(host, words[2], 0, &region));
    if (strcmp(words[1], "model") == 0)
        follow_model();
    else if (strcmp(words[1], "pairs") == 0)
        watch_pairs();
    else
        compare_speeds();
    zf_region_close(region);
    zf_disconnect(host);
    return 0;
}
