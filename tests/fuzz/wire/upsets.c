/* What hardware and operators do, so that an input meets a fabric that is in the midst of change.
 */
#include <stdlib.h>

#include "control/layout/directory.h"
#include "control/layout/ledger.h"
#include "control/manager/groups.h"
#include "control/manager/leases.h"
#include "control/manager/orders.h"
#include "control/manager/sharing_status.h"
#include "control/node/path_queries.h"
#include "dataplane/engine/tap.h"
#include "tests/fuzz/wire/lab.h"

/* What is asked of a manager over and over, until it has answered. */
struct errands {
    bool leasing;
    struct zf_lease_errand lease;
    bool asking;
    uint32_t asker;
    struct zf_path_errand paths;
};

void errands_start(void)
{
    lab->errands = zf_alloc(1, sizeof(*lab->errands));
}

static struct zf_manager *active_manager(void)
{
    struct zf_manager *manager = NULL;

    for (unsigned i = 0; !manager && i < lab->node_count; i++)
        manager = zf_fabric_manager(lab->nodes[i].fabric);
    return manager;
}

void errands_turn(void)
{
    struct errands *errands = lab->errands;

    if (errands->leasing && active_manager())
        errands->leasing = !zf_manager_lease(active_manager(), &errands->lease, lab->now);
    if (errands->asking)
        errands->asking = !zf_fabric_pursue_paths(lab_node_of(errands->asker)->fabric,
                                                  errands->asker, &errands->paths, lab->now);
}

static void toggle_link(const struct upset_step *step)
{
    uint32_t link = step->subject % lab->topology->link_count;
    uint32_t component = lab->topology->links[link].ends[step->object % 2].component;
    struct zf_fabric *fabric = lab_node_of(component)->fabric;
    struct zf_link_settings settings = *zf_fabric_link_settings(fabric, link);

    settings.stamp++;
    settings.disabled = !settings.disabled;
    zf_fabric_change_link(fabric, link, &settings, lab->now);
}

static void capture(const struct upset_step *step)
{
    struct zf_engine *engine = lab->nodes[step->subject % lab->node_count].engine;
    uint32_t ifaces[64];
    uint16_t cid = step->object % 8;
    struct zf_tap_config config = {ifaces,
                                   ZF_MIN(zf_engine_iface_count(engine), ZF_COUNT(ifaces)),
                                   {true, true},
                                   &cid,
                                   step->manner % 2};

    for (uint32_t i = 0; i < config.iface_count; i++)
        ifaces[i] = i;
    zf_tap_open(engine, &config, &(struct zf_error){0});
}

static void look_at_manager(const struct zf_manager *manager)
{
    size_t count;

    for (uint32_t i = 0; i < zf_manager_component_count(manager); i++) {
        struct zf_component_status status = zf_manager_component(manager, i);

        ck_assert(strlen(status.name) && (!status.error || strlen(status.error)));
        free(zf_manager_routes(manager, i, &count));
    }
    for (uint32_t i = 0; i < lab->topology->component_count; i++)
        zf_manager_services(manager, i, &count);
    free(zf_manager_links(manager, &count));
    for (uint32_t i = 0; i < lab->topology->region_count; i++)
        zf_manager_region(manager, i);
    for (uint32_t i = 0; i < zf_manager_group_count(manager); i++)
        free(zf_manager_group_tree(manager, i, &count));
}

/* As `zfab show` does. */
static void look(void)
{
    struct zf_directory_entry entry;

    if (active_manager())
        look_at_manager(active_manager());
    for (const struct lab_node *node = lab->nodes; node < lab->nodes + lab->node_count; node++) {
        for (uint32_t i = 0; i < zf_ports_peer_count(node->ports); i++)
            zf_ports_peer(node->ports, i);
    }
    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        if (lab_hosted(i) && lab_hosted(i)->bridge)
            programs_read_directory(i, &entry, 1);
    }
}

static void ignore_outcome(void *context ZF_UNUSED, const char *error ZF_UNUSED)
{
}

