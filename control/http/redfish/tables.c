#include "control/http/redfish/tables.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/zeros.h"
#include "control/layout/reader.h"

enum rows {
    BY_CID,
    BY_SID,
    VC_ACTIONS,
};

static const struct kind {
    const char *segment;
    const char *property;
    bool of_interface;
    zf_control_field pointer;
    enum rows rows;
} kinds[] = {
    {"LPRT", "LPRT", true, ZF_IFACE_LPRTPTR, BY_CID},
    {"MPRT", "MPRT", true, ZF_IFACE_MPRTPTR, BY_SID},
    {"VCAT", "VCAT", true, ZF_IFACE_VCATPTR, VC_ACTIONS},
    {"SSDT", "SSDT", false, ZF_DEST_SSDTPTR, BY_CID},
    {"MSDT", "MSDT", false, ZF_DEST_MSDTPTR, BY_SID},
    {"REQ-VCAT", "RequestorVCAT", false, ZF_DEST_REQVCATPTR, VC_ACTIONS},
    {"RSP-VCAT", "ResponderVCAT", false, ZF_DEST_RSPVCATPTR, VC_ACTIONS},
};

/* An external may claim any size. Ours have 1 MiB at most. */
#define LISTED_BYTES_MAX (4 * ZF_MIB)

struct table {
    struct zf_registers *registers;
    struct zf_query *query;
    const struct kind *kind;
    uint64_t address;
    uint32_t rows;
    unsigned columns;
    size_t row_bytes;
};

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return zf_without_trailing_zeros(bytes, size) == 0;
}

/* Of 65,536 subnets, the manager uses only those up to the file's highest. */
static uint32_t rows_in_use(const struct table *table)
{
    const json_t *highest = json_object_get(zf_query_status(table->query), "highest_sid");
    uint64_t rows = ZF_MIN((uint64_t)table->rows, LISTED_BYTES_MAX / table->row_bytes);

    if (table->kind->rows == BY_SID && json_is_integer(highest))
        return ZF_MIN(rows, (uint64_t)json_integer_value(highest) + 1);
    return rows;
}

static json_t *written_items(const uint8_t *bytes, size_t count, size_t size)
{
    json_t *ids = json_array();

    for (size_t i = 0; i < count; i++)
        if (!is_blank(bytes + i * size, size))
            json_array_append_new(ids, json_sprintf("%zu", i));
    return ids;
}

static json_t *route_collection(const struct table *table)
{
    uint32_t rows = rows_in_use(table);
    uint8_t *bytes = zf_alloc(rows + 1, table->row_bytes);
    json_t *collection =
        zf_registers_read(table->registers, table->address, bytes, rows * table->row_bytes)
            ? zf_query_collection(table->query, ZF_REDFISH_RouteEntry, table->kind->segment,
                                  written_items(bytes, rows, table->row_bytes))
            : zf_registers_give_up(table->registers);

    free(bytes);
    return collection;
}

static json_t *route_set(const struct table *table, const uint8_t *row)
{
    struct zf_query *query = table->query;
    struct zf_text name;
    uint32_t column;

    if (zf_query_ends(query))
        return zf_query_collection(query, ZF_REDFISH_RouteSetEntry, "Routes",
                                   written_items(row, table->columns, ZF_ROUTE_ENTRY_BYTES));
    if (!zf_query_take_number(query, table->columns, &column))
        return NULL;

    const uint8_t *entry = row + column * ZF_ROUTE_ENTRY_BYTES;
    if (is_blank(entry, ZF_ROUTE_ENTRY_BYTES))
        return NULL;
    snprintf(name.text, sizeof(name.text), "Route %u", column);
    return zf_query_resource(
        query, ZF_REDFISH_RouteSetEntry, name.text,
        json_pack("{s:b, s:i, s:i, s:i}", "Valid", (int)zf_field_get(entry, ZF_ROUTE_ENTRY_V),
                  "EgressIdentifier", (int)zf_field_get(entry, ZF_ROUTE_ENTRY_EI), "HopCount",
                  (int)zf_field_get(entry, ZF_ROUTE_ENTRY_HC), "VCAction",
                  (int)zf_field_get(entry, ZF_ROUTE_ENTRY_VCA)));
}

