/* Finds places for a bridge's lines, fetches them from their homes, and returns them. */
#include "base/sparse.h"
#include "dataplane/endpoint/cache.h"

/* Before a line that was busy is asked for again. */
#define PAUSE_MIN (5 * ZF_MICROSECOND)
#define PAUSE_MAX (5 * ZF_MILLISECOND)
#define BUSY_PATIENCE (10 * ZF_SECOND)
#define STUCK_PAUSE (200 * ZF_MILLISECOND)
/* Holds end on multiples of this, so that one look at the timers serves many. */
#define HOLD_GRAIN (5 * ZF_MILLISECOND)

_Static_assert((int)ZF_CACHE_LINES <= ZF_OWN_OPERATIONS_MAX, "every line may have a request");

struct zf_cache *zf_cache_create(void)
{
    return zf_sparse_alloc(sizeof(struct zf_cache));
}

void zf_cache_destroy(struct zf_cache *cache)
{
    zf_sparse_free(cache, sizeof(*cache));
}

bool zf_bridge_owes_lines(const struct zf_bridge *bridge)
{
    return bridge->cache->owed;
}

static void mark(const struct zf_cache *cache, uint64_t *bits, const struct zf_line *line)
{
    size_t index = line - cache->lines;

    bits[index / 64] |= UINT64_C(1) << index % 64;
}

static void stir(struct zf_bridge *bridge, const struct zf_line *line)
{
    mark(bridge->cache, bridge->cache->stirred, line);
    bridge->cache_due = 0;
}

void zf_line_want(struct zf_bridge *bridge, struct zf_line *line, unsigned opcode, uint64_t now)
{
    if (line->wanted)
        return;
    line->wanted = opcode;
    line->wanted_at = now;
    /* A home takes an owner that asks again to have lost the line. */
    line->leaving |= line->holding == ZF_HOLDS_EXCLUSIVE;
    stir(bridge, line);
}

void zf_line_dismiss(struct zf_bridge *bridge, struct zf_line *line)
{
    if (line->leaving)
        return;
    line->leaving = true;
    stir(bridge, line);
}

/* Places */

static struct zf_line *set_of(struct zf_cache *cache, struct zf_line_name name)
{
    size_t set = zf_line_set(name.address, zf_peer_cid(name.peer) << 4 | name.bank, ZF_CACHE_SETS);

    return &cache->lines[set * ZF_CACHE_WAYS];
}

struct zf_line *zf_cache_find(struct zf_cache *cache, struct zf_line_name name)
{
    struct zf_line *set = set_of(cache, name);

    for (struct zf_line *line = set; line < set + ZF_CACHE_WAYS; line++)
        if (line->name.address == name.address && line->name.peer == name.peer &&
            line->name.bank == name.bank)
            return line;
    return NULL;
}

/* A failure stays until the operations that wait have had a turn to see it. */
static bool is_vacant(const struct zf_cache *cache, const struct zf_line *line)
{
    return !line->holding && !line->wanted && !line->asking &&
           line->failure.step <= cache->tick_step;
}

struct zf_line *zf_cache_place(struct zf_bridge *bridge, struct zf_line_name name,
                               const struct zf_pte *page, bool *hopeless)
{
    struct zf_line *set = set_of(bridge->cache, name), *victim = NULL;
    bool one_leaves = false;

    *hopeless = true;
    for (struct zf_line *line = set; line < set + ZF_CACHE_WAYS; line++) {
        if (is_vacant(bridge->cache, line)) {
            *line = (struct zf_line){.name = name, .page = *page};
            return line;
        }
        if (line->stuck)
            continue;
        *hopeless = false;
        if (line->wanted)
            continue;
        one_leaves |= line->leaving || !line->holding;
        if (!victim || line->used_step < victim->used_step)
            victim = line;
    }
    if (victim && !one_leaves)
        zf_line_dismiss(bridge, victim);
    return NULL;
}

/* Requests */

static struct zf_line *line_of(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    return &bridge->cache->lines[zf_operation_detail(bridge, operation)->state[0]];
}

static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    const struct zf_line *line = line_of(bridge, operation);

    *page = (struct zf_translation){&line->page, line->name.address, ZF_LINE_SIZE};
    return ZF_HOST_OK;
}

static size_t build(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_line *line = line_of(outgoing->bridge, outgoing->operation);
    struct zf_request request = {
        .header = zf_p2p_header(line->asking, zf_peer_responder(line->name.peer), line->name.bank,
                                outgoing->header.tag),
        .address = line->name.address,
        .size = ZF_LINE_SIZE,
        .payload = line->bytes,
        .next_header = outgoing->next_header,
    };

    request.header.scid = outgoing->header.scid;
    return zf_p2p_build_request(out, &request);
}

