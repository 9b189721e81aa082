#include "tests/unit/manager/rig.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/random.h"
#include "control/manager/journal.h"
#include "control/node/hot_plug.h"
#include "control/topology/link_ends.h"

#define STEP (20 * ZF_MICROSECOND)
#define LATEST_COPY (30 * ZF_MILLISECOND)
#define PATIENCE (60 * ZF_SECOND)

enum {
    QUIET_STEPS = 4, /* a packet needs this many at most to show that it is on its way */
    SESSION_BYTES = 65536,
};

struct rig rig;

static struct late_packet {
    uint64_t due;
    uint32_t iface;
    size_t size;
    uint8_t bytes[ZF_PACKET_MAX];
} * late;
static size_t late_count;
static struct zf_session **sessions;

typeof(zf_engine_transmit) __real_zf_engine_transmit, __wrap_zf_engine_transmit;
typeof(zf_space_execute) __real_zf_space_execute, __wrap_zf_space_execute;
typeof(zf_space_describe) __real_zf_space_describe, __wrap_zf_space_describe;
typeof(zf_manager_create) __real_zf_manager_create, __wrap_zf_manager_create;

void __wrap_zf_engine_transmit(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                               size_t size)
{
    uint8_t edited[ZF_PACKET_MAX];

    if (rig.edit_packet) {
        packet = memcpy(edited, packet, size);
        rig.edit_packet(edited, size);
    }
    if (zf_random_below(&rig.random, 100) < rig.duplication) {
        late = zf_grow(late, late_count, sizeof(*late));
        late[late_count] =
            (struct late_packet){rig.now + zf_random_below(&rig.random, LATEST_COPY), iface, size};
        memcpy(late[late_count++].bytes, packet, size);
    }
    if (zf_random_below(&rig.random, 100) >= rig.loss)
        __real_zf_engine_transmit(engine, iface, packet, size);
}

static void tell_lies(const struct zf_control_request *request, struct zf_space_response *response)
{
    uint8_t original[ZF_PACKET_MAX];
    uint8_t window[2 * ZF_LAYOUT_MAX_BYTES + ZF_PAYLOAD_MAX] = {0};
    uint8_t *payload = window + ZF_LAYOUT_MAX_BYTES;
    struct zf_response answer;

    memcpy(original, response->packet, response->size);
    if (!zf_parse_response(original, response->size, &answer) || !answer.size)
        return;
    memcpy(payload, answer.payload, answer.size);
    for (const struct lie *lie = rig.odd.lies; lie->field; lie++) {
        int64_t offset = (int64_t)(lie->structure - request->address);

        if (offset > -ZF_LAYOUT_MAX_BYTES && offset < ZF_PAYLOAD_MAX)
            zf_field_set(payload + offset, lie->field, lie->value);
    }
    answer.payload = payload;
    response->size = zf_build_response(response->packet, &answer);
}

enum zf_drop __wrap_zf_space_execute(struct zf_space *space, unsigned iface, const uint8_t *packet,
                                     size_t size, uint64_t now, struct zf_space_response *response)
{
    struct zf_control_request request;
    bool odd = zf_control_parse_request(packet, size, &request) && space == rig.odd.space;
    bool write = zf_packet_opcode(packet) == ZF_OP_WRITE;

    response->size = 0;
    if (odd &&
        (rig.odd.silent || (rig.odd.ignores_writes && write) ||
         (rig.odd.directed_only_in_reset && request.dr && zf_space_state(space) != ZF_CSTATE_CFG)))
        return ZF_DROP_WRONG_DESTINATION;
    rig.writes += write;

    enum zf_drop drop = __real_zf_space_execute(space, iface, packet, size, now, response);
    if (write && rig.after_write)
        rig.after_write();
    if (odd && response->size)
        tell_lies(&request, response);
    return drop;
}

struct zf_peer_attributes __wrap_zf_space_describe(const struct zf_space *space, unsigned iface)
{
    if (space == rig.odd.space && rig.odd.external)
        return (struct zf_peer_attributes){.state = ZF_CSTATE_CFG, .state_valid = true};
    return __real_zf_space_describe(space, iface);
}

