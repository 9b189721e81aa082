#include "control/manager/channel.h"

#include "base/clock.h"
#include "base/recycle.h"
#include "dataplane/wire/gcid.h"
#include "dataplane/wire/sequence.h"

#define PATIENCE ZF_SECOND
#define PACKET_LIFETIME ZF_SECOND

enum {
    TRIES_TO_STALL = 4,
    /* Counted as well as timed, so that a pause of the whole process fails nothing. */
    TRIES_TO_GIVE_UP = 12,
};

struct zf_transaction {
    TAILQ_ENTRY(zf_transaction) in_channel;
    TAILQ_ENTRY(zf_transaction) in_order; /* among a batch's waiting, then its peer's flying */
    struct zf_batch *batch;
    struct zf_label label;
    uint64_t address;
    uint8_t *destination; /* NULL for a write */
    uint64_t first_sent;
    uint64_t due;
    uint32_t number;
    uint32_t addressee; /* a global ID */
    uint16_t size;
    uint16_t tag;
    unsigned tries;
    uint8_t payload[];
};

void zf_channel_init(struct zf_channel *channel, struct zf_transport transport,
                     const uint8_t mgr_uuid[ZF_UUID_SIZE], uint64_t epoch, uint32_t gcid)
{
    channel->transport = transport;
    memcpy(channel->mgr_uuid, mgr_uuid, ZF_UUID_SIZE);
    channel->epoch = epoch;
    channel->scid = zf_gcid_cid(gcid);
    channel->ssid = zf_gcid_sid(gcid);
    channel->due = ZF_NEVER;
    /* Answers to an earlier life's first requests may still be on their way. */
    channel->tags.next = epoch % (ZF_TAG_COUNT - 1);
    TAILQ_INIT(&channel->flying);
    TAILQ_INIT(&channel->ready);
    TAILQ_INIT(&channel->patient);
}

void zf_channel_peer_init(struct zf_channel_peer *peer)
{
    TAILQ_INIT(&peer->flying);
}

void zf_channel_peer_restart(struct zf_channel_peer *peer)
{
    peer->sequenced = false;
    peer->echoes = false;
    peer->round_trip.least_timeout = 0;
}

void zf_batch_init(struct zf_batch *batch, struct zf_channel_peer *peer)
{
    batch->peer = peer;
    batch->window = ZF_BATCH_WINDOW;
    TAILQ_INIT(&batch->waiting);
}

static void announce(struct zf_channel *channel, const struct zf_batch *batch)
{
    if (batch->notify)
        batch->notify(batch->owner);
    else
        channel->news = true;
}

static struct zf_batches *line_of(struct zf_channel *channel, const struct zf_batch *batch)
{
    return batch->patient ? &channel->patient : &channel->ready;
}

static void offer_turn(struct zf_channel *channel, struct zf_batch *batch)
{
    if (batch->ready || TAILQ_EMPTY(&batch->waiting) || batch->in_flight >= batch->window)
        return;
    batch->ready = true;
    if (batch->urgent)
        TAILQ_INSERT_HEAD(line_of(channel, batch), batch, turn);
    else
        TAILQ_INSERT_TAIL(line_of(channel, batch), batch, turn);
}

static void end_turn(struct zf_channel *channel, struct zf_batch *batch)
{
    if (batch->ready)
        TAILQ_REMOVE(line_of(channel, batch), batch, turn);
    batch->ready = false;
}

static void enqueue(struct zf_channel *channel, struct zf_batch *batch, struct zf_label label,
                    uint64_t address, uint8_t *destination, const uint8_t *source, size_t size)
{
    for (size_t done = 0; done < size; done += ZF_PAYLOAD_MAX) {
        size_t part = ZF_MIN(size - done, (size_t)ZF_PAYLOAD_MAX);
        struct zf_transaction *request = zf_recycled_alloc(sizeof(*request) + (source ? part : 0));

        request->batch = batch;
        request->label = label;
        request->address = address + done;
        request->size = part;
        if (source)
            memcpy(request->payload, source + done, part);
        else
            request->destination = destination + done;
        TAILQ_INSERT_TAIL(&batch->waiting, request, in_order);
    }
    offer_turn(channel, batch);
}

