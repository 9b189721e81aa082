/*
 * soak_stream REGION LANE SEED STEPS-A-SECOND SOCKET BRIDGE SOCKET BRIDGE: one stream of the soak.
 * It changes its lane of the region through the first bridge, reads through the second, and
 * compares every byte and every atomic's old value with a model. The lane must start as zeros.
 *
 * It obeys single bytes on standard input: 'g' to go, and 'r' to read the whole lane back, print
 * its counts and rest. It prints a line for each wrong value and each failed operation, repeats
 * the operation until it succeeds, and exits when its input ends.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zfab.h>

#include "base/macros.h"
#include "base/random.h"

/* A region is a page, whose first word all lanes share, and then the lanes. */
enum {
    LANES = 4,
    SHARE_BITS = 64 / LANES,
    FIRST_LANE = 4096,
    LANE_SIZE = 128 << 10,
    SPAN_MAX = 16 << 10,
    PIECES_MAX = 8,
    RETRY_MS = 50,
};

struct end {
    const char *socket;
    const char *bridge;
    struct zf_host *host;
    struct zf_region *region;
    struct zf_queue *queue;
};

struct span {
    uint32_t offset; /* in the lane */
    uint32_t size;
};

struct atomic {
    enum zf_atomic_op which;
    uint64_t offset; /* in the region */
    unsigned size;
    uint64_t operand;
    uint64_t expected;
};

/* The bits of an atomic's word that are this lane's, and what the model says of them. */
struct forecast {
    uint64_t mask;
    uint64_t before;
    uint64_t after;
};

struct stream {
    const char *region;
    unsigned lane;
    uint64_t random;
    struct end writer, reader;
    uint8_t model[LANE_SIZE];
    uint64_t share; /* its bits of the shared word, in place */
    struct span last_written;
    uint64_t bytes_written, bytes_read, atomics;
};

static uint64_t below(struct stream *stream, uint64_t limit)
{
    return zf_random_below(&stream->random, limit);
}

static uint64_t lane_start(const struct stream *stream)
{
    return FIRST_LANE + (uint64_t)stream->lane * LANE_SIZE;
}

static void close_end(struct end *end)
{
    zf_queue_destroy(end->queue);
    zf_region_close(end->region);
    zf_disconnect(end->host);
    *end = (struct end){end->socket, end->bridge};
}

static _Noreturn void leave(struct stream *stream)
{
    close_end(&stream->writer);
    close_end(&stream->reader);
    exit(EXIT_SUCCESS);
}

/* Whether `code` is success. If not, it reports that and makes ready for another try. */
static bool went_well(struct stream *stream, struct end *end, int code)
{
    struct pollfd input = {STDIN_FILENO};

    if (code >= 0)
        return true;
    printf("failed as %s: %s\n", end->bridge, zf_last_error());
    if (code != ZF_ERR_UNREACHABLE && code != ZF_ERR_TIMEOUT)
        close_end(end);
    if (poll(&input, 1, RETRY_MS) > 0)
        leave(stream);
    return false;
}

static int open_end(const struct stream *stream, struct end *end)
{
    int code = end->host ? 0 : zf_connect(end->socket, end->bridge, &end->host);

    if (!code && !end->region)
        code = zf_region_open(end->host, stream->region, 0, &end->region);
    if (!code && !end->queue)
        code = zf_queue_create(end->region, &end->queue);
    return code;
}

/* Reads and writes */

/* Short spans are as likely as long ones, since they take the Write Partial and other paths. */
static struct span draw_span(struct stream *stream)
{
    uint32_t size = 1 + below(stream, below(stream, 2) ? SPAN_MAX : 512);

    return (struct span){below(stream, LANE_SIZE - size + 1), size};
}

static int try_write(struct stream *stream, struct span span, uint32_t piece)
{
    struct end *end = &stream->writer;
    uint32_t stop = span.offset + span.size;
    int code = open_end(stream, end);

    if (code)
        return code;
    for (uint32_t at = span.offset; !code && at < stop; at += piece)
        code = zf_queue_write(end->queue, lane_start(stream) + at, stream->model + at,
                              ZF_MIN(piece, stop - at), at);

    int outcome = zf_queue_drain(end->queue);
    return code ? code : outcome;
}

