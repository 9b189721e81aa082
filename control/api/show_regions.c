/* `zfab show regions`. */
#include "control/api/banks.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/api/orders.h"
#include "control/api/show.h"
#include "control/manager/leases.h"
#include "control/manager/orders.h"
#include "control/node/enclosures.h"

uint32_t zf_regions_count_items(struct zf_view *view)
{
    return view->topology->region_count + view->topology->bank_count;
}

static bool is_in_force(const struct zf_view *view, const struct zf_region_spec *region,
                        uint32_t component)
{
    uint32_t index = region - view->topology->regions;

    if (!view->manager)
        return !region->leased;
    return !zf_manager_is_revoked(view->manager, index, component) &&
           !zf_manager_withholds(view->manager, index, component);
}

/* An interleaved region has a row for each memory, with that one's address and keys. */
static void note_stripes(const struct zf_stripes *stripes, json_t *row)
{
    if (!stripes->ways)
        return;
    json_object_set_new(row, "way", json_integer(stripes->way));
    json_object_set_new(row, "interleave", json_integer(stripes->size));
}

static json_t *grantees(const struct zf_view *view, const struct zf_region_spec *region,
                        bool writable)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < region->grant_count; i++)
        if (region->grants[i].writable == writable &&
            is_in_force(view, region, region->grants[i].component))
            json_array_append_new(
                names, json_string(view->topology->components[region->grants[i].component].name));
    return names;
}

static json_t *rkey_json(const struct zf_region_status *status, uint32_t rkey)
{
    return status->mapped ? json_sprintf("0x%08x", rkey) : json_null();
}

static void add_managed_region(struct zf_view *view, uint32_t index)
{
    const struct zf_region_spec *region = &view->topology->regions[index];
    struct zf_steward steward = zf_fabric_region_steward(zf_node_fabric(view->node), index);
    struct zf_region_status status = {0};

    if (zf_api_is_unlisted(view->node, region->memory))
        return;
    if (steward.manager)
        status = zf_manager_region(steward.manager, steward.index);
    else
        zf_view_defer_to_manager(view, "the addresses and keys of regions");
    zf_view_add(
        view,
        json_pack("{s:s, s:s, s:o*, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "name", region->name,
                  "memory", view->topology->components[region->memory].name, "subnet",
                  zf_view_subnet_json(view, zf_view_sid(view, region->memory)), "cid",
                  zf_cid_json(status.mapped ? status.cid : zf_view_cid(view, region->memory)),
                  "address", status.mapped ? zf_json_address(status.address) : json_null(), "size",
                  json_integer(ZF_WHOLE_SIZE(region)), "ro_rkey",
                  rkey_json(&status, status.ro_rkey), "rw_rkey", rkey_json(&status, status.rw_rkey),
                  "read_write", grantees(view, region, true), "read_only",
                  grantees(view, region, false), "presents", region->presents));
    note_stripes(&region->stripes, zf_view_last_row(view));
    zf_view_note_revocations(view, index, zf_view_last_row(view));
    if (view->topology->bank_count)
        json_object_update_new(zf_view_last_row(view), json_pack("{s:s, s:n, s:n}", "protocol",
                                                                 "Core64", "responder", "bank"));
}

void zf_regions_add_rows(struct zf_view *view, uint32_t item)
{
    if (item < view->topology->region_count)
        add_managed_region(view, item);
    else
        zf_banks_add_row(view, item - view->topology->region_count);
}
