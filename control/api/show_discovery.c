/* How far the manager got with each component, and what stopped it. */
#include "control/api/show.h"

#include "base/alloc.h"
#include "control/api/enclosures.h"
#include "control/manager/manager.h"
#include "control/protocol/protocol.h"

/* By component: a region of that memory which is not mapped, or NULL. */
static const struct zf_region_spec **index_unmapped(const struct zf_view *view, uint32_t count)
{
    const struct zf_topology *topology = view->topology;
    const struct zf_region_spec **unmapped = zf_alloc(count, sizeof(void *));

    for (uint32_t i = topology->region_count; i-- > 0;)
        if (!zf_manager_region(view->manager, i).mapped)
            unmapped[topology->regions[i].memory] = &topology->regions[i];
    return unmapped;
}

uint32_t zf_discovery_count_items(struct zf_view *view)
{
    if (view->manager) {
        uint32_t count = zf_manager_component_count(view->manager);

        view->index = index_unmapped(view, count);
        return count;
    }
    if (view->topology->primary == ZF_NONE && view->topology->enclosure_count)
        return view->topology->component_count;
    if (view->topology->primary == ZF_NONE)
        zf_error_set(&view->note, "the file names no manager, and an outside one's work is not "
                                  "known here; see 'zfab show components', or capture its packets");
    else
        zf_view_defer_to_manager(view, "how far discovery has got");
    return view->topology->component_count;
}

static json_t *error_of(const struct zf_view *view, uint32_t component,
                        const struct zf_component_status *status)
{
    const struct zf_region_spec *region = ((const struct zf_region_spec **)view->index)[component];

    if (status->error || status->step != ZF_STEP_READY || !region)
        return zf_json_text(status->error);
    return json_sprintf("region %s is not mapped: %s", region->name,
                        zf_manager_region(view->manager, region - view->topology->regions).error);
}

/* False if the fabric manager has all that there is to say. */
static bool add_enclosed(struct zf_view *view, uint32_t component)
{
    if (component >= view->topology->component_count ||
        !zf_enclosures_answer_for(view->node, component))
        return false;
    if (zf_api_is_unlisted(view->node, component))
        return true;

    struct zf_steward steward = zf_node_steward(view->node, component);
    struct zf_component_status status = {.step = ZF_STEP_SEARCH};
    const char *refusal = zf_api_merge_refusal(view->node, component);

    if (steward.manager)
        status = zf_manager_component(steward.manager, steward.index);
    if (refusal && (steward.bridge == ZF_NONE || steward.bridge == component))
        status.error = refusal;
    zf_view_add(view,
                json_pack("{s:s, s:s, s:o}", "component",
                          view->topology->components[component].name, "step",
                          zf_manager_step_name(status.step), "error", zf_json_text(status.error)));
    return true;
}

void zf_discovery_add_rows(struct zf_view *view, uint32_t component)
{
    if (component < view->topology->component_count && view->topology->components[component].direct)
        return;
    if (add_enclosed(view, component))
        return;
    if (!view->manager) {
        zf_view_add(view, json_pack("{s:s, s:n, s:n}", "component",
                                    view->topology->components[component].name, "step", "error"));
        return;
    }

    struct zf_component_status status = zf_manager_component(view->manager, component);
    zf_view_add(view, json_pack("{s:o, s:s, s:o}", "component", zf_json_text(status.name), "step",
                                zf_manager_step_name(status.step), "error",
                                error_of(view, component, &status)));
}
