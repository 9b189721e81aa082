/*
 * Strong ordering domains at the memory: holds each request until its turn, and executes it once.
 */
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/order.h"
#include "dataplane/endpoint/sod.h"
#include "dataplane/endpoint/watchers.h"
#include "dataplane/engine/fan_out.h"

/* A bridge that still waits for anything repeats it sooner than this. */
#define IDLE (2 * ZF_SECOND)

struct turn {
    struct zf_worker *worker;
    struct zf_memory *memory;
    const struct zf_return *back;
    struct zf_request request;
    struct zf_sod_place place;
    struct zf_sod_receiver *receiver;
    bool was_held; /* so the batch has no room for its answer */
};

static struct zf_sod_slot *slot_of(const struct turn *turn, uint32_t number)
{
    struct zf_sod_table *table = turn->memory->sods;

    return &table->slots[turn->receiver - table->receivers][number % ZF_SEQUENCE_WINDOW];
}

/* Finding the domain */

static bool is_its_receiver(const struct turn *turn, const struct zf_sod_receiver *receiver)
{
    return receiver->requester == turn->back->requester && receiver->domain == turn->place.domain;
}

static struct zf_sod_receiver *find_receiver(const struct turn *turn)
{
    struct zf_sod_table *table = turn->memory->sods;

    if (table->used && is_its_receiver(turn, &table->receivers[table->latest]))
        return &table->receivers[table->latest];
    for (unsigned i = 0; i < table->used; i++) {
        if (is_its_receiver(turn, &table->receivers[i])) {
            table->latest = i;
            return &table->receivers[i];
        }
    }
    return NULL;
}

static bool is_idle(const struct turn *turn, const struct zf_sod_receiver *receiver)
{
    return turn->worker->now - receiver->last_heard >= IDLE;
}

/* A requester must have fewer places than are free, so however many it wants it leaves some. */
static bool is_within_share(const struct turn *turn)
{
    const struct zf_sod_table *table = turn->memory->sods;
    unsigned active = 0, its_own = 0;

    for (unsigned i = 0; i < table->used; i++) {
        if (is_idle(turn, &table->receivers[i]))
            continue;
        active++;
        its_own += table->receivers[i].requester == turn->back->requester;
    }
    return table->withheld + active + its_own < ZF_SODS_MAX;
}

/* Not all may be active. */
static struct zf_sod_receiver *find_vacancy(const struct turn *turn)
{
    struct zf_sod_table *table = turn->memory->sods;
    struct zf_sod_receiver *idle = NULL;

    for (struct zf_sod_receiver *each = table->receivers; each < table->receivers + table->used;
         each++)
        if (is_idle(turn, each) && (!idle || each->last_heard < idle->last_heard))
            idle = each;
    return idle ? idle : &table->receivers[table->used++];
}

/* A request that would be refused in its turn takes no place from those that have a right. */
static enum zf_drop check_claim(const struct turn *turn)
{
    const struct zf_endpoint *endpoint = &turn->memory->endpoint;
    const struct zf_request *request = &turn->request;
    enum zf_drop drop =
        zf_page_check(endpoint, zf_zmmu_translate(&endpoint->zmmu, request->address).pte,
                      request->rkey, request->header.opcode == ZF_OP_READ);

    if (drop || (drop = zf_permit_check(endpoint, request, request->address)))
        return drop;
    return turn->place.domain < ZF_BRIDGE_SESSIONS_MAX && is_within_share(turn) ? ZF_DROP_NONE
                                                                                : ZF_DROP_SOD_BUSY;
}

/*
 * Each request says how far the domain has surely got, so a receiver can begin from any. That also
 * passes over what the bridge sent to other memories, and what a session left when it ended.
 */
static enum zf_drop join_domain(struct turn *turn)
{
    const struct zf_return *back = turn->back;
    struct zf_sod_receiver *receiver = find_receiver(turn);
    uint32_t confirmed = turn->place.number - turn->place.open;
    bool goes_on = receiver && receiver->epoch == back->sequence.epoch &&
                   receiver->incarnation == back->incarnation &&
                   receiver->next - confirmed <= turn->place.open;
    enum zf_drop drop = receiver && !is_idle(turn, receiver) ? ZF_DROP_NONE : check_claim(turn);

    if (drop)
        return drop;
    if (!receiver)
        receiver = find_vacancy(turn);
    *receiver = (struct zf_sod_receiver){
        .epoch = back->sequence.epoch,
        .last_heard = turn->worker->now,
        .requester = back->requester,
        .incarnation = back->incarnation,
        .next = goes_on ? receiver->next : confirmed,
        .domain = turn->place.domain,
    };
    turn->receiver = receiver;
    return ZF_DROP_NONE;
}

/* Answering */

