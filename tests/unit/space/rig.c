#include "tests/unit/space/rig.h"

#include "base/clock.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/relay/switch.h"

struct rig rig;

static const struct end {
    enum part part;
    unsigned iface;
} ends[] = {{BRIDGE, 0}, {SWITCH, 0}, {SWITCH, 1}, {MEMORY, 0}}; /* N is linked to N ^ 1 */

static void attributes_changed(void *context, uint64_t now)
{
    struct component *component = context;

    for (size_t i = 0; i < ZF_COUNT(ends); i++) {
        if (&rig.parts[ends[i].part] != component)
            continue;

        struct zf_peer_attributes attributes = zf_space_describe(component->space, ends[i].iface);

        zf_space_set_peer(rig.parts[ends[i ^ 1].part].space, ends[i ^ 1].iface, &attributes, now);
    }
}

static bool reset_peer(void *context, unsigned iface, uint64_t now)
{
    for (size_t i = 0; i < ZF_COUNT(ends); i++)
        if (&rig.parts[ends[i].part] == context && ends[i].iface == iface)
            return zf_space_reset_by_peer(rig.parts[ends[i ^ 1].part].space, ends[i ^ 1].iface,
                                          now);
    return false;
}

static void timer_armed(void *context, uint64_t due)
{
    ((struct component *)context)->timer = due;
}

static void send_event(ZF_UNUSED void *context, unsigned iface, const uint8_t *packet, size_t size)
{
    ck_assert(zf_unsolicited_event_parse(packet, size, &rig.event));
    rig.event_iface = iface;
    rig.events++;
}

static void write_refused(ZF_UNUSED void *context, const struct zf_space_refusal *refusal)
{
    rig.refusal = *refusal;
    rig.refusals++;
}

static void add(enum part part, struct zf_space_config config, uint32_t first_iface)
{
    struct component *component = &rig.parts[part];

    config.engine = rig.engine;
    config.serial_number = 100 + part;
    config.hooks = (struct zf_space_hooks){attributes_changed, reset_peer, timer_armed, send_event,
                                           write_refused};
    config.context = component;
    *component = (struct component){config, zf_space_create(&config), first_iface, ZF_NEVER};
}

static uint32_t id_of(struct end end)
{
    return rig.parts[end.part].first_iface + end.iface;
}

void rig_start(bool lprt_per_iface)
{
    struct zf_error error;

    rig = (struct rig){.engine = zf_engine_create(1), .now = ZF_SECOND};

    struct zf_bridge *bridge = zf_bridge_create(rig.engine, &(struct zf_bridge_config){2, 0, 1});
    struct zf_switch *sw = zf_switch_create(rig.engine, 4);
    struct zf_memory *memory =
        zf_memory_create(rig.engine, &(struct zf_memory_config){1, 0, ZF_MIB}, &error);

    add(BRIDGE, (struct zf_space_config){.bridge = bridge, .iface_count = 2},
        zf_endpoint_first_iface(zf_bridge_endpoint(bridge)));
    add(SWITCH,
        (struct zf_space_config){.sw = sw, .iface_count = 4, .lprt_per_iface = lprt_per_iface},
        zf_switch_first_iface(sw));
    add(MEMORY, (struct zf_space_config){.memory = memory, .iface_count = 1, .max_data = ZF_MIB},
        zf_endpoint_first_iface(zf_memory_endpoint(memory)));
    for (size_t i = 0; i < ZF_COUNT(ends); i += 2)
        zf_engine_connect(rig.engine, id_of(ends[i]), id_of(ends[i + 1]));
    for (size_t i = 0; i < PARTS; i++)
        attributes_changed(&rig.parts[i], rig.now);
}

void rig_stop(void)
{
    for (size_t i = 0; i < PARTS; i++)
        zf_space_destroy(rig.parts[i].space);
    zf_bridge_destroy(rig.parts[BRIDGE].config.bridge);
    zf_switch_destroy(rig.parts[SWITCH].config.sw);
    zf_memory_destroy(rig.parts[MEMORY].config.memory);
    zf_engine_destroy(rig.engine);
}

