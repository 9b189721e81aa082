/* Finds every structure first, since a table's size may be held by one that is found later. */
#include "control/layout/dump.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "control/layout/decode.h"
#include "control/layout/survey.h"
#include "control/layout/values.h"
#include "dataplane/wire/header.h"

/* A bound on what a component that answers with nonsense can cost. */
#define MAX_TABLE_BYTES (64 * ZF_MIB)

struct walk {
    struct zf_survey survey;
    json_t *output;
    const json_t *msdt; /* its entries among that, once they have been read */
};

struct table {
    uint64_t address;
    struct zf_table_shape shape;
    struct zf_layout layout;
    uint8_t blank[ZF_LAYOUT_MAX_BYTES]; /* an entry that was never written */
    json_t *entries;
};

static json_t *add_output(struct walk *walk, const char *name, uint64_t address, uint64_t size)
{
    json_t *item = json_pack("{s:s, s:I, s:I}", "name", name, "address", (json_int_t)address,
                             "size", (json_int_t)size);

    json_array_append_new(walk->output, item);
    return item;
}

static void add_entry(const struct table *table, uint64_t index, const uint8_t *bytes)
{
    size_t size = table->shape.entry_bytes;

    if (memcmp(bytes, table->blank, size) == 0)
        return;
    json_array_append_new(table->entries,
                          json_pack("{s:I, s:I, s:o}", "row",
                                    (json_int_t)(index / table->shape.columns), "column",
                                    (json_int_t)(index % table->shape.columns), "fields",
                                    zf_layout_decode(&table->layout, bytes, size)));
}

/* Adds the entries from `first` up to `end`, or to the table's end. */
static void add_entries(struct walk *walk, const struct table *table, uint64_t first, uint64_t end)
{
    size_t size = table->shape.entry_bytes;
    uint8_t chunk[ZF_READER_MAX_BYTES];

    end = ZF_MIN(end, table->shape.rows * table->shape.columns);
    if (first < end && (end - first) * size > MAX_TABLE_BYTES) {
        zf_survey_problem(&walk->survey, "the %s table at 0x%" PRIx64 " is too large to read",
                          table->shape.name, table->address);
        return;
    }
    for (size_t batch; first < end; first += batch) {
        batch = ZF_MIN(end - first, sizeof(chunk) / size);
        if (!zf_survey_fetch(&walk->survey, table->address + first * size, chunk, batch * size))
            return;
        for (size_t i = 0; i < batch; i++)
            add_entry(table, first + i, chunk + i * size);
    }
}

struct span {
    uint64_t first;
    uint64_t end;
};

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return ZF_COMPARE(a->first, b->first);
}

/* The PTE table is large, and only the PTEs that a grid uses mean anything. */
static void add_used_ptes(struct walk *walk, const struct table *table, const uint8_t *page_grid)
{
    uint8_t grids[1 << ZF_FIELD_WIDTH(ZF_PAGE_GRID_PGTableSz)][ZF_GRID_ENTRY_BYTES];
    struct span spans[ZF_COUNT(grids)];
    size_t count = zf_count_get(page_grid, ZF_PAGE_GRID_PGTableSz);
    uint64_t address = zf_pointer_get(page_grid, ZF_PAGE_GRID_PGBasePTR);
    uint64_t done = 0;

    if (!address || !zf_survey_fetch(&walk->survey, address, grids, count * ZF_GRID_ENTRY_BYTES))
        return;
    for (size_t i = 0; i < count; i++) {
        spans[i].first = zf_field_get(grids[i], ZF_GRID_ENTRY_BasePTEIdx);
        spans[i].end = spans[i].first + zf_field_get(grids[i], ZF_GRID_ENTRY_PageCount);
    }
    qsort(spans, count, sizeof(spans[0]), compare_spans);
    for (size_t i = 0; i < count; i++) {
        add_entries(walk, table, ZF_MAX(done, spans[i].first), spans[i].end);
        done = ZF_MAX(done, spans[i].end);
    }
}