static void answer(const struct turn *turn, struct zf_response response, bool held)
{
    struct zf_worker *worker = turn->worker;
    uint8_t spare[ZF_PACKET_MAX];
    uint8_t *out = turn->was_held ? spare : worker->scratch;
    struct zf_reply reply;

    if (zf_reply_open(worker, turn->back, &reply)) {
        zf_originate_dropped(worker, turn->memory->endpoint.first_iface, reply.egress.drop);
        return;
    }
    response.header = reply.header;
    response.next_header = zf_reply_next_header(&reply);

    size_t size = response.reason ? zf_build_response(out, &response)
                                  : zf_sod_build_response(out, &response, held);
    if (turn->was_held)
        zf_fan_out(worker, out, size, &reply.egress.iface, 1);
    else
        zf_reply_send(worker, &reply, size);
}

static void answer_with(const struct turn *turn, uint8_t reason)
{
    answer(turn, (struct zf_response){.reason = reason}, false);
}

static void answer_success(const struct turn *turn)
{
    struct zf_response response = {0};

    if (turn->request.header.opcode == ZF_OP_READ) {
        response.payload = slot_of(turn, turn->place.number)->bytes;
        response.size = turn->request.size;
    }
    answer(turn, response, false);
}

/* Beside its Reason, the record keeps the incarnation in which the request was executed. */
static void save(const struct zf_return *back, uint8_t result)
{
    zf_duplicates_save(back->record, &back->sequence, result);
    back->record->values[back->sequence.number % ZF_SEQUENCE_WINDOW] = back->incarnation;
}

/* "Not ready" is not saved, so the request keeps its turn and a repeat is executed. */
static enum zf_drop refuse(const struct turn *turn, enum zf_drop drop, uint8_t reason)
{
    if (reason != ZF_REASON_RESP_NOT_READY1)
        save(turn->back, reason);
    answer_with(turn, reason);
    return drop;
}

static bool is_its_slot(const struct turn *turn, const struct zf_sod_slot *slot)
{
    return slot->back.requester == turn->back->requester &&
           slot->back.sequence.epoch == turn->back->sequence.epoch &&
           slot->back.sequence.number == turn->back->sequence.number;
}

/* Reading again would show what came after the Read, so its first bytes are given or none. */
static bool has_bytes_read(const struct turn *turn)
{
    const struct zf_sod_slot *slot = turn->receiver ? slot_of(turn, turn->place.number) : NULL;

    return slot && is_its_slot(turn, slot) && !slot->held && slot->size == turn->request.size;
}

static enum zf_drop answer_again(struct turn *turn)
{
    const struct zf_return *back = turn->back;
    uint8_t saved = zf_duplicates_saved(back->record, &back->sequence);

    turn->receiver = find_receiver(turn);
    if (turn->receiver)
        turn->receiver->last_heard = turn->worker->now;
    if (back->record->values[back->sequence.number % ZF_SEQUENCE_WINDOW] != back->incarnation) {
        answer_with(turn, ZF_REASON_ABORT_TRANSITION);
        return ZF_DROP_SOD_LOST;
    }
    if (saved) {
        answer_with(turn, saved == ZF_RESULT_PENDING ? ZF_REASON_RESP_NOT_READY1 : saved);
    } else if (turn->request.header.opcode != ZF_OP_READ || has_bytes_read(turn)) {
        answer_success(turn);
    } else {
        answer_with(turn, ZF_REASON_SOD_TRANS_ERR);
        return ZF_DROP_SOD_LOST;
    }
    return ZF_DROP_DUPLICATE_REQUEST;
}

/* Executing */

static enum zf_drop read_into_slot(const struct turn *turn, const struct zf_buffer *buffer)
{
    struct zf_sod_slot *slot = slot_of(turn, turn->place.number);
    uint8_t spare[ZF_PAYLOAD_MAX];
    const uint8_t *bytes;
    enum zf_drop drop =
        zf_buffer_load(&turn->memory->endpoint, buffer, 0, turn->request.size, &bytes, spare);

    if (drop)
        return drop;
    slot->back = *turn->back;
    slot->size = turn->request.size;
    memcpy(slot->bytes, bytes, slot->size);
    return ZF_DROP_NONE;
}

static enum zf_drop touch_media(const struct turn *turn)
{
    struct zf_endpoint *endpoint = &turn->memory->endpoint;
    struct zf_request request = turn->request;
    struct zf_buffer buffer = {
        request.address, request.rkey,
        zf_header_source(&request.header, zf_endpoint_settings(endpoint)->sid)};

    if (request.header.opcode == ZF_OP_READ)
        return read_into_slot(turn, &buffer);
    if (request.header.opcode == ZF_OP_SOD_SYNC)
        return zf_buffer_check(endpoint, &buffer, false);
    request.header.opcode = ZF_OP_WRITE;
    return zf_memory_write(turn->memory, &request);
}

/* A refusal leaves the turn where it is, and so nothing after it is ever executed. */
static enum zf_drop take_turn(const struct turn *turn, enum zf_drop drop)
{
    struct zf_memory *memory = turn->memory;
    bool needs_disk = memory->disk && zf_sod_is_durable(turn->request.header.opcode);

