#include "control/api/banks.h"

#include "control/api/handlers.h"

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

    json_array_append_new(
        view->rows, json_pack("{s:s, s:s, s:n, s:o, s:I, s:n, s:n, s:o, s:o, s:n, s:s, s:i, s:i}",
                              "name", region->name, "memory", memory->name, "cid", "address",
                              zf_json_address(bank->media_offset), "size", (json_int_t)region->size,
                              "ro_rkey", "rw_rkey", "read_write", users_of(topology, region, true),
                              "read_only", users_of(topology, region, false), "presents",
                              "protocol", region->coherent ? "P2P-Coherency" : "P2P-Core",
                              "responder", (int)memory->responder, "bank", (int)bank->number));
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
