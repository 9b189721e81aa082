#include "tests/fuzz/wire/lab.h"

#include <stdlib.h>

#include "base/log.h"
#include "control/manager/manager.h"
#include "dataplane/engine/private.h"

#define TURN (5 * ZF_MICROSECOND)
#define EPOCH (UINT64_C(1700000000) * ZF_SECOND)

enum {
    IDLE_TURNS = 2,
    BRING_UP_TURNS = 100000,
    BRING_UP_LEAPS = 500,
};

struct lab *lab;

void lab_notice(const uint8_t *bytes, size_t size)
{
    uint8_t key[sizeof(uint32_t)];

    zf_store32(key, LAB_SECRET_RKEY);
    lab->knows_secret |= memmem(bytes, size, key, sizeof(key)) != NULL;
}

uint32_t lab_index(const char *component)
{
    uint32_t index = zf_topology_find_component(lab->topology, component, NULL);

    ck_assert_msg(index != ZF_NONE, "the scene has no %s", component);
    return index;
}

struct lab_node *lab_node_of(uint32_t component)
{
    return &lab->nodes[lab->topology->components[component].node];
}

const struct zf_hosted *lab_hosted(uint32_t component)
{
    return zf_fabric_hosted(lab_node_of(component)->fabric, component);
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return !zf_space_read(space, address, bytes, size) || zf_fail(error, "refused");
}

struct zf_control_reader lab_reader(struct zf_space *space)
{
    return (struct zf_control_reader){read_space, space};
}

static bool turn_node(const struct lab_node *node)
{
    bool busy = zf_fabric_run(node->fabric, lab->now) <= lab->now;

    busy |= zf_ports_run(node->ports, lab->now) <= lab->now;
    for (unsigned i = 0; i < zf_engine_worker_count(node->engine); i++)
        busy |= zf_worker_poll(zf_engine_worker(node->engine, i), lab->now) > 0;
    return busy;
}

static bool turn(void)
{
    bool busy = !cables_are_empty();

    errands_turn();
    for (unsigned i = 0; i < lab->node_count; i++)
        busy |= turn_node(&lab->nodes[i]);
    busy |= threads_turn();
    programs_turn();
    initiators_turn();
    lab->now += TURN;
    return busy || !cables_are_empty();
}

static void rest(void)
{
    for (const struct lab_node *node = lab->nodes; node < lab->nodes + lab->node_count; node++) {
        for (unsigned i = 0; i < zf_engine_worker_count(node->engine); i++)
            zf_worker_rest(zf_engine_worker(node->engine, i));
    }
}

bool lab_settle(void)
{
    for (unsigned idle = 0; idle < IDLE_TURNS; idle = turn() ? 0 : idle + 1) {
        if (!lab->turns_left)
            return false;
        lab->turns_left--;
    }
    rest();
    return true;
}

bool lab_leap(uint64_t duration)
{
    lab->now += duration;
    return lab_settle();
}

void lab_wait(const struct wait_step *step)
{
    lab_settle();
    for (unsigned leaps = step->leaps % 16; leaps && lab->turns_left; leaps--)
        lab_leap(16 * ZF_MICROSECOND << step->shift % 20);
}

bool lab_managers_settled(void)
{
    for (unsigned i = 0; i < lab->node_count; i++) {
        if (!zf_fabric_managers_settled(lab->nodes[i].fabric))
            return false;
    }
    return true;
}

static void build_node(uint32_t index, struct zf_topology *topology)
{
    struct lab_node *node = &lab->nodes[index];
    /* Two workers on the second node, so that packets are handed from one to the other. */
    struct zf_fabric_config config = {topology, index, zf_engine_create(1 + index), EPOCH + index,
                                      zf_now};
    struct zf_error error;

    *node = (struct lab_node){topology, config.engine, zf_fabric_create(&config, lab->now, &error)};
    ck_assert_msg(node->fabric, "%s", error.text);
    node->ports = zf_ports_open(&config, node->fabric, NULL, &error);
    ck_assert_msg(node->ports, "%s", error.text);
    zf_fabric_start_manager(node->fabric, config.epoch);
}

static const char *first_unready(void)
{
    const struct zf_manager *manager =
        zf_fabric_manager(lab_node_of(lab->topology->primary)->fabric);

    for (uint32_t i = 0; i < lab->topology->component_count; i++) {
        const struct zf_component_spec *spec = &lab->topology->components[i];

        if (spec->managed && !spec->hidden &&
            zf_manager_component(manager, i).step != ZF_STEP_READY)
            return spec->name;
    }
    return lab_managers_settled() ? NULL : "the manager";
}

static void bring_up(void)
{
    for (unsigned leaps = 0; first_unready(); leaps++)
        ck_assert_msg(leaps < BRING_UP_LEAPS && lab_leap(10 * ZF_MILLISECOND),
                      "%s does not come up", first_unready());
    /* Long enough for a home of coherent lines to open, and for clocks to lock. */
    for (unsigned leaps = 0; leaps < 35; leaps++)
        ck_assert(lab_leap(20 * ZF_MILLISECOND));
}

void lab_build(const struct scene *scene)
{
    zf_log_set_level(getenv("ZFAB_TEST_LOG") ? ZF_LOG_DEBUG : ZF_LOG_ERROR);
    zf_audit_set_sink(check_report, NULL);
    lab = zf_alloc(1, sizeof(*lab));
    lab->now = 1000 * ZF_SECOND;
    lab->turns_left = BRING_UP_TURNS;
    threads_start();
    cables_start();
    tampers_start();
    errands_start();

    struct zf_topology *topology = files_load(scene->topology, NULL);
    lab->topology = topology;
    lab->node_count = topology->node_count;
    ck_assert_uint_le(lab->node_count, LAB_NODES);
    build_node(0, topology);
    if (lab->node_count > 1)
        build_node(1, files_load(scene->topology, scene->second_adds ? scene->second_adds : ""));
    registers_start();
    if (scene->stage != SCENE_COLD)
        bring_up();
    programs_start();
    initiators_start();
    if (scene->stage != SCENE_COLD) {
        programs_fill_regions();
        media_start();
    }
    if (scene->stage == SCENE_UNMANAGED)
        zf_fabric_stop_manager_on(lab_node_of(topology->primary)->fabric, topology->primary);
    if (scene->prepare)
        scene->prepare();
    lab->rewired = false;
}

void lab_destroy(void)
{
    programs_stop();
    initiators_stop();
    for (unsigned i = 0; i < lab->node_count; i++) {
        zf_ports_close(lab->nodes[i].ports);
        zf_fabric_destroy(lab->nodes[i].fabric);
        zf_engine_destroy(lab->nodes[i].engine);
        zf_topology_free(lab->nodes[i].topology);
    }
    free(lab->cables);
    free(lab->errands);
    free(lab->media);
    free(lab->registers);
    free(lab->tampers);
    free(lab->threads);
    free(lab);
    lab = NULL;
}
