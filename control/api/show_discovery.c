/* How far the manager got with each component, and what stopped it. */
#include "control/api/show.h"

#include "control/api/protocol.h"
#include "control/manager/manager.h"

uint32_t zf_discovery_count_items(struct zf_view *view)
{
    if (view->manager)
        return zf_manager_component_count(view->manager);
    if (view->topology->primary == ZF_NONE)
        zf_error_set(&view->note, "the file names no manager, and an outside one's work is not "
                                  "known here; see 'zfab show components', or capture its packets");
    else
        zf_view_defer_to_manager(view, "how far discovery has got");
    return view->topology->component_count;
}

void zf_discovery_add_rows(struct zf_view *view, uint32_t component)
{
    struct zf_component_status status = {0};

    if (view->manager)
        status = zf_manager_component(view->manager, component);
    else
        status.name = view->topology->components[component].name;
    json_array_append_new(
        view->rows, json_pack("{s:o, s:s?, s:o}", "component", zf_json_text(status.name), "step",
                              view->manager ? zf_manager_step_name(status.step) : NULL, "error",
                              zf_json_text(status.error)));
}
