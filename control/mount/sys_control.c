#include "control/mount/sys_control.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/survey.h"
#include "control/layout/values.h"
#include "control/mount/sys_names.h"
#include "control/mount/sys_node.h"
#include "dataplane/wire/gcid.h"
#include "dataplane/wire/header.h"

/* The MSAP has 16 KiB for each subnet, and lsgenz reads and prints them all. */
#define MSAP_SUBNETS_MAX 64U

struct builder {
    const char *component;
    const struct zf_sys_scope *scope;
    struct zf_survey survey;
    struct zf_table_owner sizes;
    json_t *control;
    json_t *homes; /* by a structure's address: the folder that holds its file */
};

static bool is_a(const struct zf_surveyed *structure, enum zf_layout_id id)
{
    return structure->layout == &zf_layouts[id];
}

static struct zf_text address_text(uint64_t address)
{
    struct zf_text text;

    snprintf(text.text, sizeof(text.text), "@0x%" PRIx64, address);
    return text;
}

/* Makes NAME@0xADDRESS/NAME, with `number` before the @, and returns the folder. */
static json_t *add_file(json_t *parent, const char *name, const char *number,
                        struct zf_sys_node span)
{
    char *title = zf_format("%s%s%s", name, number, address_text(span.address).text);
    json_t *folder = zf_sys_subfolder(parent, title);

    json_object_set_new(folder, name, zf_sys_node_pack(span));
    free(title);
    return folder;
}

json_t *zf_sys_control_stub(const char *component)
{
    json_t *control = json_object();

    add_file(control, "core", "", (struct zf_sys_node){ZF_SYS_SPAN, component, 0, ZF_CORE_BYTES});
    return control;
}

/* One past the last PTE that maps data. The grid of control pages, the last, lies far beyond. */
static uint64_t ptes_in_use(struct builder *builder, const uint8_t *page_grid)
{
    uint8_t grids[1 << ZF_FIELD_WIDTH(ZF_PAGE_GRID_PGTableSz)][ZF_GRID_ENTRY_BYTES];
    size_t count = zf_count_get(page_grid, ZF_PAGE_GRID_PGTableSz);
    uint64_t address = zf_pointer_get(page_grid, ZF_PAGE_GRID_PGBasePTR);
    bool requester =
        zf_field_get(page_grid, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType) == ZF_ZMMU_TYPE_REQUESTER;
    uint64_t end = 1; /* lsgenz cannot print an empty table */

    if (!address || !zf_survey_fetch(&builder->survey, address, grids, count * sizeof(grids[0])))
        return end;
    for (size_t i = 0; i < count; i++) {
        uint64_t first = zf_field_get(grids[i], ZF_GRID_ENTRY_BasePTEIdx);
        uint64_t pages = zf_field_get(grids[i], ZF_GRID_ENTRY_PageCount);

        if (pages && !(requester && i == count - 1 && first > end))
            end = ZF_MAX(end, first + pages);
    }
    return end;
}

/*
 * lsgenz reads each file whole, and these tables have up to 1 GiB. It takes the rows of the MSAP
 * and of the PTEs from the size of the file, so those can end early. The others are all or nothing.
 */
static uint64_t rows_in_use(struct builder *builder, const struct zf_table_owner *owner,
                            const struct zf_layout_row *pointer)
{
    unsigned sid_count = builder->survey.reader->sid_count;

    if (pointer->target == ZF_LAYOUT_PTE)
        return ptes_in_use(builder, owner->bytes);
    if (owner->id == ZF_LAYOUT_IFACE && pointer->field == ZF_IFACE_MPRTPTR)
        return zf_field_get(owner->bytes, ZF_IFACE_ICAP1Control_MPRTEnb) ? UINT64_MAX : 0;
    if (owner->id == ZF_LAYOUT_DEST && pointer->field == ZF_DEST_MSDTPTR)
        return sid_count > 1 ? UINT64_MAX : 0;
    if (owner->id == ZF_LAYOUT_PA && pointer->field == ZF_PA_MSAPPTR)
        return sid_count > 1 ? (uint64_t)ZF_MIN(sid_count, MSAP_SUBNETS_MAX) * ZF_CID_COUNT : 0;
    return UINT64_MAX;
}