/* RawEntryHex is left out: the schema fixes it at 8 bytes, and a row of four routes has 16. */
static json_t *route_entry(const struct table *table, uint32_t number, const uint8_t *row)
{
    struct zf_query *query = table->query;
    struct zf_text name;

    if (is_blank(row, table->row_bytes))
        return NULL;
    if (zf_query_take(query, "RouteSet"))
        return route_set(table, row);
    snprintf(name.text, sizeof(name.text), "To %s %u",
             table->kind->rows == BY_SID ? "subnet" : "CID", number);
    return zf_query_resource(query, ZF_REDFISH_RouteEntry, name.text,
                             json_pack("{s:i, s:o}", "MinimumHopCount",
                                       (int)zf_field_get(row, ZF_ROUTE_ENTRY_MHC), "RouteSet",
                                       zf_query_child(query, "RouteSet")));
}

static json_t *mask_json(uint64_t mask)
{
    return json_sprintf("0x%08x", (unsigned)mask);
}

/* The raw form is the row as one number, so its first column comes last. */
static json_t *vcat_entry(const struct table *table, uint32_t number, const uint8_t *row)
{
    char *raw = zf_alloc(2 * table->row_bytes + 1, 1);
    json_t *actions = json_array();
    struct zf_text name;

    for (size_t i = 0; i < table->row_bytes; i++)
        sprintf(raw + 2 * i, "%02x", row[table->row_bytes - 1 - i]);
    for (unsigned i = 0; i < table->columns; i++)
        json_array_append_new(
            actions,
            json_pack("{s:o}", "VCMask",
                      mask_json(zf_field_get(row + i * ZF_VCAT_ENTRY_BYTES, ZF_VCAT_ENTRY_VCM))));
    snprintf(name.text, sizeof(name.text), "%s row %u", table->kind->segment, number);

    json_t *properties =
        json_pack("{s:o, s:o}", "RawEntryHex", json_sprintf("0x%s", raw), "VCEntries", actions);
    free(raw);
    return zf_query_resource(table->query, ZF_REDFISH_VCATEntry, name.text, properties);
}

static json_t *serve(const struct table *table)
{
    bool routes = table->kind->rows != VC_ACTIONS;
    json_t *resource = NULL;
    uint32_t number;

    if (zf_query_ends(table->query))
        return routes ? route_collection(table)
                      : zf_query_numbered(table->query, ZF_REDFISH_VCATEntry, table->kind->segment,
                                          table->rows);
    if (!zf_query_take_number(table->query, table->rows, &number))
        return NULL;

    uint8_t *row = zf_alloc(1, table->row_bytes);
    if (zf_registers_read(table->registers, table->address + number * table->row_bytes, row,
                          table->row_bytes))
        resource = routes ? route_entry(table, number, row) : vcat_entry(table, number, row);
    else
        zf_registers_give_up(table->registers);
    free(row);
    return resource;
}

json_t *zf_redfish_tables(struct zf_registers *registers, const uint8_t *iface)
{
    for (const struct kind *kind = kinds; kind < kinds + ZF_COUNT(kinds); kind++) {
        struct zf_registers_table found;

        if (kind->of_interface != (iface != NULL) ||
            !zf_query_take(registers->query, kind->segment))
            continue;
        if (!zf_registers_table(registers, iface, kind->pointer, &found))
            return zf_registers_give_up(registers);
        return serve(&(struct table){registers, registers->query, kind, found.address,
                                     found.shape.rows, found.shape.columns,
                                     (size_t)found.shape.columns * found.shape.entry_bytes});
    }
    return NULL;
}

static json_t *interface_masks(struct zf_registers *registers)
{
    struct zf_registers_table rit;
    uint8_t rows[ZF_READER_MAX_BYTES];

    if (!zf_registers_table(registers, NULL, ZF_DEST_RITPTR, &rit))
        return NULL;

    size_t size = ZF_MIN(rit.shape.rows * ZF_RIT_ENTRY_BYTES, sizeof(rows));
    if (!zf_registers_read(registers, rit.address, rows, size))
        return NULL;

    json_t *masks = json_array();
    for (size_t at = 0; at < size; at += ZF_RIT_ENTRY_BYTES)
        json_array_append_new(masks, mask_json(zf_field_get(rows + at, ZF_RIT_ENTRY_EIM)));
    return masks;
}

json_t *zf_redfish_table_links(struct zf_registers *registers, const uint8_t *iface)
{
    json_t *links = json_pack("{s:o*}", "RITable", iface ? NULL : interface_masks(registers));

    for (const struct kind *kind = kinds; kind < kinds + ZF_COUNT(kinds); kind++) {
        struct zf_registers_table found;

        if (kind->of_interface == (iface != NULL) &&
            zf_registers_table(registers, iface, kind->pointer, &found))
            json_object_set_new(links, kind->property,
                                zf_query_child(registers->query, kind->segment));
    }
    if (json_object_size(links))
        return links;
    json_decref(links);
    return NULL;
}
