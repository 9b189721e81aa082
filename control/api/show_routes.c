/* Routes as the tables in Control Space hold them, whoever wrote those. */
#include "control/api/show.h"

#include "base/alloc.h"
#include "control/api/protocol.h"
#include "control/layout/layout.h"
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
};

/* The index holds the name of each CID. */
uint32_t zf_routes_count_items(struct zf_view *view)
{
    const char **names = zf_alloc(ZF_CID_COUNT, sizeof(*names));

    for (uint32_t i = 0; i < view->topology->component_count; i++) {
        unsigned cid = zf_view_cid(view, i);

        if (cid < ZF_CID_COUNT)
            names[cid] = view->topology->components[i].name;
    }
    view->index = names;
    return view->topology->component_count;
}

static void add_entry(const struct table *table, unsigned number, const uint8_t *entry)
{
    const struct zf_view *view = table->view;
    const char *const *names = view->index;
    unsigned dcid = number / table->columns;

    json_array_append_new(
        view->rows,
        json_pack("{s:s, s:s, s:o, s:i, s:s?, s:i, s:i, s:o}", "component",
                  view->topology->components[table->component].name, "table", table->name,
                  "ingress", table->ingress == ZF_NONE ? json_null() : json_integer(table->ingress),
                  "dcid", (int)dcid, "destination", names[dcid], "egress",
                  (int)zf_field_get(entry, ZF_ROUTE_ENTRY_EI), "hops",
                  (int)zf_field_get(entry, ZF_ROUTE_ENTRY_HC), "address",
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
