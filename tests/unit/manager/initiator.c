#include "tests/unit/manager/initiator.h"

#include <string.h>
#include <unistd.h>

enum {
    OFFERS = 96,
    OWN = OFFERS, /* the `user` of whatever is not an offer */
    OUTGOING_AT = WINDOW_SIZE + OFFERS * ZF_IO_MESSAGE_MAX,
};

void initiator_pause(void)
{
    rig_run_for(ZF_MILLISECOND);
    usleep(20);
}

static void offer(struct initiator *host, uint64_t index)
{
    zf_io_lane_submit(
        &host->lane, &(struct zf_host_submission){index, 0, WINDOW_SIZE + index * ZF_IO_MESSAGE_MAX,
                                                  ZF_IO_MESSAGE_MAX, ZF_HOST_RECEIVE,
                                                  .argument = zf_io_context(host->channel)});
    zf_io_lane_publish(&host->lane);
}

/* True if what completed was no offer. */
static bool poll_once(struct initiator *host, struct zf_host_completion *completion)
{
    if (!zf_io_lane_reap(&host->lane, completion)) {
        initiator_pause();
        return false;
    }
    if (completion->user == OWN)
        return true;
    if (completion->status == ZF_HOST_OK) {
        ck_assert_uint_lt(host->arrived_count, ZF_COUNT(host->arrived));
        ck_assert_uint_eq(completion->value, host->unit);
        ck_assert(zf_io_decode(host->window + WINDOW_SIZE + completion->user * ZF_IO_MESSAGE_MAX,
                               completion->done, &host->arrived[host->arrived_count++]));
    }
    offer(host, completion->user);
    return false;
}

static struct zf_host_completion perform(struct initiator *host,
                                         struct zf_host_submission submission)
{
    struct zf_host_completion completion;

    submission.user = OWN;
    zf_io_lane_submit(&host->lane, &submission);
    zf_io_lane_publish(&host->lane);
    while (!poll_once(host, &completion))
        continue;
    return completion;
}

void initiator_expose(struct initiator *host)
{
    struct zf_host_completion completion =
        perform(host, (struct zf_host_submission){.size = WINDOW_SIZE,
                                                  .op = ZF_HOST_EXPOSE,
                                                  .operands = {host->unit, ++host->request.rkey}});

    ck_assert_int_eq(completion.status, ZF_HOST_OK);
    host->channel = completion.value;
    host->request.address = zf_io_window(host->channel);
}

void initiator_open(struct initiator *host, const char *bridge, const char *unit)
{
    const struct zf_component_spec *spec = &rig.topology->components[rig_index(unit)];
    static uint64_t nexus;
    struct zf_error error;

    *host = (struct initiator){
        .bridge = zf_fabric_hosted(rig.fabric, rig_index(bridge))->bridge,
        .unit = spec->serial,
        .by = zf_io_by(0),
        .request = {.controller = spec->io.controllers[0].guid,
                    .port = spec->io.ports[0],
                    .nexus = ++nexus,
                    .version = ZF_IO_BLOCK_VERSION,
                    .rkey = 0x12345678,
                    .size = WINDOW_SIZE},
    };
    ck_assert(zf_io_lane_open(&host->lane, host->bridge, OUTGOING_AT + ZF_IO_MESSAGE_MAX, &error));
    host->window = host->lane.session->data;
    initiator_expose(host);
    for (unsigned i = 0; i < OFFERS; i++)
        offer(host, i);
}

void initiator_close(struct initiator *host)
{
    zf_bridge_detach(host->bridge, host->lane.session);
}

unsigned initiator_send(struct initiator *host, struct zf_io_message message)
{
    uint8_t bytes[ZF_IO_MESSAGE_MAX];

    message.answer_by = host->by;
    message.channel = host->channel;
    message.connection = host->connection;
    return initiator_send_bytes(host, bytes, zf_io_encode(&message, bytes));
}

unsigned initiator_send_bytes(struct initiator *host, const uint8_t *bytes, size_t size)
{
    struct zf_host_submission send = {.offset = OUTGOING_AT,
                                      .size = size,
                                      .op = ZF_HOST_MESSAGE,
                                      .argument = zf_io_context(ZF_IO_AGENT_CHANNEL),
                                      .second_address = host->by,
                                      .operands = {host->unit}};
    unsigned status;

    memcpy(host->window + OUTGOING_AT, bytes, size);
    while ((status = perform(host, send).status) == ZF_HOST_NOT_READY)
        continue;
    return status;
}

struct zf_io_message initiator_next(struct initiator *host)
{
    struct zf_host_completion completion;

    while (!host->arrived_count)
        poll_once(host, &completion);
    return host->arrived[--host->arrived_count];
}

struct zf_io_message initiator_ask(struct initiator *host, struct zf_io_message question)
{
    ck_assert_int_eq(initiator_send(host, question), ZF_HOST_OK);
    return initiator_next(host);
}

void initiator_connect(struct initiator *host)
{
    host->request.service_id =
        initiator_ask(host, (struct zf_io_message){ZF_IO_GET_SERVICES}).services.entries[0].id;
    host->request.generation++;
    host->request.primary = (struct zf_io_path_ends){host->by, host->by};

    struct zf_io_message reply =
        initiator_ask(host, (struct zf_io_message){ZF_IO_REQUEST, .request = host->request});
    ck_assert_int_eq(reply.type, ZF_IO_REPLY);
    host->connection = reply.connection;
    ck_assert_int_eq(initiator_send(host, (struct zf_io_message){ZF_IO_READY}), ZF_HOST_OK);
    reply = initiator_ask(
        host, (struct zf_io_message){ZF_IO_PARAMETERS, .parameters = {0, 1000, UINT32_MAX}});
    ck_assert_int_eq(reply.status, ZF_IO_OK);
    ck_assert_uint_eq(reply.parameters.depth, ZF_IO_DEPTH_MAX);
    ck_assert_uint_eq(reply.parameters.transfer, ZF_IO_TRANSFER_MAX);
}

struct zf_io_message initiator_command(const struct initiator *host, enum zf_io_op op,
                                       uint64_t offset, uint32_t size, uint32_t at)
{
    return (struct zf_io_message){
        ZF_IO_COMMAND,
        .command = {op, .size = size, .offset = offset, .address = host->request.address + at}};
}
