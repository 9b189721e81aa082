/* Holds a memory's requests for its latency or its disk, and its answers for a sync. */
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/watchers.h"
#include "dataplane/wire/encap.h"
#include "dataplane/wire/pattern.h"

/* Past this, requests are told to go on waiting, since silence would make them give up. */
#define STALL (100 * ZF_MILLISECOND)

enum {
    SERVED_PER_ROUND = 64
};

static struct zf_held_request *first_held(struct zf_waiting_room *room, enum zf_hold hold)
{
    const struct zf_held_count *count = &room->request_counts[hold];

    return count->added == count->taken ? NULL : &room->requests[hold][count->taken % ZF_HELD_MAX];
}

static void hold_request(struct zf_worker *worker, struct zf_memory *memory,
                         const struct zf_packet *packet, enum zf_hold hold)
{
    struct zf_held_count *count = &memory->room->request_counts[hold];

    if (count->added - count->taken == ZF_HELD_MAX) {
        zf_drop(worker, packet, ZF_DROP_MEDIA_QUEUE_FULL);
        return;
    }

    struct zf_held_request *held = &memory->room->requests[hold][count->added++ % ZF_HELD_MAX];
    held->since = worker->now;
    if (hold == ZF_HOLD_DISK)
        held->mark = zf_disk_mark(memory->disk);
    held->iface = packet->iface;
    held->generation = worker->ifaces[packet->iface].generation;
    held->incarnation = zf_endpoint_settings(&memory->endpoint)->incarnation;
    held->size = packet->size;
    memcpy(held->bytes, packet->bytes, packet->size);
}

/* Such a request is executed in one step, so it can be served again from the start. */
static bool can_start_over(const uint8_t *packet)
{
    return zf_packet_is_request(packet) &&
           (zf_packet_ocl(packet) == ZF_OCL_CORE64 || zf_packet_ocl(packet) == ZF_OCL_ATOMIC1 ||
            zf_packet_ocl(packet) == ZF_OCL_ADV1 || zf_packet_ocl(packet) == ZF_OCL_ADV2 ||
            zf_packet_is_p2p(packet));
}

static void serve(struct zf_worker *worker, struct zf_memory *memory,
                  const struct zf_packet *packet, enum zf_patience patience)
{
    struct zf_waiting_room *room = memory->room;
    const struct zf_held_request *oldest = first_held(room, ZF_HOLD_DISK);

    if (can_start_over(packet->bytes)) {
        room->patience = patience;
        room->may_hold = !oldest || worker->now - oldest->since < STALL;
    }

    enum zf_drop drop = zf_memory_answer(worker, packet);
    room->patience = ZF_CANNOT_WAIT;
    room->may_hold = false;
    if (!drop && zf_packet_opcode(packet->bytes) != ZF_OP_READ)
        zf_watchers_review(worker, memory);
    if (drop == ZF_DROP_MEDIA_QUEUE_FULL)
        hold_request(worker, memory, packet, ZF_HOLD_DISK);
    else if (drop)
        zf_drop(worker, packet, drop);
    else
        zf_consume(worker);
}

static uint32_t latency_of(const struct zf_memory *memory, enum zf_hold hold)
{
    return atomic_load_explicit(&memory->latencies[hold == ZF_HOLD_WRITE], memory_order_relaxed);
}

void zf_media_receive(struct zf_worker *worker, struct zf_memory *memory,
                      const struct zf_packet *packet)
{
    const uint8_t *bytes = packet->bytes;
    bool reads = zf_packet_ocl(bytes) == ZF_OCL_LDM1 || zf_is_pattern_search(bytes) ||
                 zf_encap_has_reads(bytes, packet->size) || zf_packet_ocl(bytes) == ZF_OCL_CTXID ||
                 (zf_packet_ocl(bytes) == ZF_OCL_SOD && zf_packet_opcode(bytes) == ZF_OP_READ) ||
                 (zf_packet_is_p2p(bytes) && zf_packet_opcode(bytes) == ZF_OP_P2P_READ) ||
                 (zf_packet_ocl(bytes) == ZF_OCL_CORE64 && zf_packet_opcode(bytes) == ZF_OP_READ);
    enum zf_hold hold = reads ? ZF_HOLD_READ : ZF_HOLD_WRITE;

    if (latency_of(memory, hold) && zf_packet_is_request(bytes))
        hold_request(worker, memory, packet, hold);
    else
        serve(worker, memory, packet, ZF_MAY_WAIT);
}

