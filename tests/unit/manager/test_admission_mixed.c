/* Admission beside enclosures and subnets. */
#include <unistd.h>

#include "control/space/security.h"
#include "tests/unit/manager/keyring.h"
#include "tests/unit/manager/rig.h"

static bool is_up(const char *name)
{
    return zf_space_state(rig_space(rig_index(name))) == ZF_CSTATE_UP;
}

static void start(const char *topology)
{
    rig_build(topology);
    rig_start_manager();
    rig_run_for(3 * ZF_SECOND);
}

static enum zf_host_status write_as(const char *bridge, const char *region)
{
    return rig_transfer(rig_index(bridge), ZF_HOST_WRITE, region, 0, (char[]){"x"}, 1).status;
}

ZF_TEST_LOOP(both_managers_of_an_enclosure_challenge_its_members, 3)
{
    const char *topology = keyring_equip(
        "components:\n"
        "  host0: {kind: bridge, manager: primary}\n"
        "  sw0: {kind: switch}\n"
        "  cpu: {kind: bridge, manager: local, visible: [esw, pool], hidden: [dram]}\n"
        "  esw: {kind: switch}\n"
        "  pool: {kind: memory, size: 1MiB}\n"
        "  dram: {kind: memory, size: 1MiB}\n"
        "links: [[host0.0, sw0.0], [cpu.0, esw.0], [esw.1, pool.0], [esw.2, dram.0],\n"
        "        [esw.3, sw0.1]]\n"
        "regions: {shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}}\n");

    if (_i > 0)
        unlink(_i == 1 ? "dram.id" : "pool.id");
    start(topology);
    ck_assert_int_eq(is_up("dram"), _i != 1);
    ck_assert_int_eq(is_up("pool"), _i != 2);
    ck_assert_int_eq(rig_status("esw").step, ZF_STEP_READY);
    if (_i == 2)
        ck_assert_mentions(rig_status("pool").error, "has no key");
    else
        ck_assert_int_eq(write_as("host0", "shared"), ZF_HOST_OK);
}

ZF_TEST(a_memory_in_another_subnet_gets_no_data_once_it_is_refused)
{
    start(keyring_equip("components:\n"
                        "  host0: {kind: bridge, manager: primary}\n"
                        "  host1: {kind: bridge}\n"
                        "  sw0: {kind: switch}\n"
                        "  sw1: {kind: switch, subnet: 1}\n"
                        "  mem0: {kind: memory, size: 1MiB, subnet: 1}\n"
                        "links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, sw1.0], "
                        "[sw1.1, mem0.0]]\n"
                        "regions: {r: {memory: mem0, size: 64KiB, read-write: [host1]}}\n"));
    ck_assert_int_eq(write_as("host1", "r"), ZF_HOST_OK);

    zf_space_set_identity(rig_space(rig_index("mem0")), NULL);
    rig_reset(rig_index("mem0"));
    rig_run_for(ZF_SECOND);
    ck_assert_mentions(rig_status("mem0").error, "has no key");
    ck_assert(rig_get(rig_index("sw1"), rig_interface(rig_index("sw1"), 1),
                      ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb));
    ck_assert_int_ne(write_as("host1", "r"), ZF_HOST_OK);
}
