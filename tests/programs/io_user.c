/* Opens the target that it is given, and answers each line of its input with one of its own. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zfab.h>

enum {
    THREADS = 3,
    SHARE = 600 * 1000, /* of the unit, for each thread: more than two commands */
    BATCH = 100,        /* more than a connection has in flight */
    BLOCK = 3001,
};

static struct zf_host *host;
static struct zf_io *io;
static atomic_bool stopping;
static atomic_uint shares_taken;
static pthread_t threads[THREADS + 1];

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition))

static void give_up(const char *what)
{
    fprintf(stderr, "%s: %s\n", what, zf_last_error());
    exit(1);
}

static uint32_t next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

/* The same bytes are written again and again, so a write that lands late is found. */
static void *churn_blocking(void *unused)
{
    uint64_t number = shares_taken++ % THREADS, state = number;
    uint64_t base = number * SHARE;
    unsigned char *model = malloc(SHARE), *seen = malloc(SHARE);

    CHECK(model && seen && zf_io_read(io, base, model, SHARE) == 0);
    do {
        size_t size = 1 + next(&state) % (next(&state) % 16 ? 5000 : SHARE);
        size_t at = next(&state) % (SHARE - size + 1);

        memset(model + at, (int)next(&state), size);
        CHECK(zf_io_write(io, base + at, model + at, size) == 0);
        at = next(&state) % (SHARE - size + 1);
        CHECK(zf_io_read(io, base + at, seen, size) == 0 && memcmp(seen, model + at, size) == 0);
    } while (!stopping);
    CHECK(zf_io_read(io, base, seen, SHARE) == 0 && memcmp(seen, model, SHARE) == 0);
    free(model);
    free(seen);
    return unused;
}

static void collect_batch(void)
{
    struct zf_completion done[BATCH];
    char seen[BATCH] = {0};

    for (int left = BATCH, count; left; left -= count) {
        count = zf_io_wait(io, done, BATCH, ZF_FOREVER);
        CHECK(count > 0);
        for (int i = 0; i < count; i++)
            CHECK(!done[i].error && done[i].done == BLOCK && !seen[done[i].tag]++);
    }
    CHECK(zf_io_pending(io) == 0);
}

static void *churn_queued(void *unused)
{
    static unsigned char seen[BATCH * BLOCK];
    unsigned char *bytes = zf_io_buffer(io);
    uint64_t base = (uint64_t)THREADS * SHARE, state = 0;

    do {
        for (size_t i = 0; i < BATCH; i++) {
            memset(bytes + i * BLOCK, (int)next(&state), BLOCK);
            CHECK(zf_io_queue_write(io, base + i * BLOCK, bytes + i * BLOCK, BLOCK, i) == 0);
        }
        collect_batch();
        for (size_t i = 0; i < BATCH; i++)
            CHECK(zf_io_queue_read(io, base + i * BLOCK, seen + i * BLOCK, BLOCK, i) == 0);
        collect_batch();
        CHECK(memcmp(seen, bytes, sizeof(seen)) == 0);
    } while (!stopping);
    return unused;
}

static void misuse(void)
{
    uint64_t size = zf_io_size(io);
    struct zf_completion done;
    struct zf_io *other = io;
    char byte = 0;

    CHECK(zf_io_open(host, zf_io_target(io), 1U << 31, &other) == ZF_ERR_INVALID && !other);
    CHECK(zf_io_open(host, NULL, 0, &other) == ZF_ERR_INVALID);
    CHECK(zf_io_read(NULL, 0, &byte, 1) == ZF_ERR_INVALID);
    CHECK(zf_io_read(io, 0, NULL, 1) == ZF_ERR_INVALID);
    CHECK(zf_io_write(io, size, &byte, 1) == ZF_ERR_RANGE);
    CHECK(zf_io_queue_write(io, UINT64_MAX, &byte, 2, 0) == ZF_ERR_RANGE);
    CHECK(zf_io_read(io, size, &byte, 0) == 0);
    CHECK(zf_io_count(io, (enum zf_io_counter)99) == ZF_ERR_INVALID);
    CHECK(zf_io_wait(io, &done, 1, ZF_FOREVER) == 0);
    for (int i = 0; i < ZF_QUEUE_DEPTH; i++)
        CHECK(zf_io_queue_read(io, 0, &byte, i % 64 == 0, 0) == 0);
    CHECK(zf_io_queue_flush(io, 0) == ZF_ERR_BUSY && zf_io_drain(io) == 0);
    CHECK(zf_io_queue_flush(io, 7) == 0 && zf_io_wait(io, &done, 1, ZF_FOREVER) == 1);
    CHECK(done.tag == 7 && done.error == 0);
}

static void start_churn(void)
{
    stopping = 0;
    for (int i = 0; i <= THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, i ? churn_blocking : churn_queued, NULL));
}

static void stop_churn(void)
{
    stopping = 1;
    for (int i = 0; i <= THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static int obey(const char *word)
{
    char bytes[5];

    if (strcmp(word, "write") == 0)
        return zf_io_write(io, 0, "plain", 5);
    if (strcmp(word, "persist") == 0)
        return zf_io_write_persistent(io, 0, "saved", 5);
    if (strcmp(word, "read") == 0)
        return zf_io_read(io, 0, bytes, sizeof(bytes));
    if (strcmp(word, "flush") == 0)
        return zf_io_flush(io);
    if (strcmp(word, "misuse") == 0)
        misuse();
    if (strcmp(word, "churn") == 0)
        start_churn();
    if (strcmp(word, "stop") == 0)
        stop_churn();
    return 0;
}

int main(int count, char **words)
{
    char word[16];

    CHECK(count == 3 && zf_connect(NULL, words[1], &host) == 0);
    CHECK(zf_io_open(host, words[2], 0, &io) == 0);
    while (scanf("%15s", word) == 1) {
        int code = obey(word);

        if (code)
            printf("%s: %s\n", zf_strerror(code), zf_last_error());
        else if (strcmp(word, "count") == 0)
            printf("%" PRId64 " %" PRId64 " %" PRId64 "\n", zf_io_count(io, ZF_IO_COUNT_COMMANDS),
                   zf_io_count(io, ZF_IO_COUNT_MOVES), zf_io_count(io, ZF_IO_COUNT_PATHS));
        else
            puts("ok");
        fflush(stdout);
    }
    zf_io_close(io);
    zf_disconnect(host);
    return 0;
}