static void know_by_place(struct zf_policy_component *component, uint32_t index)
{
    uint32_t link = ZF_NONE;

    for (uint32_t number = 0; link == ZF_NONE; number++)
        link = zf_topology_link_at(rig.topology, index, number);

    const struct zf_link_end *neighbour = zf_link_neighbour(&rig.topology->links[link], index);
    component->external = component->managed = true;
    component->attached_serial = rig.topology->components[neighbour->component].serial;
    component->attached_interface = neighbour->interface;
    zf_fabric_set_link(rig.fabric, link, false, rig.now);
    zf_fabric_set_link(rig.fabric, link, true, rig.now);
}

struct zf_manager *__wrap_zf_manager_create(const struct zf_policy *policy,
                                            struct zf_transport transport)
{
    struct zf_policy edited = *policy;

    for (uint32_t i = 0; rig.odd.external && i < policy->component_count; i++)
        if (rig_space(i) == rig.odd.space)
            know_by_place((struct zf_policy_component *)&policy->components[i], i);
    if (!rig.watches)
        edited.sweep = edited.damping = 0;
    if (rig.edit_policy)
        rig.edit_policy(&edited);
    return __real_zf_manager_create(&edited, transport);
}

static void destroy(void)
{
    zf_fabric_destroy(rig.fabric);
    zf_engine_destroy(rig.engine);
    zf_topology_free(rig.topology);
    free(sessions);
    free(late);
}

void rig_build(const char *topology)
{
    struct zf_error error;

    zf_log_set_level(getenv("ZFAB_TEST_LOG") ? ZF_LOG_DEBUG : ZF_LOG_ERROR);
    rig.now = ZF_SECOND;
    rig.epoch = 1;
    rig.topology = zf_topology_parse(topology, strlen(topology), "test", &error);
    ck_assert_msg(rig.topology, "%s", error.text);
    rig.engine = zf_engine_create(1);
    rig.fabric = zf_fabric_create(&(struct zf_fabric_config){rig.topology, 0, rig.engine, 1},
                                  rig.now, &error);
    ck_assert_msg(rig.fabric, "%s", error.text);
    sessions = zf_alloc(rig.topology->component_count, sizeof(struct zf_session *));
    atexit(destroy);
}

void rig_start_manager(void)
{
    zf_fabric_start_manager(rig.fabric, rig.epoch += 1001);
    rig.manager = zf_fabric_manager(rig.fabric);
}

void rig_bring_up(const char *topology)
{
    rig_build(topology);
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
}

/* Only a session with an operation under way goes on, under its bridge's new index. */
static void move_sessions(const struct zf_topology_changes *changes)
{
    struct zf_session **next = zf_alloc(changes->to->component_count, sizeof(struct zf_session *));

    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        if (sessions[i] && sessions[i]->queue->completed != sessions[i]->queue->submitted)
            next[changes->components.successor[i]] = sessions[i];
        else if (sessions[i])
            zf_bridge_detach(zf_fabric_hosted(rig.fabric, i)->bridge, sessions[i]);
    }
    free(sessions);
    sessions = next;
}

const char *rig_apply(const char *topology)
{
    static struct zf_error error;
    struct zf_topology *next = zf_topology_parse(topology, strlen(topology), "test", &error);

    ck_assert_msg(next, "%s", error.text);

    struct zf_topology_changes changes = zf_topology_compare(rig.topology, next);
    bool possible = zf_topology_check_live(&changes, 0, &error) != ZF_NONE &&
                    zf_fabric_check_change(rig.fabric, &changes, 0, &error) &&
                    zf_fabric_prepare_change(rig.fabric, &changes, 0, rig.now, &error);
    if (possible) {
        move_sessions(&changes);
        zf_fabric_commit_change(rig.fabric, &changes, 0, rig.now, rig.now);
    }
    zf_topology_changes_release(&changes);
    zf_topology_free(possible ? rig.topology : next);
    rig.topology = possible ? next : rig.topology;
    return possible ? NULL : error.text;
}

