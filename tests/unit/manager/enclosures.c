#include "tests/unit/manager/enclosures.h"

#include "control/manager/journal.h"

struct zf_local *local_of(const char *bridge)
{
    return zf_fabric_local(rig.fabric, rig_index(bridge));
}

uint64_t core_of(const char *name, zf_control_field field)
{
    return rig_get(rig_index(name), 0, field);
}

bool is_merged(const char *bridge)
{
    struct zf_manager *manager = zf_fabric_manager(rig.fabric);

    return manager && zf_manager_merge_status(manager, rig_index(bridge)).merged &&
           zf_local_status(local_of(bridge)).state == ZF_LOCAL_JOINED &&
           zf_fabric_managers_settled(rig.fabric);
}

bool is_alone(const char *bridge)
{
    return zf_local_status(local_of(bridge)).state == ZF_LOCAL_ALONE &&
           zf_fabric_managers_settled(rig.fabric);
}

/* Twice in a row, since news may be on its way. */
void await(bool (*holds)(const char *), const char *bridge)
{
    for (unsigned rounds = 0, held = 0; held < 2; held = holds(bridge) ? held + 1 : 0) {
        ck_assert_msg(rounds++ < 400, "%s stays in state %d", bridge,
                      zf_local_status(local_of(bridge)).state);
        rig_run_for(60 * ZF_MILLISECOND);
    }
    rig.manager = zf_fabric_manager(rig.fabric);
}

void put(const char *bridge, const char *region, uint64_t value)
{
    ck_assert_uint_eq(
        rig_transfer(rig_index(bridge), ZF_HOST_WRITE, region, 8, &value, sizeof(value)).status,
        ZF_HOST_OK);
}

uint64_t get(const char *bridge, const char *region)
{
    uint64_t value = 0;
    unsigned status =
        rig_transfer(rig_index(bridge), ZF_HOST_READ, region, 8, &value, sizeof(value)).status;

    ck_assert_msg(status == ZF_HOST_OK, "%s cannot read %s: status %u", bridge, region, status);
    return value;
}

void start_unplugged(const char *topology)
{
    rig_build(topology);
    rig_set_link(BOUNDARY, false);
    rig_start_manager();
    await(is_alone, "cpu");
    put("cpu", "shared", 11);
    put("cpu", "private", 22);
}

void start_merged(const char *topology)
{
    start_unplugged(topology);
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
}

void check_contents(bool from_fabric)
{
    ck_assert_uint_eq(get("cpu", "shared"), 11);
    ck_assert_uint_eq(get("cpu", "private"), 22);
    if (from_fabric)
        ck_assert_uint_eq(get("host0", "shared"), 11);
}

void restart_one(bool local)
{
    if (local)
        zf_fabric_start_local(rig.fabric, rig_index("cpu"), rig.epoch += 1001);
    else
        zf_fabric_start_manager_on(rig.fabric, rig_index("host0"), rig.epoch += 1001);
    rig.manager = zf_fabric_manager(rig.fabric);
}

bool is_filtering(const char *name, unsigned number)
{
    return rig_get(rig_index(name), rig_interface(rig_index(name), number),
                   ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb);
}

bool has_route(const char *name, const char *to)
{
    return rig_get(rig_index(name), rig_lprt_row(rig_index(name), 0, core_of(to, ZF_CORE_CID0)),
                   ZF_ROUTE_ENTRY_V);
}

unsigned count_logged(const char *event)
{
    const struct zf_manager *manager = zf_fabric_chronicler(rig.fabric);
    unsigned count = 0;

    for (uint32_t i = 0; i < zf_journal_end(manager); i++)
        count += strcmp(zf_journal_get(manager, i)->event, event) == 0;
    return count;
}

void check_merged(void)
{
    bool taken[ZF_CID_COUNT] = {false};

    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        const struct zf_component_spec *spec = &rig.topology->components[i];
        unsigned cid = rig_get(i, 0, ZF_CORE_CID0);

        ck_assert_msg(!taken[cid], "%s shares CID %u", spec->name, cid);
        taken[cid] = true;
        ck_assert_uint_eq(zf_space_state(rig_space(i)), ZF_CSTATE_UP);
        ck_assert_uint_eq(rig_get(i, 0, ZF_CORE_CAP1Control_ManagerType), !spec->hidden);
        ck_assert_uint_eq(zf_manager_component(rig.manager, i).found, !spec->hidden);
    }
    ck_assert(!has_route("sw0", "dram") && has_route("esw", "dram") && has_route("sw0", "pool"));
    ck_assert(!is_filtering("sw0", 3) && !is_filtering("esw", 3) && !is_filtering("esw", 2));
    check_contents(true);
}
