#include <stdlib.h>

#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"
#include "control/manager/tables.h"

enum {
    HOP_COUNT_MAX = 63,
    WORD = 4,
};

/* Returns the size of the columns that it filled. */
static size_t encode_row(uint8_t row[ZF_HOPS_MAX][ZF_ROUTE_ENTRY_BYTES], unsigned columns,
                         const struct zf_hops *hops)
{
    unsigned hop_count = ZF_MIN(hops->switches_ahead, (uint32_t)HOP_COUNT_MAX);

    columns = ZF_MIN(columns, (unsigned)ZF_HOPS_MAX);
    memset(row, 0, columns * ZF_ROUTE_ENTRY_BYTES);
    for (unsigned i = 0; i < ZF_MIN(hops->count, columns); i++) {
        zf_field_set(row[i], ZF_ROUTE_ENTRY_V, 1);
        zf_field_set(row[i], ZF_ROUTE_ENTRY_MHC, i == 0 ? hop_count : 0);
        zf_field_set(row[i], ZF_ROUTE_ENTRY_HC,
                     ZF_MIN(hop_count + hops->detour[i], (unsigned)HOP_COUNT_MAX));
        zf_field_set(row[i], ZF_ROUTE_ENTRY_EI, hops->egress[i]);
    }
    return columns * ZF_ROUTE_ENTRY_BYTES;
}

static bool is_abroad(const struct zf_member *member, uint32_t gcid)
{
    return zf_gcid_sid(gcid) != member->sid;
}

static uint64_t row_offset(const struct zf_member *member, unsigned columns, uint32_t gcid)
{
    uint64_t row = is_abroad(member, gcid) ? zf_gcid_sid(gcid) : zf_gcid_cid(gcid);

    return row * columns * ZF_ROUTE_ENTRY_BYTES;
}

static enum zf_table_id own_table(const struct zf_member *member, uint32_t gcid)
{
    return is_abroad(member, gcid) ? ZF_TABLE_MSDT : ZF_TABLE_SSDT;
}

static bool set_row(struct zf_member *member, struct zf_shadow *table, unsigned columns,
                    uint32_t gcid, const void *row, size_t size)
{
    uint64_t offset = row_offset(member, columns, gcid);

    member->routes_changed |= zf_shadow_set(table, offset, row, size);
    return table->size == 0 || offset < table->size;
}

bool zf_lprt_set_planned(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops)
{
    uint8_t row[ZF_HOPS_MAX][ZF_ROUTE_ENTRY_BYTES];
    size_t size = encode_row(row, member->lprt_columns, hops);
    bool fits = true;

    for (size_t i = 0; i < member->lprt_count; i++)
        if (member->lprts[i]->global == is_abroad(member, gcid))
            fits &=
                set_row(member, &member->lprts[i]->shadow, member->lprt_columns, gcid, row, size);
    return fits;
}

static void forget_plan(struct zf_member *member)
{
    free(member->planned);
    member->planned = NULL;
}

bool zf_lprt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops)
{
    forget_plan(member);
    return zf_lprt_set_planned(member, gcid, hops);
}

static void add_held(struct zf_held_row *row, const struct zf_shadow *table, unsigned columns,
                     uint64_t offset)
{
    uint8_t entries[ZF_HOPS_MAX][ZF_ROUTE_ENTRY_BYTES];
    unsigned used = ZF_MIN(columns, (unsigned)ZF_HOPS_MAX);
    unsigned before = row->count;
    unsigned valid = 0;

    if (offset >= table->size)
        return;

    enum zf_shadow_state state = zf_shadow_get(table, offset, entries, used * ZF_ROUTE_ENTRY_BYTES);
    for (unsigned i = 0; i < used; i++) {
        uint16_t egress = zf_field_get(entries[i], ZF_ROUTE_ENTRY_EI);
        unsigned at = 0;

        if (!zf_field_get(entries[i], ZF_ROUTE_ENTRY_V))
            continue;
        valid++;
        while (at < before && row->egress[at] != egress)
            at++;
        if (at == before && row->count < ZF_COUNT(row->egress))
            row->egress[row->count++] = egress;
    }
    row->uniform &= row->absent || (valid == before && row->count == before);
    row->known &= state != ZF_SHADOW_UNKNOWN;
    row->confirmed &= state == ZF_SHADOW_CONFIRMED;
    row->absent = false;
}

static void start_held(struct zf_held_row *row)
{
    row->absent = row->known = row->confirmed = row->uniform = true;
    row->count = 0;
}

