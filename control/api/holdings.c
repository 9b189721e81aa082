/* "holdings": the regions in the directories of the caller's bridges on this node. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/api/directory.h"
#include "control/api/handlers.h"

/*
 * The components whose directories are worth reading, for free(). The file says which, unless an
 * outside manager gives out the regions.
 */
static bool *find_candidates(const struct zf_topology *topology, const char *region)
{
    bool *candidates = zf_alloc(topology->component_count, sizeof(bool));

    if (topology->primary == ZF_NONE)
        memset(candidates, true, topology->component_count);
    for (uint32_t i = 0; i < topology->region_count + topology->bank_count; i++) {
        const struct zf_region_spec *spec =
            i < topology->region_count ? &topology->regions[i]
                                       : topology->banks[i - topology->region_count].region;

        if (!region || strcmp(spec->name, region) == 0)
            for (uint32_t j = 0; j < spec->grant_count; j++)
                candidates[spec->grants[j].component] = true;
    }
    return candidates;
}

static bool holds_writable(const json_t *holdings, const char *region)
{
    return json_is_true(json_object_get(json_object_get(holdings, region), "writable"));
}

static void add_directory(json_t *holdings, struct zf_space *bridge, const char *region)
{
    size_t count;
    struct zf_directory_entry *entries = zf_api_directory(bridge, &count);

    for (const struct zf_directory_entry *entry = entries; count--; entry++)
        if ((!region || strcmp(entry->name, region) == 0) && !holds_writable(holdings, entry->name))
            json_object_set_new(holdings, entry->name,
                                json_pack("{s:I, s:b}", "size", (json_int_t)entry->size, "writable",
                                          entry->writable));
    free(entries);
}

void zf_handle_holdings(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const struct zf_topology *topology = api->topology;
    const struct zf_caller *caller = zf_call_caller(call);
    const char *region = zf_json_member(request, "region");
    uint32_t only = ZF_NONE;

    if (json_object_get(request, "bridge")) {
        only = zf_api_bridge(api, call, request);
        if (only == ZF_NONE)
            return;
    }

    bool *candidates = find_candidates(topology, region);
    json_t *holdings = json_object();
    for (uint32_t i = 0; i < topology->component_count; i++) {
        bool wanted = only == ZF_NONE ? candidates[i] : i == only;
        const struct zf_hosted *hosted = wanted ? zf_node_hosted(api->node, i) : NULL;

        if (!hosted || !hosted->bridge ||
            (!caller->is_owner && !zf_caller_has_bridge(caller, topology->components[i].name)))
            continue;
        add_directory(holdings, hosted->space, region);
        if (region && holds_writable(holdings, region))
            break;
    }
    free(candidates);
    zf_call_reply(call, holdings);
}
