#include "tests/unit/manager/pair.h"

#include <stdlib.h>

#include "base/alloc.h"

const char *pair_edit(const char *text, const char *old, const char *new)
{
    static char *result;
    const char *at = strstr(text, old);

    free(result);
    return result = zf_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

const char *pair_in_shape(const char *shape)
{
    return pair_edit(shape, "c1: {kind: bridge", "c1: {manager: secondary, kind: bridge");
}

struct zf_seat_status pair_status(uint32_t bridge)
{
    return zf_seat_status(zf_fabric_seat(rig.fabric, bridge));
}

struct zf_manager *pair_manager(uint32_t bridge)
{
    return zf_seat_manager(zf_fabric_seat(rig.fabric, bridge));
}

void pair_set_power(uint32_t component, bool on)
{
    zf_space_set_power(rig_space(component), on, rig.now);
}

bool pair_names(uint32_t component, uint32_t bridge)
{
    return rig_get(component, 0, ZF_CORE_CAP2Control_PFMCIDValid) &&
           rig_get(component, 0, ZF_CORE_PFMCID) == zf_manager_cid(rig.topology, bridge);
}

static void check_enrolled(uint32_t component, uint32_t active, uint32_t other, bool other_found)
{
    uint16_t cid = zf_manager_cid(rig.topology, other);
    uint64_t signal = rig_follow(component, 0, ZF_CORE_CompErrSigPTR);
    uint64_t ssdt =
        rig_follow(component, rig_follow(component, 0, ZF_CORE_CompDestPTR), ZF_DEST_SSDTPTR);
    uint64_t row = ssdt + (uint64_t)cid * ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES;

    ck_assert_msg(pair_names(component, active), "%s names the wrong manager",
                  rig.topology->components[component].name);
    ck_assert(rig_get(component, 0, ZF_CORE_CAP2Control_SFMCIDValid));
    ck_assert_uint_eq(rig_get(component, 0, ZF_CORE_SFMCID), cid);
    ck_assert_int_eq(rig_get(component, 0, ZF_CORE_CAP1Control_PrimaryFabMgrRole),
                     component == active);
    ck_assert_int_eq(rig_get(component, 0, ZF_CORE_CAP1Control_SecondaryFabMgrRole),
                     component == other);
    ck_assert_uint_eq(rig_get(component, signal, ZF_SIGNAL_SFMUEPMask), 1 << 3);
    if (!other_found || component == other)
        return;
    ck_assert(rig_get(component, row, ZF_ROUTE_ENTRY_V));
    ck_assert(rig_get(component, signal, ZF_SIGNAL_MV3));
    ck_assert_uint_eq(rig_get(component, signal, ZF_SIGNAL_MgmtIface3),
                      rig_get(component, row, ZF_ROUTE_ENTRY_EI));
}

void pair_check_in_charge(uint32_t active)
{
    uint32_t other = active == PRIMARY ? SECONDARY : PRIMARY;

    rig.manager = pair_manager(active);
    rig_settle();
    ck_assert_ptr_eq(zf_fabric_manager(rig.fabric), rig.manager);
    rig_check_all_ready();
    rig_check_routes();

    bool other_found = zf_manager_component(rig.manager, other).found;
    for (uint32_t i = 0; i < rig.topology->component_count; i++)
        if (zf_manager_component(rig.manager, i).found)
            check_enrolled(i, active, other, other_found);
    if (other_found && zf_fabric_seat(rig.fabric, other))
        ck_assert_int_eq(pair_status(other).state, ZF_SEAT_STANDBY);
    rig_check_traffic();
}

void pair_bring_up(const char *topology)
{
    rig_bring_up(topology);
    rig_run_for(2 * ZF_SECOND);
    pair_check_in_charge(PRIMARY);
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, 0);
}
