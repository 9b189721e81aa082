/* What the topics of `show` share: their rows, and what this node knows of a component's IDs. */
#include "control/api/handlers.h"
#include "control/api/show.h"
#include "control/manager/manager.h"
#include "control/space/space.h"

void zf_view_add(const struct zf_view *view, json_t *row)
{
    json_array_append_new(view->rows, row);
}

json_t *zf_view_last_row(const struct zf_view *view)
{
    return json_array_get(view->rows, json_array_size(view->rows) - 1);
}

json_t *zf_cid_json(unsigned cid)
{
    return cid == ZF_CID_NONE ? json_null() : json_integer(cid);
}

const struct zf_component_spec *zf_view_spec(const struct zf_view *view, uint32_t component)
{
    return component < view->topology->component_count ? &view->topology->components[component]
                                                       : NULL;
}

const struct zf_hosted *zf_view_hosted(const struct zf_view *view, uint32_t component)
{
    return zf_view_spec(view, component) ? zf_node_hosted(view->node, component) : NULL;
}

unsigned zf_view_cid(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = zf_view_spec(view, component);
    const struct zf_hosted *hosted = zf_view_hosted(view, component);

    if (hosted)
        return zf_space_cid(hosted->space);
    if (spec && !spec->managed)
        return spec->has_cid ? spec->cid : ZF_CID_NONE;
    if (!view->manager)
        return ZF_CID_NONE;

    struct zf_component_status status = zf_manager_component(view->manager, component);
    return status.has_cid ? status.cid : ZF_CID_NONE;
}

unsigned zf_view_sid(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = zf_view_spec(view, component);
    const struct zf_hosted *hosted = zf_view_hosted(view, component);

    if (hosted && zf_space_gcid(hosted->space) != ZF_GCID_NONE)
        return zf_gcid_sid(zf_space_gcid(hosted->space));
    return spec ? spec->subnet : zf_manager_component(view->manager, component).sid;
}

uint32_t zf_view_gcid(const struct zf_view *view, uint32_t component)
{
    unsigned cid = zf_view_cid(view, component);

    return cid == ZF_CID_NONE ? ZF_GCID_NONE : zf_gcid(zf_view_sid(view, component), cid);
}

json_t *zf_view_subnet_json(const struct zf_view *view, unsigned sid)
{
    return view->topology->has_subnets || sid ? json_integer(sid) : NULL;
}

void zf_view_defer_to_manager(struct zf_view *view, const char *what)
{
    const struct zf_topology *topology = view->topology;

    if (topology->primary == ZF_NONE)
        zf_error_set(&view->note, "this node does not know %s; run the command on their nodes",
                     what);
    else
        zf_error_set(
            &view->note,
            "this node does not know %s; run the command on node '%s', which has the manager", what,
            zf_api_manager_node(view->node));
}
