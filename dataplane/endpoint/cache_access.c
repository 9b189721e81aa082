/* Carries out programs' operations on coherent banks, line by line in the bridge's cache. */
#include "dataplane/endpoint/atomics.h"
#include "dataplane/endpoint/cache.h"
#include "dataplane/wire/atomic.h"

enum {
    LINES_AHEAD = 32,   /* that one operation asks for together */
    LINES_PER_CALL = 8, /* so that a call costs about as much as a request */
};

/* In an operation's `state`. */
enum {
    FIRST_STEP,
    WAITS_AT_STEP,
    BEGAN, /* a time after it was submitted */
};

/* One operation's turn. */
struct turn {
    struct zf_bridge *bridge;
    struct zf_operation *operation;
    struct zf_operation_detail *detail;
    uint64_t now;
};

/* The part of an operation that lies in one line. */
struct part {
    const struct zf_bank *bank; /* NULL unless the address is in a coherent one */
    struct zf_line_name name;
    uint32_t start; /* in the line */
    uint32_t size;
    unsigned opcode; /* that gets the line as it needs it */
};

static unsigned opcode_for(const struct zf_operation_detail *detail, uint32_t size)
{
    switch (detail->submission.op) {
    case ZF_HOST_WRITE:
        return size == ZF_LINE_SIZE ? ZF_OP_P2P_EXCLUSIVE : ZF_OP_P2P_READ_EXCLUSIVE;
    case ZF_HOST_ATOMIC:
        return detail->opcode == ZF_OP_ATOMIC_FETCH ? ZF_OP_P2P_READ_SHARED
                                                    : ZF_OP_P2P_READ_EXCLUSIVE;
    case ZF_HOST_CACHE:
        return detail->submission.argument == ZF_HOST_CACHE_OWN ? ZF_OP_P2P_READ_EXCLUSIVE
                                                                : ZF_OP_P2P_READ_SHARED;
    default:
        return ZF_OP_P2P_READ_SHARED;
    }
}

static struct part part_at(const struct turn *turn, uint32_t done)
{
    uint64_t address = turn->operation->address + done;
    const struct zf_bank *bank = zf_bank_at(&turn->bridge->endpoint, address);

    if (!bank || !bank->coherent)
        return (struct part){0};

    uint64_t offset = address - bank->base;
    uint32_t start = offset % ZF_LINE_SIZE;
    uint32_t size = ZF_MIN(ZF_LINE_SIZE - start, turn->operation->size - done);
    return (struct part){
        bank,
        {offset - start, zf_peer_direct(bank->iface, bank->responder), bank->number},
        start,
        size,
        opcode_for(turn->detail, size),
    };
}

/*
 * The term need only have reached into the operation, which then takes effect at a moment that
 * they share. So a line serves those who asked for it, however slow its link.
 */
static bool serves(const struct turn *turn, const struct zf_line *line, unsigned opcode)
{
    return turn->detail->state[BEGAN] < line->usable_until &&
           (line->filled || opcode == ZF_OP_P2P_EXCLUSIVE) &&
           (line->holding == ZF_HOLDS_EXCLUSIVE || opcode == ZF_OP_P2P_READ_SHARED) &&
           line->incarnation == zf_bridge_stream(turn->bridge, line->name.peer)->incarnation;
}

static void apply_atomic(const struct turn *turn, struct zf_line *line, const struct part *part)
{
    const struct zf_host_submission *submission = &turn->detail->submission;
    struct zf_atomic_terms terms = {submission->operands[0], submission->operands[1],
                                    submission->argument & ZF_HOST_ATOMIC_SIGNED};
    uint8_t word[sizeof(uint64_t)] = {0};

    memcpy(word, line->bytes + part->start, part->size);

    uint64_t before = turn->operation->result.value = zf_load64(word);
    uint64_t after = zf_atomic_outcome(turn->detail->opcode, part->size, &terms, before);
    if (after == before)
        return;
    zf_store64(word, after);
    memcpy(line->bytes + part->start, word, part->size);
    line->dirty = true;
}

