/* Routes as the tables in Control Space hold them, whoever wrote those. */
#include "base/compare.h"
#include "control/api/show.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/layout.h"
#include "control/protocol/protocol.h"
#include "control/space/space.h"

enum {
    ENTRIES_AT_ONCE = 1024
};

struct table {
    struct zf_view *view;
    uint32_t component;
    struct zf_space *space;
    const char *name;
    uint32_t ingress; /* ZF_NONE for an SSDT, or an LPRT that all interfaces share */
    uint64_t address;
    unsigned rows;
    unsigned columns;
    bool by_sid; /* an MPRT or MSDT */
};

struct name {
    uint32_t gcid;
    const char *text;
};

struct index {
    unsigned highest_sid;
    struct name names[]; /* of the components, by global ID */
};

static int compare_names(const void *a, const void *b)
{
    uint32_t left = ((const struct name *)a)->gcid, right = ((const struct name *)b)->gcid;

    return ZF_COMPARE(left, right);
}

uint32_t zf_routes_count_items(struct zf_view *view)
{
    uint32_t count = view->topology->component_count;
    struct index *index = zf_alloc(1, sizeof(*index) + count * sizeof(struct name));

    for (uint32_t i = 0; i < count; i++) {
        index->names[i] = (struct name){zf_view_gcid(view, i), view->topology->components[i].name};
        index->highest_sid = ZF_MAX(index->highest_sid, zf_view_sid(view, i));
    }
    qsort(index->names, count, sizeof(struct name), compare_names);
    view->index = index;
    return count;
}

static json_t *destination_of(const struct table *table, unsigned row)
{
    const struct zf_view *view = table->view;
    const struct index *index = view->index;
    struct name key = {zf_gcid(zf_view_sid(view, table->component), row)};

    if (table->by_sid)
        return json_sprintf("subnet %u", row);

    const struct name *name =
        bsearch(&key, index->names, view->topology->component_count, sizeof(key), compare_names);
    return name ? json_string(name->text) : json_null();
}

static void add_entry(const struct table *table, unsigned number, const uint8_t *entry)
{
    const struct zf_view *view = table->view;
    unsigned row = number / table->columns;

    zf_view_add(
        view,
        json_pack(
            "{s:s, s:s, s:o, s:o*, s:o, s:o, s:i, s:i, s:o}", "component",
            view->topology->components[table->component].name, "table", table->name, "ingress",
            table->ingress == ZF_NONE ? json_null() : json_integer(table->ingress), "dsid",
            zf_view_subnet_json(view, table->by_sid ? row : zf_view_sid(view, table->component)),
            "dcid", table->by_sid ? json_null() : json_integer(row), "destination",
            destination_of(table, row), "egress", (int)zf_field_get(entry, ZF_ROUTE_ENTRY_EI),
            "hops", (int)zf_field_get(entry, ZF_ROUTE_ENTRY_HC), "address",
            zf_json_address(table->address + (uint64_t)number * ZF_ROUTE_ENTRY_BYTES)));
}

static void add_table(const struct table *table)
{
    uint8_t entries[ENTRIES_AT_ONCE][ZF_ROUTE_ENTRY_BYTES];
    unsigned total = table->rows * table->columns;

    for (unsigned first = 0; table->address && first < total; first += ZF_COUNT(entries)) {
        size_t count = ZF_MIN(total - first, ZF_COUNT(entries));

        if (zf_space_read(table->space, table->address + (uint64_t)first * ZF_ROUTE_ENTRY_BYTES,
                          entries, count * ZF_ROUTE_ENTRY_BYTES) != ZF_REASON_NO_ERROR)
            return;
        for (unsigned i = 0; i < count; i++)
            if (zf_field_get(entries[i], ZF_ROUTE_ENTRY_V))
                add_entry(table, first + i, entries[i]);
    }
}

/* Only the rows up to the highest SID that is known, since the table has 1 MiB. */
static void add_subnet_table(const struct table *like, const char *name, uint64_t address,
                             unsigned rows)
{
    const struct index *index = like->view->index;
    struct table table = *like;

    table.name = name;
    table.by_sid = true;
    table.address = address;
    table.rows = ZF_MIN(rows, index->highest_sid + 1);
    add_table(&table);
}

static bool follow(struct zf_space *space, const uint8_t *from, zf_control_field pointer,
                   uint8_t *to, size_t size)
{
    uint64_t address = zf_pointer_get(from, pointer);

    return address && zf_space_read(space, address, to, size) == ZF_REASON_NO_ERROR;
}

static void add_ssdt(struct table *table, const uint8_t *core)
{
    uint8_t dest[ZF_DEST_BYTES];

    if (!follow(table->space, core, ZF_CORE_CompDestPTR, dest, sizeof(dest)))
        return;
    table->name = "SSDT";
    table->ingress = ZF_NONE;
    table->address = zf_pointer_get(dest, ZF_DEST_SSDTPTR);
    table->rows = zf_count_get(dest, ZF_DEST_SSDTSize);
    table->columns = zf_field_get(dest, ZF_DEST_MaxRoutes);
    add_table(table);
    add_subnet_table(table, "MSDT", zf_pointer_get(dest, ZF_DEST_MSDTPTR),
                     zf_count_get(dest, ZF_DEST_MSDTSize));
}

static bool find_switch(struct zf_space *space, const uint8_t *core, uint8_t *relay)
{
    for (unsigned i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        if (follow(space, core, zf_core_free_pointers[i], relay, ZF_HEADER_BYTES) &&
            zf_field_get(relay, ZF_HEADER_Type) == ZF_SWITCH_TYPE)
            return follow(space, core, zf_core_free_pointers[i], relay, ZF_SWITCH_BYTES);
    return false;
}

static void add_lprts(struct table *table, const uint8_t *core)
{
    const struct zf_component_spec *spec = &table->view->topology->components[table->component];
    bool shared = spec->lprt == ZF_LPRT_SHARED;
    uint8_t relay[ZF_SWITCH_BYTES];
    uint8_t iface[ZF_IFACE_BYTES];

    if (!find_switch(table->space, core, relay))
        return;
    table->name = "LPRT";
    table->rows = zf_count_get(relay, ZF_SWITCH_LPRTSize);
    table->columns = zf_field_get(relay, ZF_SWITCH_MaxRoutes);

    bool more = follow(table->space, core, ZF_CORE_Interface0PTR, iface, sizeof(iface));
    for (uint32_t number = 0; more; number++) {
        table->ingress = shared ? ZF_NONE : number;
        table->address = zf_pointer_get(iface, ZF_IFACE_LPRTPTR);
        add_table(table);
        add_subnet_table(table, "MPRT", zf_pointer_get(iface, ZF_IFACE_MPRTPTR),
                         zf_count_get(relay, ZF_SWITCH_MPRTSize));
        more =
            !shared && follow(table->space, iface, ZF_IFACE_NextInterfacePTR, iface, sizeof(iface));
    }
}

void zf_routes_add_rows(struct zf_view *view, uint32_t component)
{
    const struct zf_hosted *hosted = zf_node_hosted(view->node, component);
    uint8_t core[ZF_CORE_BYTES];

    if (view->topology->components[component].node != zf_node_index(view->node))
        zf_error_set(
            &view->note,
            "these are this node's tables; run the command on each of the others for theirs");
    if (!hosted || zf_space_read(hosted->space, 0, core, sizeof(core)) != ZF_REASON_NO_ERROR)
        return;

    struct table table = {view, component, hosted->space};
    add_lprts(&table, core);
    add_ssdt(&table, core);
}
