/* Compiles the rows that a write touched into the tables that workers read. */
#include "control/space/private.h"
#include "dataplane/endpoint/memory.h"

struct zf_rows zf_rows_touched(const struct zf_change *change, unsigned row_bytes)
{
    return (struct zf_rows){change->offset / row_bytes,
                            (change->offset + change->size - 1) / row_bytes + 1};
}

static void decode_row(const uint8_t *row, struct zf_route routes[ZF_ROUTES_MAX])
{
    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++, row += ZF_ROUTE_ENTRY_BYTES)
        routes[i] = (struct zf_route){
            .valid = zf_field_get(row, ZF_ROUTE_ENTRY_V),
            .hops = zf_field_get(row, ZF_ROUTE_ENTRY_HC),
            .vc_action = zf_field_get(row, ZF_ROUTE_ENTRY_VCA),
            .egress = zf_field_get(row, ZF_ROUTE_ENTRY_EI),
        };
}

void zf_space_load_routes(const struct zf_space *space, uint64_t row,
                          struct zf_route routes[ZF_ROUTES_MAX])
{
    uint8_t bytes[ZF_ROUTE_ROW_BYTES];

    zf_space_load(space, row, bytes, sizeof(bytes));
    decode_row(bytes, routes);
}

void zf_space_publish_users(struct zf_space *space, unsigned holder)
{
    if (space->config.lprt_per_iface)
        zf_space_publish_iface(space, holder);
    else
        zf_space_publish(space);
}

static void compile_routes(const struct zf_space *space, uint64_t table,
                           const struct zf_change *change, struct zf_routes *compiled)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_ROUTE_ROW_BYTES);
    uint8_t bytes[ZF_STORE_PAGE / ZF_ROUTE_ROW_BYTES][ZF_ROUTE_ROW_BYTES];
    struct zf_route routes[ZF_ROUTES_MAX];

    for (unsigned first = rows.first, count; first < rows.end; first += count) {
        count = ZF_MIN(rows.end - first, (unsigned)ZF_COUNT(bytes));
        zf_space_load(space, table + first * sizeof(bytes[0]), bytes, count * sizeof(bytes[0]));
        for (unsigned i = 0; i < count; i++) {
            decode_row(bytes[i], routes);
            zf_routes_set(compiled, first + i, routes);
        }
    }
}

void zf_space_lprt_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_space_iface *holder = &space->ifaces[change->iface];
    bool first_use = !holder->lprt;

    if (first_use)
        holder->lprt = zf_routes_create();
    compile_routes(space, zf_space_lprt_address(space, change->iface), change, holder->lprt);
    if (first_use)
        zf_space_publish_users(space, change->iface);
}

void zf_space_ssdt_changed(struct zf_space *space, const struct zf_change *change)
{
    if (space->endpoint)
        compile_routes(space, ZF_AT_SSDT, change, zf_endpoint_ssdt(space->endpoint));
}

static enum zf_peer_access access_of(uint64_t field)
{
    if (field == ZF_AC_FULL_ACCESS)
        return ZF_ACCESS_FULL;
    return field == ZF_AC_RKEY_REQUIRED ? ZF_ACCESS_RKEY_REQUIRED : ZF_ACCESS_NONE;
}

static struct zf_peer_policy policy_of(const struct zf_space *space, const uint8_t *entry)
{
    uint64_t access = zf_field_get(entry, space->kind == ZF_SPACE_BRIDGE ? ZF_SSAP_ENTRY_ACREQ
                                                                         : ZF_SSAP_ENTRY_ACRSP);
    struct zf_peer_attribute_row row = space->pa_rows[zf_field_get(entry, ZF_SSAP_ENTRY_PAIdx)];

    return (struct zf_peer_policy){
        .akey = zf_field_get(entry, ZF_SSAP_ENTRY_AKey),
        .next_header = row.next_header,
        .opcode_set = row.opcode_set,
        .access = access_of(access),
    };
}

struct zf_peer_policy zf_space_peer_policy(const struct zf_space *space, uint32_t gcid)
{
    uint8_t entry[ZF_SSAP_ENTRY_BYTES];

    zf_space_load(space, zf_space_peer_entry(space, gcid), entry, sizeof(entry));
    return policy_of(space, entry);
}

unsigned zf_space_peer_access(const struct zf_space *space, uint32_t gcid)
{
    uint8_t entry[ZF_SSAP_ENTRY_BYTES];

    zf_space_load(space, zf_space_peer_entry(space, gcid), entry, sizeof(entry));
    return access_of(zf_field_get(entry, ZF_SSAP_ENTRY_ACRSP));
}