void zf_lprt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row)
{
    start_held(row);
    for (size_t i = 0; i < member->lprt_count; i++)
        if (member->lprts[i]->global == is_abroad(member, gcid))
            add_held(row, &member->lprts[i]->shadow, member->lprt_columns,
                     row_offset(member, member->lprt_columns, gcid));
}

void zf_ssdt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row)
{
    start_held(row);
    add_held(row, &member->tables[own_table(member, gcid)], member->ssdt_columns,
             row_offset(member, member->ssdt_columns, gcid));
}

/* A table that is new gets the routes that the others have. */
bool zf_lprt_fill(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops)
{
    struct zf_hops same = {.switches_ahead = hops->switches_ahead};
    struct zf_held_row row;

    zf_lprt_held(member, gcid, &row);
    if (row.count && row.uniform)
        return true;
    same.count = ZF_MIN(row.count, (unsigned)ZF_HOPS_MAX);
    memcpy(same.egress, row.egress, same.count * sizeof(*same.egress));
    return zf_lprt_set(member, gcid, row.count ? &same : hops);
}

bool zf_ssdt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops)
{
    uint8_t row[ZF_HOPS_MAX][ZF_ROUTE_ENTRY_BYTES];
    size_t size = encode_row(row, member->ssdt_columns, hops);

    return set_row(member, &member->tables[own_table(member, gcid)], member->ssdt_columns, gcid,
                   row, size);
}

/* For a field of a structure that changes with the routes. It must lie within one word. */
static void set_field(struct zf_member *member, enum zf_table_id table, enum zf_part part,
                      const struct zf_field_setting *settings, size_t count)
{
    unsigned offset = ZF_FIELD_BYTE(settings[0].field) / WORD * WORD;

    if (!member->claimed || !member->parts[part])
        return;

    uint8_t *bytes = member->parts[part]->bytes;
    for (size_t i = 0; i < count; i++)
        zf_field_set(bytes, settings[i].field, settings[i].value);
    member->routes_changed |= zf_shadow_set(&member->tables[table], offset, bytes + offset, WORD);
}

void zf_event_path_set(struct zf_member *member)
{
    set_field(member, ZF_TABLE_EVENT_PATH, ZF_PART_SIGNAL,
              ZF_SETTINGS({ZF_SIGNAL_MV0, 1}, {ZF_SIGNAL_MgmtVC0, 0},
                          {ZF_SIGNAL_MgmtIface0, member->uplink ? member->uplink->number : 0}));
}

void zf_standby_path_set(struct zf_member *member, const struct zf_hops *hops)
{
    set_field(member, ZF_TABLE_EVENT_PATH, ZF_PART_SIGNAL,
              ZF_SETTINGS({ZF_SIGNAL_MV3, hops->count > 0}, {ZF_SIGNAL_MgmtVC3, 0},
                          {ZF_SIGNAL_MgmtIface3, hops->egress[0]}));
}

/* The longest deadline still ends a packet that loops. Where it is too short, there is none. */
uint16_t zf_deadline_for(uint32_t links)
{
    return links < ZF_DEADLINE_MAX ? ZF_DEADLINE_MAX : 0;
}

void zf_deadlines_set(struct zf_member *member)
{
    uint16_t deadline = zf_deadline_for(ZF_MAX(member->manager->longest_route, member->depth));

    set_field(member, ZF_TABLE_DEADLINES, ZF_PART_CORE,
              ZF_SETTINGS({ZF_CORE_LLReqDeadline, deadline}, {ZF_CORE_NLLReqDeadline, deadline}));
    set_field(member, ZF_TABLE_DEADLINES, ZF_PART_CORE,
              ZF_SETTINGS({ZF_CORE_LLRspDeadline, deadline}, {ZF_CORE_NLLRspDeadline, deadline},
                          {ZF_CORE_RspDeadline, deadline}));
    set_field(member, ZF_TABLE_DEADLINES, ZF_PART_CORE,
              ZF_SETTINGS({ZF_CORE_DRReqDeadline, deadline}));
}

