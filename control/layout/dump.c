/* Finds every structure first, since a table's size may be held by one that is found later. */
#include "control/layout/dump.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/layout/decode.h"
#include "control/layout/shape.h"
#include "control/layout/values.h"
#include "dataplane/wire/header.h"

/* Bounds on what a component that answers with nonsense can cost. */
#define MAX_STRUCTURES 20000
#define MAX_TABLE_BYTES (64 * ZF_MIB)
#define MAX_FAILED_READS 4
#define MAX_PROBLEMS 100

struct structure {
    uint64_t address;
    size_t size;
    const struct zf_layout *layout; /* NULL for a type that has none */
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
};

struct walk {
    const struct zf_control_reader *reader;
    struct structure **structures;
    size_t count;
    json_t *visited; /* addresses, as keys */
    json_t *problems;
    json_t *output;
    const json_t *msdt; /* its entries among that, once they have been read */
    json_t *withheld;   /* the pointers that lead to what the reader may not read */
    unsigned failed_reads;
};

struct table {
    uint64_t address;
    struct zf_table_shape shape;
    struct zf_layout layout;
    uint8_t blank[ZF_LAYOUT_MAX_BYTES]; /* an entry that was never written */
    json_t *entries;
};

ZF_PRINTF(2) static void problem(struct walk *walk, const char *format, ...)
{
    va_list arguments;

    if (json_array_size(walk->problems) >= MAX_PROBLEMS)
        return;
    va_start(arguments, format);
    json_array_append_new(walk->problems, json_vsprintf(format, arguments));
    va_end(arguments);
}

static bool fetch(struct walk *walk, uint64_t address, void *bytes, size_t size)
{
    struct zf_error error;

    if (walk->failed_reads >= MAX_FAILED_READS)
        return false;
    if (walk->reader->read(walk->reader->context, address, bytes, size, &error))
        return true;
    problem(walk, "cannot read %zu bytes at 0x%" PRIx64 ": %s", size, address, error.text);
    if (++walk->failed_reads == MAX_FAILED_READS)
        problem(walk, "gave up after %d failed reads", MAX_FAILED_READS);
    return false;
}

static bool first_visit(struct walk *walk, uint64_t address)
{
    char key[24];

    snprintf(key, sizeof(key), "%" PRIx64, address);
    return !json_object_get(walk->visited, key) &&
           json_object_set_new(walk->visited, key, json_true()) == 0;
}

static bool is_withheld(struct walk *walk, enum zf_layout_id owner,
                        const struct zf_layout_row *pointer, uint64_t address)
{
    if (!walk->reader->may_read || walk->reader->may_read(walk->reader->context, address))
        return false;
    json_array_append_new(walk->withheld,
                          json_pack("{s:o, s:I}", "pointer",
                                    json_sprintf("%s.%s", zf_layouts[owner].name, pointer->name),
                                    "address", (json_int_t)address));
    return true;
}

static bool read_typed(struct walk *walk, struct structure *found)
{
    if (!fetch(walk, found->address, found->bytes, ZF_HEADER_BYTES))
        return false;
    found->size = zf_pointer_get(found->bytes, ZF_HEADER_Size);

    size_t known = ZF_MIN(found->size, sizeof(found->bytes));

    if (known > 0 && !fetch(walk, found->address, found->bytes, known))
        return false;
    found->layout = zf_layout_of_structure(found->bytes, known);
    if (found->size < zf_layout_least_bytes(found->layout))
        problem(walk, "the structure at 0x%" PRIx64 " has Size %zu bytes, less than its %zu",
                found->address, found->size, zf_layout_least_bytes(found->layout));
    return found->size > 0;
}

static bool read_opcode_table(struct walk *walk, struct structure *found)
{
    found->size = ZF_OPCODE_TABLE_BYTES;
    found->layout = &zf_layouts[ZF_LAYOUT_OPCODE_TABLE];
    if (!fetch(walk, found->address, found->bytes, found->size))
        return false;
    if (zf_field_get(found->bytes, ZF_OPCODE_TABLE_Version) == 1)
        return true;
    problem(walk, "the OpCode Set table at 0x%" PRIx64 " is not of version 1", found->address);
    return false;
}

static bool leads_to_structure(enum zf_layout_id target)
{
    return target == ZF_LAYOUT_ANY || target == ZF_LAYOUT_OPCODE_TABLE ||
           (target < ZF_LAYOUT_COUNT && zf_layouts[target].type != ZF_NO_TYPE);
}

static void follow(struct walk *walk, const struct structure *from, const struct zf_layout_row *row)
{
    struct structure found = {.address = zf_pointer_get(from->bytes, row->field)};

    if (!found.address)
        return;
    if (!first_visit(walk, found.address)) {
        /* Groups of interfaces are rings, and Vendor-Defined structures may be shared. */
        if (row->target == from->layout - zf_layouts && row->field != ZF_IFACE_NextAIPTR &&
            row->field != ZF_IFACE_NextIGPTR)
            problem(walk, "%s.%s at 0x%" PRIx64 " loops back to 0x%" PRIx64, from->layout->name,
                    row->name, from->address, found.address);
        return;
    }
    if (is_withheld(walk, (enum zf_layout_id)(from->layout - zf_layouts), row, found.address))
        return;
    if (!(row->target == ZF_LAYOUT_OPCODE_TABLE ? read_opcode_table : read_typed)(walk, &found))
        return;
    if (row->target != ZF_LAYOUT_ANY && found.layout != &zf_layouts[row->target])
        problem(walk, "%s.%s leads to 0x%" PRIx64 ", where there is no %s structure",
                from->layout->name, row->name, found.address, zf_layouts[row->target].name);
    *ZF_APPEND(walk->structures, walk->count) = zf_copy(&found, sizeof(found));
}

