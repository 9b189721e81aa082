/* Takes a batch through its passes, and out to ports and other threads. */
#include "base/doorbell.h"
#include "dataplane/engine/private.h"

/*
 * Enough for a request and its response to cross every component of a full subnet. Only packets
 * with no deadline, caught in a routing loop, get this far.
 */
enum {
    PASSES_MAX = 2 * ZF_CID_COUNT
};

void zf_drop_going(struct zf_worker *worker, const struct zf_packet *packet,
                   enum zf_direction direction, enum zf_drop reason)
{
    zf_refusals_count(worker->counters.refusals, packet->iface, reason, packet->bytes, 1);
    zf_count_drops(&worker->counters, packet->iface, reason, 1);
    if (ZF_UNLIKELY(worker->taps)) {
        struct zf_sighting seen = zf_sighting_of(packet, direction);

        zf_taps_record_drop(worker->taps, worker->index, &seen, reason);
    }
}

void zf_drop(struct zf_worker *worker, const struct zf_packet *packet, enum zf_drop reason)
{
    zf_drop_going(worker, packet, ZF_INBOUND, reason);
}

void zf_forward_watched(struct zf_worker *worker, struct zf_packet packet,
                        const struct zf_link *link)
{
    struct zf_sighting seen = zf_sighting_of(&packet, ZF_OUTBOUND);
    const struct zf_impairer *impairer = link->impairers[ZF_OUTBOUND];

    /* The worker that impairs the packet records it, since only that one will know its fate. */
    if (worker->taps && (!impairer || zf_impairer_worker(impairer) == worker->index))
        zf_taps_record(worker->taps, worker->index, &seen);
    if (impairer)
        zf_impair(worker, link, &packet, ZF_OUTBOUND);
    else
        zf_cross(worker, packet, link);
}

bool zf_queue_for_control(struct zf_worker *worker, uint32_t iface, const void *bytes, size_t size,
                          enum zf_record_kind kind)
{
    struct zf_worker_core *core = zf_core_of(worker);
    struct zf_record record = zf_record_for(worker->ifaces, iface, size, kind);

    core->control_to_ring = true;
    return zf_queue_put(core->to_control, &record, bytes);
}

/* The control thread records the packet for captures, since only it will know its fate. */
void zf_to_control(struct zf_worker *worker, const struct zf_packet *packet)
{
    struct zf_sighting seen = zf_sighting_of(packet, ZF_INBOUND);

    if (!zf_queue_for_control(worker, packet->iface, packet->bytes, packet->size,
                              ZF_RECORD_ARRIVAL))
        zf_drop(worker, packet, ZF_DROP_CONTROL_QUEUE_FULL);
    else if (worker->taps)
        zf_taps_withdraw(worker->taps, worker->index, &seen);
}

void zf_queue_for_worker(struct zf_worker *worker, unsigned target, const struct zf_packet *packet,
                         enum zf_record_kind kind)
{
    struct zf_packet_queue *queue = &worker->engine->cores[target]->from_workers[worker->index];
    struct zf_record record = zf_record_for(worker->ifaces, packet->iface, packet->size, kind);

    if (!zf_queue_put(queue, &record, packet->bytes))
        zf_drop_going(worker, packet, zf_record_is_inbound(kind), ZF_DROP_WORKER_QUEUE_FULL);
    zf_core_of(worker)->workers_to_ring |= UINT64_C(1) << target;
}

void zf_hand_over(struct zf_worker *worker, unsigned owner, const struct zf_packet *packet)
{
    zf_queue_for_worker(worker, owner, packet, ZF_RECORD_ARRIVAL);
}

static void ring_other_threads(struct zf_worker_core *core)
{
    struct zf_engine *engine = core->worker.engine;

    for (; core->workers_to_ring; core->workers_to_ring &= core->workers_to_ring - 1) {
        struct zf_worker_core *target = engine->cores[__builtin_ctzll(core->workers_to_ring)];

        zf_queue_commit(&target->from_workers[core->worker.index]);
        zf_worker_wake(target);
    }
    if (core->control_to_ring) {
        core->control_to_ring = false;
        zf_queue_commit(core->to_control);
        zf_doorbell_ring(&engine->control_asleep, engine->event_fd);
    }
}

/* Keeps the packets whose CRCs are good, in order, and returns how many those are. */
static unsigned admit(struct zf_worker *worker, struct zf_packet_batch *batch)
{
    unsigned count = batch->count;
    unsigned kept = 0;

    for (unsigned i = 0; i < count; i++) {
        if (ZF_UNLIKELY(!zf_admit(worker, &batch->packets[i])))
            continue;
        if (ZF_UNLIKELY(kept != i))
            batch->packets[kept] = batch->packets[i];
        kept++;
    }
    return kept;
}

static ZF_COLD void tap_arrivals(const struct zf_worker *worker,
                                 const struct zf_packet_batch *batch)
{
    for (unsigned i = 0; i < batch->count; i++) {
        struct zf_sighting seen = zf_sighting_of(&batch->packets[i], ZF_INBOUND);

        zf_taps_record(worker->taps, worker->index, &seen);
    }
}

static void run_stage(struct zf_worker_core *core, unsigned stage, bool looping)
{
    struct zf_worker *worker = &core->worker;
    struct zf_packet_batch *batch = worker->arrivals[stage];

    worker->arrivals[stage] = core->spare_batch;
    worker->busy_stages &= ~(1U << stage);
    if (ZF_UNLIKELY(worker->taps))
        tap_arrivals(worker, batch);
    if (ZF_LIKELY(!looping)) {
        const struct zf_stage *owner = worker->engine->stages[stage];

        owner->receive(worker, batch->packets, owner->admits ? batch->count : admit(worker, batch));
    } else {
        for (unsigned i = 0; i < batch->count; i++)
            zf_drop(worker, &batch->packets[i], ZF_DROP_FORWARDING_LOOP);
    }
    batch->count = 0;
    core->spare_batch = batch;
}

void zf_batch_run(struct zf_worker *worker)
{
    struct zf_worker_core *core = zf_core_of(worker);

    for (unsigned pass = 0; worker->busy_stages; pass++) {
        for (unsigned stages = worker->busy_stages; stages; stages &= stages - 1)
            run_stage(core, __builtin_ctz(stages), pass >= PASSES_MAX);
    }
    if (core->lanes_with_news)
        zf_ports_transmit(worker);
    worker->scratch = core->scratch;
    if (ZF_UNLIKELY(worker->taps))
        zf_taps_commit(worker->taps, worker->index);
    ring_other_threads(core);
}
