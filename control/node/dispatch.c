/* Carries control packets between the engine, the Control Spaces and the managers. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/recycle.h"
#include "control/node/clocks_private.h"
#include "control/node/lodgings.h"
#include "control/node/witness.h"

/* Far above what managers keep in flight. It bounds memory while a worker is stalled. */
enum {
    DEFERRED_MAX = 16384
};

static struct zf_deferred *defer(struct zf_fabric *fabric, bool needs_grace, size_t size)
{
    struct zf_deferred *item = zf_recycled_alloc(sizeof(*item) + size);

    item->token = needs_grace ? zf_engine_grace_start(fabric->engine) : 0;
    item->size = size;
    if (fabric->deferred_count++)
        fabric->deferred_last->next = item;
    else
        fabric->deferred_first = item;
    fabric->deferred_last = item;
    return item;
}

static struct zf_deferred *take_deferred(struct zf_fabric *fabric)
{
    struct zf_deferred *item = fabric->deferred_first;

    fabric->deferred_first = item->next;
    fabric->deferred_count--;
    return item;
}

void zf_fabric_after_grace(struct zf_fabric *fabric, void (*done)(void *context), void *context)
{
    struct zf_deferred *item = defer(fabric, true, 0);

    item->call = done;
    item->context = context;
}

void zf_fabric_forget_deferred(struct zf_fabric *fabric)
{
    while (fabric->deferred_first)
        free(take_deferred(fabric));
}

/* A response queues behind earlier ones, so that it cannot betray a write that is still held. */
static void send_from(const struct zf_resident *resident, unsigned number, const uint8_t *packet,
                      size_t size, bool needs_grace)
{
    struct zf_deferred *item = defer(resident->fabric, needs_grace, size);

    item->iface =
        number == ZF_SPACE_LOCAL ? ZF_MANAGER_LOCAL : resident->hosted.first_iface + number;
    item->bridge = resident->index;
    memcpy(item->packet, packet, size);
}

/* False if nothing waited for it. */
static bool feed_manager(const struct zf_fabric *fabric, uint32_t bridge, const uint8_t *packet,
                         size_t size)
{
    struct zf_seat *seat = zf_fabric_seat(fabric, bridge);
    struct zf_local *local = zf_fabric_local(fabric, bridge);

    if (seat)
        return zf_seat_receive(seat, packet, size, fabric->now);
    return local && zf_local_receive(local, packet, size, fabric->now);
}

/* Returns whether the manager was given a packet. */
static bool release_deferred(struct zf_fabric *fabric)
{
    bool manager_was_fed = false;

    while (fabric->deferred_first &&
           (!fabric->deferred_first->token ||
            zf_engine_grace_over(fabric->engine, fabric->deferred_first->token))) {
        struct zf_deferred *item = take_deferred(fabric);

        if (item->call)
            item->call(item->context);
        else if (item->iface != ZF_MANAGER_LOCAL)
            zf_engine_transmit(fabric->engine, item->iface, item->packet, item->size);
        else
            feed_manager(fabric, item->bridge, item->packet, item->size);
        manager_was_fed |= item->call || item->iface == ZF_MANAGER_LOCAL;
        zf_recycle(item, sizeof(*item) + item->size);
    }
    return manager_was_fed;
}

static enum zf_drop execute(const struct zf_resident *resident, unsigned number,
                            const uint8_t *packet, size_t size)
{
    struct zf_space_response response;

    if (resident->fabric->deferred_count >= DEFERRED_MAX)
        return ZF_DROP_CONTROL_QUEUE_FULL;

    enum zf_drop drop = zf_space_execute(resident->hosted.space, number, packet, size,
                                         resident->fabric->now, &response);
    zf_witness_control(resident, number, packet, size, drop);
    if (response.size)
        send_from(resident, response.iface, response.packet, response.size, response.wrote);
    return drop;
}

static bool is_for_manager(const uint8_t *packet)
{
    return !zf_packet_is_request(packet) || zf_packet_opcode(packet) == ZF_OP_UNSOLICITED_EVENT;
}

static enum zf_drop on_packet(void *context, uint32_t iface, const uint8_t *packet, size_t size)
{
    struct zf_fabric *fabric = context;
    const struct zf_resident *resident = &fabric->residents[fabric->owners[iface]];
    struct zf_seat *seat = zf_fabric_seat(fabric, resident->index);
    bool has_manager = seat || zf_fabric_local(fabric, resident->index);
    enum zf_drop drop;

