/*
 * The owner's programs read a bridge's directory from its Control Space. That also holds the
 * manager's MGR-UUID and may hold others' events, so for a guest the node reads the directory.
 */
#include <string.h>

#include "control/api/directory.h"
#include "control/api/guests.h"
#include "control/api/leases.h"

/* NULL if the bridge does not list the region. */
static json_t *find_entry(const struct zf_hosted *bridge, const char *region)
{
    struct zf_directory_entry entry;
    uint8_t bytes[ZF_REGION_ENTRY_BYTES];

    if (!zf_api_directory_find(bridge->space, region, &entry))
        return NULL;
    zf_directory_entry_encode(&entry, bytes);
    return zf_json_bytes(bytes, sizeof(bytes));
}

static bool is_meant(const struct zf_caller *caller, const char *bridge, const char *only)
{
    return only ? strcmp(bridge, only) == 0 : zf_caller_has_bridge(caller, bridge);
}

static bool is_granted(const struct zf_topology *topology, const struct zf_region_spec *region,
                       const struct zf_caller *caller, const char *only)
{
    for (uint32_t i = 0; i < region->grant_count; i++)
        if (is_meant(caller, topology->components[region->grants[i].component].name, only))
            return true;
    return false;
}

void zf_guest_find_region(const struct zf_api *api, struct zf_call *call, const char *region,
                          const char *only)
{
    const struct zf_topology *topology = api->topology;
    const struct zf_caller *caller = zf_call_caller(call);
    const struct zf_region_spec *spec = zf_topology_any_region(topology, region, NULL);
    struct zf_error if_absent;

    if (spec && !is_granted(topology, spec, caller, only)) {
        const char *memory = topology->components[spec->memory].name;

        zf_error_set(&if_absent,
                     "region '%s' is not granted to %s; 'zfab show regions' lists yours", region,
                     only ? only : "a bridge of your account");
        zf_guest_deny(call, ZF_AUDIT(REFUSAL, "region", only, memory, region), if_absent.text);
        return;
    }

    json_t *names = json_array(), *entries = json_object();
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const char *name = topology->components[i].name;
        const struct zf_hosted *hosted = zf_node_hosted(api->node, i);
        json_t *entry = hosted && is_meant(caller, name, only) ? find_entry(hosted, region) : NULL;

        if (entry) {
            json_array_append_new(names, json_string(name));
            json_object_set_new(entries, name, entry);
        }
    }
    zf_error_set(&if_absent,
                 !spec ? "there is no region '%.80s'; 'zfab show regions' lists yours"
                       : ZF_NOT_SET_UP,
                 region);
    if (spec && spec->leased)
        zf_error_set(&if_absent, ZF_NOT_LEASED, region, only ? only : "a bridge of your account");
    zf_call_reply(call,
                  json_pack("{s:o, s:o, s:b, s:o}", "bridges", names, "entries", entries, "in_file",
                            spec != NULL, "if_absent", zf_json_text(if_absent.text)));
}
