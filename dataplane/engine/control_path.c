/* The control thread's end of the queues to and from the workers. */
#include <assert.h>

#include "base/doorbell.h"
#include "dataplane/engine/parcel.h"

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

static void settle(struct zf_engine *engine, const struct zf_sighting *seen, enum zf_drop drop)
{
    const struct zf_taps *taps = atomic_load(&engine->taps);

    if (taps) {
        zf_taps_record_drop(taps, engine->worker_count, seen, drop);
        zf_taps_commit(taps, engine->worker_count);
    }
    if (drop)
        zf_count_drops(&engine->counters, seen->iface, drop, 1);
    else
        zf_count(&engine->counters.totals.consumed, 1);
}

static struct zf_stamp stamp_of(const struct zf_link *link, const struct zf_parcel *parcel)
{
    struct zf_stamp stamp = {parcel->readings.software, ZF_STAMP_SOFTWARE};

    if (link->port)
        stamp = zf_port_stamp_parcel(link, parcel);
    if (stamp.kind)
        stamp.time += parcel->step == ZF_PARCEL_REPORT ? -parcel->lag : parcel->lag;
    return stamp;
}

/* `parcel` is NULL for a packet that came like any other, and was sent up by a stage. */
static enum zf_drop deliver_timed(const struct zf_engine *engine, const struct zf_sighting *seen,
                                  const struct zf_parcel *parcel)
{
    const struct zf_timed_listener *listener = &engine->timed_listener;
    const struct zf_link *link = zf_iface_link(&engine->ifaces[seen->iface]);
    struct zf_stamp stamp = {0};

    if (!listener->arrived || !zf_packet_is_timed(seen->bytes))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (link && (parcel || link->port))
        stamp = stamp_of(link, parcel ? parcel : &(struct zf_parcel){.step = ZF_PARCEL_ARRIVE});
    return listener->arrived(listener->context, seen->iface, seen->bytes, seen->size, stamp);
}

static void deliver_parcel(struct zf_engine *engine, const struct zf_parcel *parcel, bool current)
{
    const struct zf_timed_listener *listener = &engine->timed_listener;
    const struct zf_link *link = current ? zf_iface_link(&engine->ifaces[parcel->iface]) : NULL;
    struct zf_sighting seen = {parcel->bytes, parcel->size, parcel->iface, ZF_INBOUND};

    if (parcel->step != ZF_PARCEL_REPORT) {
        settle(engine, &seen, link ? deliver_timed(engine, &seen, parcel) : ZF_DROP_LINK_DOWN);
    } else if (link && listener->departed) {
        struct zf_stamp stamp = stamp_of(link, parcel);

        if (stamp.kind)
            listener->departed(listener->context, parcel->iface, parcel->cookie, stamp);
    }
}

static void deliver(struct zf_engine *engine, struct zf_record *record, zf_control_handler *handler,
                    void *context)
{
    struct zf_sighting seen = {zf_record_bytes(record), record->size, record->iface, ZF_INBOUND};
    bool current = engine->options[record->iface].state == ZF_IFACE_IN_USE &&
                   record->generation == atomic_load(&engine->ifaces[record->iface].generation);

    if (record->kind == ZF_RECORD_MESSAGE) {
        if (current)
            deliver_message(engine, record);
    } else if (record->kind == ZF_RECORD_PARCEL) {
        deliver_parcel(engine, (const struct zf_parcel *)seen.bytes, current);
    } else if (!current) {
        settle(engine, &seen, ZF_DROP_LINK_DOWN);
    } else if (zf_packet_is_timed(seen.bytes)) {
        settle(engine, &seen, deliver_timed(engine, &seen, NULL));
    } else {
        settle(engine, &seen, handler(context, seen.iface, seen.bytes, seen.size));
    }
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
static void originate(struct zf_engine *engine, uint32_t iface, const void *bytes, size_t size,
                      enum zf_record_kind kind)
{
    struct zf_record record = zf_record_for(engine->ifaces, iface, size, kind);

    zf_count(&engine->counters.totals.originated, 1);
    if (!zf_queue_put(engine->cores[0]->from_control, &record, bytes))
        zf_count_drops(&engine->counters, iface, ZF_DROP_CONTROL_QUEUE_FULL, 1);
    engine->unflushed |= 1;
    if (zf_counter_read(&engine->counters.totals.originated) % TRANSMIT_BURST == 0)
        zf_engine_flush(engine);
}

void zf_engine_transmit(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                        size_t size)
{
    originate(engine, iface, packet, size, ZF_RECORD_TRANSMIT);
}

void zf_engine_transmit_timed(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                              size_t size, uint64_t cookie)
{
    const struct zf_link *link = zf_iface_link(&engine->ifaces[iface]);
    struct zf_parcel parcel = {
        .cookie = cookie, .iface = iface, .size = size, .kind = ZF_STAMP_SOFTWARE};

    assert(size <= ZF_TIMED_MAX);
    memcpy(parcel.bytes, packet, size);
    if (link && link->port)
        zf_port_address_parcel(link, &parcel);
    originate(engine, iface, &parcel, sizeof(parcel), ZF_RECORD_PARCEL);
}

void zf_engine_listen_timed(struct zf_engine *engine, const struct zf_timed_listener *listener)
{
    engine->timed_listener = listener ? *listener : (struct zf_timed_listener){0};
}

struct zf_stamp_status zf_engine_stamp_status(const struct zf_engine *engine, uint32_t iface)
{
    const struct zf_link *link = zf_iface_link(&engine->ifaces[iface]);

    if (!link)
        return (struct zf_stamp_status){ZF_STAMP_NONE, "the link is down"};
    if (!link->port)
        return (struct zf_stamp_status){ZF_STAMP_SOFTWARE, "the link is in memory"};
    return zf_port_stamp_status(link);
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
