/* Hundreds of random faults and repairs on random graphs, with control packets being lost. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "tests/unit/manager/subnets.h"
#include "tests/unit/manager/tenants.h"

enum {
    GRAPHS = 12,
    GRAPHS_WITH_SUBNETS = 4,
    GRAPHS_WITH_TENANTS = 4,
    CHANGES = 40
};

static uint64_t seed;

static uint32_t below(uint32_t limit)
{
    return zf_random_below(&seed, limit);
}

static void set_link(uint32_t link, bool up)
{
    struct zf_link_settings settings = *zf_fabric_link_settings(rig.fabric, link);

    settings.disabled = !up;
    zf_fabric_change_link(rig.fabric, link, &settings, rig.now);
}

static bool is_off(uint32_t component)
{
    return zf_space_state(rig_space(component)) == ZF_CSTATE_DOWN;
}

/* The first thing that is broken, from a random place on. */
static void repair(void)
{
    uint32_t links = rig.topology->link_count;
    uint32_t total = links + rig.topology->component_count;

    for (uint32_t i = 0, start = below(total); i < total; i++) {
        uint32_t at = (start + i) % total;

        if (at < links && zf_fabric_link_settings(rig.fabric, at)->disabled) {
            set_link(at, true);
            return;
        }
        if (at >= links && is_off(at - links)) {
            zf_space_set_power(rig_space(at - links), true, rig.now);
            return;
        }
    }
}

static void change_something(void)
{
    uint32_t component = below(rig.topology->component_count);
    unsigned kind = below(20);

    if (kind < 5)
        set_link(below(rig.topology->link_count), false);
    else if (kind < 8 && component != rig.topology->primary)
        zf_space_set_power(rig_space(component), false, rig.now);
    else if (kind < 10 && component != rig.topology->primary && !is_off(component))
        rig_reset(component);
    else if (kind == 10)
        rig_start_manager();
    else
        repair();
}

/* A third of the changes strike while the one before is still being dealt with. */
static void change_and_settle(void)
{
    change_something();
    if (!below(3)) {
        rig_step(below(100));
        change_something();
    }
    rig_settle();
}

ZF_TEST_LOOP(verify_passes_after_each_of_many_faults_and_repairs, GRAPHS)
{
    const char *offset = getenv("ZFAB_TEST_SEED");
    bool up_down = _i % 3 == 0;

    seed = _i + GRAPHS * (offset ? strtoull(offset, NULL, 0) : 5);

    char *text = zf_format("routing: %s\n%s", up_down ? "up-down" : "shortest",
                           rig_chained_topology(seed, 12 + below(14)));
    rig.watches = _i % 4 < 2;
    rig.loss = 5;
    rig.duplication = _i % 2 ? 5 : 0;
    rig_bring_up(text);
    free(text);
    for (unsigned i = 0; i < CHANGES; i++) {
        change_and_settle();
        rig_check_all_ready();

        bool has_cycle = rig_check_verified();
        ck_assert(!(up_down && has_cycle));
    }
    rig_check_traffic();
}

ZF_TEST_LOOP(so_it_does_with_several_subnets, GRAPHS_WITH_SUBNETS)
{
    const char *offset = getenv("ZFAB_TEST_SEED");
    bool up_down = _i % 2;

    seed = _i + GRAPHS_WITH_SUBNETS * (offset ? strtoull(offset, NULL, 0) : 0);
    rig.watches = _i % 4 < 2;
    rig.loss = rig.duplication = _i % 3 ? 5 : 0;
    rig_bring_up(rig_subnets_topology(seed, up_down ? "up-down" : "shortest"));
    for (unsigned i = 0; i < CHANGES; i++) {
        bool has_cycle = rig_check_subnets();

        ck_assert(!(up_down && has_cycle));
        change_and_settle();
    }
}

/* Everyone is in the second partition, and every other component in the first too. */
static char *with_partitions(const char *file)
{
    struct zf_error error;
    struct zf_topology *topology = zf_topology_parse(file, strlen(file), "test", &error);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fprintf(out, "%spartitions:\n", file);
    for (uint32_t stride = 2; stride > 0; stride--) {
        fprintf(out, "  p%u: [", stride);
        for (uint32_t i = 0; i < topology->component_count; i += stride)
            fprintf(out, "%s, ", topology->components[i].name);
        fputs("]\n", out);
    }
    fclose(out);
    zf_topology_free(topology);
    return text;
}

static void check_no_hole(void)
{
    struct zf_verify_report *report = rig_verify(NULL, false);
    const struct zf_findings *holes = &report->findings[ZF_FINDING_ISOLATION];

    ck_assert_msg(!holes->count, "%s", holes->items[0]->text);
    zf_verify_report_free(report);
}

/* A guarded endpoint joins no parts that a fault has parted, so all is there only in the end. */
ZF_TEST_LOOP(no_fault_opens_a_partition_or_locks_the_manager_out, GRAPHS_WITH_TENANTS)
{
    const char *offset = getenv("ZFAB_TEST_SEED");

    seed = _i + GRAPHS_WITH_TENANTS * (offset ? strtoull(offset, NULL, 0) : 0);

    char *text = with_partitions(_i % 2 ? rig_subnets_topology(seed, "shortest")
                                        : rig_chained_topology(seed, 12 + below(10)));
    rig.loss = rig.duplication = _i % 4 < 2 ? 0 : 5;
    rig_bring_up(text);
    free(text);
    rig_check_verified();
    for (unsigned i = 0; i < CHANGES / 2; i++) {
        change_and_settle();
        if (i % 8 == 0)
            tenants_try(ZF_ORDER_ROTATE_PARTITION, "p1", NULL);
        check_no_hole();
    }
    for (unsigned i = 0; i < CHANGES; i++)
        repair();
    rig_settle();
    rig_run_for(5 * ZF_SECOND);
    rig_settle();
    rig_check_all_ready();
    rig_check_verified();
    rig_check_traffic();
}
