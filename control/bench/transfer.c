/*
 * Reads or writes through a bridge's host queue, the switch and the memory. A lap goes through the
 * region once, so that no write is overwritten before the audit has read it back.
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/doorbell.h"
#include "base/random.h"
#include "control/bench/private.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/wire/header.h"

/* The session's buffer holds random bytes to write from, then room to read the region into. */
enum {
    SHIFTS = 1024, /* each lap writes from another cache line of the random bytes */
    LANDING = ZF_BENCH_REGION_SIZE + SHIFTS * ZF_CACHE_LINE,
    LAP_MAX = 1 << 18,
    BYTES_IN_FLIGHT = 8 * ZF_MIB,
};

struct transfer {
    struct zf_load load;
    struct zf_tally tally;
    struct zf_session *session;
    enum zf_host_op op;
    uint32_t size;
    uint32_t stride; /* keeps each operation to the fewest packets */
    uint32_t window;
    uint32_t submitted, reaped;
    uint32_t lap_length, position;
    uint32_t source; /* where the bytes that the region should hold start in the buffer */
    bool succeeded[LAP_MAX + 1]; /* by position; the last is for copy_region() */
};

static struct transfer *transfer_of(struct zf_load *load)
{
    return ZF_CONTAINER(load, struct transfer, load);
}

static void enqueue(struct transfer *transfer, enum zf_host_op op, uint32_t user, uint64_t at,
                    uint32_t size)
{
    transfer->succeeded[user] = false;
    transfer->session->queue->submissions[transfer->submitted++ % ZF_HOST_QUEUE_DEPTH] =
        (struct zf_host_submission){
            .user = user,
            .address = transfer->load.bench->region_address + at,
            .offset = at + (op == ZF_HOST_READ ? LANDING : transfer->source),
            .size = size,
            .op = op,
        };
    transfer->load.in_flight += transfer->load.packets_per_unit;
}

static void submit(const struct transfer *transfer)
{
    struct zf_host_queue *queue = transfer->session->queue;

    atomic_store_explicit(&queue->submitted, transfer->submitted, memory_order_release);
    zf_doorbell_ring(&queue->worker_asleep, transfer->session->event_fd);
}

static unsigned offer(struct zf_load *load, unsigned limit)
{
    struct transfer *transfer = transfer_of(load);
    uint32_t room = transfer->window - (transfer->submitted - transfer->reaped);
    uint32_t count = ZF_MIN(ZF_MIN(room, limit), transfer->lap_length - transfer->position);

    if (!count)
        return 0;
    for (uint32_t i = 0; i < count; i++, transfer->position++)
        enqueue(transfer, transfer->op, transfer->position, transfer->position * transfer->stride,
                transfer->size);
    submit(transfer);
    transfer->tally.sent += (uint64_t)count * load->packets_per_unit;
    load->lap_is_over = transfer->position == transfer->lap_length;
    return count;
}

static bool collect(struct zf_load *load)
{
    struct transfer *transfer = transfer_of(load);
    const struct zf_host_queue *queue = transfer->session->queue;
    uint32_t completed = atomic_load_explicit(&queue->completed, memory_order_acquire);
    bool any = completed != transfer->reaped;

    for (; transfer->reaped != completed; transfer->reaped++) {
        const struct zf_host_completion *completion =
            &queue->completions[transfer->reaped % ZF_HOST_QUEUE_DEPTH];

        transfer->succeeded[completion->user] = completion->status == ZF_HOST_OK;
        load->in_flight -= load->packets_per_unit;
    }
    return any;
}

/* Moves the region's first `size` bytes in one operation that no figure counts. */
static bool copy_region(struct transfer *transfer, enum zf_host_op op, uint32_t size,
                        struct zf_error *error)
{
    enqueue(transfer, op, LAP_MAX, 0, size);
    submit(transfer);
    return (zf_load_drain(&transfer->load) && transfer->succeeded[LAP_MAX]) ||
           zf_fail(error, "the bridge could not %s the region",
                   op == ZF_HOST_READ ? "read back" : "fill");
}

/* An operation that failed is neither verified nor wrong, and so counts as lost. */
static void compare(struct transfer *transfer)
{
    const uint8_t *expected = transfer->session->data + transfer->source;
    const uint8_t *landed = transfer->session->data + LANDING;

    for (uint32_t i = 0, at = 0; i < transfer->position; i++, at += transfer->stride) {
        if (!transfer->succeeded[i])
            continue;
        if (memcmp(landed + at, expected + at, transfer->size) == 0)
            transfer->tally.verified += transfer->load.packets_per_unit;
        else
            transfer->tally.wrong += transfer->load.packets_per_unit;
    }
}

static bool audit(struct zf_load *load, struct zf_error *error)
{
    struct transfer *transfer = transfer_of(load);
    uint32_t extent = transfer->position * transfer->stride;
    bool writes = transfer->op == ZF_HOST_WRITE;

    if (writes && extent && !copy_region(transfer, ZF_HOST_READ, extent, error))
        return false;
    compare(transfer);
    /* Either way, what this lap left behind must not pass for the work of the next. */
    if (writes)
        transfer->source = (transfer->source + ZF_CACHE_LINE) % (SHIFTS * ZF_CACHE_LINE);
    else
        memset(transfer->session->data + LANDING, 0, extent);
    transfer->position = 0;
    load->lap_is_over = false;
    return true;
}

static void destroy(struct zf_load *load)
{
    zf_bridge_detach(load->bench->bridge, transfer_of(load)->session);
    zf_node_wake(load->bench->node);
    free(transfer_of(load));
}

static void lay_out(struct transfer *transfer, uint32_t size)
{
    transfer->size = size;
    transfer->stride = ZF_ROUND_UP(size, ZF_PAYLOAD_MAX);
    transfer->load.packets_per_unit = transfer->stride / ZF_PAYLOAD_MAX;
    while (size <= transfer->stride / 2)
        transfer->stride /= 2;
    transfer->window = ZF_MIN(BYTES_IN_FLIGHT / size, ZF_HOST_QUEUE_DEPTH);
    transfer->lap_length = ZF_MIN(ZF_BENCH_REGION_SIZE / transfer->stride, LAP_MAX);
}

static struct zf_load *start(struct zf_bench *bench, enum zf_host_op op, uint32_t size,
                             uint64_t seed, struct zf_error *error)
{
    struct zf_session *session =
        zf_bridge_attach(bench->bridge, LANDING + ZF_BENCH_REGION_SIZE, error);
    if (!session)
        return NULL;

    struct transfer *transfer = zf_alloc(1, sizeof(*transfer));
    transfer->load = (struct zf_load){offer, collect, audit, destroy, bench, &transfer->tally};
    transfer->session = session;
    transfer->op = op;
    lay_out(transfer, size);
    /* All three touch their pages first, so that no page fault is measured. */
    zf_random_fill(&seed, session->data, LANDING);
    memset(session->data + LANDING, 0, ZF_BENCH_REGION_SIZE);
    if (!copy_region(transfer, ZF_HOST_WRITE, transfer->lap_length * transfer->stride, error)) {
        destroy(&transfer->load);
        return NULL;
    }
    transfer->source = op == ZF_HOST_WRITE ? ZF_CACHE_LINE : 0;
    return &transfer->load;
}

struct zf_load *zf_read_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                              struct zf_error *error)
{
    return start(bench, ZF_HOST_READ, size, seed, error);
}

struct zf_load *zf_write_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                               struct zf_error *error)
{
    return start(bench, ZF_HOST_WRITE, size, seed, error);
}
