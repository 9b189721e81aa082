/* Takes a Precision Time packet over its one link. No stage sees it, so data never delays it. */
#include "dataplane/engine/parcel.h"

#include "dataplane/engine/port_private.h"

static struct zf_packet packet_in(struct zf_parcel *parcel)
{
    return (struct zf_packet){parcel->bytes, parcel->iface, parcel->size, ZF_NO_FRAME};
}

static enum zf_direction direction_of(const struct zf_parcel *parcel)
{
    return parcel->step >= ZF_PARCEL_IMPAIR_IN ? ZF_INBOUND : ZF_OUTBOUND;
}

static struct zf_record record_of(const struct zf_worker *worker, const struct zf_parcel *parcel)
{
    return zf_record_for(worker->ifaces, parcel->iface, sizeof(*parcel), ZF_RECORD_PARCEL);
}

static void tap(const struct zf_worker *worker, struct zf_parcel *parcel)
{
    struct zf_sighting seen = {parcel->bytes, parcel->size, parcel->iface, direction_of(parcel)};

    if (worker->taps)
        zf_taps_record(worker->taps, worker->index, &seen);
}

/* An arrival is otherwise recorded by the control thread, which alone knows its fate. */
void zf_parcel_drop(struct zf_worker *worker, struct zf_parcel *parcel, enum zf_drop reason)
{
    struct zf_packet packet = packet_in(parcel);

    if (direction_of(parcel) == ZF_INBOUND)
        tap(worker, parcel);
    zf_drop_going(worker, &packet, direction_of(parcel), reason);
}

static void pass_to(struct zf_worker *worker, unsigned target, struct zf_parcel *parcel)
{
    struct zf_packet_queue *queue = &worker->engine->cores[target]->from_workers[worker->index];
    struct zf_record record = record_of(worker, parcel);

    if (!zf_queue_put(queue, &record, parcel))
        zf_parcel_drop(worker, parcel, ZF_DROP_WORKER_QUEUE_FULL);
    zf_core_of(worker)->workers_to_ring |= UINT64_C(1) << target;
}

static bool pass_up(struct zf_worker *worker, const struct zf_parcel *parcel)
{
    return zf_queue_for_control(worker, parcel->iface, parcel, sizeof(*parcel), ZF_RECORD_PARCEL);
}

void zf_parcel_report(struct zf_worker *worker, struct zf_parcel *parcel)
{
    parcel->step = ZF_PARCEL_REPORT;
    if (parcel->kind && !parcel->is_copy)
        pass_up(worker, parcel);
}

static void arrive(struct zf_worker *worker, struct zf_parcel *parcel)
{
    struct zf_packet packet = packet_in(parcel);

    parcel->step = ZF_PARCEL_ARRIVE;
    if (!zf_admit(worker, &packet))
        return;
    if (!pass_up(worker, parcel))
        zf_parcel_drop(worker, parcel, ZF_DROP_CONTROL_QUEUE_FULL);
}

/* Nothing but the crossing lies between the two readings, so it is as long in each direction. */
static void cross_in_memory(struct zf_worker *worker, struct zf_parcel *parcel, uint32_t peer)
{
    struct zf_parcel far = *parcel;

    far.iface = peer;
    far.lag = 0;
    parcel->readings.software = zf_stamp_clock(worker);
    far.readings.software = zf_stamp_clock(worker);
    zf_parcel_report(worker, parcel);
    arrive(worker, &far);
}

static void depart(struct zf_worker *worker, struct zf_parcel *parcel, const struct zf_link *link)
{
    parcel->step = ZF_PARCEL_DEPART;
    if (!link->port)
        cross_in_memory(worker, parcel, link->peer);
    else if (link->port->home == worker->index)
        zf_port_send_parcel(worker, link, parcel);
    else
        pass_to(worker, link->port->home, parcel);
}

void zf_parcel_postpone(struct zf_worker *worker, struct zf_parcel *parcel, uint64_t delay)
{
    struct zf_delayed *held =
        zf_delay_line_add(zf_core_of(worker)->delay_line, zf_stamp_clock(worker) + delay);

    if (!held) {
        zf_parcel_drop(worker, parcel, ZF_DROP_DELAY_LINE_FULL);
        return;
    }
    held->record = record_of(worker, parcel);
    memcpy(held->bytes, parcel, sizeof(*parcel));
}

static void hold(struct zf_worker *worker, struct zf_parcel *parcel, uint64_t delay)
{
    parcel->step = direction_of(parcel) == ZF_INBOUND ? ZF_PARCEL_ARRIVE : ZF_PARCEL_DEPART;
    parcel->lag = delay;
    zf_parcel_postpone(worker, parcel, delay);
}

static void impair(struct zf_worker *worker, struct zf_parcel *parcel, struct zf_impairer *impairer)
{
    struct zf_parcel copy = *parcel;
    struct zf_parcel_fate fate = zf_impairer_judge(impairer, parcel, worker->now);

    if (fate.drop) {
        zf_parcel_drop(worker, parcel, fate.drop);
        return;
    }
    hold(worker, parcel, fate.delay);
    if (fate.is_repeated) {
        zf_count(&worker->counters.totals.originated, 1);
        copy.is_copy = true;
        hold(worker, &copy, fate.repeat_delay);
    }
}

static void meet_faults(struct zf_worker *worker, struct zf_parcel *parcel,
                        const struct zf_link *link)
{
    enum zf_direction direction = direction_of(parcel);
    struct zf_impairer *impairer = link->impairers[direction];

    if (impairer && zf_impairer_worker(impairer) != worker->index) {
        pass_to(worker, zf_impairer_worker(impairer), parcel);
        return;
    }
    if (direction == ZF_OUTBOUND)
        tap(worker, parcel);
    if (impairer)
        impair(worker, parcel, impairer);
    else if (direction == ZF_OUTBOUND)
        depart(worker, parcel, link);
    else
        arrive(worker, parcel);
}

void zf_parcel_resume(struct zf_worker *worker, struct zf_parcel *parcel,
                      const struct zf_link *link)
{
    struct zf_traffic *traffic = &worker->counters.traffic[parcel->iface];

    if (link && parcel->step == ZF_PARCEL_TRANSMIT) {
        zf_count_packet(&traffic->tx[zf_packet_is_request(parcel->bytes)], parcel->size);
        parcel->step = ZF_PARCEL_IMPAIR_OUT;
    }
    if (!link)
        zf_parcel_drop(worker, parcel, ZF_DROP_LINK_DOWN);
    else if (parcel->step == ZF_PARCEL_DEPART)
        depart(worker, parcel, link);
    else if (parcel->step == ZF_PARCEL_ARRIVE)
        arrive(worker, parcel);
    else
        meet_faults(worker, parcel, link);
}
