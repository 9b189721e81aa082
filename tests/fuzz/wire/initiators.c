/* Hosts that say anything to the IO unit. Each has a window open to it, and takes what it answers.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "control/io/private.h"
#include "dataplane/endpoint/bridge.h"
#include "tests/fuzz/wire/lab.h"

enum {
    HOSTS = 2,
    OFFERS = 8,
    SENDINGS = 128,
    OWN = OFFERS, /* the `user` of whatever is not an offer */
    GAP = 4096,   /* after the window */
    OFFERS_AT = LAB_WINDOW_SIZE + GAP,
    SENDINGS_AT = OFFERS_AT + OFFERS * ZF_IO_MESSAGE_MAX,
};

struct host {
    struct zf_io_lane lane;
    uint32_t channel;
    unsigned sent;
};

struct initiators {
    struct zf_io_unit *unit;
    uint64_t serial;
    struct host hosts[HOSTS];
    unsigned host_count;
    uint64_t connections[8];
    unsigned connection_count;
    unsigned successes;
};

static void submit(struct host *host, struct zf_host_submission submission)
{
    zf_io_lane_submit(&host->lane, &submission);
    zf_io_lane_publish(&host->lane);
}

static void offer(struct host *host, uint64_t index)
{
    submit(host, (struct zf_host_submission){index, 0, OFFERS_AT + index * ZF_IO_MESSAGE_MAX,
                                             ZF_IO_MESSAGE_MAX, ZF_HOST_RECEIVE,
                                             .argument = zf_io_context(host->channel)});
}

static void start_host(struct host *host, struct zf_bridge *bridge)
{
    struct zf_host_completion completion;
    struct zf_error error;

    host->lane.session =
        zf_bridge_attach(bridge, SENDINGS_AT + SENDINGS * ZF_IO_MESSAGE_MAX, &error);
    ck_assert_msg(host->lane.session, "%s", error.text);
    submit(host,
           (struct zf_host_submission){.size = LAB_WINDOW_SIZE,
                                       .op = ZF_HOST_EXPOSE,
                                       .operands = {lab->initiators->serial, LAB_WINDOW_RKEY}});
    lab_settle();
    ck_assert(zf_io_lane_reap(&host->lane, &completion) && completion.status == ZF_HOST_OK);
    host->channel = completion.value;
    for (unsigned i = 0; i < OFFERS; i++)
        offer(host, i);
}

void initiators_start(void)
{
    struct initiators *all = lab->initiators = zf_alloc(1, sizeof(*all));
    const struct zf_component_spec *specs = lab->topology->components;

    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        if (specs[i].kind == ZF_KIND_IO)
            *all = (struct initiators){lab_hosted(i)->io, specs[i].serial};
    }
    for (uint32_t i = 0; all->unit && i < lab->topology->component_count; i++) {
        if (specs[i].kind == ZF_KIND_BRIDGE && all->host_count < HOSTS) {
            start_host(&all->hosts[all->host_count], lab_hosted(i)->bridge);
            all->host_count++;
        }
    }
}

void initiators_stop(void)
{
    for (unsigned i = 0; i < lab->initiators->host_count; i++)
        ASAN_UNPOISON_MEMORY_REGION(lab->initiators->hosts[i].lane.session->data + LAB_WINDOW_SIZE,
                                    GAP);
    free(lab->initiators);
}

void initiators_guard(void)
{
    for (unsigned i = 0; i < lab->initiators->host_count; i++)
        ASAN_POISON_MEMORY_REGION(lab->initiators->hosts[i].lane.session->data + LAB_WINDOW_SIZE,
                                  GAP);
}

static void take_answer(const uint8_t *bytes, size_t size)
{
    struct initiators *all = lab->initiators;
    struct zf_io_message answer;

    if (!zf_io_decode(bytes, size, &answer))
        return;
    if (answer.type == ZF_IO_REPLY)
        all->connections[all->connection_count++ % ZF_COUNT(all->connections)] = answer.connection;
    all->successes += answer.status == ZF_IO_OK;
}

