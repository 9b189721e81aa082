#include "tests/unit/manager/tenants.h"

#include "control/manager/journal.h"
#include "control/node/fabric_private.h"

enum {
    LOADS_MAX = 2,
    LOAD_DEPTH = 4,
    LOAD_BYTES = 600,
};

const char tenants_file[] =
    "fabric: tenants\n"
    "components:\n"
    "  boss: {kind: bridge, manager: primary}\n"
    "  deputy: {kind: bridge}\n"
    "  sw0: {kind: switch}\n  sw1: {kind: switch}\n  sw2: {kind: switch}\n  sw3: {kind: switch}\n"
    "  red: {kind: bridge}\n  blue: {kind: bridge}\n  green: {kind: bridge}\n"
    "  red-mem: {kind: memory, size: 1MiB}\n"
    "  blue-mem: {kind: memory, size: 1MiB}\n"
    "  green-mem: {kind: memory, size: 1MiB}\n"
    "  pool: {kind: memory, size: 1MiB}\n"
    "links: [[boss.0, sw0.0], [deputy.0, sw0.1], [red.0, sw0.2], [blue.0, sw0.3], [green.0, "
    "sw0.4],\n"
    "  [sw0.5, sw1.0], [sw0.6, sw2.0], [sw1.1, sw3.0], [sw2.1, sw3.1],\n"
    "  [sw3.2, red-mem.0], [sw3.3, blue-mem.0], [sw3.4, green-mem.0], [sw3.5, pool.0]]\n"
    "regions:\n"
    "  red-data: {memory: red-mem, size: 8KiB, read-write: [red]}\n"
    "  blue-data: {memory: blue-mem, size: 8KiB, read-write: [blue]}\n"
    "  green-data: {memory: green-mem, size: 8KiB, read-write: [green, boss]}\n"
    "  spill: {memory: pool, size: 8KiB, read-write: [red]}\n"
    "  bulletin: {memory: pool, size: 8KiB, read-write: [blue], read-only: [red]}\n"
    "partitions: {reds: [red, red-mem, pool], blues: [blue, blue-mem, pool],\n"
    "  greens: {members: [green, green-mem, boss], akey: 2}}\n";

static struct load {
    struct zf_bridge *bridge;
    struct zf_session *session;
    struct zf_host_submission submission;
    uint32_t seen;
    unsigned failed;
} loads[LOADS_MAX];
static unsigned load_count;

static void tend_load(struct load *load, bool submit)
{
    struct zf_host_queue *queue = load->session->queue;

    for (; load->seen != queue->completed; load->seen++)
        load->failed += queue->completions[load->seen % ZF_HOST_QUEUE_DEPTH].status != ZF_HOST_OK;
    while (submit && queue->submitted - load->seen < LOAD_DEPTH) {
        queue->submissions[queue->submitted % ZF_HOST_QUEUE_DEPTH] = load->submission;
        queue->submitted++;
    }
}

static void take_step(void)
{
    for (unsigned i = 0; i < load_count; i++)
        tend_load(&loads[i], true);
    if (load_count)
        rig_step(1);
    else
        rig_run_for(ZF_MILLISECOND);
}

void tenants_start_load(const char *bridge, const char *region, enum zf_host_op op)
{
    struct load *load = &loads[load_count++];
    struct zf_error error;

    *load = (struct load){zf_fabric_hosted(rig.fabric, rig_index(bridge))->bridge};
    load->session = zf_bridge_attach(load->bridge, LOAD_BYTES, &error);
    load->submission = (struct zf_host_submission){
        .address = rig_region_address(rig_index(bridge), region), .size = LOAD_BYTES, .op = op};
    tenants_load_for(5 * ZF_MILLISECOND);
}

void tenants_load_for(uint64_t duration)
{
    for (uint64_t end = rig.now + duration; rig.now < end;)
        take_step();
}

