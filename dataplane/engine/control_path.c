/* The control thread's end of the queues to and from the workers. */
#include "base/doorbell.h"
#include "dataplane/engine/private.h"

/* From each worker in one call, so that a flood leaves time for commands and timers. */
enum {
    RECEIVE_BUDGET = 512
};

/* The worker starts on this many packets while the control thread makes the next. */
enum {
    TRANSMIT_BURST = 64
};

int zf_engine_event_fd(const struct zf_engine *engine)
{
    return engine->event_fd;
}

/* A link message is no packet, and is counted only if it has to be dropped. */
static void deliver_message(struct zf_engine *engine, struct zf_record *record)
{
    enum zf_drop drop =
        zf_port_deliver_message(engine->ifaces[record->iface].component, zf_record_bytes(record));

    if (!drop)
        return;
    zf_count(&engine->counters.totals.received, 1);
    zf_refusals_count(engine->counters.refusals, record->iface, drop, NULL, 1);
    zf_count_drops(&engine->counters, record->iface, drop, 1);
}

static void tap_arrival(const struct zf_engine *engine, struct zf_record *record, enum zf_drop drop)
{
    const struct zf_taps *taps = atomic_load(&engine->taps);
    struct zf_sighting seen = {zf_record_bytes(record), record->size, record->iface, ZF_INBOUND};

    if (taps) {
        zf_taps_record_drop(taps, engine->worker_count, &seen, drop);
        zf_taps_commit(taps, engine->worker_count);
    }
}

static void deliver(struct zf_engine *engine, struct zf_record *record, zf_control_handler *handler,
                    void *context)
{
    enum zf_drop drop = ZF_DROP_LINK_DOWN;
    bool current = engine->options[record->iface].state == ZF_IFACE_IN_USE &&
                   record->generation == atomic_load(&engine->ifaces[record->iface].generation);

    if (record->kind == ZF_RECORD_MESSAGE) {
        if (current)
            deliver_message(engine, record);
        return;
    }
    if (current)
        drop = handler(context, record->iface, zf_record_bytes(record), record->size);
    tap_arrival(engine, record, drop);
    if (drop)
        zf_count_drops(&engine->counters, record->iface, drop, 1);
    else
        zf_count(&engine->counters.totals.consumed, 1);
}

static bool packets_wait(struct zf_engine *engine)
{
    for (unsigned i = 0; i < engine->worker_count; i++) {
        if (zf_queue_waiting(engine->cores[i]->to_control))
            return true;
    }
    return false;
}

unsigned zf_engine_receive(struct zf_engine *engine, zf_control_handler *handler, void *context)
{
    unsigned total = 0;

    for (unsigned i = 0; i < engine->worker_count; i++) {
        struct zf_packet_queue *queue = engine->cores[i]->to_control;
        struct zf_record *record;

        for (unsigned n = 0; n < RECEIVE_BUDGET && (record = zf_queue_take(queue)); n++, total++)
            deliver(engine, record, handler, context);
        zf_queue_release(queue);
    }
    zf_doorbell_arm(&engine->control_asleep);
    if (packets_wait(engine))
        zf_doorbell_ring(&engine->control_asleep, engine->event_fd);
    return total;
}

/* All go through worker 0, which keeps them in order. */
void zf_engine_transmit(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                        size_t size)
{
    struct zf_record record = zf_record_for(engine->ifaces, iface, size, ZF_RECORD_TRANSMIT);

    zf_count(&engine->counters.totals.originated, 1);
    if (!zf_queue_put(engine->cores[0]->from_control, &record, packet))
        zf_count_drops(&engine->counters, iface, ZF_DROP_CONTROL_QUEUE_FULL, 1);
    engine->unflushed |= 1;
    if (zf_counter_read(&engine->counters.totals.originated) % TRANSMIT_BURST == 0)
        zf_engine_flush(engine);
}

void zf_engine_queue_frame(struct zf_engine *engine, unsigned worker, uint32_t iface,
                           const uint8_t *frame, size_t size)
{
    struct zf_record record = zf_record_for(engine->ifaces, iface, size, ZF_RECORD_FRAME);

    zf_queue_put(engine->cores[worker]->from_control, &record, frame);
    engine->unflushed |= UINT64_C(1) << worker;
}

void zf_engine_flush(struct zf_engine *engine)
{
    for (; engine->unflushed; engine->unflushed &= engine->unflushed - 1) {
        struct zf_worker_core *core = engine->cores[__builtin_ctzll(engine->unflushed)];

        zf_queue_commit(core->from_control);
        zf_worker_wake(core);
    }
}
