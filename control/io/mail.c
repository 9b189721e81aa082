/* The unit's messages: those that come, and those that wait their turn to leave. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/io/private.h"

#define RETRY_INTERVAL (10 * ZF_MILLISECOND)
#define RETRY_PATIENCE (5 * ZF_SECOND)

enum {
    OFFERS = 128,
    SENDING_PER_GROUP = 64,
    UNSENT_PER_GROUP = ZF_IO_CONNECTIONS_MAX * ZF_IO_DEPTH_MAX,
};

static void offer(struct zf_io_unit *unit, uint64_t index)
{
    zf_io_lane_submit(&unit->lanes[ZF_IO_INBOX],
                      &(struct zf_host_submission){.user = index,
                                                   .offset = index * ZF_IO_MESSAGE_MAX,
                                                   .size = ZF_IO_MESSAGE_MAX,
                                                   .op = ZF_HOST_RECEIVE,
                                                   .argument = zf_io_context(ZF_IO_AGENT_CHANNEL)});
}

void zf_io_mail_start(struct zf_io_unit *unit)
{
    for (unsigned i = 0; i < OFFERS; i++)
        offer(unit, i);
    zf_io_lane_publish(&unit->lanes[ZF_IO_INBOX]);
}

static void free_letters(struct zf_io_letters *letters)
{
    for (struct zf_io_letter *letter; (letter = STAILQ_FIRST(letters)); free(letter))
        STAILQ_REMOVE_HEAD(letters, link);
}

void zf_io_mail_release(struct zf_io_unit *unit)
{
    for (unsigned i = 0; i < ZF_IO_PEER_GROUPS; i++)
        free_letters(&unit->groups[i].letters);
    for (unsigned i = 0; i < ZF_HOST_QUEUE_DEPTH; i++)
        free(unit->sending[i]);
    free_letters(&unit->put_off);
}

static bool dispatch(struct zf_io_unit *unit, uint64_t host, const struct zf_io_message *message)
{
    /* An answer on the agents' channel would be another unit's question. */
    if (message->answer_by > ZF_ENDPOINT_IFACES_MAX || message->channel == ZF_IO_AGENT_CHANNEL ||
        message->channel > ZF_IO_CHANNEL_MASK ||
        zf_io_group_of(unit, host)->unsent >= UNSENT_PER_GROUP)
        return false;
    switch (message->type) {
    case ZF_IO_GET_UNIT_INFO:
    case ZF_IO_GET_PROFILE:
    case ZF_IO_GET_SERVICES:
        zf_io_agent_answer(unit, host, message);
        return true;
    case ZF_IO_REQUEST:
    case ZF_IO_READY:
    case ZF_IO_PARAMETERS:
    case ZF_IO_PING:
    case ZF_IO_DISCONNECT:
        zf_io_connections_take(unit, host, message);
        return true;
    case ZF_IO_COMMAND:
        zf_io_block_take(unit, host, message);
        return true;
    default:
        return false;
    }
}

/* An offer fails only after the unit has lacked its context for seconds, so this cannot spin. */
void zf_io_mail_receive(struct zf_io_unit *unit)
{
    struct zf_io_lane *inbox = &unit->lanes[ZF_IO_INBOX];
    struct zf_host_completion arrival;
    struct zf_io_message message;

    while (zf_io_lane_reap(inbox, &arrival)) {
        const uint8_t *bytes = inbox->session->data + arrival.user * ZF_IO_MESSAGE_MAX;

        if (arrival.status == ZF_HOST_OK && (!zf_io_decode(bytes, arrival.done, &message) ||
                                             !dispatch(unit, arrival.value, &message)))
            unit->tallies[ZF_IO_TALLY_IGNORED]++;
        offer(unit, arrival.user);
    }
}

static void enqueue(struct zf_io_unit *unit, struct zf_io_letter *letter)
{
    struct zf_io_peer_group *group = zf_io_group_of(unit, letter->host);

    STAILQ_INSERT_TAIL(&group->letters, letter, link);
    group->unsent++;
    unit->unsent++;
}