void zf_media_answer_when_durable(struct zf_memory *memory, struct zf_exchange *exchange)
{
    struct zf_waiting_room *room = memory->room;

    room->answers[room->answer_count.added++ % ZF_HELD_MAX] =
        (struct zf_held_answer){zf_disk_sync(memory->disk), exchange->back};
    exchange->later = true;
}

/* When the first of a queue can be served. For the disk, that is now or not known. */
static uint64_t request_due(struct zf_waiting_room *room, enum zf_hold hold)
{
    const struct zf_held_request *held = first_held(room, hold);

    if (!held)
        return ZF_NEVER;
    if (hold != ZF_HOLD_DISK)
        return held->since + latency_of(room->memory, hold);
    return zf_disk_has_reached(room->memory->disk, held->mark) ? 0 : ZF_NEVER;
}

/* On a point-to-point link, only the link tells whose request it is, and whom to answer. */
static bool has_lost_its_link(const struct zf_worker *worker, const struct zf_held_request *held)
{
    const struct zf_iface *iface = &worker->ifaces[held->iface];

    return zf_packet_is_p2p(held->bytes) &&
           (!zf_iface_link(iface) || iface->generation != held->generation);
}

/* Every check is made afresh, so that a key which was revoked meanwhile opens nothing. */
static void resume(struct zf_worker *worker, struct zf_waiting_room *room, enum zf_hold hold)
{
    struct zf_held_request *held = first_held(room, hold);
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(&room->memory->endpoint);
    struct zf_packet packet = {held->bytes, held->iface, held->size, ZF_NO_FRAME, true};
    unsigned number = worker->ifaces[held->iface].number;
    enum zf_drop drop =
        zf_packet_is_p2p(held->bytes)
            ? zf_direct_screen(&room->memory->endpoint, settings, number, held->bytes)
            : zf_endpoint_screen(settings, number, held->bytes);

    if (held->incarnation != settings->incarnation)
        drop = ZF_DROP_STALE_REQUEST;
    else if (has_lost_its_link(worker, held))
        drop = ZF_DROP_LINK_DOWN;
    if (drop)
        zf_drop(worker, &packet, drop);
    else
        serve(worker, room->memory, &packet, hold == ZF_HOLD_DISK ? ZF_HAS_WAITED : ZF_MAY_WAIT);
    room->request_counts[hold].taken++;
}

static enum zf_disk_verdict first_answer(const struct zf_waiting_room *room)
{
    if (room->answer_count.added == room->answer_count.taken)
        return ZF_DISK_WAIT;
    return zf_disk_synced(room->memory->disk,
                          room->answers[room->answer_count.taken % ZF_HELD_MAX].ticket);
}

static unsigned release_answers(struct zf_worker *worker, struct zf_waiting_room *room)
{
    enum zf_disk_verdict verdict;
    unsigned count = 0;

    for (; count < SERVED_PER_ROUND && (verdict = first_answer(room)) != ZF_DISK_WAIT; count++)
        zf_return_finish(worker, &room->answers[room->answer_count.taken++ % ZF_HELD_MAX].back,
                         verdict == ZF_DISK_READY ? ZF_REASON_NO_ERROR
                                                  : ZF_REASON_PERS_FLUSH_UPDATE_FAIL);
    return count;
}

_Static_assert((ZF_HOLDS + 1) * SERVED_PER_ROUND <= ZF_BATCH_MAX, "a round must fit one batch");

static unsigned run(struct zf_task *task, struct zf_worker *worker)
{
    struct zf_waiting_room *room = ZF_CONTAINER(task, struct zf_waiting_room, task);
    unsigned total = release_answers(worker, room);

    for (enum zf_hold hold = 0; hold < ZF_HOLDS; hold++)
        for (unsigned i = 0; i < SERVED_PER_ROUND && request_due(room, hold) <= worker->now;
             i++, total++)
            resume(worker, room, hold);
    if (total)
        zf_batch_run(worker);
    return total;
}

/* What waits for the disk is rung for, by the disk's eventfd. */
static uint64_t rest(struct zf_task *task, ZF_UNUSED struct zf_worker *worker)
{
    struct zf_waiting_room *room = ZF_CONTAINER(task, struct zf_waiting_room, task);
    uint64_t due = first_answer(room) == ZF_DISK_WAIT ? ZF_NEVER : 0;

    for (enum zf_hold hold = 0; hold < ZF_HOLDS; hold++) {
        uint64_t first = request_due(room, hold);

        due = ZF_MIN(due, first);
    }
    return due;
}

const struct zf_task zf_waiting_room_task = {run, rest};