static uint64_t release_late_packets(void)
{
    uint64_t due = ZF_NEVER;

    for (size_t i = late_count; i-- > 0;) {
        if (late[i].due > rig.now) {
            due = ZF_MIN(due, late[i].due);
            continue;
        }
        __real_zf_engine_transmit(rig.engine, late[i].iface, late[i].bytes, late[i].size);
        late[i] = late[--late_count];
    }
    return due;
}

/* Returns when something is next due: at once, if a packet moved. */
static uint64_t step(void)
{
    uint64_t late_due = release_late_packets();
    uint64_t due = zf_fabric_run(rig.fabric, rig.now);
    bool moved = zf_worker_poll(zf_engine_worker(rig.engine, 0), rig.now);

    rig.now += STEP;
    return moved ? 0 : ZF_MIN(due, late_due);
}

void rig_step(unsigned count)
{
    while (count-- > 0)
        step();
}

/* Runs until nothing moves, and returns when something is next due. */
static uint64_t run_until_quiet(void)
{
    uint64_t start = rig.now;
    uint64_t due = ZF_NEVER;

    for (unsigned quiet = 0; quiet < QUIET_STEPS; quiet = due <= rig.now ? 0 : quiet + 1) {
        due = step();
        if (rig.now - start > PATIENCE)
            ck_abort_msg("the fabric never falls quiet");
    }
    return due;
}

void rig_run_for(uint64_t duration)
{
    for (uint64_t end = rig.now + duration; rig.now < end;) {
        uint64_t due = run_until_quiet();

        rig.now = ZF_MAX(rig.now, ZF_MIN(due, end));
    }
}

static bool event_waits(void)
{
    for (uint32_t i = 0; i < rig.topology->component_count; i++)
        if (rig_space(i) && zf_space_next_due(rig_space(i)) != ZF_NEVER &&
            zf_manager_component(rig.manager, i).step == ZF_STEP_READY)
            return true;
    return false;
}

uint64_t rig_settle(void)
{
    uint64_t start = rig.now;

    for (;;) {
        uint64_t due = run_until_quiet();

        if (zf_manager_settled(rig.manager) && !late_count && !event_waits())
            return rig.now - start;
        if (due == ZF_NEVER || rig.now - start > PATIENCE)
            ck_abort_msg("the manager never settles");
        rig.now = ZF_MAX(rig.now, due);
    }
}

uint32_t rig_index(const char *name)
{
    uint32_t index = zf_topology_find_component(rig.topology, name, NULL);

    ck_assert_uint_ne(index, ZF_NONE);
    return index;
}

struct zf_space *rig_space(uint32_t component)
{
    const struct zf_hosted *hosted = zf_fabric_hosted(rig.fabric, component);

    return hosted ? hosted->space : NULL;
}

struct zf_component_status rig_status(const char *name)
{
    return zf_manager_component(rig.manager, rig_index(name));
}

struct zf_region_status rig_region(const char *region)
{
    return zf_manager_region(rig.manager, zf_topology_find_region(rig.topology, region, NULL));
}

const char *rig_logged(const char *name, const char *event)
{
    for (uint32_t number = zf_journal_end(rig.manager); number-- > 0;) {
        const struct zf_journal_entry *entry = zf_journal_get(rig.manager, number);

        if (entry && strcmp(entry->component, name) == 0 && strcmp(entry->event, event) == 0)
            return entry->detail;
    }
    return NULL;
}

void rig_set_link(const char *end, bool up)
{
    struct zf_error error;
    uint32_t component;
    uint32_t number;

    ck_assert(zf_topology_find_interface(rig.topology, end, &component, &number, &error));
    zf_fabric_set_link(rig.fabric, zf_topology_link_at(rig.topology, component, number), up,
                       rig.now);
}

void rig_reset(uint32_t component)
{
    rig_set(component, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);
}

uint64_t rig_get(uint32_t component, uint64_t structure, zf_control_field field)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
    unsigned at = ZF_FIELD_BYTE(field);

    if (zf_space_read(rig_space(component), structure + at, bytes + at, ZF_FIELD_SPAN(field)))
        ck_abort_msg("a read out of band was refused");
    return zf_field_get(bytes, field);
}