static uint64_t entry_of(uint32_t peer)
{
    if (zf_peer_is_abroad(peer))
        return ZF_AT_MSAP +
               (uint64_t)zf_gcid(zf_peer_sid(peer), zf_peer_cid(peer)) * ZF_SSAP_ENTRY_BYTES;
    return ZF_AT_SSAP + peer * ZF_SSAP_ENTRY_BYTES;
}

void zf_space_compile_peer(struct zf_space *space, uint32_t peer)
{
    uint8_t entry[ZF_SSAP_ENTRY_BYTES];

    zf_space_load(space, entry_of(peer), entry, sizeof(entry));
    zf_endpoint_set_peer(space->endpoint, peer, policy_of(space, entry));
}

void zf_space_ssap_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_SSAP_ENTRY_BYTES);

    for (unsigned cid = rows.first; space->endpoint && cid < rows.end; cid++)
        zf_space_compile_peer(space, cid);
}

/* The peers of the subnet that `start` begins, whose rows of the PA table have `changed`. */
static void compile_peers_using(struct zf_space *space, uint32_t start,
                                const bool changed[ZF_PA_ROWS], bool unwritten_too)
{
    uint8_t entries[ZF_STORE_PAGE / ZF_SSAP_ENTRY_BYTES][ZF_SSAP_ENTRY_BYTES];

    for (uint32_t first = start; first < start + ZF_CID_COUNT; first += ZF_COUNT(entries)) {
        uint64_t address = entry_of(first);

        if (!unwritten_too && !zf_store_holds(&space->tables, address))
            continue;
        zf_space_load(space, address, entries, sizeof(entries));
        for (unsigned i = 0; i < ZF_COUNT(entries); i++)
            if (changed[zf_field_get(entries[i], ZF_SSAP_ENTRY_PAIdx)])
                zf_endpoint_set_peer(space->endpoint, first + i, policy_of(space, entries[i]));
    }
}

void zf_space_compile_peers(struct zf_space *space, uint32_t first)
{
    bool all[ZF_PA_ROWS];

    memset(all, true, sizeof(all));
    compile_peers_using(space, first, all,
                        space->pa_rows[0].next_header || space->pa_rows[0].opcode_set);
}

void zf_space_pa_table_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_PA_ENTRY_BYTES);
    bool changed[ZF_PA_ROWS] = {false};
    bool any = false;
    uint8_t entry[ZF_PA_ENTRY_BYTES];

    for (unsigned row = rows.first; row < rows.end; row++) {
        zf_space_load(space, ZF_AT_PA_TABLE + row * sizeof(entry), entry, sizeof(entry));

        struct zf_peer_attribute_row before = space->pa_rows[row];
        struct zf_peer_attribute_row after = {zf_field_get(entry, ZF_PA_ENTRY_PeerNextHdrEnb),
                                              zf_field_get(entry, ZF_PA_ENTRY_OpCodeSetTableID)};

        changed[row] =
            before.next_header != after.next_header || before.opcode_set != after.opcode_set;
        any |= changed[row];
        space->pa_rows[row] = after;
    }
    if (!any || !space->endpoint)
        return;
    /* Entries that were never written use row 0. */
    compile_peers_using(space, 0, changed, changed[0]);
    for (size_t i = 0; i < zf_endpoint_subnet_count(space->endpoint); i++)
        compile_peers_using(space, zf_peer_abroad(zf_endpoint_subnet_at(space->endpoint, i), 0),
                            changed, changed[0]);
}

static void load_grids(const struct zf_space *space, struct zf_page_grid grids[ZF_ZMMU_GRIDS])
{
    uint8_t entries[ZF_ZMMU_GRIDS][ZF_GRID_ENTRY_BYTES];

    zf_space_load(space, ZF_AT_GRIDS, entries, sizeof(entries));
    for (unsigned i = 0; i < ZF_ZMMU_GRIDS; i++)
        grids[i] = (struct zf_page_grid){
            .base = zf_field_get(entries[i], ZF_GRID_ENTRY_PGBaseAddr) << ZF_PAGE_ADDRESS_SHIFT,
            .page_count = zf_field_get(entries[i], ZF_GRID_ENTRY_PageCount),
            .first_pte = zf_field_get(entries[i], ZF_GRID_ENTRY_BasePTEIdx),
            .page_shift = zf_field_get(entries[i], ZF_GRID_ENTRY_PageSz),
        };
}

void zf_space_grids_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    struct zf_page_grid grids[ZF_ZMMU_GRIDS];

    load_grids(space, grids);
    zf_zmmu_set_grids(zf_endpoint_zmmu(space->endpoint), grids);
}

/* As struct zf_pte has it. */
static uint32_t subnet_of(const uint8_t *entry, const zf_control_field *fields)
{
    if (zf_field_get(entry, fields[ZF_PACKED_DATTR]) != ZF_DATTR_GLOBAL)
        return 0;
    return 1 + zf_field_get(entry, fields[ZF_PACKED_GblDest]);
}