static void find_structures(struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        const struct structure *from = walk->structures[i];

        if (walk->count > MAX_STRUCTURES) {
            problem(walk, "gave up after %d structures", MAX_STRUCTURES);
            return;
        }
        for (size_t j = 0; from->layout && j < from->layout->row_count; j++)
            if (leads_to_structure(from->layout->rows[j].target))
                follow(walk, from, &from->layout->rows[j]);
    }
}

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
        problem(walk, "the %s table at 0x%" PRIx64 " is too large to read", table->shape.name,
                table->address);
        return;
    }
    for (size_t batch; first < end; first += batch) {
        batch = ZF_MIN(end - first, sizeof(chunk) / size);
        if (!fetch(walk, table->address + first * size, chunk, batch * size))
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

    return (a->first > b->first) - (a->first < b->first);
}

/* The PTE table is large, and only the PTEs that a grid uses mean anything. */
static void add_used_ptes(struct walk *walk, const struct table *table, const uint8_t *page_grid)
{
    uint8_t grids[1 << ZF_FIELD_WIDTH(ZF_PAGE_GRID_PGTableSz)][ZF_GRID_ENTRY_BYTES];
    struct span spans[ZF_COUNT(grids)];
    size_t count = zf_count_get(page_grid, ZF_PAGE_GRID_PGTableSz);
    uint64_t address = zf_pointer_get(page_grid, ZF_PAGE_GRID_PGBasePTR);
    uint64_t done = 0;

    if (!address || !fetch(walk, address, grids, count * ZF_GRID_ENTRY_BYTES))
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

    return by_sid && walk->reader->sid_count ? walk->reader->sid_count * table->shape.columns
                                             : UINT64_MAX;
}

static void add_table(struct walk *walk, const struct zf_table_owner *owner,
                      const struct zf_layout_row *pointer)
{
    struct table table = {.address = zf_pointer_get(owner->bytes, pointer->field)};
    struct zf_table_shape *shape = &table.shape;
    struct zf_layout_row rows[ZF_PACKED_COUNT];

    if (!table.address || is_unused(owner, pointer) || !first_visit(walk, table.address) ||
        is_withheld(walk, owner->id, pointer, table.address))
        return;
    if (!zf_table_shape(owner, pointer->field, shape)) {
        problem(walk, "the table behind %s.%s has no possible size", zf_layouts[owner->id].name,
                pointer->name);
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
static void add_service_classes(struct walk *walk, const struct structure *services)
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
static bool is_spare(const struct structure *structure)
{
    return structure->layout == &zf_layouts[ZF_LAYOUT_OPCODE_TABLE] &&
           zf_field_get(structure->bytes, ZF_OPCODE_TABLE_SetID) &&
           !zf_field_get(structure->bytes, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb);
}

static void add_structure(struct walk *walk, const struct structure *structure,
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
        if (layout->rows[i].target != ZF_LAYOUT_NONE && !leads_to_structure(layout->rows[i].target))
            add_table(walk, &owner, &layout->rows[i]);
}

static struct zf_table_owner shared_sizes(const struct walk *walk)
{
    struct zf_table_owner owner = {0};

    for (size_t i = 0; i < walk->count; i++) {
        const struct structure *structure = walk->structures[i];

        if (structure->layout == &zf_layouts[ZF_LAYOUT_SWITCH])
            owner.component_switch = structure->bytes;
        owner.iface_count += structure->layout == &zf_layouts[ZF_LAYOUT_IFACE];
        if (structure->layout == &zf_layouts[ZF_LAYOUT_IFACE])
            owner.highest_vc =
                ZF_MAX(owner.highest_vc, zf_field_get(structure->bytes, ZF_IFACE_HVS));
    }
    return owner;
}

static int compare_addresses(const void *left, const void *right)
{
    const struct structure *const *a = left, *const *b = right;

    return ((*a)->address > (*b)->address) - ((*a)->address < (*b)->address);
}

json_t *zf_control_dump(const struct zf_control_reader *reader, struct zf_error *error)
{
    struct structure core = {.size = ZF_CORE_BYTES, .layout = &zf_layouts[ZF_LAYOUT_CORE]};

    if (!reader->read(reader->context, 0, core.bytes, core.size, error))
        return NULL;

    struct walk walk = {.reader = reader,
                        .visited = json_object(),
                        .problems = json_array(),
                        .output = json_array(),
                        .withheld = reader->may_read ? json_array() : NULL};

    if (memcmp(core.bytes + ZF_FIELD_BYTE(ZF_CORE_ZUUID), zf_genz_uuid, ZF_UUID_BYTES) != 0)
        problem(&walk, "Core.ZUUID is not Gen-Z's");
    *ZF_APPEND(walk.structures, walk.count) = zf_copy(&core, sizeof(core));
    find_structures(&walk);
    qsort(walk.structures, walk.count, sizeof(struct structure *), compare_addresses);

    struct zf_table_owner owner = shared_sizes(&walk);

    for (size_t i = 0; i < walk.count; i++)
        if (!is_spare(walk.structures[i]))
            add_structure(&walk, walk.structures[i], owner);
    for (size_t i = 0; i < walk.count; i++)
        free(walk.structures[i]);
    free(walk.structures);
    json_decref(walk.visited);
    return json_pack("{s:o, s:o, s:o*}", "structures", walk.output, "problems", walk.problems,
                     "withheld", walk.withheld);
}