void zf_batch_read(struct zf_channel *channel, struct zf_batch *batch, struct zf_label label,
                   uint64_t address, void *bytes, size_t size)
{
    enqueue(channel, batch, label, address, bytes, NULL, size);
}

void zf_batch_write(struct zf_channel *channel, struct zf_batch *batch, struct zf_label label,
                    uint64_t address, const void *bytes, size_t size)
{
    channel->counts.writes++;
    for (size_t done = 0, part; done < size; done += part) {
        bool passes = true;

        part =
            batch->sieve ? batch->sieve(batch->owner, address + done, size - done, &passes) : size;
        if (passes)
            enqueue(channel, batch, label, address + done, NULL, (const uint8_t *)bytes + done,
                    part);
    }
}

static void discard(struct zf_transaction *request)
{
    zf_recycle(request, sizeof(*request) + (request->destination ? 0 : request->size));
}

/* A tag rests while more answers may come, since not every peer echoes a sequence number. */
static void retire(struct zf_channel *channel, struct zf_transaction *request, bool answered)
{
    if (!answered || request->tries > 1)
        channel->tags.rests_until[request->tag] = channel->now + PACKET_LIFETIME;
    channel->tags.holders[request->tag] = NULL;
    channel->in_flight--;
    channel->stalled -= request->tries >= TRIES_TO_STALL;
    request->batch->in_flight--;
    TAILQ_REMOVE(&channel->flying, request, in_channel);
    TAILQ_REMOVE(&request->batch->peer->flying, request, in_order);
    discard(request);
}

uint64_t zf_batch_lowest_unfinished(const struct zf_batch *batch)
{
    const struct zf_transaction *request;
    uint64_t lowest = UINT64_MAX;

    TAILQ_FOREACH (request, &batch->waiting, in_order)
        lowest = ZF_MIN(lowest, request->address);
    TAILQ_FOREACH (request, &batch->peer->flying, in_order)
        if (request->batch == batch)
            lowest = ZF_MIN(lowest, request->address);
    return lowest;
}

void zf_batch_cancel(struct zf_channel *channel, struct zf_batch *batch)
{
    struct zf_transaction *next;

    for (struct zf_transaction *request = TAILQ_FIRST(&batch->waiting); request; request = next) {
        next = TAILQ_NEXT(request, in_order);
        discard(request);
    }
    TAILQ_INIT(&batch->waiting);
    for (struct zf_transaction *request = TAILQ_FIRST(&batch->peer->flying); request;
         request = next) {
        next = TAILQ_NEXT(request, in_order);
        if (request->batch == batch)
            retire(channel, request, false);
    }
    end_turn(channel, batch);
    batch->stalled = false;
    batch->failed = false;
}

static void fail(struct zf_channel *channel, struct zf_transaction *request,
                 struct zf_failure failure)
{
    struct zf_batch *batch = request->batch;

    failure.label = request->label;
    failure.address = request->address;
    failure.size = request->size;
    failure.write = !request->destination;
    failure.lowest_unfinished = zf_batch_lowest_unfinished(batch);
    zf_batch_cancel(channel, batch);
    batch->failed = true;
    batch->failure = failure;
    announce(channel, batch);
}

