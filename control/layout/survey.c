#include "control/layout/survey.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/layout/values.h"

/* Bounds on what a component that answers with nonsense can cost. */
#define MAX_STRUCTURES 20000
#define MAX_FAILED_READS 4
#define MAX_PROBLEMS 100

void zf_survey_problem(struct zf_survey *survey, const char *format, ...)
{
    va_list arguments;

    if (json_array_size(survey->problems) >= MAX_PROBLEMS)
        return;
    va_start(arguments, format);
    json_array_append_new(survey->problems, json_vsprintf(format, arguments));
    va_end(arguments);
}

bool zf_survey_fetch(struct zf_survey *survey, uint64_t address, void *bytes, size_t size)
{
    struct zf_error error;

    if (survey->failed_reads >= MAX_FAILED_READS)
        return false;
    if (survey->reader->read(survey->reader->context, address, bytes, size, &error))
        return true;
    zf_survey_problem(survey, "cannot read %zu bytes at 0x%" PRIx64 ": %s", size, address,
                      error.text);
    if (++survey->failed_reads == MAX_FAILED_READS)
        zf_survey_problem(survey, "gave up after %d failed reads", MAX_FAILED_READS);
    return false;
}

bool zf_survey_first_visit(struct zf_survey *survey, uint64_t address)
{
    char key[24];

    snprintf(key, sizeof(key), "%" PRIx64, address);
    return !json_object_get(survey->visited, key) &&
           json_object_set_new(survey->visited, key, json_true()) == 0;
}

bool zf_survey_is_withheld(struct zf_survey *survey, enum zf_layout_id owner,
                           const struct zf_layout_row *pointer, uint64_t address)
{
    if (!survey->reader->may_read || survey->reader->may_read(survey->reader->context, address))
        return false;
    json_array_append_new(survey->withheld,
                          json_pack("{s:o, s:I}", "pointer",
                                    json_sprintf("%s.%s", zf_layouts[owner].name, pointer->name),
                                    "address", (json_int_t)address));
    return true;
}

static bool read_typed(struct zf_survey *survey, struct zf_surveyed *found)
{
    if (!zf_survey_fetch(survey, found->address, found->bytes, ZF_HEADER_BYTES))
        return false;
    found->size = zf_pointer_get(found->bytes, ZF_HEADER_Size);

    size_t known = ZF_MIN(found->size, sizeof(found->bytes));

    if (known > 0 && !zf_survey_fetch(survey, found->address, found->bytes, known))
        return false;
    found->layout = zf_layout_of_structure(found->bytes, known);
    if (found->size < zf_layout_least_bytes(found->layout))
        zf_survey_problem(survey,
                          "the structure at 0x%" PRIx64 " has Size %zu bytes, less than its %zu",
                          found->address, found->size, zf_layout_least_bytes(found->layout));
    return found->size > 0;
}

static bool read_opcode_table(struct zf_survey *survey, struct zf_surveyed *found)
{
    found->size = ZF_OPCODE_TABLE_BYTES;
    found->layout = &zf_layouts[ZF_LAYOUT_OPCODE_TABLE];
    if (!zf_survey_fetch(survey, found->address, found->bytes, found->size))
        return false;
    if (zf_field_get(found->bytes, ZF_OPCODE_TABLE_Version) == 1)
        return true;
    zf_survey_problem(survey, "the OpCode Set table at 0x%" PRIx64 " is not of version 1",
                      found->address);
    return false;
}

bool zf_leads_to_structure(enum zf_layout_id target)
{
    return target == ZF_LAYOUT_ANY || target == ZF_LAYOUT_OPCODE_TABLE ||
           (target < ZF_LAYOUT_COUNT && zf_layouts[target].type != ZF_NO_TYPE);
}

static void follow(struct zf_survey *survey, const struct zf_surveyed *from,
                   const struct zf_layout_row *row)
{
    struct zf_surveyed found = {.address = zf_pointer_get(from->bytes, row->field), .from = from};

    if (!found.address)
        return;
    if (!zf_survey_first_visit(survey, found.address)) {
        /* Groups of interfaces are rings, and Vendor-Defined structures may be shared. */
        if (row->target == from->layout - zf_layouts && row->field != ZF_IFACE_NextAIPTR &&
            row->field != ZF_IFACE_NextIGPTR)
            zf_survey_problem(survey, "%s.%s at 0x%" PRIx64 " loops back to 0x%" PRIx64,
                              from->layout->name, row->name, from->address, found.address);
        return;
    }
    if (zf_survey_is_withheld(survey, (enum zf_layout_id)(from->layout - zf_layouts), row,
                              found.address))
        return;
    if (!(row->target == ZF_LAYOUT_OPCODE_TABLE ? read_opcode_table : read_typed)(survey, &found))
        return;
    if (row->target != ZF_LAYOUT_ANY && found.layout != &zf_layouts[row->target])
        zf_survey_problem(survey, "%s.%s leads to 0x%" PRIx64 ", where there is no %s structure",
                          from->layout->name, row->name, found.address,
                          zf_layouts[row->target].name);
    *ZF_APPEND(survey->structures, survey->count) = zf_copy(&found, sizeof(found));
}

static void find_structures(struct zf_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        const struct zf_surveyed *from = survey->structures[i];

        if (survey->count > MAX_STRUCTURES) {
            zf_survey_problem(survey, "gave up after %d structures", MAX_STRUCTURES);
            return;
        }
        for (size_t j = 0; from->layout && j < from->layout->row_count; j++)
            if (zf_leads_to_structure(from->layout->rows[j].target))
                follow(survey, from, &from->layout->rows[j]);
    }
}

struct zf_table_owner zf_survey_sizes(const struct zf_survey *survey)
{
    struct zf_table_owner owner = {0};

    for (size_t i = 0; i < survey->count; i++) {
        const struct zf_surveyed *structure = survey->structures[i];

        if (structure->layout == &zf_layouts[ZF_LAYOUT_SWITCH])
            owner.component_switch = structure->bytes;
        owner.iface_count += structure->layout == &zf_layouts[ZF_LAYOUT_IFACE];
        if (structure->layout == &zf_layouts[ZF_LAYOUT_IFACE])
            owner.highest_vc =
                ZF_MAX(owner.highest_vc, zf_field_get(structure->bytes, ZF_IFACE_HVS));
    }
    return owner;
}

bool zf_survey_take(struct zf_survey *survey, const struct zf_control_reader *reader,
                    struct zf_error *error)
{
    struct zf_surveyed core = {.size = ZF_CORE_BYTES, .layout = &zf_layouts[ZF_LAYOUT_CORE]};

    if (!reader->read(reader->context, 0, core.bytes, core.size, error))
        return false;
    *survey = (struct zf_survey){.reader = reader,
                                 .visited = json_object(),
                                 .problems = json_array(),
                                 .withheld = reader->may_read ? json_array() : NULL};
    if (memcmp(core.bytes + ZF_FIELD_BYTE(ZF_CORE_ZUUID), zf_genz_uuid, ZF_UUID_BYTES) != 0)
        zf_survey_problem(survey, "Core.ZUUID is not Gen-Z's");
    *ZF_APPEND(survey->structures, survey->count) = zf_copy(&core, sizeof(core));
    find_structures(survey);
    return true;
}

void zf_survey_release(struct zf_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->structures[i]);
    free(survey->structures);
    json_decref(survey->visited);
    json_decref(survey->problems);
    json_decref(survey->withheld);
}