    slot_of(turn, turn->place.number)->held = false;
    if (!drop)
        drop = needs_disk && !zf_media_can_hold_answer(memory) ? ZF_DROP_MEDIA_BUSY
                                                               : touch_media(turn);
    if (drop)
        return refuse(turn, drop, zf_refusal_for(drop));
    turn->receiver->next++;
    zf_count(&memory->sods->counts.executed, 1);
    save(turn->back, needs_disk ? ZF_RESULT_PENDING : ZF_REASON_NO_ERROR);
    if (needs_disk)
        zf_media_answer_when_durable(memory, &(struct zf_exchange){.back = *turn->back});
    else
        answer_success(turn);
    return ZF_DROP_NONE;
}

static bool is_waiting(const struct turn *turn, const struct zf_sod_slot *slot)
{
    const struct zf_return *back = &slot->back;

    return slot->held && slot->number == turn->receiver->next &&
           back->requester == turn->back->requester && zf_return_is_wanted(back) &&
           !back->record->results[back->sequence.number % ZF_SEQUENCE_WINDOW];
}

/* Every check is made afresh, so that a key which was revoked meanwhile opens nothing. */
static void release_held(const struct turn *first)
{
    struct zf_memory *memory = first->memory;

    for (struct zf_sod_slot *slot;
         is_waiting(first, slot = slot_of(first, first->receiver->next));) {
        struct zf_return back = slot->back;
        struct turn turn = {first->worker, memory, &back, .receiver = first->receiver,
                            .was_held = true};
        enum zf_drop drop = ZF_DROP_MALFORMED;

        if (zf_sod_parse(slot->bytes, slot->size, &turn.request, &turn.place) &&
            turn.place.domain == first->place.domain)
            drop = take_turn(
                &turn, zf_service_screen(&memory->endpoint, slot->bytes, turn.request.has_rkey));
        if (drop) {
            slot->held = false;
            zf_originate_dropped(first->worker, slot->iface, drop);
        } else if (memory->watcher_count) {
            zf_watchers_review(first->worker, memory);
        }
    }
}

static enum zf_drop hold(const struct turn *turn, const struct zf_packet *packet)
{
    struct zf_sod_slot *slot = slot_of(turn, turn->place.number);
    bool is_copy = slot->held && is_its_slot(turn, slot);

    slot->back = *turn->back;
    slot->number = turn->place.number;
    slot->iface = packet->iface;
    slot->size = packet->size;
    slot->held = true;
    memcpy(slot->bytes, packet->bytes, packet->size);
    answer(turn, (struct zf_response){0}, true);
    zf_count(&turn->memory->sods->counts.held, !is_copy);
    return is_copy ? ZF_DROP_DUPLICATE_REQUEST : ZF_DROP_NONE;
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    const struct zf_return *back = &exchange->back;
    const struct zf_packet *packet = exchange->packet;
    struct turn turn = {exchange->worker, zf_memory_of(back->endpoint), back};

    if (!zf_sod_parse(packet->bytes, packet->size, &turn.request, &turn.place))
        return ZF_DROP_MALFORMED;
    if (!back->record)
        return ZF_DROP_UNSUPPORTED_OPCODE;
    exchange->later = true; /* every answer from here on is sent by answer() */
    if (back->record->results[back->sequence.number % ZF_SEQUENCE_WINDOW])
        return answer_again(&turn);
    /* A reset has taken what came before it, or the record that it was executed. */
    if ((turn.place.incarnation && turn.place.incarnation != back->incarnation) ||
        turn.place.open == ZF_SOD_CONFIRMED)
        return refuse(&turn, ZF_DROP_SOD_LOST, ZF_REASON_ABORT_TRANSITION);

    enum zf_drop drop = join_domain(&turn);
    if (drop)
        return refuse(&turn, drop,
                      drop == ZF_DROP_SOD_BUSY ? ZF_REASON_INSUFFICIENT_RESP_RES
                                               : zf_refusal_for(drop));
    drop = turn.place.number == turn.receiver->next ? take_turn(&turn, ZF_DROP_NONE)
                                                    : hold(&turn, packet);
    release_held(&turn);
    return drop;
}

const struct zf_service zf_sod_service = {
    .ocl = ZF_OCL_SOD,
    .opcodes = ZF_SOD_REQUESTS,
    .repeatable = true, /* it sees every copy, and keeps the record itself */
    .execute = execute,
    .save_refusal = save,
};

void zf_memory_limit_sods(struct zf_memory *memory, unsigned limit)
{
    /* A store would make a page of every memory's table resident. */
    if (memory->sods->withheld != ZF_SODS_MAX - limit)
        memory->sods->withheld = ZF_SODS_MAX - limit;
}

struct zf_sod_counts zf_memory_sod_counts(const struct zf_memory *memory)
{
    return (struct zf_sod_counts){zf_counter_read(&memory->sods->counts.executed),
                                  zf_counter_read(&memory->sods->counts.held)};
}