static struct zf_pte compile_pte(const struct zf_space *space, uint64_t index)
{
    const zf_control_field *fields = space->pte.fields;
    bool requester = space->kind == ZF_SPACE_BRIDGE;
    uint8_t entry[ZF_PACKED_MAX_BYTES];

    zf_space_load(space, ZF_AT_PTES + index * space->pte.bytes, entry, space->pte.bytes);

    bool control = zf_field_get(entry, fields[ZF_PACKED_ST]);

    /* DRC would ask for directed relay, which is the managers' alone. */
    if (!zf_field_get(entry, fields[ZF_PACKED_V]) ||
        (control && (!space->config.bridge || zf_field_get(entry, fields[ZF_PACKED_DRCPP]))))
        return (struct zf_pte){0};
    return (struct zf_pte){
        .valid = true,
        .control = control,
        .address = zf_field_get(entry, fields[ZF_PACKED_ADDR])
                   << (requester ? ZF_PAGE_ADDRESS_SHIFT : 0),
        .rkey = zf_field_get(entry, fields[requester ? ZF_PACKED_RKey : ZF_PACKED_RORKey]),
        .rw_rkey =
            requester ? subnet_of(entry, fields) : zf_field_get(entry, fields[ZF_PACKED_RWRKey]),
        .window = zf_field_get(entry, fields[ZF_PACKED_WinSz]),
        .destination = zf_field_get(entry, fields[ZF_PACKED_LclDest]),
    };
}

void zf_space_ptes_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, space->pte.bytes);
    struct zf_pte ptes[ZF_ZMMU_CHUNK];

    for (unsigned first = rows.first, count; first < rows.end; first += count) {
        count = ZF_MIN(rows.end - first, ZF_ZMMU_CHUNK - first % ZF_ZMMU_CHUNK);
        for (unsigned i = 0; i < count; i++)
            ptes[i] = compile_pte(space, first + i);
        zf_zmmu_set_ptes(zf_endpoint_zmmu(space->endpoint), first, ptes, count);
    }
}

void zf_space_directory_changed(struct zf_space *space, const struct zf_change *change)
{
    if (space->config.memory && zf_field_get(change->actions, ZF_DIRECTORY_Erase))
        zf_memory_erase_part(space->config.memory,
                             zf_field_get(space->directory, ZF_DIRECTORY_EraseOffset),
                             zf_field_get(space->directory, ZF_DIRECTORY_EraseLength));
    zf_space_store_regions(space, (struct zf_rows){0});
}

bool zf_space_has_route(const struct zf_space *space, uint32_t gcid)
{
    struct zf_route routes[ZF_ROUTES_MAX];
    bool any = false;

    zf_space_load_routes(space, zf_space_route_row(space, gcid), routes);
    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++)
        any |= routes[i].valid;
    return any;
}

/* The pages of a grid that have a PTE, whatever was written to its entry. */
static uint64_t pages_in(const struct zf_page_grid *grid)
{
    if (grid->page_shift >= 64 || grid->first_pte >= ZF_ZMMU_PTES)
        return 0;
    return ZF_MIN(grid->page_count, ZF_ZMMU_PTES - grid->first_pte);
}

uint32_t zf_space_destination(const struct zf_space *space, uint64_t address)
{
    struct zf_page_grid grids[ZF_ZMMU_GRIDS];

    load_grids(space, grids);
    for (const struct zf_page_grid *grid = grids; grid < grids + ZF_ZMMU_GRIDS; grid++) {
        if (!pages_in(grid) || address < grid->base)
            continue;

        uint64_t page = (address - grid->base) >> grid->page_shift;
        if (page < pages_in(grid)) {
            struct zf_pte pte = compile_pte(space, grid->first_pte + page);
            unsigned sid = pte.subnet ? pte.subnet - 1 : zf_core_sid(space->core);

            return pte.valid ? zf_gcid(sid, pte.destination) : ZF_GCID_NONE;
        }
    }
    return ZF_GCID_NONE;
}

uint64_t zf_space_mapped_bytes(const struct zf_space *space)
{
    struct zf_page_grid grids[ZF_ZMMU_GRIDS];
    uint64_t bytes = 0;

    load_grids(space, grids);
    for (const struct zf_page_grid *grid = grids; grid < grids + ZF_ZMMU_GRIDS; grid++) {
        for (uint64_t page = 0; page < pages_in(grid); page++) {
            struct zf_pte pte = compile_pte(space, grid->first_pte + page);

            if (pte.valid)
                bytes += pte.window ? pte.window : UINT64_C(1) << grid->page_shift;
        }
    }
    return bytes;
}