/* So is the MSAP, where only the subnets that the MSDT leads to mean anything. */
static void add_used_subnets(struct walk *walk, const struct table *table)
{
    json_int_t last = -1;

    for (size_t i = 0; i < json_array_size(walk->msdt); i++) {
        json_int_t sid = json_integer_value(json_object_get(json_array_get(walk->msdt, i), "row"));

        if (sid != last)
            add_entries(walk, table, sid * ZF_CID_COUNT, (sid + 1) * ZF_CID_COUNT);
        last = sid;
    }
}

/* A switch may have thousands of MPRTs, of 1 MiB each. */
static bool is_unused(const struct zf_table_owner *owner, const struct zf_layout_row *pointer)
{
    return owner->id == ZF_LAYOUT_IFACE && pointer->field == ZF_IFACE_MPRTPTR &&
           !zf_field_get(owner->bytes, ZF_IFACE_ICAP1Control_MPRTEnb);
}

/* Of an MPRT or MSDT, the entries for the SIDs in use. Of any other table, all. */
static uint64_t entries_wanted(const struct walk *walk, const struct zf_table_owner *owner,
                               const struct zf_layout_row *pointer, const struct table *table)
{
    bool by_sid = (owner->id == ZF_LAYOUT_IFACE && pointer->field == ZF_IFACE_MPRTPTR) ||
                  (owner->id == ZF_LAYOUT_DEST && pointer->field == ZF_DEST_MSDTPTR);

    return by_sid && walk->survey.reader->sid_count
               ? walk->survey.reader->sid_count * table->shape.columns
               : UINT64_MAX;
}

static void add_table(struct walk *walk, const struct zf_table_owner *owner,
                      const struct zf_layout_row *pointer)
{
    struct table table = {.address = zf_pointer_get(owner->bytes, pointer->field)};
    struct zf_table_shape *shape = &table.shape;
    struct zf_layout_row rows[ZF_PACKED_COUNT];

    if (!table.address || is_unused(owner, pointer) ||
        !zf_survey_first_visit(&walk->survey, table.address) ||
        zf_survey_is_withheld(&walk->survey, owner->id, pointer, table.address))
        return;
    if (!zf_table_shape(owner, pointer->field, shape)) {
        zf_survey_problem(&walk->survey, "the table behind %s.%s has no possible size",
                          zf_layouts[owner->id].name, pointer->name);
        return;
    }
    table.layout = shape->layout ? *shape->layout : zf_packed_rows(&shape->packed, rows);
    /* An SSAP entry starts out granting full access. */
    zf_field_set(table.blank, shape->packed.fields[ZF_PACKED_ACREQ], ZF_AC_FULL_ACCESS);
    zf_field_set(table.blank, shape->packed.fields[ZF_PACKED_ACRSP], ZF_AC_FULL_ACCESS);
    if (pointer->target == ZF_LAYOUT_CACCESS_KEYS) {
        zf_field_set(table.blank, ZF_CACCESS_KEYS_RORKey, ZF_RKEY_NO_ACCESS);
        zf_field_set(table.blank, ZF_CACCESS_KEYS_RWRKey, ZF_RKEY_NO_ACCESS);
    }
    table.entries = json_array();
    json_object_set_new(add_output(walk, shape->name, table.address,
                                   shape->rows * shape->columns * shape->entry_bytes),
                        "entries", table.entries);
    if (owner->id == ZF_LAYOUT_DEST && pointer->field == ZF_DEST_MSDTPTR)
        walk->msdt = table.entries;
    if (pointer->target == ZF_LAYOUT_PTE)
        add_used_ptes(walk, &table, owner->bytes);
    else if (owner->id == ZF_LAYOUT_PA && pointer->field == ZF_PA_MSAPPTR)
        add_used_subnets(walk, &table);
    else if (pointer->target == ZF_LAYOUT_GROUP_ENTRY)
        add_entries(walk, &table, 0, zf_field_get(owner->bytes, ZF_MULTICAST_Count));
    else if (pointer->target == ZF_LAYOUT_REGION_ENTRY)
        add_entries(walk, &table, 0, zf_field_get(owner->bytes, ZF_DIRECTORY_Count));
    else if (pointer->target != ZF_LAYOUT_IMAGE_DATA) /* which is large, and reads as 0 */
        add_entries(walk, &table, 0, entries_wanted(walk, owner, pointer, &table));
}

