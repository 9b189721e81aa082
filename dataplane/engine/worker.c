/* One round of a worker: control packets first, then other workers' packets, then its tasks. */
#include "base/clock.h"
#include "base/doorbell.h"
#include "dataplane/engine/fan_out.h"
#include "dataplane/engine/parcel.h"

static void resume_packet(struct zf_worker *worker, const struct zf_packet *packet,
                          const struct zf_link *link, enum zf_record_kind kind)
{
    if (kind == ZF_RECORD_TRANSMIT)
        zf_forward(worker, *packet, packet->iface, link);
    else if (kind == ZF_RECORD_IMPAIR_OUT)
        zf_forward_watched(worker, *packet, link);
    else if (kind == ZF_RECORD_IMPAIR_IN && link->impairers[ZF_INBOUND])
        zf_impair(worker, link, packet, ZF_INBOUND);
    else if (zf_record_is_inbound(kind))
        zf_arrive(worker, *packet);
    else
        zf_cross(worker, *packet, link);
}

static void resume(struct zf_worker *worker, struct zf_record *record)
{
    const struct zf_iface *iface = &worker->ifaces[record->iface];
    const struct zf_link *link = zf_iface_link(iface);
    struct zf_packet packet = {zf_record_bytes(record), record->iface, record->size, ZF_NO_FRAME};
    bool current =
        record->generation == atomic_load_explicit(&iface->generation, memory_order_relaxed);

    if (record->kind == ZF_RECORD_FRAME) {
        if (current)
            zf_port_send_queued_frame(iface->component, packet.bytes, packet.size);
        return;
    }
    if (record->kind == ZF_RECORD_PARCEL)
        zf_parcel_resume(worker, (struct zf_parcel *)packet.bytes, current ? link : NULL);
    else if (!link || !current)
        zf_drop_going(worker, &packet, zf_record_is_inbound(record->kind), ZF_DROP_LINK_DOWN);
    else
        resume_packet(worker, &packet, link, record->kind);
}

static unsigned release_delayed(struct zf_worker *worker, struct zf_delay_line *line)
{
    struct zf_delayed *released[ZF_BATCH_MAX];
    unsigned count = 0;

    for (; count < ZF_BATCH_MAX && zf_delay_line_due(line) <= worker->now; count++) {
        released[count] = zf_delay_line_take(line);
        resume(worker, &released[count]->record);
    }
    if (count)
        zf_batch_run(worker);
    for (unsigned i = 0; i < count; i++)
        zf_delay_line_free(line, released[i]);
    return count;
}

static unsigned drain(struct zf_worker *worker, struct zf_packet_queue *queue)
{
    struct zf_record *record;
    unsigned count = 0;

    for (; count < ZF_BATCH_MAX && (record = zf_queue_take(queue)); count++)
        resume(worker, record);
    if (count) {
        zf_batch_run(worker);
        zf_queue_release(queue);
    }
    return count;
}

unsigned zf_worker_poll(struct zf_worker *worker, uint64_t now)
{
    struct zf_worker_core *core = zf_core_of(worker);
    const struct zf_task_list *list = atomic_load_explicit(&core->tasks, memory_order_acquire);

    worker->now = now;
    worker->generation = atomic_load_explicit(&worker->engine->generation, memory_order_acquire);
    worker->taps = atomic_load_explicit(&worker->engine->taps, memory_order_acquire);
    unsigned work = drain(worker, core->from_control);
    for (unsigned i = 0; i < worker->engine->worker_count; i++) {
        if (i != worker->index)
            work += drain(worker, &core->from_workers[i]);
    }
    for (size_t i = 0; i < list->count; i++)
        work += list->tasks[i]->run(list->tasks[i], worker);
    if (core->delay_line->count)
        work += release_delayed(worker, core->delay_line);
    if (ZF_UNLIKELY(core->copies_wait))
        work += zf_fan_out_run(worker);
    if (work)
        worker->idle_since = now;
    if (ZF_UNLIKELY(worker->counters.totals.dropped != core->drops_rung)) {
        core->drops_rung = worker->counters.totals.dropped;
        zf_doorbell_ring(&worker->engine->drops_awaited, worker->engine->event_fd);
    }
    return work;
}

uint64_t zf_worker_rest(struct zf_worker *worker)
{
    struct zf_worker_core *core = zf_core_of(worker);
    const struct zf_task_list *list = atomic_load_explicit(&core->tasks, memory_order_acquire);
    uint64_t due = zf_delay_line_due(core->delay_line);

    zf_doorbell_arm(&core->asleep);
    if (zf_queue_waiting(core->from_control))
        return 0;
    for (unsigned i = 0; i < worker->engine->worker_count; i++) {
        if (zf_queue_waiting(&core->from_workers[i]))
            return 0;
    }
    for (size_t i = 0; i < list->count; i++) {
        uint64_t task_due = list->tasks[i]->rest(list->tasks[i], worker);

        due = ZF_MIN(due, task_due);
    }
    return due;
}
