/* Turns submissions into operations, and finished operations into completions. */
#include <limits.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/doorbell.h"
#include "base/host_queue_v1.h"
#include "dataplane/endpoint/p2p.h"

enum {
    REQUESTS_PER_TURN = 512
};

static struct zf_operation *allocate(struct zf_bridge *bridge)
{
    struct zf_operation *operation = bridge->free_operations;

    /* No session may have more than its share, so the table cannot run out. */
    if (!operation)
        return &bridge->tables->operations[bridge->operations_used++];
    bridge->free_operations = operation->next;
    return operation;
}

static void recycle(struct zf_bridge *bridge, struct zf_operation *operation)
{
    operation->ticket = 0;
    operation->next = bridge->free_operations;
    bridge->free_operations = operation;
}

static bool is_orphan(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    return operation->ticket && operation->ticket != bridge->seating->tickets[operation->seat];
}

static void abandon_orphans_requests(struct zf_bridge *bridge, struct zf_stream *stream)
{
    for (uint32_t number = stream->oldest; number != stream->next; number++) {
        const struct zf_flight *flight = zf_stream_find(stream, number);

        if (flight && is_orphan(bridge, &bridge->tables->operations[flight->operation]))
            zf_stream_abandon(stream, number);
    }
}

static void cancel_orphans(struct zf_bridge *bridge)
{
    struct zf_bridge_tables *tables = bridge->tables;
    struct zf_operation **link = &bridge->unsent_first;

    for (unsigned i = 0; i < bridge->timed_count; i++)
        abandon_orphans_requests(bridge, zf_bridge_stream(bridge, tables->timed[i]));
    while (*link) {
        if (is_orphan(bridge, *link))
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    bridge->unsent_end = link;
    for (unsigned i = 0; i < bridge->operations_used; i++) {
        if (is_orphan(bridge, &tables->operations[i]))
            recycle(bridge, &tables->operations[i]);
    }
}

void zf_operations_follow_sessions(struct zf_bridge *bridge)
{
    bridge->seating = atomic_load_explicit(&bridge->published_seating, memory_order_acquire);
    if (ZF_UNLIKELY(bridge->seating->version != bridge->seating_version)) {
        bridge->seating_version = bridge->seating->version;
        cancel_orphans(bridge);
    }
}

/* 0 for an op that does not exist. */
static unsigned opcode_for(uint32_t op)
{
    static const uint8_t opcodes[] = {
        [ZF_HOST_READ] = ZF_OP_READ,
        [ZF_HOST_LARGE_READ] = ZF_OP_READ,
        [ZF_HOST_WRITE] = ZF_OP_WRITE,
        [ZF_HOST_SEND] = ZF_OPERATION_SEND,
        [ZF_HOST_LISTEN] = ZF_OPERATION_LISTEN,
        [ZF_HOST_LISTEN_TIMED] = ZF_OPERATION_LISTEN_TIMED,
    };

    return op < ZF_COUNT(opcodes) ? opcodes[op] : 0;
}

static bool is_sound(const struct zf_host_submission *submission)
{
    return submission->size > 0 && submission->address <= UINT64_MAX - (submission->size - 1) &&
           !(submission->flags & ~ZF_HOST_FLAGS);
}

/* NULL if the bytes are not all in the buffer. */
static uint8_t *data_of(const struct zf_host_submission *submission,
                        const struct zf_session *session)
{
    bool fits = submission->offset <= session->data_size &&
                submission->size <= session->data_size - submission->offset;

    return fits ? session->data + submission->offset : NULL;
}

static enum zf_host_status start_of_kind(struct zf_bridge *bridge, struct zf_operation *operation,
                                         const struct zf_host_submission *submission,
                                         const struct zf_bank *bank)
{
    const struct zf_request_kind *kind =
        bank ? zf_bank_kind_for(bank, submission->op) : zf_request_kind_for(submission->op);
    struct zf_operation_detail *detail = zf_operation_detail(bridge, operation);

    if (bank && !kind)
        return ZF_HOST_OPCODE_OFF;
    operation->large = false;
    if (!kind || !is_sound(submission) || (!kind->no_data && !operation->data))
        return ZF_HOST_INVALID;
    operation->opcode = ZF_OPERATION_OF_KIND;
    *detail = (struct zf_operation_detail){kind, *submission, kind->ocl, kind->opcode};
    return kind->prepare ? kind->prepare(bridge, operation, detail) : ZF_HOST_OK;
}

static void start(struct zf_bridge *bridge, unsigned seat,
                  const struct zf_host_submission *submission)
{
    const struct zf_session *session = &bridge->seating->seats[seat]->session;
    struct zf_operation *operation = allocate(bridge);

    *operation = (struct zf_operation){
        .data = data_of(submission, session),
        .ticket = bridge->seating->tickets[seat],
        .address = submission->address,
        .size = submission->size,
        .seat = seat,
        .opcode = opcode_for(submission->op),
        .unsent = true,
        .persistent = submission->flags & ZF_HOST_PERSISTENT,
        .large = submission->op == ZF_HOST_LARGE_READ,
        .result = {.user = submission->user, .done = submission->size},
    };

    const struct zf_bank *bank = ZF_UNLIKELY(zf_endpoint_banks(&bridge->endpoint))
                                     ? zf_bank_at(&bridge->endpoint, submission->address)
                                     : NULL;
    if (ZF_UNLIKELY(bank || !operation->opcode || !operation->data || !is_sound(submission))) {
        enum zf_host_status status = start_of_kind(bridge, operation, submission, bank);

        if (status != ZF_HOST_OK)
            zf_operation_fail(operation, status, 0);
    }
    *bridge->unsent_end = operation;
    bridge->unsent_end = &operation->next;
}

/* The end of the bridge's own operations, which lead the unsent. */
static struct zf_operation **after_own(struct zf_bridge *bridge)
{
    struct zf_operation **link = &bridge->unsent_first;

    while (*link && !(*link)->ticket)
        link = &(*link)->next;
    return link;
}

struct zf_operation *zf_operation_start_own(struct zf_bridge *bridge,
                                            const struct zf_request_kind *kind, uint32_t size,
                                            struct zf_operation ***place)
{
    struct zf_operation **link = *place ? *place : after_own(bridge);
    struct zf_operation *operation = allocate(bridge);

    *operation = (struct zf_operation){.next = *link,
                                       .size = size,
                                       .seat = ZF_BRIDGE_SESSIONS_MAX,
                                       .opcode = ZF_OPERATION_OF_KIND,
                                       .unsent = true};
    *zf_operation_detail(bridge, operation) =
        (struct zf_operation_detail){.kind = kind, .ocl = kind->ocl, .opcode = kind->opcode};
    *link = operation;
    *place = &operation->next;
    if (!operation->next)
        bridge->unsent_end = &operation->next;
    return operation;
}

static uint32_t submissions_ready(const struct zf_session_state *attachment)
{
    uint32_t submitted =
        atomic_load_explicit(&attachment->session.queue->submitted, memory_order_acquire);
    uint32_t offered = submitted - attachment->taken;
    uint32_t room = ZF_HOST_QUEUE_DEPTH - (attachment->taken - attachment->completed);

    /* More than a ring's worth is no count at all, and following it would never end. */
    return offered <= ZF_HOST_QUEUE_DEPTH ? ZF_MIN(offered, room) : 0;
}

static bool has_queue_v1(const struct zf_session_state *attachment)
{
    return atomic_load_explicit(&attachment->queue_is_v1, memory_order_relaxed);
}

/* Reads it once: the program could change it between the check and the use. */
static struct zf_host_submission take_submission(struct zf_session_state *attachment)
{
    const volatile struct zf_host_queue *queue = attachment->session.queue;
    const volatile struct zf_host_queue_v1 *queue_v1 = (void *)attachment->session.queue;
    unsigned slot = attachment->taken++ % ZF_HOST_QUEUE_DEPTH;

    if (ZF_LIKELY(!has_queue_v1(attachment)))
        return queue->submissions[slot];

    struct zf_host_submission_v1 brief = queue_v1->submissions[slot];
    return (struct zf_host_submission){brief.user, brief.address, brief.offset, brief.size,
                                       brief.op};
}

unsigned zf_operations_take(struct zf_bridge *bridge)
{
    unsigned total = 0;

    for (uint64_t seats = bridge->seating->occupied; seats; seats &= seats - 1) {
        unsigned seat = __builtin_ctzll(seats);
        struct zf_session_state *attachment = bridge->seating->seats[seat];

        for (uint32_t ready = submissions_ready(attachment); ready; ready--, total++) {
            struct zf_host_submission submission = take_submission(attachment);

            start(bridge, seat, &submission);
        }
    }
    return total;
}

/* Receivers expect the pieces of one sender's message together. */
static bool is_amid_message(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    if (operation->opcode != ZF_OPERATION_OF_KIND)
        return operation->sent && operation->opcode == ZF_OPERATION_SEND;

    uint32_t op = zf_operation_detail(bridge, operation)->submission.op;
    return operation->sent && (op == ZF_HOST_MESSAGE || op == ZF_HOST_UNRELIABLE_MESSAGE);
}

static void send_to_the_back(struct zf_bridge *bridge, unsigned seat)
{
    struct zf_operation *moved = NULL, **moved_end = &moved, **link = &bridge->unsent_first;

    while (*link) {
        struct zf_operation *operation = *link;

        if (operation->seat != seat || is_amid_message(bridge, operation)) {
            link = &operation->next;
            continue;
        }
        *link = operation->next;
        *moved_end = operation;
        moved_end = &operation->next;
    }
    *moved_end = NULL;
    *link = moved;
    bridge->unsent_end = moved ? moved_end : link;
}

void zf_operations_take_turns(struct zf_bridge *bridge, unsigned sent)
{
    uint64_t seats = bridge->seating->occupied;

    bridge->sent_in_turn += sent;
    if (bridge->sent_in_turn < REQUESTS_PER_TURN)
        return;
    bridge->sent_in_turn = 0;

    const struct zf_operation *first = *after_own(bridge);
    if (first && seats & (seats - 1))
        send_to_the_back(bridge, first->seat);
}

bool zf_operations_may_rest(struct zf_bridge *bridge)
{
    for (uint64_t seats = bridge->seating->occupied; seats; seats &= seats - 1) {
        const struct zf_session_state *attachment = bridge->seating->seats[__builtin_ctzll(seats)];

        zf_doorbell_arm(&attachment->session.queue->worker_asleep);
        if (submissions_ready(attachment))
            return false;
    }
    return true;
}

void zf_operation_fail(struct zf_operation *operation, enum zf_host_status status, uint32_t offset)
{
    if (operation->result.status == ZF_HOST_OK || status == ZF_HOST_MEMORY_RESET)
        operation->result.status = status;
    operation->result.done = ZF_MIN(operation->result.done, ZF_MIN(offset, operation->sent));
}

void zf_operation_settle(struct zf_bridge *bridge, struct zf_operation *operation)
{
    if (operation->unsent || operation->waiting)
        return;
    if (ZF_UNLIKELY(!operation->ticket)) {
        zf_operation_detail(bridge, operation)->kind->ended(bridge, operation);
        recycle(bridge, operation);
        return;
    }
    if (ZF_UNLIKELY(operation->result.status) && operation->opcode == ZF_OPERATION_OF_KIND &&
        zf_operation_detail(bridge, operation)->kind->failed)
        zf_operation_detail(bridge, operation)->kind->failed(bridge, operation);

    struct zf_session_state *attachment = bridge->seating->seats[operation->seat];
    struct zf_host_queue_v1 *queue_v1 = (void *)attachment->session.queue;
    struct zf_host_completion *completions =
        has_queue_v1(attachment) ? queue_v1->completions : attachment->session.queue->completions;

    completions[attachment->completed++ % ZF_HOST_QUEUE_DEPTH] = operation->result;
    bridge->seats_with_news |= UINT64_C(1) << operation->seat;
    recycle(bridge, operation);
}

/* Not an eventfd, since a program could make any descriptor that it shares block the worker. */
static void wake_program(const struct zf_session_state *attachment)
{
    int bell = attachment->bell;

    if (bell >= 0)
        send(bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    else
        syscall(SYS_futex, &attachment->session.queue->completed, FUTEX_WAKE, INT_MAX, NULL, NULL,
                0);
}

void zf_operations_announce(struct zf_bridge *bridge)
{
    for (; bridge->seats_with_news; bridge->seats_with_news &= bridge->seats_with_news - 1) {
        const struct zf_session_state *attachment =
            bridge->seating->seats[__builtin_ctzll(bridge->seats_with_news)];
        struct zf_host_queue *queue = attachment->session.queue;

        atomic_store_explicit(&queue->completed, attachment->completed, memory_order_release);
        if (zf_doorbell_claim(&queue->program_asleep))
            wake_program(attachment);
    }
}