static void add_table(struct builder *builder, json_t *folder, const struct zf_table_owner *owner,
                      const struct zf_layout_row *pointer)
{
    uint64_t address = zf_pointer_get(owner->bytes, pointer->field);
    struct zf_table_shape shape;

    if (!address || zf_survey_is_withheld(&builder->survey, owner->id, pointer, address) ||
        !zf_table_shape(owner, pointer->field, &shape))
        return;

    struct zf_sys_name name = zf_sys_table_name(shape.name);

    if (!name.decoded && !builder->scope->all_structures)
        return;
    if (!builder->scope->whole_tables) {
        uint64_t used = rows_in_use(builder, owner, pointer);

        shape.rows = ZF_MIN(shape.rows, used);
    }
    if (shape.rows)
        add_file(folder, name.file.text, "",
                 (struct zf_sys_node){ZF_SYS_SPAN, builder->component, address,
                                      shape.rows * shape.columns * shape.entry_bytes});
}

static void add_tables(struct builder *builder, json_t *folder, const struct zf_surveyed *structure)
{
    const struct zf_layout *layout = structure->layout;
    struct zf_table_owner owner = builder->sizes;

    owner.id = (enum zf_layout_id)(layout - zf_layouts);
    owner.bytes = structure->bytes;
    for (const struct zf_layout_row *row = layout->rows; row < layout->rows + layout->row_count;
         row++)
        if (row->target != ZF_LAYOUT_NONE && !zf_leads_to_structure(row->target))
            add_table(builder, folder, &owner, row);
}

static void add_unconfigured_peer(const struct builder *builder, json_t *folder, uint64_t iface)
{
    char *end = zf_format("%s.%" PRIu64, builder->component, iface);
    const char *peer = json_string_value(json_object_get(builder->scope->unconfigured_peers, end));

    if (peer)
        json_object_set_new(
            folder, "dr",
            zf_sys_node_pack((struct zf_sys_node){ZF_SYS_COMPONENT, peer, ZF_GCID_NONE}));
    free(end);
}

/*
 * A structure lies under the one that points at it, and a chain under the owner of its first. Those
 * that only hold pointers for the component as a whole own nothing.
 */
static json_t *parent_of(const struct builder *builder, const struct zf_surveyed *structure)
{
    const struct zf_surveyed *owner = structure->from;

    while (owner && owner->layout == structure->layout)
        owner = owner->from;
    if (!owner || is_a(owner, ZF_LAYOUT_CORE) || is_a(owner, ZF_LAYOUT_EXTENSION) ||
        is_a(owner, ZF_LAYOUT_TR))
        return builder->control;
    return json_object_get(builder->homes, address_text(owner->address).text);
}

static void add_structure(struct builder *builder, const struct zf_surveyed *structure)
{
    struct zf_sys_name name = zf_sys_structure_name(structure->layout);
    json_t *parent = parent_of(builder, structure);
    bool whole = structure->size >= zf_layout_least_bytes(structure->layout);
    uint64_t iface = zf_field_get(structure->bytes, ZF_IFACE_InterfaceID);
    struct zf_text number = {""};

    if (!parent || !((name.decoded && whole) || builder->scope->all_structures))
        return;
    if (name.chained) {
        parent = zf_sys_subfolder(parent, name.file.text);
        snprintf(number.text, sizeof(number.text), "%" PRIu64,
                 is_a(structure, ZF_LAYOUT_IFACE) ? iface : json_object_size(parent));
    }

    json_t *folder = add_file(
        parent, name.file.text, number.text,
        (struct zf_sys_node){ZF_SYS_SPAN, builder->component, structure->address, structure->size});

    json_object_set(builder->homes, address_text(structure->address).text, folder);
    if (structure->layout)
        add_tables(builder, folder, structure);
    if (is_a(structure, ZF_LAYOUT_IFACE))
        add_unconfigured_peer(builder, folder, iface);
}

json_t *zf_sys_control_read(const char *component, const struct zf_control_reader *reader,
                            const struct zf_sys_scope *scope, struct zf_error *error)
{
    struct builder builder = {component, scope};

    if (!zf_survey_take(&builder.survey, reader, error))
        return NULL;
    builder.sizes = zf_survey_sizes(&builder.survey);
    builder.control = json_object();
    builder.homes = json_object();
    for (size_t i = 0; i < builder.survey.count; i++)
        add_structure(&builder, builder.survey.structures[i]);

    const char *problem = json_string_value(json_array_get(builder.survey.problems, 0));

    if (problem)
        zf_error_set(error, "the Control Space of %s is incomplete: %s", component, problem);
    json_decref(builder.homes);
    zf_survey_release(&builder.survey);
    return builder.control;
}
