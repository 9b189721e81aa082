/* The home of P2P-Coherency lines: who holds each, who is next, and who is given up on. */
#include "base/sparse.h"
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/engine/fan_out.h"

/* A requester that has not asked again for this long loses its place. */
#define TURN_PATIENCE (250 * ZF_MILLISECOND)
/* The end of an owner's time, which runs only once someone has asked for the line. */
#define LAST_CALL (500 * ZF_MILLISECOND)

enum {
    SETS = 65536,
    WAYS = 4,
    ERASURES = 64,
};

_Static_assert((int)ZF_LINE_SIZE == ZF_POISON_LINE, "a lost line is poisoned by itself");

/* Requesters are known by the interface that they come in on, and masks have a bit for each. */
struct entry {
    uint8_t *media;   /* NULL until first used */
    uint64_t address; /* in `bank` */
    uint64_t granted; /* last, or later by as much as the last call was late */
    uint64_t turn_ends;
    uint64_t owners_epoch;
    uint32_t holders;
    uint32_t waiters;
    uint32_t erasures; /* the home's, when `owner` got it */
    uint8_t bank;
    uint8_t turn; /* the waiter that is next */
    uint8_t owner;
    bool owed;      /* `owner` may have changed it, and has not returned it */
    bool was_sound; /* it had no poison when `owner` got it */
    bool last_call; /* has begun for `owner` */
} ZF_CACHE_ALIGNED;

struct erasure {
    _Atomic uint64_t offset, size;
};

struct zf_home {
    uint64_t opens; /* until then, bridges may use lines that an earlier process granted */
    uint32_t recalls;
    _Atomic uint32_t erasure_count;
    struct erasure erasures[ERASURES];
    struct entry sets[SETS][WAYS];
};

/* One request about one line. */
struct visit {
    struct zf_exchange *exchange;
    struct zf_memory *memory;
    struct zf_request request;
    uint8_t *media;
    unsigned requester;
    uint64_t now;
};

struct zf_home *zf_home_create(void)
{
    struct zf_home *home = zf_sparse_alloc(sizeof(*home));

    home->opens = zf_now() + ZF_LINE_TERM_AT_HOME;
    return home;
}

void zf_home_destroy(struct zf_home *home)
{
    zf_sparse_free(home, sizeof(*home));
}

void zf_home_note_erasure(struct zf_home *home, uint64_t offset, uint64_t size)
{
    struct erasure *erasure = &home->erasures[home->erasure_count % ERASURES];

    erasure->offset = offset;
    erasure->size = size;
    home->erasure_count++;
}

static uint64_t offset_of(const struct zf_memory *memory, const struct entry *entry)
{
    return entry->media - memory->media;
}

static bool was_erased(const struct zf_memory *memory, const struct entry *entry)
{
    const struct zf_home *home = memory->home;
    uint32_t count = home->erasure_count;

    for (uint32_t age = 1; age <= ZF_MIN(count - entry->erasures, (uint32_t)ERASURES); age++) {
        const struct erasure *erasure = &home->erasures[(count - age) % ERASURES];

        if (offset_of(memory, entry) - erasure->offset < erasure->size)
            return true;
    }
    return false;
}

/* The media may be out of date, so no one is to read it. The owner may still return the line. */
static void give_up_on_owner(struct zf_memory *memory, struct entry *entry)
{
    if (was_erased(memory, entry) ||
        zf_poison_add(memory->poison, offset_of(memory, entry), ZF_LINE_SIZE))
        entry->holders = 0;
}

static void pass_turn(struct entry *entry, uint64_t now)
{
    uint32_t later = entry->waiters & ~1U << entry->turn;

    entry->waiters &= ~(1U << entry->turn);
    if (entry->waiters)
        entry->turn = __builtin_ctz(later ? later : entry->waiters);
    entry->turn_ends = now + TURN_PATIENCE;
}

/* If it is the home that was stalled, the writeback may be just behind this request. */
static void wait_for_owner(const struct visit *visit, struct entry *entry)
{
    if (!entry->last_call && visit->now - entry->granted >= ZF_OWNER_PATIENCE - LAST_CALL) {
        entry->last_call = true;
        entry->granted = visit->now - (ZF_OWNER_PATIENCE - LAST_CALL);
    }
    if (visit->now - entry->granted >= ZF_OWNER_PATIENCE)
        give_up_on_owner(visit->memory, entry);
}

static void let_time_pass(const struct visit *visit, struct entry *entry)
{
    if (!entry->owed && visit->now - entry->granted >= ZF_LINE_TERM_AT_HOME)
        entry->holders = 0;
    if (entry->owed && entry->holders)
        wait_for_owner(visit, entry);
    if (entry->waiters && visit->now >= entry->turn_ends)
        pass_turn(entry, visit->now);
}