static void use(const struct turn *turn, struct zf_line *line, const struct part *part)
{
    struct zf_operation *operation = turn->operation;
    uint32_t op = turn->detail->submission.op;

    if (operation->peer == line->name.peer && operation->result.incarnation != line->incarnation) {
        zf_operation_fail(operation, ZF_HOST_MEMORY_RESET, 0);
        return;
    }
    if (op == ZF_HOST_ATOMIC) {
        apply_atomic(turn, line, part);
    } else if (op == ZF_HOST_WRITE) {
        memcpy(line->bytes + part->start, operation->data + operation->sent, part->size);
        line->filled = line->dirty = true;
    } else if (op != ZF_HOST_CACHE) {
        memcpy(operation->data + operation->sent, line->bytes + part->start, part->size);
    }
    line->used_step = turn->bridge->cache->step;
    turn->bridge->cache->counts[ZF_HOST_COUNT_ACCESSES] += op != ZF_HOST_CACHE;
    operation->peer = line->name.peer;
    operation->result.incarnation = line->incarnation;
    operation->result.accepted = 1;
    operation->sent += part->size;
}

/* Whether a request that the operation depends on has failed since it began. */
static bool has_failed(const struct turn *turn, const struct zf_line *line, unsigned opcode)
{
    const struct zf_line_failure *failure = &line->failure;
    bool blocks_all = zf_opcode_returns_line(failure->opcode) &&
                      (line->stuck || failure->status != ZF_HOST_REFUSED);

    return failure->step > turn->detail->state[FIRST_STEP] &&
           (failure->opcode == opcode || blocks_all);
}

static void fail_with(const struct turn *turn, const struct zf_line *line)
{
    turn->operation->result.reason = line->failure.reason;
    zf_operation_fail(turn->operation, line->failure.status, turn->operation->sent);
}

/* False if it has no place, and none can be freed. */
static bool ask_for(const struct turn *turn, const struct part *part)
{
    struct zf_line *line = zf_cache_find(turn->bridge->cache, part->name);
    bool hopeless = false;

    if (!line)
        line = zf_cache_place(turn->bridge, part->name, &part->bank->page, &hopeless);
    if (line && !serves(turn, line, part->opcode) && !has_failed(turn, line, part->opcode))
        zf_line_want(turn->bridge, line, part->opcode, turn->now);
    return line || !hopeless;
}

static void ask_ahead(const struct turn *turn, uint32_t done)
{
    for (unsigned i = 0; i < LINES_AHEAD && done < turn->operation->size; i++) {
        struct part part = part_at(turn, done);

        if (!part.bank)
            return;
        ask_for(turn, &part);
        done += part.size;
    }
}

/* Uses the operation's next line, or fails it. False if it has to wait. */
static bool take_next_line(const struct turn *turn)
{
    struct zf_operation *operation = turn->operation;
    struct part part = part_at(turn, operation->sent);

    if (!part.bank) {
        zf_operation_fail(operation, ZF_HOST_UNMAPPED, operation->sent);
        return true;
    }
    operation->result.responder = zf_peer_cid(part.name.peer);

    struct zf_line *line = zf_cache_find(turn->bridge->cache, part.name);
    if (line && serves(turn, line, part.opcode)) {
        use(turn, line, &part);
    } else if (line && has_failed(turn, line, part.opcode)) {
        fail_with(turn, line);
    } else if (!ask_for(turn, &part)) {
        zf_operation_fail(operation, ZF_HOST_NOT_READY, operation->sent);
    } else {
        ask_ahead(turn, operation->sent + part.size);
        return false;
    }
    return true;
}

static bool take_lines(const struct turn *turn)
{
    const struct zf_operation *operation = turn->operation;

    for (unsigned i = 0; i < LINES_PER_CALL; i++) {
        if (!take_next_line(turn))
            return i > 0;
        if (operation->sent == operation->size || operation->result.status != ZF_HOST_OK)
            break;
    }
    return true;
}

/* A range may be far larger than the cache, so it is the cache that is searched. */
static bool return_lines(const struct turn *turn, struct zf_line_name first, uint64_t span,
                         bool only_dirty)
{
    struct zf_line *lines = turn->bridge->cache->lines;
    struct zf_host_completion *result = &turn->operation->result;
    bool done = true;

    /* So that a program learns of a restart that took its changes before it asked for this. */
    result->responder = zf_peer_cid(first.peer);
    result->incarnation = zf_bridge_stream(turn->bridge, first.peer)->incarnation;
    for (struct zf_line *line = lines; line < lines + ZF_CACHE_LINES; line++) {
        if (line->name.peer != first.peer || line->name.bank != first.bank ||
            line->name.address - first.address >= span)
            continue;
        if (has_failed(turn, line, ZF_OP_P2P_WRITEBACK)) {
            fail_with(turn, line);
            return true;
        }
        if (line->holding && line->granted_step <= turn->detail->state[FIRST_STEP] &&
            (line->dirty || !only_dirty)) {
            zf_line_dismiss(turn->bridge, line);
            done = false;
        }
    }
    if (done)
        turn->operation->sent = turn->operation->size;
    return done;
}

