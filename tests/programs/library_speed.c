/*
 * For `./dev bench library`: library_speed SOCKET REGION SECONDS.
 *
 * Fills the region, then reads 64 bytes at random places of it into the program's own memory and
 * checks them: first through a queue, for the rate, and then by blocking calls, for the round trip.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zfab.h>

enum {
    WORDS = 8,
    READ_SIZE = WORDS * sizeof(uint64_t),
    IN_FLIGHT = 256,
    BATCH = 64,
    TRIPS_MAX = 1 << 22,
};

struct slot {
    uint64_t offset;
    uint64_t words[WORDS];
};

static uint64_t lines;

static int must(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", zf_last_error());
        exit(1);
    }
    return result;
}

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static uint64_t random_offset(void)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + 1;
    return (state >> 33) % lines * READ_SIZE;
}

static uint64_t word_at(uint64_t offset)
{
    return ~offset * UINT64_C(0x9e3779b97f4a7c15);
}

static void fill(struct zf_region *region)
{
    static uint64_t words[1 << 17];

    for (uint64_t start = 0; start < lines * READ_SIZE; start += sizeof(words)) {
        uint64_t left = lines * READ_SIZE - start;

        for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
            words[i] = word_at(start + i * sizeof(*words));
        must(zf_write(region, start, words, left < sizeof(words) ? left : sizeof(words)));
    }
}

static void check(const struct slot *slot)
{
    for (unsigned i = 0; i < WORDS; i++) {
        if (slot->words[i] != word_at(slot->offset + i * sizeof(uint64_t))) {
            fprintf(stderr, "the bytes at offset %" PRIu64 " are wrong\n", slot->offset);
            exit(1);
        }
    }
}

static void ask(struct zf_queue *queue, struct slot *slots, uint64_t tag)
{
    slots[tag].offset = random_offset();
    must(zf_queue_read(queue, slots[tag].offset, slots[tag].words, READ_SIZE, tag));
}

static double reads_a_second(struct zf_region *region, uint64_t duration)
{
    static struct slot slots[IN_FLIGHT];
    struct zf_completion completions[BATCH];
    struct zf_queue *queue;
    uint64_t reads = 0, elapsed;

    must(zf_queue_create(region, &queue));

    uint64_t start = now();
    for (unsigned i = 0; i < IN_FLIGHT; i++)
        ask(queue, slots, i);
    do {
        int count = must(zf_queue_wait(queue, completions, BATCH, ZF_FOREVER));

        for (int i = 0; i < count; i++) {
            must(completions[i].error);
            check(&slots[completions[i].tag]);
            ask(queue, slots, completions[i].tag);
        }
        reads += count;
        elapsed = now() - start;
    } while (elapsed < duration);
    must(zf_queue_drain(queue));
    zf_queue_destroy(queue);
    return (double)reads * 1e9 / (double)elapsed;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Sorted, and at least one. */
static size_t time_round_trips(struct zf_region *region, uint64_t duration, uint64_t *trips)
{
    uint64_t end = now() + duration, after;
    size_t count = 0;

    do {
        struct slot slot = {.offset = random_offset()};
        uint64_t before = now();

        must(zf_read(region, slot.offset, slot.words, READ_SIZE));
        after = now();
        trips[count++] = after - before;
        check(&slot);
    } while (after < end && count < TRIPS_MAX);
    qsort(trips, count, sizeof(*trips), ascending);
    return count;
}

int main(int count, char **words)
{
    static uint64_t trips[TRIPS_MAX];
    struct zf_host *host;
    struct zf_region *region;

    if (count != 4) {
        fputs("usage: library_speed SOCKET REGION SECONDS\n", stderr);
        return 2;
    }
    must(zf_connect(words[1], NULL, &host));
    must(zf_set(host, ZF_SET_SPIN_NS, ZF_FOREVER));
    must(zf_region_open(host, words[2], 0, &region));
    lines = zf_region_size(region) / READ_SIZE;
    fill(region);

    uint64_t duration = (uint64_t)(strtod(words[3], NULL) * 1e9);
    double rate = reads_a_second(region, duration);
    size_t timed = time_round_trips(region, duration, trips);
    printf("{\"rate\": %f, \"median\": %" PRIu64 ", \"p99\": %" PRIu64 "}\n", rate,
           trips[timed / 2], trips[timed * 99 / 100]);
    zf_region_close(region);
    zf_disconnect(host);
    return 0;
}