/* A write that failed may land later, so the same bytes go by the same bridge until one works. */
static void write_span(struct stream *stream, struct span span)
{
    uint32_t piece = span.size / (1 + below(stream, PIECES_MAX)) + 1;

    zf_random_fill(&stream->random, stream->model + span.offset, span.size);
    while (!went_well(stream, &stream->writer, try_write(stream, span, piece)))
        continue;
    stream->last_written = span;
    stream->bytes_written += span.size;
}

static int try_read(struct stream *stream, struct end *end, struct span span, uint8_t *bytes,
                    bool large)
{
    int code = open_end(stream, end);

    if (!code)
        code = (large ? zf_queue_read_large : zf_queue_read)(
            end->queue, lane_start(stream) + span.offset, bytes, span.size, 0);
    return code ? code : zf_queue_drain(end->queue);
}

static void check_span(struct stream *stream, struct end *end, struct span span, bool large)
{
    static uint8_t bytes[LANE_SIZE];
    uint8_t *model = stream->model + span.offset;
    uint32_t wrong = 0, first = 0;

    while (!went_well(stream, end, try_read(stream, end, span, bytes, large)))
        continue;
    stream->bytes_read += span.size;
    if (memcmp(bytes, model, span.size) == 0)
        return;
    for (uint32_t i = 0; i < span.size; i++)
        if (bytes[i] != model[i] && !wrong++)
            first = i;
    printf("wrong bytes as %s: %u of %u, the first at %" PRIu64 " being 0x%02x and not 0x%02x\n",
           end->bridge, wrong, span.size, lane_start(stream) + span.offset + first, bytes[first],
           model[first]);
    memcpy(model, bytes, span.size);
}

/* Atomics */

static int try_atomic(struct stream *stream, const struct atomic *atomic,
                      struct zf_completion *done)
{
    struct end *end = &stream->writer;
    int code = open_end(stream, end);

    *done = (struct zf_completion){.flags = ZF_COMPLETION_NO_EFFECT};
    if (!code)
        code = zf_queue_atomic(end->queue, atomic->which, atomic->offset, atomic->size,
                               atomic->operand, atomic->expected, 0);
    if (code)
        return code;
    done->flags = 0;
    code = zf_queue_wait(end->queue, done, 1, ZF_FOREVER);
    return code < 0 ? code : done->error;
}

static uint64_t fetch_word(struct stream *stream, uint64_t offset, unsigned size)
{
    struct atomic fetch = {ZF_ATOMIC_FETCH, offset, size};
    struct zf_completion done;

    while (!went_well(stream, &stream->writer, try_atomic(stream, &fetch, &done)))
        continue;
    return done.value;
}

static void expect_word(const struct stream *stream, uint64_t offset, uint64_t seen,
                        uint64_t wanted)
{
    if (seen != wanted)
        printf("wrong word as %s: that at %" PRIu64 " was 0x%" PRIx64 " and not 0x%" PRIx64 "\n",
               stream->writer.bridge, offset, seen, wanted);
}

/* Returns the bits as they are afterwards. An atomic that fails has run once or never. */
static uint64_t run_atomic(struct stream *stream, const struct atomic *atomic,
                           struct forecast forecast)
{
    struct zf_completion done;

    if (went_well(stream, &stream->writer, try_atomic(stream, atomic, &done))) {
        expect_word(stream, atomic->offset, done.value & forecast.mask, forecast.before);
        stream->atomics++;
        return forecast.after;
    }

    uint64_t now = fetch_word(stream, atomic->offset, atomic->size) & forecast.mask;
    if (now != forecast.after || done.flags & ZF_COMPLETION_NO_EFFECT)
        expect_word(stream, atomic->offset, now, forecast.before);
    return now;
}

static uint64_t result_of(const struct atomic *atomic, uint64_t old, uint64_t mask)
{
    uint64_t operand = atomic->operand, sign = mask / 2 + 1;

    switch (atomic->which) {
    case ZF_ATOMIC_ADD:
        return (old + operand) & mask;
    case ZF_ATOMIC_SWAP:
        return operand;
    case ZF_ATOMIC_CAS:
        return old == atomic->expected ? operand : old;
    case ZF_ATOMIC_AND:
        return old & operand;
    case ZF_ATOMIC_OR:
        return old | operand;
    case ZF_ATOMIC_XOR:
        return old ^ operand;
    case ZF_ATOMIC_MIN:
        return ZF_MIN(old, operand);
    case ZF_ATOMIC_MAX:
        return ZF_MAX(old, operand);
    case ZF_ATOMIC_SIGNED_MIN:
        return (old ^ sign) < (operand ^ sign) ? old : operand;
    case ZF_ATOMIC_SIGNED_MAX:
        return (old ^ sign) > (operand ^ sign) ? old : operand;
    default:
        return old;
    }
}

