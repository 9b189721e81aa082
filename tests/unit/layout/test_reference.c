/* The tables against the Gen-Z reference data, row by row and in both directions. */
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>

#include "base/alloc.h"
#include "control/layout/layout.h"
#include "control/layout/values.h"
#include "tests/support/unit.h"

enum {
    COLUMNS = 9
};

struct line {
    char *text;
    const char *cell[COLUMNS];
};

struct sheet {
    struct line *lines;
    size_t count;
};

/* The columns of the two files. */
enum {
    OWNER,
    S_TYPE,
    S_FIELD,
    S_OFFSET,
    S_BITS,
    S_BYTE,
    S_KIND,
    S_POINTS_TO,
    S_NOTE
};
enum {
    R_FIELD = 1,
    R_OFFSET,
    R_BITS,
    R_VALUES,
    R_NOTE
};

static const struct {
    const char *name;
    enum zf_layout_id id;
} structures[] = {
    {"CoreStructure", ZF_LAYOUT_CORE},
    {"OpCodeSetStructure", ZF_LAYOUT_OPCODE_SET},
    {"OpCodeSetTable.v1", ZF_LAYOUT_OPCODE_TABLE},
    {"InterfaceStructure", ZF_LAYOUT_IFACE},
    {"InterfacePHYStructure", ZF_LAYOUT_PHY},
    {"InterfaceStatisticsStructure", ZF_LAYOUT_ISTATS},
    {"ComponentSwitchStructure", ZF_LAYOUT_SWITCH},
    {"ComponentDestinationTableStructure", ZF_LAYOUT_DEST},
    {"ComponentPAStructure", ZF_LAYOUT_PA},
    {"ComponentPageGridStructure", ZF_LAYOUT_PAGE_GRID},
    {"ComponentErrorSignalStructure", ZF_LAYOUT_SIGNAL},
    {"ComponentRKDStructure", ZF_LAYOUT_RKD},
    {"VendorDefinedUUIDStructure", ZF_LAYOUT_VENDOR},
    {"VendorDefinedStructure", ZF_LAYOUT_BARE_VENDOR},
    {"ComponentCAccessStructure", ZF_LAYOUT_CACCESS},
    {"CAccessRKeyEntry", ZF_LAYOUT_CACCESS_KEYS},
    {"ServiceUUIDStructure", ZF_LAYOUT_SERVICES},
    {"ServiceMaxSIClassEntry", ZF_LAYOUT_SERVICE_CLASS},
    {"LPRTEntry", ZF_LAYOUT_ROUTE_ENTRY},
    {"SSDTEntry", ZF_LAYOUT_ROUTE_ENTRY},
    {"VCATEntry", ZF_LAYOUT_VCAT_ENTRY},
    {"RequesterVCATEntry", ZF_LAYOUT_VCAT_ENTRY},
    {"ResponderVCATEntry", ZF_LAYOUT_VCAT_ENTRY},
    {"RITEntry", ZF_LAYOUT_RIT_ENTRY},
    {"PAEntry", ZF_LAYOUT_PA_ENTRY},
    {"SSAPEntry.idx8", ZF_LAYOUT_SSAP_ENTRY},
    {"PageGridEntry", ZF_LAYOUT_GRID_ENTRY},
};

static bool load(const char *name, struct sheet *sheet)
{
    FILE *file = zf_test_open_shared(name);
    char text[1024];

    *sheet = (struct sheet){0};
    if (!file)
        return false;
    while (fgets(text, sizeof(text), file)) {
        struct line *line = ZF_APPEND(sheet->lines, sheet->count);
        char *rest = line->text = zf_strdup(text);

        for (size_t i = 0; i < COLUMNS; i++)
            line->cell[i] = rest ? strsep(&rest, "\t\n") : "";
    }
    fclose(file);
    return true;
}

static void unload(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->count; i++)
        free(sheet->lines[i].text);
    free(sheet->lines);
}

static unsigned number(const char *text)
{
    return strtoul(text, NULL, 0);
}

/* Takes the next row of the layout, which must have this name and place. */
static const struct zf_layout_row *expect_row(const struct zf_layout *layout, size_t *next,
                                              const char *name, unsigned offset, unsigned bits)
{
    ck_assert_msg(*next < layout->row_count, "%s lacks %s", layout->name, name);

    const struct zf_layout_row *row = &layout->rows[(*next)++];

    ck_assert_str_eq(row->name, name);
    ck_assert_msg(row->field == ZF_CONTROL_FIELD(offset, bits), "%s.%s is misplaced", layout->name,
                  name);
    return row;
}

