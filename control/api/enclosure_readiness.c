/* An enclosure is ready once it has merged if it is plugged in, and once it is alone if not. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/space/space.h"
#include "control/topology/link_ends.h"

bool zf_enclosures_answer_for(const struct zf_node *node, uint32_t component)
{
    return zf_node_topology(node)->components[component].enclosed_by != ZF_NONE &&
           (zf_node_steward(node, component).bridge != ZF_NONE ||
            zf_api_merge_refusal(node, component));
}

bool zf_enclosure_is_unplugged_at(const struct zf_node *node, uint32_t link)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_link_end *near = zf_fabric_near_end(zf_node_fabric(node), link);

    return near && topology->links[link].kind == ZF_LINK_BETWEEN_NODES &&
           topology->components[near->component].enclosed_by != ZF_NONE &&
           !zf_node_link_up(node, link);
}

static bool is_plugged_in(const struct zf_node *node, const bool *wired, uint32_t bridge)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_manager *manager = zf_node_manager(node);

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (topology->components[i].enclosed_by == bridge &&
            (wired[i] || (manager && zf_manager_component(manager, i).found)))
            return true;
    return false;
}

static void survey_merge(const struct zf_node *node, const bool *wired, uint32_t bridge,
                         bool leads_outside, struct zf_readiness *readiness)
{
    const char *name = zf_node_topology(node)->components[bridge].name;
    const struct zf_local *local = zf_fabric_local(zf_node_fabric(node), bridge);
    const struct zf_manager *manager = zf_node_manager(node);
    const char *refusal = zf_api_merge_refusal(node, bridge);
    enum zf_local_state state = local ? zf_local_status(local).state : ZF_LOCAL_JOINED;

    if (local && zf_space_state(zf_node_hosted(node, bridge)->space) == ZF_CSTATE_DOWN)
        return;
    if (refusal) {
        zf_readiness_miss(readiness, name, "not merged", refusal);
    } else if (!is_plugged_in(node, wired, bridge)) {
        /* With a link that leads outside, it waits for its fabric manager however long. */
        if (!local || state == ZF_LOCAL_ALONE || (state == ZF_LOCAL_JOINED && leads_outside))
            return;
        readiness->awaits_outside = true;
        zf_readiness_miss(readiness, name, "unplugged",
                          "its local manager has yet to take the enclosure back");
    } else if (state != ZF_LOCAL_JOINED ||
               (manager && !zf_manager_merge_status(manager, bridge).merged)) {
        readiness->awaits_outside = true;
        zf_readiness_miss(readiness, name, "not merged",
                          "its local manager and the fabric manager have not agreed yet");
    }
}

/* Marks the members to which links that are up lead from the bridge. True if one leads outside. */
static bool mark_linked(const struct zf_node *node, uint32_t at, bool *linked)
{
    const struct zf_topology *topology = zf_node_topology(node);
    uint32_t queue[ZF_TOPOLOGY_MAX_ENCLOSED] = {at};
    bool leads_outside = false;

    linked[at] = true;
    for (uint32_t next = 0, queued = 1; next < queued; next++) {
        for (uint32_t i = 0; i < topology->components[queue[next]].interfaces; i++) {
            uint32_t link = zf_topology_link_at(topology, queue[next], i);
            if (link == ZF_NONE || !zf_node_link_up(node, link))
                continue;

            uint32_t to = zf_link_neighbour(&topology->links[link], queue[next])->component;
            leads_outside |= topology->components[to].enclosed_by != at;
            if (!linked[to] && topology->components[to].enclosed_by == at) {
                linked[to] = true;
                queue[queued++] = to;
            }
        }
    }
    return leads_outside;
}

static void survey_member(const struct zf_node *node, uint32_t component, bool linked,
                          struct zf_readiness *readiness)
{
    struct zf_steward steward = zf_node_steward(node, component);

    if (!steward.manager || steward.bridge == ZF_NONE)
        return;

    const char *name = zf_node_topology(node)->components[component].name;
    struct zf_component_status status = zf_manager_component(steward.manager, steward.index);
    unsigned state = zf_space_state(zf_node_hosted(node, component)->space);
    if (state == ZF_CSTATE_DOWN || !linked) {
        readiness->doubtful |= status.step == ZF_STEP_READY && steward.bridge != component;
        zf_readiness_note(readiness->unreachable_list, name, zf_api_state_name(state),
                          state == ZF_CSTATE_DOWN
                              ? "it has no power; 'zfab component restore' gives it back"
                              : "the links that are up give its local manager no path to it");
    } else if (!zf_cstate_is_configured(state) || status.step != ZF_STEP_READY) {
        zf_readiness_miss(readiness, name, zf_api_state_name(state),
                          status.error ? status.error : "its local manager has not enabled it");
    }
}

static void survey_region(const struct zf_node *node, uint32_t region, const bool *linked,
                          struct zf_readiness *readiness)
{
    const struct zf_region_spec *spec = &zf_node_topology(node)->regions[region];

    if (!linked[spec->memory])
        return;

    struct zf_steward steward = zf_fabric_region_steward(zf_node_fabric(node), region);
    if (steward.bridge == ZF_NONE)
        return;

    struct zf_region_status status = zf_manager_region(steward.manager, steward.index);
    if (!status.mapped)
        zf_readiness_miss(readiness, spec->name, "not mapped", status.error);
}

void zf_enclosures_survey(const struct zf_node *node, const bool *wired,
                          struct zf_readiness *readiness)
{
    const struct zf_topology *topology = zf_node_topology(node);

    if (!topology->enclosure_count)
        return;

    bool *linked = zf_alloc(topology->component_count, sizeof(*linked));
    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (topology->components[i].manager != ZF_ROLE_LOCAL)
            continue;

        bool leads_outside = zf_node_hosted(node, i) && mark_linked(node, i, linked);
        if (zf_node_hosted(node, i) || zf_node_manager(node))
            survey_merge(node, wired, i, leads_outside, readiness);
    }
    for (uint32_t i = 0; i < topology->component_count; i++)
        survey_member(node, i, linked[i], readiness);
    for (uint32_t i = 0; i < topology->region_count; i++)
        survey_region(node, i, linked, readiness);
    free(linked);
}