static bool fetches_data(unsigned opcode)
{
    return opcode == ZF_OP_P2P_READ_SHARED || opcode == ZF_OP_P2P_READ_EXCLUSIVE;
}

static enum zf_progress take(const struct zf_incoming *incoming)
{
    struct zf_line *line = line_of(incoming->bridge, incoming->operation);
    const struct zf_response *response = incoming->response;

    if (response->size != (fetches_data(line->asking) ? ZF_LINE_SIZE : 0))
        return ZF_PROGRESS_MISFIT;
    if (response->size)
        memcpy(line->bytes, response->payload, ZF_LINE_SIZE);
    return ZF_PROGRESS_DONE;
}

static enum zf_holding holding_after(unsigned opcode)
{
    return opcode == ZF_OP_P2P_READ_SHARED ? ZF_HOLDS_SHARED : ZF_HOLDS_EXCLUSIVE;
}

static void note_failure(const struct zf_cache *cache, struct zf_line *line,
                         const struct zf_host_completion *result)
{
    line->failure =
        (struct zf_line_failure){cache->step, line->asking, result->status, result->reason};
    line->wanted = 0;
}

/* It was granted, but the answer was lost, and the grant had ended when it was asked for again. */
static bool has_lapsed(const struct zf_host_completion *result)
{
    return result->status == ZF_HOST_REFUSED && result->reason == ZF_REASON_PKT_EXE_ABORT;
}

static void end_fetch(struct zf_cache *cache, struct zf_line *line,
                      const struct zf_operation *operation)
{
    const struct zf_host_completion *result = &operation->result;
    uint64_t waited = line->asked_at - line->wanted_at;

    line->due = 0;
    if (result->status == ZF_HOST_OK) {
        line->holding = holding_after(line->asking);
        line->wanted = 0;
        line->filled = fetches_data(line->asking);
        line->incarnation = result->incarnation;
        line->usable_until = line->asked_at + ZF_LINE_TERM;
        line->granted_step = line->used_step = cache->step;
        if (line->holding == ZF_HOLDS_EXCLUSIVE)
            line->due = (line->asked_at + ZF_LINE_HOLD) / HOLD_GRAIN * HOLD_GRAIN;
        cache->counts[ZF_HOST_COUNT_FETCHES]++;
    } else if (result->status == ZF_HOST_NOT_READY && waited < BUSY_PATIENCE) {
        line->due = line->asked_at + ZF_MIN(PAUSE_MIN + waited / 8, PAUSE_MAX);
    } else {
        if (!has_lapsed(result) || waited >= BUSY_PATIENCE)
            note_failure(cache, line, result);
        /* It may have been granted, and the home would give up on an owner that never knew. */
        if (operation->sent) {
            line->holding = holding_after(line->asking);
            line->usable_until = 0;
            line->leaving = true;
        }
    }
    line->leaving &= line->holding != ZF_HOLDS_NOTHING;
}

/* The home has no such line to take back, and so never will. */
static bool is_final_refusal(const struct zf_host_completion *result)
{
    return result->status == ZF_HOST_REFUSED && (result->reason == ZF_REASON_PKT_EXE_ABORT ||
                                                 result->reason == ZF_REASON_UNSUP_SERV_ADDR_RES);
}

/* An exclusive line is kept for as long as it takes. A shared one's term ends by itself. */
static void end_return(struct zf_cache *cache, struct zf_line *line,
                       const struct zf_host_completion *result)
{
    if (result->status == ZF_HOST_OK)
        cache->counts[line->dirty ? ZF_HOST_COUNT_WRITEBACKS : ZF_HOST_COUNT_RELEASES]++;
    else if (line->dirty || !is_final_refusal(result))
        note_failure(cache, line, result);
    line->stuck = result->status != ZF_HOST_OK && !is_final_refusal(result) &&
                  line->holding == ZF_HOLDS_EXCLUSIVE;
    line->due = line->stuck ? line->asked_at + STUCK_PAUSE : 0;
    if (line->stuck)
        return;
    cache->counts[ZF_HOST_COUNT_REFUSED_WRITEBACKS] += line->dirty && result->status != ZF_HOST_OK;
    line->holding = ZF_HOLDS_NOTHING;
    line->dirty = line->leaving = false;
}