    if (zf_resident_carry(resident, iface - resident->hosted.first_iface, packet, size, &drop))
        return drop;
    if (zf_resident_hear_paths(resident, iface - resident->hosted.first_iface, packet, size, &drop))
        return drop;
    if (has_manager && zf_packet_opcode(packet) == ZF_OP_UNSOLICITED_EVENT)
        zf_space_take_event(resident->hosted.space, packet, size, fabric->now);
    if (has_manager && is_for_manager(packet))
        return feed_manager(fabric, resident->index, packet, size) ? ZF_DROP_NONE
                                                                   : ZF_DROP_STALE_RESPONSE;
    if (seat)
        zf_seat_overhear(seat, packet, size, fabric->now);
    return execute(resident, iface - resident->hosted.first_iface, packet, size);
}

void zf_resident_send_for_manager(const struct zf_resident *bridge, uint32_t number,
                                  const uint8_t *packet, size_t size)
{
    const struct zf_fabric *fabric = bridge->fabric;

    if (number == ZF_MANAGER_LOCAL)
        execute(bridge, ZF_SPACE_LOCAL, packet, size);
    else if (number < fabric->topology->components[bridge->index].interfaces)
        zf_engine_transmit(fabric->engine, bridge->hosted.first_iface + number, packet, size);
}

void zf_resident_send_event(void *context, unsigned iface, const uint8_t *packet, size_t size)
{
    send_from(context, iface, packet, size, false);
}

void zf_resident_write_refused(void *context, const struct zf_space_refusal *refusal)
{
    const struct zf_resident *resident = context;
    struct zf_fabric *fabric = resident->fabric;

    zf_witness_refused_write(resident, refusal);
    if (zf_log_allowed(&fabric->refusals, fabric->now))
        zf_log(ZF_LOG_WARNING, "%s refused a Control Write from CID %s to %s (0x%llx) with %s: %s",
               fabric->topology->components[resident->index].name,
               zf_gcid_text(refusal->source).text, refusal->name,
               (unsigned long long)refusal->address, zf_reason_name(refusal->reason), refusal->why);
}

void zf_resident_timer_armed(void *context, uint64_t due ZF_UNUSED)
{
    struct zf_resident *resident = context;

    if (!resident->timed) {
        resident->timed = true;
        resident->fabric->timed[resident->fabric->timed_count++] = resident->index;
    }
}

static void tick_spaces(const struct zf_fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->timed_count; i++) {
        struct zf_space *space = fabric->residents[fabric->timed[i]].hosted.space;

        if (zf_space_next_due(space) <= fabric->now)
            zf_space_tick(space, fabric->now);
    }
}

/* Also takes the residents that have no timer left off the list. */
static uint64_t next_space_timer(struct zf_fabric *fabric)
{
    uint64_t earliest = ZF_NEVER;

    for (uint32_t i = fabric->timed_count; i-- > 0;) {
        struct zf_resident *resident = &fabric->residents[fabric->timed[i]];
        uint64_t due = zf_space_next_due(resident->hosted.space);

        if (due == ZF_NEVER) {
            resident->timed = false;
            fabric->timed[i] = fabric->timed[--fabric->timed_count];
        }
        earliest = ZF_MIN(earliest, due);
    }
    return earliest;
}

static void review_drops(void *context, uint32_t iface)
{
    const struct zf_fabric *fabric = context;
    struct zf_link_end end;

    zf_witness_review(fabric);
    if (zf_fabric_locate(fabric, iface, &end))
        zf_space_notice_drops(fabric->residents[end.component].hosted.space, end.interface,
                              fabric->now);
}

uint64_t zf_fabric_run(struct zf_fabric *fabric, uint64_t now)
{
    fabric->now = now;
    zf_engine_receive(fabric->engine, on_packet, fabric);

    uint64_t review_due = zf_engine_review_drops(fabric->engine, now, review_drops, fabric);
    tick_spaces(fabric);
    release_deferred(fabric);

    uint64_t manager_due = zf_fabric_run_managers(fabric);
    /* What the manager asked of its own bridge may be answered already. */
    if (release_deferred(fabric))
        manager_due = now;

    uint64_t clocks_due = zf_clocks_run(fabric);
    zf_engine_flush(fabric->engine);
    zf_engine_reclaim(fabric->engine);

    uint64_t space_due = next_space_timer(fabric);
    manager_due = ZF_MIN(manager_due, review_due);
    manager_due = ZF_MIN(manager_due, clocks_due);
    return ZF_MIN(manager_due, space_due);
}