static void track(struct zf_member_port *port, zf_control_field pointer)
{
    struct zf_member *member = port->owner;
    struct zf_table_shape shape;
    uint64_t address = zf_table_find(member, &port->iface, pointer, &shape);

    if (!address)
        return;
    for (size_t i = 0; i < member->lprt_count; i++) {
        if (member->lprts[i]->shadow.address != address)
            continue;
        if (member->lprts[i]->ingress != port->number)
            member->lprts[i]->ingress = ZF_POLICY_NONE;
        return;
    }

    bool blank = member->pristine && !member->exposed;
    struct zf_lprt *lprt = zf_alloc(1, sizeof(*lprt));
    lprt->global = pointer == ZF_IFACE_MPRTPTR;
    lprt->ingress = port->number;
    for (size_t i = 0; i < member->iface_count; i++)
        if (i != port->number && zf_pointer_get(member->ports[i]->iface.bytes, pointer) == address)
            lprt->ingress = ZF_POLICY_NONE;
    zf_shadow_bind(&lprt->shadow, shape.name, address,
                   shape.rows * shape.columns * shape.entry_bytes, blank);
    *ZF_APPEND(member->lprts, member->lprt_count) = lprt;
    forget_plan(member);
    member->needs_path = true;
    member->manager->scrub_due |= !blank;
    zf_graph_grow(member);
}

void zf_lprt_track(struct zf_member_port *port)
{
    track(port, ZF_IFACE_LPRTPTR);
    track(port, ZF_IFACE_MPRTPTR);
}

/* These two count through the tables that follow the routes. */
static size_t route_table_count(const struct zf_member *member)
{
    return ZF_ROUTE_TABLE_COUNT + member->lprt_count + member->msap_count;
}

static struct zf_shadow *route_table(struct zf_member *member, size_t index)
{
    if (index < ZF_ROUTE_TABLE_COUNT)
        return &member->tables[index];
    index -= ZF_ROUTE_TABLE_COUNT;
    if (index < member->lprt_count)
        return &member->lprts[index]->shadow;
    return &member->msap[index - member->lprt_count]->shadow;
}

void zf_tables_flush(struct zf_member *member)
{
    zf_batch_cancel(&member->manager->channel, &member->routing);
    for (size_t i = 0; i < route_table_count(member); i++)
        zf_shadow_flush(route_table(member, i), &member->manager->channel, &member->routing);
    member->routes_changed = false;
    /* What a sieve has held back counts as written. */
    member->routes_flying = !zf_batch_idle(&member->routing) || member->routing.sieve;
}

void zf_tables_confirm(struct zf_member *member)
{
    for (size_t i = 0; i < route_table_count(member); i++)
        zf_shadow_confirm(route_table(member, i));
    member->routes_flying = false;
    member->manager->rows_confirmed = true;
    if (member->manager->paths_deferred)
        zf_graph_touch(member->manager);
}

/* Rows for subnets are too many to clear, so only those for the fabric's own are. */
static void scrub_subnets(struct zf_member *member)
{
    const struct zf_subnets *subnets = &member->manager->subnets;
    struct zf_held_row row;

    for (size_t i = 0; i < subnets->count; i++) {
        uint32_t gcid = zf_gcid(subnets->items[i]->sid, 0);

        if (!is_abroad(member, gcid))
            continue;
        zf_ssdt_held(member, gcid, &row);
        if (!row.known && !member->inherited)
            zf_ssdt_set(member, gcid, &(struct zf_hops){0});
        zf_lprt_held(member, gcid, &row);
        if (!row.known && !row.count)
            zf_lprt_set_planned(member, gcid, &(struct zf_hops){0});
    }
}

void zf_tables_scrub(struct zf_member *member)
{
    if (!member->inherited)
        member->routes_changed |= zf_shadow_scrub(&member->tables[ZF_TABLE_SSDT]);
    for (size_t i = 0; i < member->lprt_count; i++)
        if (!member->lprts[i]->global)
            member->routes_changed |= zf_shadow_scrub(&member->lprts[i]->shadow);
    scrub_subnets(member);
}

void zf_tables_distrust(struct zf_member *member)
{
    for (size_t i = 0; i < ZF_TABLE_COUNT; i++)
        zf_shadow_distrust(&member->tables[i]);
    for (size_t i = ZF_ROUTE_TABLE_COUNT; i < route_table_count(member); i++)
        zf_shadow_distrust(route_table(member, i));
    member->routes_changed = member->manager->scrub_due = true;
    member->inherited = false;
    zf_sharing_distrust(member);
}

void zf_tables_release(struct zf_member *member)
{
    for (size_t i = 0; i < ZF_TABLE_COUNT; i++)
        zf_shadow_release(&member->tables[i]);
    for (size_t i = 0; i < member->lprt_count; i++) {
        zf_shadow_release(&member->lprts[i]->shadow);
        free(member->lprts[i]);
    }
    for (size_t i = 0; i < member->msap_count; i++) {
        zf_shadow_release(&member->msap[i]->shadow);
        free(member->msap[i]);
    }
    free(member->msap);
    member->msap = NULL;
    member->msap_count = 0;
    forget_plan(member);
    free(member->lprts);
    member->lprts = NULL;
    member->lprt_count = 0;
}
