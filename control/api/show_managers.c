/* The file's managers, and which of them is active. */
#include "control/api/show.h"

#include <string.h>

#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/node/managers.h"

static const char *const state_names[] = {
    [ZF_SEAT_WAITING] = "waiting",
    [ZF_SEAT_STANDBY] = "standby",
    [ZF_SEAT_ISOLATED] = "isolated",
    [ZF_SEAT_ACTIVE] = "active",
};

static uint32_t count_fabric_managers(const struct zf_topology *topology)
{
    return (topology->primary != ZF_NONE) + (topology->secondary != ZF_NONE);
}

uint32_t zf_managers_count_items(struct zf_view *view)
{
    return count_fabric_managers(view->topology) + view->topology->enclosure_count;
}

/* Of a manager on another node. Only its rival can tell whether it is there. */
static const char *distant_state(const struct zf_seat *rival, bool active)
{
    if (!rival)
        return active ? "active" : NULL;

    struct zf_seat_status status = zf_seat_status(rival);
    if (status.hears_rival)
        return active ? "active" : "standby";
    return active && status.state == ZF_SEAT_ISOLATED ? "active" : "silent";
}

static json_t *fabric_manager_row(const struct zf_view *view, uint32_t item)
{
    const struct zf_topology *topology = view->topology;
    const struct zf_fabric *fabric = zf_node_fabric(view->node);
    uint32_t bridge = item ? topology->secondary : topology->primary;
    const struct zf_seat *seat = zf_fabric_seat(fabric, bridge);
    const struct zf_seat *rival =
        zf_fabric_seat(fabric, item ? topology->primary : topology->secondary);
    const struct zf_component_spec *spec = &topology->components[bridge];
    const char *node = topology->nodes[spec->node].name;
    const char *state = seat ? state_names[zf_seat_status(seat).state]
                             : distant_state(rival, zf_fabric_active_bridge(fabric) == bridge);

    return json_pack("{s:s, s:s, s:b, s:s?, s:s?, s:o}", "component", spec->name, "role",
                     item ? "secondary" : "primary", "active",
                     state && strcmp(state, "active") == 0, "state", state, "node",
                     *node ? node : NULL, "takeovers",
                     seat ? json_integer(zf_seat_status(seat).takeovers) : json_null());
}

void zf_managers_add_rows(struct zf_view *view, uint32_t item)
{
    uint32_t first_local = count_fabric_managers(view->topology);
    json_t *row = item < first_local ? fabric_manager_row(view, item)
                                     : zf_local_manager_row(view, item - first_local);

    if (item < first_local && view->topology->enclosure_count)
        zf_manager_row_extend(row, view->topology->mgr_uuid, NULL);
    zf_view_add(view, row);
}