static enum zf_drop receive(ZF_UNUSED void *context, uint32_t id, const uint8_t *packet,
                            size_t size)
{
    struct component *to = &rig.parts[PARTS - 1];
    struct zf_space_response response;

    while (id < to->first_iface)
        to--;
    if (to == &rig.parts[BRIDGE] && !zf_packet_is_request(packet)) {
        memcpy(rig.sent.packet, packet, rig.sent.size = size);
        return ZF_DROP_NONE;
    }
    rig.drop = zf_space_execute(to->space, id - to->first_iface, packet, size, rig.now, &response);
    if (response.size)
        zf_engine_transmit(rig.engine, to->first_iface + response.iface, response.packet,
                           response.size);
    return rig.drop;
}

void rig_run(void)
{
    for (unsigned idle = 0; idle < 3;) {
        zf_engine_flush(rig.engine);

        unsigned work = zf_worker_poll(zf_engine_worker(rig.engine, 0), rig.now);

        work += zf_engine_receive(rig.engine, receive, NULL);
        zf_engine_reclaim(rig.engine);
        idle = work ? 0 : idle + 1;
    }
}

void rig_wait(uint64_t duration)
{
    rig.now += duration;
    for (size_t i = 0; i < PARTS; i++)
        zf_space_tick(rig.parts[i].space, rig.now);
}

static void read_field(enum part part, uint64_t structure, zf_control_field field, uint8_t *bytes)
{
    ck_assert_int_eq(zf_space_read(rig.parts[part].space, structure + ZF_FIELD_BYTE(field),
                                   bytes + ZF_FIELD_BYTE(field), ZF_FIELD_SPAN(field)),
                     ZF_REASON_NO_ERROR);
}

uint64_t rig_get(enum part part, uint64_t structure, zf_control_field field)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];

    read_field(part, structure, field, bytes);
    return zf_field_get(bytes, field);
}

static void write_bytes(enum part part, uint64_t address, const uint8_t *bytes, size_t size)
{
    ck_assert_int_eq(zf_space_write(rig.parts[part].space, address, bytes, size, rig.now),
                     ZF_REASON_NO_ERROR);
}

void rig_set(enum part part, uint64_t structure, zf_control_field field, uint64_t value)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];

    read_field(part, structure, field, bytes);
    zf_field_set(bytes, field, value);
    write_bytes(part, structure + ZF_FIELD_BYTE(field), bytes + ZF_FIELD_BYTE(field),
                ZF_FIELD_SPAN(field));
}

void rig_write32(enum part part, uint64_t address, uint32_t value)
{
    uint8_t bytes[4];

    zf_store32(bytes, value);
    write_bytes(part, address, bytes, sizeof(bytes));
}

struct zf_control_request rig_read(unsigned dcid, uint64_t address, unsigned size)
{
    static unsigned tag;

    return (struct zf_control_request){
        .header = {dcid, BRIDGE_CID, ++tag % ZF_TAG_COUNT, .ocl = ZF_OCL_CONTROL,
                   .opcode = ZF_OP_READ},
        .address = address,
        .size = size,
        .mgr_uuid = "the manager",
    };
}

struct zf_control_request rig_write(unsigned dcid, uint64_t address, uint64_t value, unsigned size)
{
    static uint8_t payload[8];
    struct zf_control_request request = rig_read(dcid, address, size);

    zf_store64(payload, value);
    request.header.opcode = ZF_OP_WRITE;
    request.payload = payload;
    return request;
}

static int outcome(const struct zf_control_request *request)
{
    if (!rig.sent.size)
        return -1;
    ck_assert(zf_parse_response(rig.sent.packet, rig.sent.size, &rig.response));
    ck_assert_uint_eq(rig.response.header.tag, request->header.tag);
    ck_assert_uint_eq(rig.response.header.dcid, request->header.scid);
    ck_assert_uint_eq(rig.response.header.scid, request->header.dcid);
    return rig.response.reason;
}

int rig_execute(enum part part, unsigned iface, struct zf_control_request request)
{
    uint8_t packet[ZF_PACKET_MAX];
    size_t size = zf_control_build_request(packet, &request);

    rig.drop = zf_space_execute(rig.parts[part].space, iface, packet, size, rig.now, &rig.sent);
    return outcome(&request);
}

int rig_send(struct zf_control_request request)
{
    uint8_t packet[ZF_PACKET_MAX];

    rig.sent.size = 0;
    zf_engine_transmit(rig.engine, rig.parts[BRIDGE].first_iface, packet,
                       zf_control_build_request(packet, &request));
    rig_run();
    return outcome(&request);
}
