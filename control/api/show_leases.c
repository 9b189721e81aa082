/* `show leases`: by the manager where it is here, and otherwise by the memories on this node. */
#include "base/clock.h"
#include "control/api/directory.h"
#include "control/api/leases.h"
#include "control/manager/leases.h"

static const char *const state_names[ZF_LEASE_STATES] = {"free", "preparing", "held", "ending"};

const char *zf_api_holder_name(const struct zf_topology *topology, uint64_t serial)
{
    uint32_t holder = zf_topology_find_serial(topology, serial);

    return holder == ZF_NONE ? NULL : topology->components[holder].name;
}

uint32_t zf_leases_count_items(struct zf_view *view)
{
    return view->topology->region_count;
}

static bool find_record(struct zf_view *view, uint32_t index, struct zf_lease_record *record)
{
    const struct zf_region_spec *region = &view->topology->regions[index];
    const struct zf_hosted *memory = zf_node_hosted(view->node, region->memory);
    struct zf_directory_entry entry;

    if (view->manager)
        return zf_manager_lease_of(view->manager, index, record);
    if (!memory || !zf_api_directory_find(memory->space, region->name, &entry)) {
        zf_view_defer_to_manager(view, "the leases of other nodes' memories");
        return false;
    }
    *record = entry.lease;
    return true;
}

static json_t *time_left(const struct zf_view *view, const struct zf_lease_record *record)
{
    uint64_t time = view->manager ? zf_manager_lease_time(view->manager, zf_now())
                                  : zf_clock_read(CLOCK_REALTIME) / ZF_MILLISECOND;

    if (record->state != ZF_LEASE_HELD)
        return json_null();
    return json_integer((json_int_t)(record->time - ZF_MIN(record->time, time)));
}

void zf_leases_add_rows(struct zf_view *view, uint32_t index)
{
    const struct zf_topology *topology = view->topology;
    const struct zf_region_spec *region = &topology->regions[index];
    struct zf_lease_record record = {0};

    if (!region->leased || region->stripes.way)
        return;

    bool known = find_record(view, index, &record);
    json_t *lessees = json_array();
    for (uint32_t i = 0; i < region->lessees.count; i++)
        json_array_append_new(lessees,
                              json_string(topology->components[region->lessees.items[i]].name));
    zf_view_add(
        view, json_pack("{s:s, s:s, s:I, s:s, s:s?, s:o?, s:o, s:o}", "name", region->name, "kind",
                        region->whole_module ? "module" : "region", "size",
                        (json_int_t)ZF_WHOLE_SIZE(region), "state",
                        known ? state_names[record.state] : "unknown", "holder",
                        zf_api_holder_name(topology, record.holder), "id",
                        record.id ? json_integer((json_int_t)(record.id & ZF_LEASE_ID_MAX)) : NULL,
                        "left_ms", time_left(view, &record), "lessees", lessees));
}