static void transmit(struct zf_channel *channel, struct zf_transaction *request)
{
    struct zf_channel_peer *peer = request->batch->peer;
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];
    uint8_t packet[ZF_PACKET_MAX];
    struct zf_control_request fields = {
        .header = {.dcid = peer->address.dcid,
                   .scid = channel->scid,
                   .gc = peer->address.global,
                   .dsid = peer->address.dsid,
                   .ssid = channel->ssid,
                   .tag = request->tag,
                   .deadline = peer->address.deadline,
                   .ocl = ZF_OCL_CONTROL,
                   .opcode = request->destination ? ZF_OP_READ : ZF_OP_WRITE},
        .address = request->address,
        .size = request->size,
        .payload = request->payload,
        .next_header = peer->sequenced ? next_header : NULL,
        .dr = peer->address.directed,
        .dr_iface = peer->address.dr_iface,
    };

    memcpy(fields.mgr_uuid, peer->has_uuid ? peer->mgr_uuid : channel->mgr_uuid, ZF_UUID_SIZE);
    zf_sequence_store(next_header,
                      &(struct zf_sequence){.epoch = channel->epoch,
                                            .number = request->number,
                                            .oldest = TAILQ_FIRST(&peer->flying)->number});
    if (!request->destination)
        peer->writes_linger_until = channel->now + PACKET_LIFETIME;
    request->addressee = zf_header_destination(&fields.header, channel->ssid);
    request->due = channel->now +
                   zf_round_trip_timeout(&peer->round_trip, &channel->round_trip, ++request->tries);
    channel->due = ZF_MIN(channel->due, request->due);
    channel->counts.sent++;
    channel->transport.send(channel->transport.context, peer->address.iface, packet,
                            zf_control_build_request(packet, &fields));
}

static void launch(struct zf_channel *channel, struct zf_batch *batch)
{
    struct zf_transaction *request = TAILQ_FIRST(&batch->waiting);

    TAILQ_REMOVE(&batch->waiting, request, in_order);
    TAILQ_INSERT_TAIL(&batch->peer->flying, request, in_order);
    TAILQ_INSERT_TAIL(&channel->flying, request, in_channel);
    request->number = batch->peer->next_number++;
    request->tag = zf_tags_take(&channel->tags, request, channel->now);
    request->first_sent = channel->now;
    channel->in_flight++;
    batch->in_flight++;
    transmit(channel, request);
}

void zf_batch_hasten(struct zf_channel *channel, struct zf_batch *batch)
{
    end_turn(channel, batch);
    launch(channel, batch);
    offer_turn(channel, batch);
}

/* A peer remembers only so many numbers past the oldest that is unanswered. */
static bool out_of_numbers(const struct zf_channel_peer *peer)
{
    return !TAILQ_EMPTY(&peer->flying) &&
           peer->next_number - TAILQ_FIRST(&peer->flying)->number >= ZF_SEQUENCE_WINDOW;
}

static void serve_line(struct zf_channel *channel, struct zf_batches *line, unsigned most)
{
    struct zf_batch *batch = TAILQ_FIRST(line);

    while (batch && most && channel->in_flight < ZF_CHANNEL_LIMIT &&
           channel->in_flight - channel->stalled < ZF_CHANNEL_WINDOW) {
        struct zf_batch *next = TAILQ_NEXT(batch, turn);

        if (out_of_numbers(batch->peer)) {
            batch = next;
            continue;
        }
        launch(channel, batch);
        most--;
        channel->passed_over = batch->patient ? 0 : channel->passed_over + 1;
        if (TAILQ_EMPTY(&batch->waiting) || batch->in_flight >= batch->window) {
            end_turn(channel, batch);
            batch = next;
        }
    }
}

uint64_t zf_channel_send(struct zf_channel *channel, uint64_t now)
{
    channel->now = now;
    serve_line(channel, &channel->patient, channel->passed_over >= ZF_CHANNEL_WINDOW);
    serve_line(channel, &channel->ready, ZF_CHANNEL_LIMIT);
    serve_line(channel, &channel->patient, ZF_CHANNEL_LIMIT);
    if (channel->in_flight == 0)
        channel->due = ZF_NEVER;
    return channel->due;
}

static void repeat(struct zf_channel *channel, struct zf_transaction *request)
{
    channel->counts.repeated++;
    transmit(channel, request);
    channel->stalled += request->tries == TRIES_TO_STALL;
    if (request->tries >= TRIES_TO_STALL && !request->batch->stalled) {
        request->batch->stalled = true;
        announce(channel, request->batch);
    }
}