unsigned tenants_stop_loads(void)
{
    unsigned failed = 0;

    for (; load_count; load_count--) {
        struct load *load = &loads[load_count - 1];

        for (; load->seen != load->session->queue->submitted; tend_load(load, false))
            rig_run_for(ZF_MILLISECOND);
        ck_assert_uint_gt(load->seen, 4 * LOAD_DEPTH);
        failed += load->failed;
        zf_bridge_detach(load->bridge, load->session);
    }
    return failed;
}

static bool answered;
static struct zf_error answer;

static void take_answer(ZF_UNUSED void *context, const char *error)
{
    answered = true;
    zf_error_set(&answer, "%s", error ? error : "");
}

const char *tenants_try(enum zf_order_kind kind, const char *subject, const char *component)
{
    struct zf_order order = {kind};

    if (subject) {
        order.region = zf_topology_find_region(rig.topology, subject, NULL);
        order.partition = zf_topology_find_partition(rig.topology, subject, NULL);
    }
    if (component)
        order.component = rig_index(component);
    answered = false;
    if (!zf_manager_order(rig.manager, order, take_answer, NULL, rig.now, &answer))
        return answer.text;
    while (!answered)
        take_step();
    return answer.text[0] ? answer.text : NULL;
}

void tenants_order(enum zf_order_kind kind, const char *subject, const char *component)
{
    const char *error = tenants_try(kind, subject, component);

    ck_assert_msg(!error, "%s", error);
}

unsigned tenants_akey(const char *partition)
{
    return zf_manager_akey(rig.manager, zf_topology_find_partition(rig.topology, partition, NULL));
}

uint64_t tenants_drops(const char *iface, enum zf_drop reason)
{
    struct zf_link_end end;

    ck_assert(
        zf_topology_find_interface(rig.topology, iface, &end.component, &end.interface, NULL));
    return zf_engine_drops(rig.engine, zf_fabric_iface(rig.fabric, &end)).count[reason];
}

struct zf_request tenants_write_of(const char *sender, const char *region, const uint64_t *value)
{
    struct zf_region_status status = rig_region(region);
    uint32_t memory =
        rig.topology->regions[zf_topology_find_region(rig.topology, region, NULL)].memory;
    uint64_t partitions = rig.topology->components[memory].partitions;
    uint64_t shared = partitions & rig.topology->components[rig_index(sender)].partitions;
    struct zf_request request = {
        .header = {status.cid, rig_status(sender).cid, .ocl = ZF_OCL_CORE64, .opcode = ZF_OP_WRITE},
        .address = status.address,
        .rkey = status.rw_rkey,
        .has_rkey = true,
        .size = sizeof(*value),
        .payload = (const uint8_t *)value,
    };

    if (partitions)
        request.header.akey =
            zf_manager_akey(rig.manager, __builtin_ctzll(shared ? shared : partitions));
    return request;
}

static void transmit(const char *sender, const uint8_t *packet, size_t size)
{
    zf_engine_transmit(rig.engine, zf_fabric_hosted(rig.fabric, rig_index(sender))->first_iface,
                       packet, size);
    zf_engine_flush(rig.engine);
}

/* No control packet moves while only the worker runs, so whatever it consumes is this. */
bool tenants_inject(const char *sender, const struct zf_request *request)
{
    struct zf_worker *worker = zf_engine_worker(rig.engine, 0);
    uint8_t packet[ZF_PACKET_MAX];

    while (zf_worker_poll(worker, rig.now))
        continue;

    uint64_t before = zf_engine_worker_load(rig.engine, 0).totals.consumed;
    transmit(sender, packet, zf_core64_build_request(packet, request));
    while (zf_worker_poll(worker, rig.now))
        continue;
    return zf_engine_worker_load(rig.engine, 0).totals.consumed > before;
}

void tenants_inject_control(const char *sender, const struct zf_control_request *request)
{
    uint8_t packet[ZF_PACKET_MAX];

    transmit(sender, packet, zf_control_build_request(packet, request));
    rig_step(2);
}

enum zf_host_status tenants_read(const char *bridge, const char *region)
{
    uint64_t value = 0;

    return rig_transfer(rig_index(bridge), ZF_HOST_READ, region, 0, &value, sizeof(value)).status;
}
