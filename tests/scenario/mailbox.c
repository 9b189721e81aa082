/*
 * mailbox REGION ROUNDS WRITER READER ordered|plain: one bridge writes a letter and then its number
 * as a flag, over and over and with no wait between. Another reads the flag and then the letter.
 * Prints how often it looked, how often the letter was older than the flag or the flag had gone
 * back, and the last flag.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zfab.h>

enum {
    REGION = 1,
    ROUNDS,
    WRITER,
    READER,
    MODE,
    FLAG_AT = 0,
    LETTER_AT = 4096, /* in the next stripe, if the region is interleaved */
    LETTER_WORDS = 100,
    BATCH = 64,
};

struct end {
    struct zf_host *host;
    struct zf_region *region;
    struct zf_queue *queue;
};

struct letter {
    uint64_t words[LETTER_WORDS];
};

static bool ordered;
static uint64_t rounds;
static atomic_bool all_written;

static void require(int code, const char *what)
{
    if (!code)
        return;
    fprintf(stderr, "mailbox: %s: %s\n", what, zf_last_error());
    _Exit(EXIT_FAILURE);
}

static struct end open_end(const char *region, const char *bridge)
{
    struct end end;

    require(zf_connect(NULL, bridge, &end.host), "connecting");
    require(zf_region_open(end.host, region, 0, &end.region), "opening the region");
    require(zf_queue_create(end.region, &end.queue), "making a queue");
    return end;
}

static void close_end(const struct end *end)
{
    zf_queue_destroy(end->queue);
    zf_region_close(end->region);
    zf_disconnect(end->host);
}

static void put(struct zf_queue *queue, uint64_t offset, const void *bytes, size_t size)
{
    require(ordered ? zf_queue_write_ordered(queue, offset, bytes, size, 0, 0)
                    : zf_queue_write(queue, offset, bytes, size, 0),
            "adding a write");
}

static void get(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size)
{
    require((ordered ? zf_queue_read_ordered : zf_queue_read)(queue, offset, bytes, size, 0),
            "adding a read");
}

static void *write_letters(void *queue)
{
    struct letter *letter = zf_queue_buffer(queue);

    for (uint64_t round = 1; round <= rounds; round++) {
        struct letter *next = &letter[round % BATCH];

        for (unsigned i = 0; i < LETTER_WORDS; i++)
            next->words[i] = round;
        put(queue, LETTER_AT, next, sizeof(*next));
        put(queue, FLAG_AT, next, sizeof(round));
        if (round % BATCH == 0)
            require(zf_queue_drain(queue), "writing");
    }
    if (ordered) {
        require(zf_queue_persist_ordered(queue, 0), "adding a sync");
        require(zf_queue_write_ordered(queue, FLAG_AT, &rounds, sizeof(rounds),
                                       ZF_ORDERED_PERSISTENT, 0),
                "adding a persistent write");
    }
    require(zf_queue_drain(queue), "writing");
    all_written = true;
    return NULL;
}

static bool is_older(const struct letter *letter, uint64_t flag)
{
    for (unsigned i = 0; i < LETTER_WORDS; i++)
        if (letter->words[i] < flag)
            return true;
    return false;
}

static void read_letters(struct zf_queue *queue)
{
    static struct letter letters[BATCH];
    uint64_t flags[BATCH], latest = 0, looks = 0, wrong = 0;

    for (bool last = false; !last;) {
        last = all_written;
        for (unsigned i = 0; i < BATCH; i++) {
            get(queue, FLAG_AT, &flags[i], sizeof(flags[i]));
            get(queue, LETTER_AT, &letters[i], sizeof(letters[i]));
        }
        require(zf_queue_drain(queue), "reading");
        for (unsigned i = 0; i < BATCH; i++, looks++) {
            wrong += flags[i] < latest || is_older(&letters[i], flags[i]);
            latest = flags[i];
        }
    }
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", looks, wrong, latest);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != MODE + 1) {
        fprintf(stderr, "usage: mailbox REGION ROUNDS WRITER READER ordered|plain\n");
        return EXIT_FAILURE;
    }
    rounds = strtoull(argv[ROUNDS], NULL, 0);
    ordered = strcmp(argv[MODE], "ordered") == 0;

    struct end writer = open_end(argv[REGION], argv[WRITER]);
    struct end reader = open_end(argv[REGION], argv[READER]);
    require(pthread_create(&thread, NULL, write_letters, writer.queue), "starting a thread");
    read_letters(reader.queue);
    pthread_join(thread, NULL);
    close_end(&writer);
    close_end(&reader);
    return EXIT_SUCCESS;
}