/* Returns a request that is to be given up, or NULL once every timer has been served. */
static struct zf_transaction *serve_timers(struct zf_channel *channel)
{
    struct zf_transaction *request;

    channel->due = ZF_NEVER;
    TAILQ_FOREACH (request, &channel->flying, in_channel) {
        if (request->due > channel->now)
            channel->due = ZF_MIN(channel->due, request->due);
        else if (request->tries < TRIES_TO_GIVE_UP || channel->now - request->first_sent < PATIENCE)
            repeat(channel, request);
        else
            return request;
    }
    return NULL;
}

void zf_channel_expire(struct zf_channel *channel, uint64_t now)
{
    channel->now = now;
    if (now < channel->due)
        return;
    for (struct zf_transaction *request; (request = serve_timers(channel));) {
        channel->counts.given_up++;
        fail(channel, request, (struct zf_failure){.timed_out = true});
    }
}

static bool sequence_matches(const struct zf_channel *channel, const struct zf_transaction *request,
                             const struct zf_response *response)
{
    struct zf_channel_peer *peer = request->batch->peer;

    /* Nothing is late on the way to the manager's own bridge, and nothing else answers for it. */
    if (peer->address.iface == ZF_MANAGER_LOCAL)
        return true;
    if (!response->next_header)
        return !peer->echoes || !zf_reason_is_success(response->reason);

    struct zf_sequence echo = zf_sequence_load(response->next_header);
    if (!peer->sequenced || echo.epoch != channel->epoch || echo.number != request->number)
        return false;
    /* A switch in reset answers for everything behind it, but not with their incarnation. */
    if (peer->echoes && echo.incarnation != peer->incarnation)
        return false;
    peer->echoes = true;
    peer->incarnation = echo.incarnation;
    return true;
}

static bool answers(const struct zf_channel *channel, const struct zf_transaction *request,
                    const struct zf_response *response)
{
    bool has_data = response->header.opcode == ZF_OP_READ_RESPONSE;
    bool wants_data = request->destination != NULL;

    if (zf_header_source(&response->header, channel->ssid) != request->addressee &&
        !request->batch->peer->address.any_responder)
        return false;
    if (zf_header_destination(&response->header, channel->ssid) !=
        zf_gcid(channel->ssid, channel->scid))
        return false;
    if (has_data != wants_data && (has_data || zf_reason_is_success(response->reason)))
        return false;
    return sequence_matches(channel, request, response);
}

static void complete(struct zf_channel *channel, struct zf_transaction *request)
{
    struct zf_batch *batch = request->batch;

    zf_round_trip_learn(&batch->peer->round_trip, &channel->round_trip, request->tries,
                        channel->now - request->first_sent);
    retire(channel, request, true);
    offer_turn(channel, batch);
    if (batch->stalled || zf_batch_idle(batch)) {
        batch->stalled = false;
        announce(channel, batch);
    }
}

bool zf_channel_receive(struct zf_channel *channel, const uint8_t *packet, size_t size,
                        uint64_t now)
{
    struct zf_response response;

    channel->now = now;
    if (!zf_parse_response(packet, size, &response))
        return false;

    struct zf_transaction *request = channel->tags.holders[response.header.tag];
    if (!request || !answers(channel, request, &response))
        return false;
    if (response.reason == ZF_REASON_RESP_NOT_READY0 ||
        response.reason == ZF_REASON_RESP_NOT_READY1)
        return true; /* its timer will ask again */

    if (!zf_reason_is_success(response.reason)) {
        fail(channel, request, (struct zf_failure){.reason = response.reason});
    } else if (request->destination && response.size != request->size) {
        fail(channel, request,
             (struct zf_failure){.short_read = true, .reason = ZF_REASON_MALFORMED_PKT});
    } else {
        if (request->destination)
            memcpy(request->destination, response.payload, request->size);
        complete(channel, request);
    }
    return true;
}