/* These lie within the Service UUID structure itself. */
static void add_service_classes(struct walk *walk, const struct zf_surveyed *services)
{
    uint64_t room = (ZF_MAX(services->size, (size_t)ZF_SERVICES_BYTES) - ZF_SERVICES_BYTES) /
                    ZF_SERVICE_CLASS_BYTES;
    uint64_t rows = ZF_MIN(zf_field_get(services->bytes, ZF_SERVICES_SUUIDTableSz), room);
    struct table table = {services->address + ZF_SERVICES_BYTES,
                          {"ServiceClasses", rows, 1, ZF_SERVICE_CLASS_BYTES},
                          zf_layouts[ZF_LAYOUT_SERVICE_CLASS],
                          .entries = json_array()};

    json_object_set_new(
        add_output(walk, table.shape.name, table.address, rows * ZF_SERVICE_CLASS_BYTES), "entries",
        table.entries);
    add_entries(walk, &table, 0, rows);
}

/* A further OpCode Set that is not enabled would only repeat what the first supports. */
static bool is_spare(const struct zf_surveyed *structure)
{
    return structure->layout == &zf_layouts[ZF_LAYOUT_OPCODE_TABLE] &&
           zf_field_get(structure->bytes, ZF_OPCODE_TABLE_SetID) &&
           !zf_field_get(structure->bytes, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb);
}

static void add_structure(struct walk *walk, const struct zf_surveyed *structure,
                          struct zf_table_owner owner)
{
    const struct zf_layout *layout = structure->layout;
    json_t *item =
        add_output(walk, layout ? layout->name : "Unknown", structure->address, structure->size);

    if (!layout) {
        json_object_set_new(
            item, "fields",
            zf_layout_decode(&zf_layouts[ZF_LAYOUT_CORE], structure->bytes, ZF_HEADER_BYTES));
        return;
    }
    json_object_set_new(item, "fields",
                        zf_layout_decode(layout, structure->bytes, structure->size));
    owner.id = (enum zf_layout_id)(layout - zf_layouts);
    owner.bytes = structure->bytes;
    if (owner.id == ZF_LAYOUT_SERVICES)
        add_service_classes(walk, structure);
    for (size_t i = 0; i < layout->row_count; i++)
        if (layout->rows[i].target != ZF_LAYOUT_NONE &&
            !zf_leads_to_structure(layout->rows[i].target))
            add_table(walk, &owner, &layout->rows[i]);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct zf_surveyed *const *a = left, *const *b = right;

    return ZF_COMPARE((*a)->address, (*b)->address);
}

json_t *zf_control_dump(const struct zf_control_reader *reader, struct zf_error *error)
{
    struct walk walk = {0};
    struct zf_survey *survey = &walk.survey;

    if (!zf_survey_take(survey, reader, error))
        return NULL;
    qsort(survey->structures, survey->count, sizeof(struct zf_surveyed *), compare_addresses);

    struct zf_table_owner owner = zf_survey_sizes(survey);

    walk.output = json_array();
    for (size_t i = 0; i < survey->count; i++)
        if (!is_spare(survey->structures[i]))
            add_structure(&walk, survey->structures[i], owner);

    json_t *dump = json_pack("{s:o, s:O, s:O*}", "structures", walk.output, "problems",
                             survey->problems, "withheld", survey->withheld);

    zf_survey_release(survey);
    return dump;
}