static void expect_values(const struct zf_layout_row *row, const char *values)
{
    char listed[512] = "";
    struct zf_text name;
    int length = 0;

    for (unsigned value = 0; value < 32; value++)
        if (zf_row_value_name(row, value, &name))
            length += snprintf(listed + length, sizeof(listed) - length, "%s%u=%s",
                               length ? " " : "", value, name.text);
    ck_assert_str_eq(listed, values);
}

static void expect_parts(const struct sheet *registers, const char *name, unsigned offset,
                         const struct zf_layout *layout, size_t *next)
{
    for (size_t i = 0; i < registers->count; i++) {
        const char *const *cell = registers->lines[i].cell;

        if (strcmp(cell[OWNER], name) != 0 || strcmp(cell[R_NOTE], "reserved") == 0)
            continue;

        const struct zf_layout_row *row = expect_row(
            layout, next, cell[R_FIELD], offset + number(cell[R_OFFSET]), number(cell[R_BITS]));

        expect_values(row, cell[R_VALUES]);
        if (strncmp(cell[R_NOTE], "RW1C", 4) == 0)
            ck_assert_int_eq(row->access, ZF_ROW_W1C);
        if (strcmp(cell[R_NOTE], "WO") == 0)
            ck_assert_int_eq(row->access, ZF_ROW_WO);
        if (strcmp(cell[R_NOTE], "RW") == 0)
            ck_assert_int_eq(row->access, ZF_ROW_RW);
    }
    if (strcmp(name, "Core64Opcodes") == 0) {
        expect_row(layout, next, "LNNotification", offset + 60, 2);
        expect_row(layout, next, "LNRead", offset + 62, 2);
    }
}

static void expect_structure(const struct sheet *fields, const struct sheet *registers,
                             const char *name, const struct zf_layout *layout)
{
    unsigned end = 0;
    size_t next = 0;

    for (size_t i = 0; i < fields->count; i++) {
        const char *const *cell = fields->lines[i].cell;
        unsigned offset = number(cell[S_OFFSET]);

        /* Without a Route Control table, VCAT entries have no thresholds. */
        if (strcmp(cell[OWNER], name) != 0 || strstr(cell[S_NOTE], "HCS"))
            continue;
        end = offset + number(cell[S_BITS]);
        ck_assert_uint_eq(layout->type, cell[S_TYPE][0] == '0' ? number(cell[S_TYPE]) : ZF_NO_TYPE);
        if (strcmp(cell[S_KIND], "reserved") == 0)
            continue;

        const struct zf_layout_row *row =
            expect_row(layout, &next, cell[S_FIELD], offset, end - offset);

        ck_assert_int_eq(row->kind == ZF_ROW_POINTER, strcmp(cell[S_KIND], "pointer") == 0);
        ck_assert_int_eq(row->kind == ZF_ROW_UUID, strcmp(cell[S_KIND], "uuid") == 0);
        if (strncmp(cell[S_KIND], "register:", 9) == 0)
            expect_parts(registers, cell[S_KIND] + 9, offset, layout, &next);
    }
    ck_assert_uint_eq(next, layout->row_count);
    ck_assert_uint_eq(end, 8 * layout->bytes);
}

ZF_TEST(structures_match_the_reference)
{
    struct sheet fields, registers;

    if (!load("genz/control-structures.tsv", &fields))
        return;
    ck_assert(load("genz/control-registers.tsv", &registers));
    for (size_t i = 0; i < ZF_COUNT(structures); i++)
        expect_structure(&fields, &registers, structures[i].name, &zf_layouts[structures[i].id]);
    unload(&fields);
    unload(&registers);
}

ZF_TEST_LOOP(pte_attributes_match_the_reference, 2)
{
    const struct zf_layout *layout = &zf_layouts[_i ? ZF_LAYOUT_RSP_ATTR : ZF_LAYOUT_REQ_ATTR];
    struct sheet registers;
    size_t next = 0;

    if (!load("genz/control-registers.tsv", &registers))
        return;
    expect_parts(&registers, _i ? "PTEATTRl.rsp" : "PTEATTRl.req", 0, layout, &next);
    ck_assert_uint_eq(next, layout->row_count);
    unload(&registers);
}

ZF_TEST(uuids_match_the_reference)
{
    const uint8_t *ours[] = {zf_genz_uuid, zf_requester_pte_uuid, zf_responder_pte_uuid};
    struct sheet codes;
    size_t found = 0;
    char text[UUID_STR_LEN];

    if (!load("genz/codes.tsv", &codes))
        return;
    for (size_t i = 0; i < codes.count && found < ZF_COUNT(ours); i++) {
        if (strcmp(codes.lines[i].cell[OWNER], "uuid") != 0)
            continue;
        uuid_unparse_lower(ours[found++], text);
        ck_assert_str_eq(text, codes.lines[i].cell[1]);
    }
    ck_assert_uint_eq(found, ZF_COUNT(ours));
    unload(&codes);
}