void zf_io_post(struct zf_io_unit *unit, uint64_t host, uint64_t connection,
                const struct zf_io_message *message)
{
    struct zf_io_letter letter = {.host = host,
                                  .connection = connection,
                                  .posted_at = unit->now,
                                  .by = message->answer_by,
                                  .message = *message};

    enqueue(unit, zf_copy(&letter, sizeof(letter)));
}

static void send_letter(struct zf_io_unit *unit, struct zf_io_letter *letter)
{
    struct zf_io_lane *outbox = &unit->lanes[ZF_IO_OUTBOX];
    uint64_t index = 0;

    while (unit->sending[index])
        index++;
    unit->sending[index] = letter;
    unit->sending_count++;
    zf_io_group_of(unit, letter->host)->sending++;

    uint64_t offset = index * ZF_IO_MESSAGE_MAX;
    struct zf_host_submission submission = {
        .user = index,
        .offset = offset,
        .size = zf_io_encode(&letter->message, outbox->session->data + offset),
        .op = ZF_HOST_MESSAGE,
        .argument = zf_io_context(letter->message.channel),
        .second_address = letter->by,
        .operands = {letter->host},
    };
    zf_io_lane_submit(outbox, &submission);
}

static void send_for(struct zf_io_unit *unit, struct zf_io_peer_group *group)
{
    while (group->unsent && group->sending < SENDING_PER_GROUP &&
           unit->sending_count < ZF_HOST_QUEUE_DEPTH) {
        struct zf_io_letter *letter = STAILQ_FIRST(&group->letters);

        STAILQ_REMOVE_HEAD(&group->letters, link);
        group->unsent--;
        unit->unsent--;
        if (letter->connection && !zf_io_connection_find(unit, letter->connection))
            free(letter);
        else
            send_letter(unit, letter);
    }
}

/* The host hears by another interface that its path has failed, and need not wait to find out. */
static bool try_again(struct zf_io_unit *unit, struct zf_io_letter *letter, unsigned status)
{
    if (status == ZF_HOST_NO_ROUTE && letter->by && letter->detours++ < unit->interfaces) {
        letter->by = zf_io_next_by(unit, letter->by);
        enqueue(unit, letter);
        return true;
    }
    if (status != ZF_HOST_NOT_READY || unit->now - letter->posted_at > RETRY_PATIENCE)
        return false;
    STAILQ_INSERT_TAIL(&unit->put_off, letter, link);
    unit->retry_at = ZF_MIN(unit->retry_at, unit->now + RETRY_INTERVAL);
    return true;
}

static void conclude(struct zf_io_unit *unit, const struct zf_host_completion *completion)
{
    struct zf_io_letter *letter = unit->sending[completion->user];
    struct zf_io_connection *connection = zf_io_connection_find(unit, letter->connection);

    unit->sending[completion->user] = NULL;
    unit->sending_count--;
    zf_io_group_of(unit, letter->host)->sending--;
    if (completion->status != ZF_HOST_OK && try_again(unit, letter, completion->status))
        return;
    if (completion->status != ZF_HOST_OK && connection)
        zf_io_connection_end(unit, connection, ZF_IO_TALLY_LOST);
    free(letter);
}

void zf_io_mail_send(struct zf_io_unit *unit)
{
    struct zf_host_completion completion;

    while (zf_io_lane_reap(&unit->lanes[ZF_IO_OUTBOX], &completion))
        conclude(unit, &completion);
    if (unit->retry_at <= unit->now) {
        unit->retry_at = ZF_NEVER;
        for (struct zf_io_letter *letter; (letter = STAILQ_FIRST(&unit->put_off));) {
            STAILQ_REMOVE_HEAD(&unit->put_off, link);
            enqueue(unit, letter);
        }
    }
    for (unsigned i = 0; unit->unsent && i < ZF_IO_PEER_GROUPS; i++)
        send_for(unit, &unit->groups[i]);
}