/* Any operation, on a word of any size that the reads and writes use too. */
static void change_own_word(struct stream *stream)
{
    unsigned size = 1U << below(stream, 4);
    uint32_t at = below(stream, LANE_SIZE / size) * size;
    struct atomic atomic = {1 + below(stream, ZF_ATOMIC_FETCH), lane_start(stream) + at, size};
    struct forecast forecast = {UINT64_MAX >> (64 - 8 * size)};

    memcpy(&forecast.before, stream->model + at, size);
    if (atomic.which != ZF_ATOMIC_FETCH)
        atomic.operand = zf_random_next(&stream->random) & forecast.mask;
    if (atomic.which == ZF_ATOMIC_CAS)
        atomic.expected = forecast.before ^ below(stream, 2);
    forecast.after = result_of(&atomic, forecast.before, forecast.mask);

    uint64_t after = run_atomic(stream, &atomic, forecast);
    memcpy(stream->model + at, &after, size);
}

static uint64_t share_mask(const struct stream *stream)
{
    return (((uint64_t)1 << SHARE_BITS) - 1) << (stream->lane * SHARE_BITS);
}

/* The addend takes this lane's bits to a new value, with no carry into another lane's. */
static void change_shared_word(struct stream *stream)
{
    uint64_t mask = share_mask(stream);
    struct forecast forecast = {mask, stream->share, zf_random_next(&stream->random) & mask};
    struct atomic add = {ZF_ATOMIC_ADD, 0, sizeof(uint64_t), forecast.after - forecast.before};

    stream->share = run_atomic(stream, &add, forecast);
}

/* The stream */

/* Writing a span twice running gives a late copy of the first write something to undo. */
static void take_step(struct stream *stream)
{
    bool again = stream->last_written.size && below(stream, 4) == 0;

    write_span(stream, again ? stream->last_written : draw_span(stream));
    check_span(stream, &stream->reader, stream->last_written, false);
    change_own_word(stream);
    change_shared_word(stream);
    check_span(stream, &stream->reader, draw_span(stream), below(stream, 2));
}

/*
 * Through both ends. Each thus learns of any reset in the episode that had it, and is left open, so
 * that the nodes hold the same descriptors at every rest.
 */
static void audit(struct stream *stream)
{
    uint64_t shared = fetch_word(stream, 0, sizeof(shared));

    expect_word(stream, 0, shared & share_mask(stream), stream->share);
    stream->share = shared & share_mask(stream);
    check_span(stream, &stream->writer, (struct span){0, LANE_SIZE}, true);
    check_span(stream, &stream->reader, (struct span){0, LANE_SIZE}, false);
    printf("rested %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", stream->bytes_written,
           stream->bytes_read, stream->atomics);
}

int main(int argc, char **argv)
{
    static struct stream stream;
    struct pollfd input = {STDIN_FILENO, POLLIN};
    char order = 'r';

    if (argc != 9 || strtoul(argv[2], NULL, 10) >= LANES || !strtoul(argv[4], NULL, 10)) {
        fputs("usage: soak_stream REGION LANE SEED STEPS-A-SECOND SOCKET BRIDGE SOCKET BRIDGE\n",
              stderr);
        return 2;
    }
    stream.region = argv[1];
    stream.lane = strtoul(argv[2], NULL, 10);
    stream.random = strtoull(argv[3], NULL, 10);
    stream.writer = (struct end){argv[5], argv[6]};
    stream.reader = (struct end){argv[7], argv[8]};
    setlinebuf(stdout);
    for (int pause_ms = (int)(1000 / strtoul(argv[4], NULL, 10));;) {
        if (order == 'g')
            take_step(&stream);
        if (poll(&input, 1, order == 'g' ? pause_ms : -1) <= 0)
            continue;
        if (read(STDIN_FILENO, &order, 1) != 1)
            leave(&stream);
        if (order == 'r')
            audit(&stream);
    }
}