static void give_order(struct zf_manager *manager, const struct upset_step *step,
                       uint32_t component)
{
    const struct zf_topology *topology = lab->topology;
    struct zf_order order = {step->manner % ZF_ORDER_KINDS, .component = component};
    bool of_partition =
        order.kind == ZF_ORDER_ROTATE_PARTITION || order.kind == ZF_ORDER_REVOKE_PARTITION;

    if (!topology->region_count || (of_partition && !topology->partition_count) ||
        !zf_manager_takes_orders(manager))
        return;
    /* By its name, since that of an interleaved region stands for the first of its shares. */
    order.region = zf_topology_find_region(
        topology, topology->regions[step->object % topology->region_count].name, NULL);
    order.partition = of_partition ? step->object % topology->partition_count : 0;
    zf_manager_order(manager, order, ignore_outcome, NULL, lab->now, &(struct zf_error){0});
}

static void begin_lease(const struct upset_step *step, uint32_t component)
{
    struct zf_lease_errand *errand = &lab->errands->lease;

    lab->errands->leasing = true;
    *errand = (struct zf_lease_errand){.bridge = lab->topology->components[component].serial};
    errand->request.verb = ZF_LEASE_ACQUIRE + step->manner % 3;
    errand->request.term_ms = ZF_LEASE_TERM_MIN_MS << step->object % 8;
    errand->request.id = 1 + step->manner / 128;
    errand->request.region = zf_ledger_name("spare");
}

static void ask_for_paths(const struct upset_step *step, uint32_t component)
{
    struct errands *errands = lab->errands;
    const struct zf_io_spec *io =
        &lab->topology->components[step->object % lab->topology->component_count].io;

    if (lab->topology->components[component].kind != ZF_KIND_BRIDGE)
        return;
    errands->asking = true;
    errands->asker = component;
    errands->paths =
        (struct zf_path_errand){{ZF_PATH_VERSION, ZF_PATH_GET_PATHS + step->manner % 2}};
    if (io->port_count)
        memcpy(errands->paths.query.guid, &io->ports[0], ZF_PATH_GUID_SIZE);
}

static void upset_manager(const struct upset_step *step, uint32_t component)
{
    struct zf_manager *manager = active_manager();
    uint32_t primary = lab->topology->primary;

    if (step->kind == UPSET_START_MANAGERS)
        zf_fabric_start_manager(lab_node_of(component)->fabric, zf_clock_read(CLOCK_REALTIME));
    else if (step->kind == UPSET_STOP_PRIMARY)
        zf_fabric_stop_manager_on(lab_node_of(primary)->fabric, primary);
    else if (step->kind == UPSET_ASK_PATHS)
        ask_for_paths(step, component);
    else if (step->kind == UPSET_LEASE)
        begin_lease(step, component);
    else if (manager && step->kind == UPSET_SWEEP)
        zf_manager_sweep(manager);
    else if (manager && step->kind == UPSET_ORDER)
        give_order(manager, step, component);
    else if (manager)
        zf_manager_set_power(manager, component,
                             (const uint8_t[]){ZF_CSTATE_UP, ZF_CSTATE_LP, ZF_CSTATE_DLP,
                                               ZF_CSTATE_DOWN}[step->manner % 4],
                             ignore_outcome, NULL, lab->now, &(struct zf_error){0});
}

void upset(const struct upset_step *given)
{
    struct upset_step step = {given->kind % UPSET_KINDS, given->subject, given->object,
                              given->manner};
    uint32_t component = step.subject % lab->topology->component_count;
    const struct zf_hosted *hosted = lab_hosted(component);

    if (step.kind >= UPSET_START_MANAGERS)
        upset_manager(&step, component);
    else if (step.kind == UPSET_LINK)
        toggle_link(&step);
    else if (step.kind == UPSET_CAPTURE)
        capture(&step);
    else if (step.kind == UPSET_PROGRAM_LEAVES)
        programs_leave(step.subject);
    else if (step.kind == UPSET_LOOK)
        look();
    else if (step.kind != UPSET_RESET && step.kind != UPSET_POWER)
        cables_upset(&step);
    else if (hosted && step.kind == UPSET_RESET)
        zf_space_reset(hosted->space, lab->now);
    else if (hosted)
        zf_space_set_power(hosted->space, zf_space_state(hosted->space) == ZF_CSTATE_DOWN,
                           lab->now);
}