static enum zf_host_line_state state_of(const struct turn *turn, const struct zf_line *line)
{
    if (line && line->dirty)
        return ZF_HOST_LINE_MODIFIED;
    if (!line || !serves(turn, line, ZF_OP_P2P_READ_SHARED))
        return ZF_HOST_LINE_ABSENT;
    return line->holding == ZF_HOLDS_SHARED ? ZF_HOST_LINE_SHARED : ZF_HOST_LINE_EXCLUSIVE;
}

static bool act(const struct turn *turn)
{
    const struct zf_host_submission *submission = &turn->detail->submission;
    struct zf_operation *operation = turn->operation;
    struct zf_cache *cache = turn->bridge->cache;
    struct part first = part_at(turn, 0);

    if (!first.bank || submission->argument <= ZF_HOST_CACHE_OWN)
        return take_lines(turn);
    if (submission->argument <= ZF_HOST_CACHE_RELEASE)
        return return_lines(turn, first.name, (uint64_t)first.start + operation->size,
                            submission->argument == ZF_HOST_CACHE_WRITE_BACK);
    operation->result.value = submission->argument == ZF_HOST_CACHE_STATE
                                  ? state_of(turn, zf_cache_find(cache, first.name))
                                  : cache->counts[submission->operands[0]];
    operation->sent = operation->size;
    return true;
}

/* A Persistent Flush is of a whole bank, whichever of its bytes it names. */
static bool flush(const struct turn *turn)
{
    struct part first = part_at(turn, 0);

    if (!first.bank)
        return take_lines(turn);
    first.name.address = 0;
    return return_lines(turn, first.name, first.bank->size, true);
}

static bool take_turn(const struct turn *turn)
{
    switch (turn->detail->submission.op) {
    case ZF_HOST_CACHE:
        return act(turn);
    case ZF_HOST_PERSIST:
        return flush(turn);
    default:
        return take_lines(turn);
    }
}

static bool advance(struct zf_worker *worker, struct zf_bridge *bridge,
                    struct zf_operation *operation)
{
    struct turn turn = {bridge, operation, zf_operation_detail(bridge, operation), worker->now};
    const struct zf_cache *cache = bridge->cache;
    uint64_t *state = turn.detail->state;

    /* The round that took it read the clock before that, and the worker may have stalled since. */
    if (cache->tick_step <= state[FIRST_STEP] || cache->step == state[WAITS_AT_STEP])
        return false;
    if (!state[BEGAN])
        state[BEGAN] = worker->now;
    if (!zf_endpoint_settings(&bridge->endpoint)->up) {
        zf_operation_fail(operation, ZF_HOST_BRIDGE_DOWN, operation->sent);
        return true;
    }
    if (take_turn(&turn))
        return true;
    state[WAITS_AT_STEP] = cache->step;
    return false;
}

static enum zf_host_status prepare(struct zf_bridge *bridge,
                                   struct zf_operation *operation ZF_UNUSED,
                                   struct zf_operation_detail *detail)
{
    detail->state[FIRST_STEP] = bridge->cache->step;
    bridge->cache_due = 0;
    return ZF_HOST_OK;
}

static enum zf_host_status prepare_atomic(struct zf_bridge *bridge, struct zf_operation *operation,
                                          struct zf_operation_detail *detail)
{
    enum zf_host_status status = zf_atomic_kind.prepare(bridge, operation, detail);
    const struct zf_bank *bank = zf_bank_at(&bridge->endpoint, operation->address);

    if (status != ZF_HOST_OK)
        return status;
    if ((operation->address | (bank ? bank->base : 0)) % operation->size)
        return ZF_HOST_MISALIGNED;
    return prepare(bridge, operation, detail);
}

static enum zf_host_status prepare_action(struct zf_bridge *bridge, struct zf_operation *operation,
                                          struct zf_operation_detail *detail)
{
    if (detail->submission.argument >= ZF_HOST_CACHE_ACTIONS ||
        detail->submission.operands[0] >= ZF_HOST_CACHE_COUNTERS)
        return ZF_HOST_INVALID;
    return prepare(bridge, operation, detail);
}

const struct zf_request_kind zf_cached_access_kind = {.prepare = prepare, .advance = advance};
const struct zf_request_kind zf_cached_atomic_kind = {
    .no_data = true, .prepare = prepare_atomic, .advance = advance};
const struct zf_request_kind zf_cache_flush_kind = {
    .no_data = true, .prepare = prepare, .advance = advance};
const struct zf_request_kind zf_cache_action_kind = {
    .no_data = true, .prepare = prepare_action, .advance = advance};
