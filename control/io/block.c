/*
 * The block service. A write's data is fetched whole before any of it goes to the disk, so one
 * whose path fails changes nothing. A read's is all in the host's buffer before it is answered.
 */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/io/private.h"

enum {
    SLOTS_PER_CONNECTION = 16,
    SLOTS_PER_GROUP = ZF_IO_SLOTS / 4,
};

static bool moves_data(const struct zf_io_command *command)
{
    return command->op == ZF_IO_READ || command->op == ZF_IO_WRITE;
}

static bool lies_within(uint64_t offset, uint64_t size, uint64_t whole)
{
    return offset <= whole && size <= whole - offset;
}

static enum zf_io_status check(const struct zf_io_connection *connection,
                               const struct zf_io_command *command, const struct zf_io_disk *disk)
{
    const struct zf_io_request *window = &connection->request.request;

    if (connection->state != ZF_IO_IN_USE || command->op < ZF_IO_INQUIRE ||
        command->op > ZF_IO_FLUSH || command->flags & ~ZF_IO_DURABLE)
        return ZF_IO_INVALID;
    if (!disk)
        return ZF_IO_NO_UNIT;
    if (connection->tasks >= connection->depth)
        return ZF_IO_NO_RESOURCES;
    if (!moves_data(command))
        return ZF_IO_OK;
    if (!command->size || command->size > connection->transfer ||
        !lies_within(command->address - window->address, command->size, window->size))
        return ZF_IO_INVALID;
    if (!lies_within(command->offset, command->size, disk->backing.size))
        return ZF_IO_OUT_OF_RANGE;
    return command->op == ZF_IO_WRITE && disk->backing.read_only ? ZF_IO_READ_ONLY : ZF_IO_OK;
}

static struct zf_io_message response_to(const struct zf_io_message *message,
                                        const struct zf_io_disk *disk, enum zf_io_status status)
{
    struct zf_io_message response = zf_io_answer_to(message, ZF_IO_RESPONSE, status);

    response.response.op = message->command.op;
    response.response.unit = message->command.unit;
    response.response.flags = disk && disk->backing.read_only ? ZF_IO_UNIT_READ_ONLY : 0;
    response.response.unit_size = disk ? disk->backing.size : 0;
    return response;
}

void zf_io_block_take(struct zf_io_unit *unit, uint64_t host, const struct zf_io_message *message)
{
    const struct zf_io_command *command = &message->command;
    struct zf_io_connection *connection = zf_io_connection_of(unit, host, message);
    struct zf_io_disk *disk = connection && command->unit < connection->controller->disk_count
                                  ? &connection->controller->disks[command->unit]
                                  : NULL;
    enum zf_io_status status = connection ? check(connection, command, disk) : ZF_IO_NO_CONNECTION;

    if (status != ZF_IO_OK || command->op == ZF_IO_INQUIRE) {
        struct zf_io_message response = response_to(message, disk, status);

        zf_io_post(unit, host, connection ? connection->id : 0, &response);
        return;
    }

    struct zf_io_task *task = zf_alloc(1, sizeof(*task));
    *task = (struct zf_io_task){.connection = connection, .disk = disk, .message = *message};
    STAILQ_INSERT_TAIL(&connection->waiting, task, link);
    connection->tasks++;
}

void zf_io_block_drop_waiting(struct zf_io_connection *connection)
{
    for (struct zf_io_task *task; (task = STAILQ_FIRST(&connection->waiting)); free(task)) {
        STAILQ_REMOVE_HEAD(&connection->waiting, link);
        connection->tasks--;
    }
}

void zf_io_block_release(struct zf_io_unit *unit)
{
    for (unsigned i = 0; i < unit->connections_end; i++)
        zf_io_block_drop_waiting(&unit->connections[i]);
    for (unsigned i = 0; i < ZF_IO_SLOTS; i++)
        free(unit->slots[i]);
}

static void finish(struct zf_io_unit *unit, struct zf_io_task *task, enum zf_io_status status)
{
    struct zf_io_connection *connection = task->connection;
    struct zf_io_message response = response_to(&task->message, task->disk, status);

    unit->slots[task->slot] = NULL;
    unit->slots_used--;
    zf_io_group_of(unit, connection->host)->slots--;
    connection->slots--;
    connection->tasks--;
    free(task);
    if (connection->state == ZF_IO_ENDED)
        zf_io_connection_settle(unit, connection);
    else
        zf_io_post(unit, connection->host, connection->id, &response);
}