void rig_set(uint32_t component, uint64_t structure, zf_control_field field, uint64_t value)
{
    struct zf_space *space = rig_space(component);
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
    unsigned at = ZF_FIELD_BYTE(field);

    ck_assert(!zf_space_read(space, structure + at, bytes + at, ZF_FIELD_SPAN(field)));
    zf_field_set(bytes, field, value);
    ck_assert(!zf_space_write(space, structure + at, bytes + at, ZF_FIELD_SPAN(field), rig.now));
}

uint64_t rig_follow(uint32_t component, uint64_t structure, zf_control_field pointer)
{
    return rig_get(component, structure, pointer) * ZF_POINTER_UNIT;
}

uint64_t rig_interface(uint32_t component, unsigned number)
{
    uint64_t address = rig_follow(component, 0, ZF_CORE_Interface0PTR);

    while (number-- > 0)
        address = rig_follow(component, address, ZF_IFACE_NextInterfacePTR);
    return address;
}

uint64_t rig_find(uint32_t component, unsigned type)
{
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++) {
        uint64_t address = rig_follow(component, 0, zf_core_free_pointers[i]);

        if (address && rig_get(component, address, ZF_HEADER_Type) == type)
            return address;
    }
    ck_abort_msg("there is no structure of type %u", type);
    return 0;
}

uint64_t rig_lprt_row(uint32_t component, unsigned number, unsigned cid)
{
    return rig_follow(component, rig_interface(component, number), ZF_IFACE_LPRTPTR) +
           (uint64_t)cid * ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES;
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return !zf_space_read(space, address, bytes, size) || zf_fail(error, "refused");
}

uint64_t rig_region_address(uint32_t bridge, const char *region)
{
    struct zf_directory_entry *entries;
    struct zf_error error;
    uint64_t address = UINT64_MAX;
    size_t count;

    ck_assert(zf_directory_read(&(struct zf_control_reader){read_space, rig_space(bridge)},
                                &entries, &count, &error));
    for (size_t i = 0; i < count; i++)
        if (strcmp(entries[i].name, region) == 0)
            address = entries[i].address;
    free(entries);
    ck_assert_msg(address != UINT64_MAX, "the directory lacks %s", region);
    return address;
}

struct zf_host_completion rig_transfer(uint32_t bridge, enum zf_host_op op, const char *region,
                                       uint64_t offset, void *bytes, size_t size)
{
    return rig_transfer_at(bridge, op, rig_region_address(bridge, region) + offset, bytes, size);
}

struct zf_host_completion rig_transfer_at(uint32_t bridge, enum zf_host_op op, uint64_t address,
                                          void *bytes, size_t size)
{
    return rig_submit_one(
        bridge, (struct zf_host_submission){.address = address, .size = size, .op = op}, bytes);
}

void rig_submit(uint32_t bridge, struct zf_host_submission submission, const void *bytes)
{
    struct zf_error error;

    if (!sessions[bridge])
        sessions[bridge] =
            zf_bridge_attach(zf_fabric_hosted(rig.fabric, bridge)->bridge, SESSION_BYTES, &error);

    struct zf_host_queue *queue = sessions[bridge]->queue;
    memcpy(sessions[bridge]->data, bytes, submission.size);
    queue->submissions[queue->submitted % ZF_HOST_QUEUE_DEPTH] = submission;
    queue->submitted++;
}

struct zf_host_completion rig_await(uint32_t bridge)
{
    struct zf_host_queue *queue = sessions[bridge]->queue;

    for (run_until_quiet(); queue->completed != queue->submitted;)
        rig_run_for(10 * ZF_MILLISECOND);
    return queue->completions[(queue->submitted - 1) % ZF_HOST_QUEUE_DEPTH];
}

struct zf_host_completion rig_submit_one(uint32_t bridge, struct zf_host_submission submission,
                                         void *bytes)
{
    rig_submit(bridge, submission, bytes);

    struct zf_host_completion completion = rig_await(bridge);
    memcpy(bytes, sessions[bridge]->data, submission.size);
    return completion;
}
