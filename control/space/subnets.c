/* The tables for other subnets: the MPRT, the MSDT, and the MSAP, which is by global ID. */
#include "control/space/private.h"

uint64_t zf_space_route_row(const struct zf_space *space, uint32_t gcid)
{
    if (zf_gcid_sid(gcid) == zf_core_sid(space->core))
        return ZF_AT_SSDT + zf_gcid_cid(gcid) * ZF_ROUTE_ROW_BYTES;
    return ZF_AT_MSDT + zf_gcid_sid(gcid) * ZF_ROUTE_ROW_BYTES;
}

uint64_t zf_space_peer_entry(const struct zf_space *space, uint32_t gcid)
{
    if (zf_gcid_sid(gcid) == zf_core_sid(space->core))
        return ZF_AT_SSAP + zf_gcid_cid(gcid) * ZF_SSAP_ENTRY_BYTES;
    return ZF_AT_MSAP + (uint64_t)gcid * ZF_SSAP_ENTRY_BYTES;
}

static uint64_t compile_row(const struct zf_space *space, uint64_t table, unsigned sid)
{
    struct zf_route routes[ZF_ROUTES_MAX];

    zf_space_load_routes(space, table + sid * ZF_ROUTE_ROW_BYTES, routes);
    return zf_routes_compile(routes);
}

static void mprt_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_space_iface *holder = &space->ifaces[change->iface];
    struct zf_rows rows = zf_rows_touched(change, ZF_ROUTE_ROW_BYTES);
    bool first_use = !holder->mprt;

    if (first_use)
        holder->mprt = zf_mprt_create();
    for (unsigned sid = rows.first; sid < rows.end; sid++)
        zf_row_store(&holder->mprt->rows[sid],
                     compile_row(space, zf_space_mprt_address(change->iface), sid));
    if (first_use)
        zf_space_publish_users(space, change->iface);
}

/* An endpoint keeps nothing for a subnet until one of its tables speaks of it. */
static void add_subnet(struct zf_space *space, unsigned sid)
{
    if (zf_endpoint_add_subnet(space->endpoint, sid))
        zf_space_compile_peers(space, zf_peer_abroad(sid, 0));
}

static void msdt_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_ROUTE_ROW_BYTES);

    for (unsigned sid = rows.first; space->endpoint && sid < rows.end; sid++) {
        uint64_t row = compile_row(space, ZF_AT_MSDT, sid);

        if (row)
            add_subnet(space, sid);
        zf_endpoint_set_msdt(space->endpoint, sid, row);
    }
}

static void msap_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_SSAP_ENTRY_BYTES);

    for (uint32_t gcid = rows.first; space->endpoint && gcid < rows.end; gcid++) {
        add_subnet(space, zf_gcid_sid(gcid));
        zf_space_compile_peer(space, zf_peer_abroad(zf_gcid_sid(gcid), zf_gcid_cid(gcid)));
    }
}

/* MSDTSize, MSAPSz and MPRTSize stay 0, which means a row for every SID or global ID. */
static void reset(struct zf_space *space, ZF_UNUSED void *state)
{
    zf_field_set(space->core, ZF_CORE_CAP1_SubnetSup, 1);
    zf_structure_point(space->dest, ZF_DEST_MSDTPTR, ZF_AT_MSDT);
    zf_structure_point(space->pa, ZF_PA_MSAPPTR, ZF_AT_MSAP);
}

static const struct zf_area_type areas[] = {
    {"MSDT", ZF_SPACE_ANY, ZF_LAYOUT_ROUTE_ENTRY, ZF_AT_MSDT, 0, msdt_changed, .rows = ZF_SID_COUNT,
     .columns = ZF_ROUTES_MAX},
    {"MSAP", ZF_SPACE_ANY, ZF_LAYOUT_SSAP_ENTRY, ZF_AT_MSAP, 0, msap_changed,
     .rows = ZF_SID_COUNT * ZF_CID_COUNT, .columns = 1},
    {"MPRT", ZF_SPACE_SWITCH | ZF_SPACE_INTEGRATED, ZF_LAYOUT_ROUTE_ENTRY, ZF_AT_MPRT,
     ZF_MPRT_BYTES, mprt_changed, .rows = ZF_SID_COUNT, .columns = ZF_ROUTES_MAX,
     .count = zf_space_lprt_count},
};

const struct zf_feature zf_feature_subnets = {
    .state_bytes = 1, .reset = reset, .areas = areas, .area_count = ZF_COUNT(areas)};
