/*
 * The running file, whole or cut down to what was discovered. Components and links come from the
 * manager. What no register tells, such as ports, grants and pinned keys, is the file's.
 */
#include "control/api/handlers.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/api/prune.h"
#include "control/manager/manager.h"

struct discovery {
    const struct zf_topology *topology;
    json_t *file;
    bool *found; /* by component */
    json_t *links;
    size_t strangers;
};

static void keep_link(struct discovery *discovery, uint32_t link)
{
    json_array_append(discovery->links,
                      json_array_get(json_object_get(discovery->file, "links"), link));
}

static uint32_t link_in_file(const struct zf_topology *topology, const struct zf_link_end *ends)
{
    uint32_t link = zf_topology_link_at(topology, ends[0].component, ends[0].interface);

    /* Nothing tells at which of an external's interfaces its link ends. */
    for (unsigned i = 0; i < 2; i++)
        if (topology->components[ends[i].component].kind == ZF_KIND_EXTERNAL)
            return zf_topology_link_at(topology, ends[!i].component, ends[!i].interface);
    return link == zf_topology_link_at(topology, ends[1].component, ends[1].interface) ? link
                                                                                       : ZF_NONE;
}

/* A file has a router whole, with the link between its sides, or not at all. */
static bool is_inside_found_router(const struct discovery *discovery, uint32_t link)
{
    const struct zf_link_end *ends = discovery->topology->links[link].ends;

    return discovery->topology->components[ends[0].component].other_side == ends[1].component &&
           discovery->found[ends[0].component];
}

static void drop_lone_sides(struct discovery *discovery, uint32_t *in_file, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = in_file[i] == ZF_NONE
                             ? ZF_NONE
                             : discovery->topology->components[in_file[i]].other_side;

        if (other != ZF_NONE && !discovery->found[other]) {
            discovery->found[in_file[i]] = false;
            in_file[i] = ZF_NONE;
        }
    }
}

static void take_links(struct discovery *discovery, const struct zf_manager *manager,
                       const uint32_t *in_file)
{
    const struct zf_topology *topology = discovery->topology;
    bool *up = zf_alloc(topology->link_count, sizeof(bool));
    json_t *unplanned = json_array();
    size_t count;
    struct zf_found_link *links = zf_manager_links(manager, &count);

    for (const struct zf_found_link *found = links; count--; found++) {
        const struct zf_link_end ends[2] = {
            {in_file[found->ends[0].component], found->ends[0].interface},
            {in_file[found->ends[1].component], found->ends[1].interface},
        };
        if (ends[0].component == ZF_NONE || ends[1].component == ZF_NONE)
            continue;

        uint32_t link = link_in_file(topology, ends);
        if (link != ZF_NONE)
            up[link] = true;
        else
            json_array_append_new(unplanned,
                                  json_pack("[ss]", zf_topology_end_text(topology, &ends[0]).text,
                                            zf_topology_end_text(topology, &ends[1]).text));
    }
    for (uint32_t i = 0; i < topology->link_count; i++)
        if (up[i] || is_inside_found_router(discovery, i))
            keep_link(discovery, i);
    json_array_extend(discovery->links, unplanned);
    json_decref(unplanned);
    free(links);
    free(up);
}

/* No manager sees a chain, so it is there as the file has it if one of its bridges was found. */
static void take_chains(struct discovery *discovery)
{
    const struct zf_topology *topology = discovery->topology;
    const struct zf_component_spec *specs = topology->components;
    struct zf_direct_way way;

    for (uint32_t i = 0; i < topology->component_count; i++)
        for (uint32_t j = 0; specs[i].direct && j < topology->component_count; j++)
            discovery->found[i] |= discovery->found[j] && specs[j].kind == ZF_KIND_BRIDGE &&
                                   zf_topology_direct_way(topology, j, i, &way);
    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_end *ends = topology->links[i].ends;

        if (zf_link_is_direct(&topology->links[i]) && discovery->found[ends[0].component] &&
            discovery->found[ends[1].component])
            keep_link(discovery, i);
    }
}

static void ask_manager(struct discovery *discovery, const struct zf_manager *manager)
{
    uint32_t count = zf_manager_component_count(manager);
    uint32_t *in_file = zf_alloc(count, sizeof(*in_file));

    for (uint32_t i = 0; i < count; i++) {
        struct zf_component_status status = zf_manager_component(manager, i);

        in_file[i] = status.found
                         ? zf_topology_find_component(discovery->topology, status.name, NULL)
                         : ZF_NONE;
        if (in_file[i] != ZF_NONE)
            discovery->found[in_file[i]] = true;
        else
            discovery->strangers += status.found;
    }
    drop_lone_sides(discovery, in_file, count);
    take_links(discovery, manager, in_file);
    take_chains(discovery);
    free(in_file);
}

/* With no manager nothing is discovered, so only what this node sees to be down is left out. */
static void ask_node(struct discovery *discovery, const struct zf_node *node)
{
    const struct zf_topology *topology = discovery->topology;

    for (uint32_t i = 0; i < topology->component_count; i++)
        discovery->found[i] = topology->components[i].kind != ZF_KIND_EXTERNAL;
    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_end *ends = topology->links[i].ends;

        if (zf_node_link_settings(node, i) && !zf_node_link_up(node, i) &&
            !zf_link_is_direct(&topology->links[i]))
            continue;
        discovery->found[ends[0].component] = discovery->found[ends[1].component] = true;
        keep_link(discovery, i);
    }
}

static json_t *describe_gaps(const struct discovery *discovery)
{
    const struct zf_topology *topology = discovery->topology;
    size_t components = json_object_size(json_object_get(discovery->file, "components"));
    size_t links = json_array_size(discovery->links);

    if (components == topology->component_count && links == topology->link_count &&
        !discovery->strangers)
        return json_null();

    char *strangers =
        zf_format(", and leaves out %zu that the file does not name", discovery->strangers);
    json_t *note = json_sprintf("this has %zu of the file's %u links and %zu of its %u "
                                "components%s; 'zfab verify' says why",
                                links, topology->link_count, components, topology->component_count,
                                discovery->strangers ? strangers : "");
    free(strangers);
    return note;
}

static json_t *discovered(const struct zf_api *api)
{
    const struct zf_manager *manager = zf_node_manager(api->node);
    struct discovery discovery = {api->topology, zf_topology_to_json(api->topology),
                                  zf_alloc(api->topology->component_count, sizeof(bool)),
                                  json_array()};

    if (manager)
        ask_manager(&discovery, manager);
    else
        ask_node(&discovery, api->node);
    zf_prune_file(discovery.file, api->topology, discovery.found);
    json_object_set_new(discovery.file, "links", discovery.links);
    free(discovery.found);
    return json_pack("{s:o, s:o}", "file", discovery.file, "note", describe_gaps(&discovery));
}

void zf_handle_topology(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;

    if (!json_is_true(json_object_get(request, "discovered")))
        zf_call_reply(call, json_pack("{s:o}", "file", zf_topology_to_json(api->topology)));
    else if (!zf_api_refuse_far_manager(api, call))
        zf_call_reply(call, discovered(api));
}