static void ended(struct zf_bridge *bridge, const struct zf_operation *operation)
{
    struct zf_line *line = line_of(bridge, operation);

    bridge->cache->step++;
    /* A refusal may be the first sign that the home has restarted, and lost what was written. */
    if (operation->result.incarnation)
        zf_bridge_stream(bridge, line->name.peer)->incarnation = operation->result.incarnation;
    if (zf_opcode_returns_line(line->asking))
        end_return(bridge->cache, line, &operation->result);
    else
        end_fetch(bridge->cache, line, operation);
    line->asking = 0;
    if (line->holding != ZF_HOLDS_EXCLUSIVE)
        bridge->cache->owed--;
    stir(bridge, line);
}

static const struct zf_request_kind line_kind = {
    .ocl = ZF_OCL_P2P64,
    .no_data = true,
    .exactly_once = true,
    .impatient = true,
    .keyless = true,
    .locate = locate,
    .build = build,
    .take = take,
    .ended = ended,
};

/* 0 if it has nothing to ask of its home, now or at `due`. */
static unsigned next_opcode(const struct zf_line *line)
{
    if (line->asking)
        return 0;
    if (line->leaving || line->holding == ZF_HOLDS_EXCLUSIVE)
        return line->dirty ? ZF_OP_P2P_WRITEBACK : ZF_OP_P2P_RELEASE;
    return line->wanted;
}

static void attend(struct zf_bridge *bridge, struct zf_line *line, uint64_t now,
                   struct zf_operation ***place)
{
    struct zf_cache *cache = bridge->cache;
    unsigned opcode = next_opcode(line);

    if (!opcode)
        return;
    if (now < line->due && (line->stuck || !line->leaving)) {
        mark(cache, cache->timed, line);
        cache->timers_due = ZF_MIN(cache->timers_due, line->due);
        return;
    }
    if (line->holding != ZF_HOLDS_EXCLUSIVE)
        cache->owed++;
    line->asking = opcode;
    line->asked_at = now;
    /* The home may give it to another at any moment from now, whatever becomes of the answer. */
    if (zf_opcode_returns_line(opcode)) {
        line->usable_until = 0;
        line->leaving = true;
    }

    struct zf_operation_detail *detail = zf_operation_detail(
        bridge, zf_operation_start_own(bridge, &line_kind, ZF_LINE_SIZE, place));
    detail->opcode = opcode;
    detail->state[0] = line - cache->lines;
}

void zf_cache_tick(struct zf_bridge *bridge, uint64_t now)
{
    struct zf_cache *cache = bridge->cache;
    struct zf_operation **place = NULL;
    bool timers_ring = cache->timers_due <= now;

    cache->tick_step = ++cache->step;
    if (timers_ring)
        cache->timers_due = ZF_NEVER;
    for (size_t word = 0; word < ZF_COUNT(cache->stirred); word++) {
        uint64_t bits = cache->stirred[word] | (timers_ring ? cache->timed[word] : 0);

        cache->stirred[word] = 0;
        cache->timed[word] &= ~bits;
        for (; bits; bits &= bits - 1)
            attend(bridge, &cache->lines[word * 64 + __builtin_ctzll(bits)], now, &place);
    }
    bridge->cache_due = cache->timers_due;
}

/* One that overtakes its line's grant waits for that, so the line is used once before it goes. */
static enum zf_drop take_recall(struct zf_worker *worker, struct zf_endpoint *endpoint,
                                const struct zf_packet *packet)
{
    struct zf_bridge *bridge = ZF_CONTAINER(endpoint, struct zf_bridge, endpoint);
    enum zf_drop drop = zf_service_screen(endpoint, packet->bytes, false);
    struct zf_request request;

    if (drop)
        return drop;
    if (!zf_p2p_parse_request(packet->bytes, packet->size, &request) ||
        !(zf_packet_flags(packet->bytes) & ZF_FLAG_P2P_UN))
        return ZF_DROP_MALFORMED;

    struct zf_line_name name = {request.address, zf_arrival_peer(worker->ifaces, packet, 0),
                                zf_p2p_bank(request.header.tag)};
    struct zf_line *line = zf_cache_find(bridge->cache, name);
    if (!line || (!line->holding && !line->asking))
        return ZF_DROP_LINE_NOT_HELD;
    bridge->cache->counts[ZF_HOST_COUNT_RECALLS] += !line->leaving;
    zf_line_dismiss(bridge, line);
    return ZF_DROP_NONE;
}

const struct zf_service zf_recall_service = {ZF_OCL_P2P64, 1U << ZF_OP_P2P_RELEASE,
                                             .take = take_recall};