/* It has no timer: each time that the requester asks again, it is sent again. */
static void recall(const struct visit *visit, const struct entry *entry, uint32_t holders)
{
    const struct zf_exchange *exchange = visit->exchange;
    const struct zf_endpoint *endpoint = &visit->memory->endpoint;
    uint32_t exits[ZF_ENDPOINT_IFACES_MAX];
    uint8_t packet[ZF_PACKET_MAX];
    unsigned count = 0;

    for (holders &= exchange->settings->direct_ifaces; holders; holders &= holders - 1)
        exits[count++] = endpoint->first_iface + __builtin_ctz(holders);
    if (!count || !(exchange->settings->direct_requests >> ZF_OP_P2P_RELEASE & 1))
        return;

    uint32_t number = visit->memory->home->recalls++;
    struct zf_sequence sequence = {exchange->settings->incarnation, number, {number}};
    size_t size = zf_recall_build(packet, zf_p2p_responder(exchange->header.tag), entry->bank,
                                  entry->address, &sequence);
    zf_fan_out(exchange->worker, packet, size, exits, count);
}

static struct entry *set_of(const struct visit *visit)
{
    return visit->memory->home->sets[zf_line_set(visit->media - visit->memory->media, 0, SETS)];
}

static struct entry *find(const struct visit *visit)
{
    struct entry *set = set_of(visit);

    for (unsigned way = 0; way < WAYS; way++)
        if (set[way].media == visit->media)
            return &set[way];
    return NULL;
}

static struct entry *adopt(const struct visit *visit, struct entry *entry)
{
    *entry = (struct entry){.media = visit->media};
    return entry;
}

/* NULL if the set is full. Its oldest line has then been recalled. */
static struct entry *find_or_add(const struct visit *visit)
{
    struct entry *set = set_of(visit), *oldest = set, *entry = find(visit);

    if (entry)
        return entry;
    for (entry = set; entry < set + WAYS; entry++)
        if (!entry->holders && !entry->waiters && !entry->owed)
            return adopt(visit, entry);
    for (entry = set; entry < set + WAYS; entry++) {
        let_time_pass(visit, entry);
        if (!entry->holders && !entry->waiters)
            return adopt(visit, entry);
        if (entry->granted < oldest->granted)
            oldest = entry;
    }
    recall(visit, oldest, oldest->holders);
    return NULL;
}

/* Waiters take turns, or a holder could take its line back each time before they asked again. */
static bool must_wait(const struct visit *visit, struct entry *entry, bool exclusive)
{
    uint32_t own = 1U << visit->requester;
    uint32_t in_the_way = entry->owed ? entry->holders : exclusive ? entry->holders & ~own : 0;

    if (!entry->waiters)
        entry->turn = visit->requester;
    entry->waiters |= own;
    if (entry->turn != visit->requester)
        return true;
    entry->turn_ends = visit->now + TURN_PATIENCE;
    if (in_the_way)
        recall(visit, entry, in_the_way);
    else
        pass_turn(entry, visit->now);
    return in_the_way;
}

static void grant(const struct visit *visit, struct entry *entry, bool exclusive, bool sound)
{
    entry->holders |= 1U << visit->requester;
    entry->granted = visit->now;
    entry->bank = zf_p2p_bank(visit->exchange->header.tag);
    entry->address = visit->request.address;
    entry->owed = exclusive;
    entry->owner = visit->requester;
    entry->owners_epoch = visit->exchange->back.sequence.epoch;
    entry->erasures = visit->memory->home->erasure_count;
    entry->was_sound = sound;
    entry->last_call = false;
    visit->exchange->value = (uintptr_t)entry | visit->requester;
}

/*
 * A worker that stalls in a round takes requests that were sent long after the round's time. A term
 * that was counted from that would end at the home before it did at the bridge.
 */
static struct visit start_visit(struct zf_exchange *exchange)
{
    uint64_t now = zf_now();

    return (struct visit){
        .exchange = exchange,
        .memory = zf_memory_of(exchange->back.endpoint),
        .requester = zf_peer_iface(exchange->back.requester),
        .now = ZF_MAX(exchange->worker->now, now),
    };
}

/* Files would need a flush that reaches into the caches, so only volatile media has a home. */
static enum zf_drop check_line(const struct visit *visit)
{
    if (visit->memory->disk)
        return ZF_DROP_UNSUPPORTED_OPCODE;
    return visit->request.size != ZF_LINE_SIZE ||
                   (visit->media - visit->memory->media) % ZF_LINE_SIZE
               ? ZF_DROP_MALFORMED
               : ZF_DROP_NONE;
}

static enum zf_drop execute_grant(struct zf_exchange *exchange)
{
    struct visit visit = start_visit(exchange);
    bool exclusive = exchange->header.opcode != ZF_OP_P2P_READ_SHARED;
    enum zf_drop drop = zf_p2p_target(exchange, &visit.request, true, !exclusive, &visit.media);

    if (!drop)
        drop = check_line(&visit);
    if (drop)
        return drop;

