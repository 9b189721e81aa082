#include <string.h>

#include "control/http/secrets.h"
#include "control/layout/layout.h"
#include "tests/support/unit.h"

static bool is_hidden(const char *structure, const char *field)
{
    json_t *fields = json_pack("{s:i}", field, 1);
    json_t *dump = json_pack("{s:[{s:s, s:[{s:o}]}]}", "structures", "name", structure, "entries",
                             "fields", fields);

    zf_http_hide_in_dump(dump);

    bool hidden = json_is_string(json_object_get(fields, field));
    json_decref(dump);
    return hidden;
}

ZF_TEST(every_field_that_is_named_for_a_key_is_hidden)
{
    for (const struct zf_layout *layout = zf_layouts; layout < zf_layouts + ZF_LAYOUT_COUNT;
         layout++) {
        for (size_t i = 0; i < layout->row_count; i++) {
            const struct zf_layout_row *row = &layout->rows[i];
            bool named = strstr(row->name, "Key") || strstr(row->name, "Secret") ||
                         strstr(row->name, "Nonce") || strstr(row->name, "MGRUUID");

            if (named && ZF_FIELD_WIDTH(row->field) > 2 && row->kind != ZF_ROW_POINTER &&
                row->kind != ZF_ROW_BITS)
                ck_assert_msg(is_hidden(layout->name, row->name), "%s.%s", layout->name, row->name);
        }
    }
    ck_assert(is_hidden("Ledger", "Value"));
    ck_assert(is_hidden("ComponentRKD", "RKDAuth7"));
    ck_assert(!is_hidden("Core", "CID0"));
}

ZF_TEST(a_sentence_loses_its_keys_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"Core.MGRUUID at 0x1b0 reads 00ff12ab, so another has it",
         "Core.MGRUUID at 0x1b0 reads *, so another has it"},
        {"and Interface.PeerNonce at 0x50 reads 255 (0xff)",
         "and Interface.PeerNonce at 0x50 reads *"},
        {"Core.CID0 at 0x1b0 reads 12 (0xc)", "Core.CID0 at 0x1b0 reads 12 (0xc)"},
        {"joins 6b1f5c0e-9347-4d2a-b861-7ed420c9a53f.",
         "joins ************************************."},
        {"Core.MGRUUID at 0x", "Core.MGRUUID at 0x"},
        {" at 0x at 0x1 reads ", " at 0x at 0x1 reads "},
    };

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        json_t *rows = json_pack("[{s:s, s:s}]", "error", cases[i][0], "mgr_uuid", "x");
        const json_t *row = json_array_get(rows, 0);

        zf_http_hide_in_rows(rows);
        ck_assert_uint_eq(json_object_size(row), 1);
        ck_assert_str_eq(json_string_value(json_object_get(row, "error")), cases[i][1]);
        json_decref(rows);
    }
}
