/* `zfab show components`. */
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/api/orders.h"
#include "control/api/show.h"
#include "control/space/space.h"

static const char *component_state(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = zf_view_spec(view, component);
    const struct zf_hosted *hosted = zf_view_hosted(view, component);

    if (hosted)
        return zf_api_state_name(zf_space_state(hosted->space));
    if (!view->manager || (spec && !spec->managed))
        return NULL;
    return zf_api_state_name(zf_manager_component(view->manager, component).state);
}

uint32_t zf_components_count_items(struct zf_view *view)
{
    return view->manager ? zf_manager_component_count(view->manager)
                         : view->topology->component_count;
}

void zf_components_add_rows(struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = zf_view_spec(view, component);
    const char *name = spec ? spec->name : zf_manager_component(view->manager, component).name;
    const char *node = spec ? view->topology->nodes[spec->node].name : "";

    if (zf_api_is_unlisted(view->node, component))
        return;
    if (!view->manager && spec && spec->node != zf_node_index(view->node))
        zf_view_defer_to_manager(view, "the state of other nodes' components");
    zf_view_add(view,
                json_pack("{s:o, s:s, s:o*, s:o, s:s?, s:s?}", "name", zf_json_text(name), "kind",
                          zf_component_kind_name(spec ? spec->kind : ZF_KIND_EXTERNAL), "subnet",
                          zf_view_subnet_json(view, zf_view_sid(view, component)), "cid",
                          zf_cid_json(zf_view_cid(view, component)), "state",
                          component_state(view, component), "node", *node ? node : NULL));
    if (view->topology->enclosure_count)
        json_object_set_new(zf_view_last_row(view), "manager",
                            zf_json_text(spec ? zf_api_steward_name(view->node, component) : NULL));
    zf_view_note_quarantine(view, component, zf_view_last_row(view));
}