    bool is_open = exchange->worker->now >= visit.memory->home->opens;
    struct entry *entry = is_open ? find_or_add(&visit) : NULL;
    if (!entry)
        return ZF_DROP_LINE_BUSY;
    let_time_pass(&visit, entry);
    /* A bridge returns a line before it asks again, so this one has restarted or lost it. */
    if (entry->owed && entry->owner == visit.requester) {
        give_up_on_owner(visit.memory, entry);
        entry->owed = entry->holders;
    }
    if (must_wait(&visit, entry, exclusive))
        return ZF_DROP_LINE_BUSY;

    bool sound =
        !zf_poison_any(visit.memory->poison) ||
        !zf_poison_touches(visit.memory->poison, offset_of(visit.memory, entry), ZF_LINE_SIZE);
    if (!sound && exchange->header.opcode != ZF_OP_P2P_EXCLUSIVE)
        return ZF_DROP_POISONED;
    grant(&visit, entry, exclusive, sound);
    return ZF_DROP_NONE;
}

/* A request that is repeated gets the data again only while its grant stands. */
static size_t build_line(uint8_t *out, const struct zf_reply *reply, const uint8_t *packet,
                         uint64_t value)
{
    unsigned requester = value % ZF_CACHE_LINE;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the pointer that grant() saved. */
    const struct entry *entry = (const struct entry *)(uintptr_t)(value - requester);
    struct zf_response response = {.header = reply->header,
                                   .reason = zf_reason_for[ZF_DROP_LINE_NOT_HELD],
                                   .next_header = zf_reply_next_header(reply)};
    struct zf_request request;

    /* What is saved under a number need not be a grant's, if a requester misuses its numbers. */
    if (entry && zf_p2p_parse_request(packet, zf_packet_size(packet), &request) &&
        entry->holders >> requester & 1 && entry->address == request.address &&
        entry->bank == zf_p2p_bank(request.header.tag)) {
        response.header.opcode = ZF_OP_READ_RESPONSE;
        response.reason = 0;
        response.payload = entry->media;
        response.size = ZF_LINE_SIZE;
    }
    return zf_build_response(out, &response);
}

/* Holding the line is right enough, so that what was written before a revocation is kept. */
static enum zf_drop find_returned(struct visit *visit)
{
    const struct zf_exchange *exchange = visit->exchange;
    const struct zf_bank *bank =
        zf_bank_numbered(&visit->memory->endpoint, zf_p2p_bank(exchange->header.tag));

    if (!zf_p2p_parse_request(exchange->packet->bytes, exchange->packet->size, &visit->request))
        return ZF_DROP_MALFORMED;
    if (!bank || !bank->coherent || visit->request.address >= bank->size)
        return ZF_DROP_BAD_ADDRESS;
    visit->media = visit->memory->media + bank->base + visit->request.address;
    return check_line(visit);
}

static enum zf_drop execute_return(struct zf_exchange *exchange)
{
    struct visit visit = start_visit(exchange);
    bool has_data = exchange->header.opcode == ZF_OP_P2P_WRITEBACK;
    enum zf_drop drop = find_returned(&visit);

    if (drop)
        return drop;

    struct entry *entry = find(&visit);
    if (entry && !entry->owed)
        entry->holders &= ~(1U << visit.requester);
    if (!entry || !entry->owed || entry->owner != visit.requester ||
        entry->owners_epoch != exchange->back.sequence.epoch)
        return has_data ? ZF_DROP_LINE_NOT_HELD : ZF_DROP_NONE;
    entry->owed = false;
    entry->holders = 0;
    if (was_erased(visit.memory, entry))
        return has_data ? ZF_DROP_LINE_NOT_HELD : ZF_DROP_NONE;
    if (has_data)
        memcpy(visit.media, visit.request.payload, ZF_LINE_SIZE);
    if (has_data || entry->was_sound)
        zf_memory_written(visit.memory, visit.media, ZF_LINE_SIZE);
    return ZF_DROP_NONE;
}

const struct zf_service zf_line_grant_service = {
    .ocl = ZF_OCL_P2P64,
    .opcodes = 1U << ZF_OP_P2P_READ_SHARED | 1U << ZF_OP_P2P_READ_EXCLUSIVE,
    .keyless = true,
    .saves_not_ready = true,
    .execute = execute_grant,
    .build = build_line,
};

const struct zf_service zf_line_claim_service = {
    .ocl = ZF_OCL_P2P64,
    .opcodes = 1U << ZF_OP_P2P_EXCLUSIVE,
    .keyless = true,
    .saves_not_ready = true,
    .execute = execute_grant,
};

const struct zf_service zf_line_return_service = {
    .ocl = ZF_OCL_P2P64,
    .opcodes = 1U << ZF_OP_P2P_RELEASE | 1U << ZF_OP_P2P_WRITEBACK,
    .keyless = true,
    .execute = execute_return,
};