static void move_data(struct zf_io_unit *unit, const struct zf_io_task *task)
{
    const struct zf_io_command *command = &task->message.command;
    const struct zf_io_request *request = &task->connection->request.request;
    struct zf_host_submission submission = {
        .user = task->slot,
        .address = command->address,
        .offset = (uint64_t)task->slot * ZF_IO_TRANSFER_MAX,
        .size = command->size,
        .op = command->op == ZF_IO_WRITE ? ZF_HOST_PEER_READ : ZF_HOST_PEER_WRITE,
        .second_address = request->primary.unit,
        .operands = {task->connection->host, request->rkey},
    };

    zf_io_lane_submit(&unit->lanes[ZF_IO_DATA], &submission);
}

static void go_to_disk(struct zf_io_task *task)
{
    task->connection->at_disks++;
    zf_io_disk_give(task);
}

static void after_move(struct zf_io_unit *unit, const struct zf_host_completion *completion)
{
    struct zf_io_task *task = unit->slots[completion->user];

    if (completion->status != ZF_HOST_OK)
        finish(unit, task,
               completion->status == ZF_HOST_REFUSED ? ZF_IO_BUFFER_REFUSED : ZF_IO_PATH_FAILED);
    else if (task->message.command.op == ZF_IO_WRITE && task->connection->state != ZF_IO_ENDED)
        go_to_disk(task);
    else
        finish(unit, task, ZF_IO_OK);
}

static void after_disk(struct zf_io_unit *unit, struct zf_io_task *task)
{
    task->connection->at_disks--;
    if (task->status == ZF_IO_OK && task->message.command.op == ZF_IO_READ &&
        task->connection->state != ZF_IO_ENDED)
        move_data(unit, task);
    else
        finish(unit, task, task->status);
}

/* The lowest slot, whose pages are the likeliest to be in the cache. */
static bool start_next(struct zf_io_unit *unit, struct zf_io_connection *connection)
{
    struct zf_io_task *task = STAILQ_FIRST(&connection->waiting);
    struct zf_io_peer_group *group = zf_io_group_of(unit, connection->host);

    if (!task || unit->slots_used == ZF_IO_SLOTS || connection->slots == SLOTS_PER_CONNECTION ||
        group->slots == SLOTS_PER_GROUP)
        return false;
    STAILQ_REMOVE_HEAD(&connection->waiting, link);
    while (unit->slots[task->slot])
        task->slot++;
    task->data = unit->lanes[ZF_IO_DATA].session->data + (size_t)task->slot * ZF_IO_TRANSFER_MAX;
    unit->slots[task->slot] = task;
    unit->slots_used++;
    group->slots++;
    connection->slots++;
    if (task->message.command.op == ZF_IO_WRITE)
        move_data(unit, task);
    else
        go_to_disk(task);
    return true;
}

/* Connections take turns, and the next round begins after the last that got a slot. */
static void deal_slots(struct zf_io_unit *unit)
{
    for (unsigned idle = 0, at = unit->turn; idle < unit->connections_end;) {
        at = (at + 1) % unit->connections_end;
        idle++;
        if (start_next(unit, &unit->connections[at])) {
            unit->turn = at;
            idle = 0;
        }
    }
}

void zf_io_block_advance(struct zf_io_unit *unit)
{
    struct zf_io_tasks done = STAILQ_HEAD_INITIALIZER(done);
    struct zf_host_completion completion;

    while (zf_io_lane_reap(&unit->lanes[ZF_IO_DATA], &completion))
        (completion.user & ZF_IO_PROBE ? zf_io_probe_done : after_move)(unit, &completion);
    pthread_mutex_lock(&unit->lock);
    STAILQ_CONCAT(&done, &unit->done);
    pthread_mutex_unlock(&unit->lock);
    for (struct zf_io_task *task; (task = STAILQ_FIRST(&done));) {
        STAILQ_REMOVE_HEAD(&done, link);
        after_disk(unit, task);
    }
    deal_slots(unit);
}
