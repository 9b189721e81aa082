/* Whatever has happened, an enclosure ends up merged or alone, with its contents. */
#include "base/log.h"
#include "base/random.h"
#include "tests/unit/manager/enclosures.h"

#define IN_SUBNET(lists)                                                                   \
    "components:\n"                                                                        \
    "  host0: {kind: bridge, manager: primary}\n"                                          \
    "  sw0: {kind: switch}\n"                                                              \
    "  cpu: {kind: bridge, subnet: 7, manager: local, " lists "}\n"                        \
    "  esw: {kind: switch, subnet: 7}\n"                                                   \
    "  pool: {kind: memory, subnet: 7, size: 1MiB}\n"                                      \
    "  dram: {kind: memory, subnet: 7, size: 1MiB}\n"                                      \
    "links: [[host0.0, sw0.0], [cpu.0, esw.0], [esw.1, pool.0], [esw.2, dram.0], [esw.3, " \
    "sw0.3]]\n"                                                                            \
    "regions:\n"                                                                           \
    "  shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}\n"                    \
    "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n"

/* Two switches in a row, tables for each interface, and a hidden memory with two links. */
#define DEEP(lists)                                                                    \
    "routing: up-down\n"                                                               \
    "components:\n"                                                                    \
    "  host0: {kind: bridge, manager: primary}\n"                                      \
    "  sw0: {kind: switch}\n"                                                          \
    "  cpu: {kind: bridge, manager: local, " lists "}\n"                               \
    "  esw: {kind: switch, lprt: per-interface}\n"                                     \
    "  inner: {kind: switch}\n"                                                        \
    "  pool: {kind: memory, size: 1MiB}\n"                                             \
    "  dram: {kind: memory, size: 1MiB}\n"                                             \
    "links: [[host0.0, sw0.0], [cpu.0, inner.0], [inner.1, esw.0], [esw.1, pool.0],\n" \
    "        [esw.2, dram.0], [inner.2, dram.1], [esw.3, sw0.3]]\n"                    \
    "regions:\n"                                                                       \
    "  shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}\n"                \
    "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n"

static const char *const shapes[] = {
    RACK_WITH(USUAL, "", "", ""),
    RACK_WITH(DRAWER, "", "", ""),
    IN_SUBNET(USUAL),
    IN_SUBNET(DRAWER),
    DEEP("visible: [esw, inner, pool], hidden: [dram]"),
    DEEP("visible: [esw, pool], hidden: [cpu, inner, dram]"),
};

static void disturb(uint64_t *random)
{
    static const char *const members[] = {"cpu", "esw", "pool", "dram", "sw0"};
    static const char *const ends[] = {BOUNDARY, BOUNDARY, "cpu.0", "esw.1", "esw.2"};
    unsigned choice = zf_random_below(random, ZF_COUNT(members));

    unsigned kind = zf_random_below(random, 5);

    zf_log(ZF_LOG_INFO, "test: fault %u, choice %u", kind, choice);
    switch (kind) {
    case 0:
        rig_reset(rig_index(members[choice]));
        break;
    case 1:
        restart_one(choice % 2);
        break;
    case 2:
        zf_space_set_power(rig_space(rig_index(members[choice % 2])), false, rig.now);
        rig_run_for(zf_random_below(random, 300) * ZF_MILLISECOND);
        zf_space_set_power(rig_space(rig_index(members[choice % 2])), true, rig.now);
        break;
    default:
        rig_set_link(ends[choice], false);
        rig_run_for(zf_random_below(random, 2500) * ZF_MILLISECOND);
        rig_set_link(ends[choice], true);
    }
    rig_run_for(zf_random_below(random, 1U << zf_random_below(random, 20)) * ZF_MICROSECOND);
}

ZF_TEST_LOOP(an_enclosure_recovers_from_any_series_of_faults, 12)
{
    uint64_t random = _i;

    start_unplugged(shapes[_i % ZF_COUNT(shapes)]);
    rig_set_link(BOUNDARY, true);
    for (unsigned round = 0; round < 2; round++) {
        rig.loss = round ? 5 : 0;
        rig.duplication = round ? 20 : 0;
        for (unsigned i = 0; i < 3; i++)
            disturb(&random);
        rig_run_for(ZF_SECOND);
        rig.loss = rig.duplication = 0;
        rig_run_for(3 * ZF_SECOND);
        await(is_merged, "cpu");
        check_contents(true);
    }
    rig_set_link(BOUNDARY, false);
    await(is_alone, "cpu");
    check_contents(false);
}
