#include "control/api/banks.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/api/handlers.h"
#include "control/api/readiness.h"
#include "control/space/space.h"

static json_t *users_of(const struct zf_topology *topology, const struct zf_region_spec *region,
                        bool writable)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < region->grant_count; i++)
        if (region->grants[i].writable == writable)
            json_array_append_new(
                names, json_string(topology->components[region->grants[i].component].name));
    return names;
}

void zf_banks_add_row(struct zf_view *view, uint32_t index)
{
    const struct zf_topology *topology = view->topology;
    const struct zf_bank_spec *bank = &topology->banks[index];
    const struct zf_region_spec *region = bank->region;
    const struct zf_component_spec *memory = &topology->components[region->memory];

    zf_view_add(view,
                json_pack("{s:s, s:s, s:n, s:o, s:I, s:n, s:n, s:o, s:o, s:n, s:s, s:i, s:i}",
                          "name", region->name, "memory", memory->name, "cid", "address",
                          zf_json_address(bank->media_offset), "size", (json_int_t)region->size,
                          "ro_rkey", "rw_rkey", "read_write", users_of(topology, region, true),
                          "read_only", users_of(topology, region, false), "presents", "protocol",
                          region->coherent ? "P2P-Coherency" : "P2P-Core", "responder",
                          (int)memory->responder, "bank", (int)bank->number));
}

bool zf_api_refuse_direct(const struct zf_topology *topology, struct zf_call *call,
                          uint32_t component)
{
    const struct zf_component_spec *spec = &topology->components[component];

    if (spec->direct)
        zf_call_fail(call,
                     "%s is on a p2p64 link, which carries no control packets; reach it with 'zfab "
                     "control ... --out-of-band' on its own node",
                     spec->name);
    return spec->direct;
}

json_t *zf_banks_past_quarantine(const struct zf_topology *topology, const char *name)
{
    uint32_t component = zf_topology_find_component(topology, name, NULL);

    for (uint32_t i = 0; i < topology->bank_count; i++) {
        const struct zf_region_spec *region = topology->banks[i].region;
        struct zf_direct_way way;

        if (zf_region_grant(region, component) &&
            zf_topology_direct_way(topology, component, region->memory, &way))
            return json_sprintf("quarantine does not cover p2p64 links, so %s keeps region %s; "
                                "'zfab link down %s.%u' cuts that off",
                                name, region->name, name, way.bridge_interface);
    }
    return NULL;
}

/* A link with no end on this node is taken to be up. */
static bool spread_reach(const struct zf_node *node, bool *reached)
{
    const struct zf_topology *topology = zf_node_topology(node);
    bool spread = false;

    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_end *ends = topology->links[i].ends;

        if (zf_link_is_direct(&topology->links[i]) &&
            reached[ends[0].component] != reached[ends[1].component] &&
            (!zf_node_link_settings(node, i) || zf_node_link_up(node, i)))
            spread = reached[ends[0].component] = reached[ends[1].component] = true;
    }
    return spread;
}

void zf_chains_survey(const struct zf_node *node, struct zf_readiness *readiness)
{
    const struct zf_topology *topology = zf_node_topology(node);

    if (!topology->has_chains || !readiness->unreachable_list)
        return;

    bool *reached = zf_alloc(topology->component_count, sizeof(*reached));
    for (uint32_t i = 0; i < topology->component_count; i++)
        reached[i] = !topology->components[i].direct;
    for (bool spreading = true; spreading;)
        spreading = spread_reach(node, reached);
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_hosted *hosted = zf_node_hosted(node, i);

        if (!reached[i] && !(hosted && zf_space_state(hosted->space) == ZF_CSTATE_DOWN))
            zf_readiness_note(readiness->unreachable_list, topology->components[i].name, "cut off",
                              "its p2p64 links lead to no bridge; 'zfab show links' says why");
    }
    free(reached);
}