void initiators_turn(void)
{
    struct zf_host_completion completion;

    for (unsigned i = 0; lab->initiators && i < lab->initiators->host_count; i++) {
        struct host *host = &lab->initiators->hosts[i];

        while (zf_io_lane_reap(&host->lane, &completion)) {
            if (completion.user == OWN)
                continue;
            if (completion.status == ZF_HOST_OK) {
                ck_assert_uint_le(completion.done, ZF_IO_MESSAGE_MAX);
                take_answer(host->lane.session->data + OFFERS_AT +
                                completion.user * ZF_IO_MESSAGE_MAX,
                            completion.done);
                offer(host, completion.user);
            }
        }
    }
}

/* An input cannot know the host's channel, and need not know what the unit called a connection. */
static void address_message(const struct host *host, uint8_t connection, uint8_t *bytes,
                            size_t size)
{
    const struct initiators *all = lab->initiators;
    struct zf_io_message message;

    if (!connection || !zf_io_decode(bytes, size, &message))
        return;
    message.channel = host->channel;
    message.connection =
        all->connections[(all->connection_count - connection) % ZF_COUNT(all->connections)];
    if (message.type == ZF_IO_REQUEST)
        message.request.address += zf_io_window(host->channel);
    if (message.type == ZF_IO_COMMAND)
        message.command.address += zf_io_window(host->channel);
    zf_io_encode(&message, bytes);
}

static void edit_field(uint8_t *bytes, size_t size, struct edit edit)
{
    const struct zf_io_layout *layout = zf_io_layout_of(bytes[1]);
    const struct zf_io_field *fields =
        layout && edit.where % 4 ? layout->fields : zf_io_header_fields;
    size_t count = 0;

    while (fields && fields[count].name)
        count++;
    if (edit.action % EDIT_ACTIONS == EDIT_WORD) {
        edit_bytes(bytes, size, edit);
    } else if (edit.action % EDIT_ACTIONS >= EDIT_FIELD && count) {
        const struct zf_io_field *field = &fields[edit.where / 4 % count];

        edit.where = UINT16_MAX;
        edit_bytes(bytes + field->at, field->size, edit);
    }
}

void initiators_send(const struct io_step *step, struct zf_fuzz_input bytes)
{
    struct initiators *all = lab->initiators;
    size_t size = ZF_MIN(bytes.size, ZF_IO_MESSAGE_MAX);
    uint8_t message[ZF_IO_MESSAGE_MAX];

    if (!all->host_count)
        return;

    struct host *host = &all->hosts[step->host % all->host_count];
    zf_fuzz_fill(&bytes, message, sizeof(message));
    address_message(host, step->connection, message, size);
    for (unsigned i = 0; i <= count_from(step->repeats); i++) {
        uint64_t offset = SENDINGS_AT + host->sent++ % SENDINGS * ZF_IO_MESSAGE_MAX;

        if (host->lane.staged - host->lane.reaped >= SENDINGS)
            lab_settle();
        if (host->lane.staged - host->lane.reaped >= SENDINGS)
            return;
        edit_field(message, size, step->edit);
        memcpy(host->lane.session->data + offset, message, size);
        submit(host, (struct zf_host_submission){OWN, 0, offset, size, ZF_HOST_MESSAGE,
                                                 .argument = zf_io_context(ZF_IO_AGENT_CHANNEL),
                                                 .operands = {all->serial}});
    }
}

unsigned initiators_successes(void)
{
    return lab->initiators->successes;
}

uint64_t initiators_service(void)
{
    return lab->initiators->unit->controllers[0].services[0].id;
}

bool initiators_unit_is_idle(void)
{
    return !lab->initiators->unit || !lab->initiators->unit->slots_used;
}

void initiators_check(void)
{
    const struct zf_io_unit *unit = lab->initiators->unit;
    struct stat status;

    for (uint32_t i = 0; unit && i < unit->controllers[0].disk_count; i++) {
        const struct zf_io_disk *disk = &unit->controllers[0].disks[i];

        ck_assert(fstat(disk->backing.fd, &status) == 0);
        ck_assert_msg((uint64_t)status.st_size == disk->backing.size,
                      "a write passed a unit's end");
        ck_assert_msg(!disk->tallies[ZF_IO_TALLY_FAILURES], "a file was asked the impossible");
    }
}
