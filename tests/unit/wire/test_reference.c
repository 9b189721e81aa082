/* Our tables against the reference data taken from genz-utils. */
#include "dataplane/wire/crc.h"
#include "tests/unit/wire/samples.h"

#include <jansson.h>
#include <stdlib.h>

struct row {
    char text[512];
    char *columns[8];
};

static bool next_row(FILE *file, struct row *row)
{
    char *rest = fgets(row->text, sizeof(row->text), file);

    if (!rest)
        return false;
    for (size_t i = 0; i < ZF_COUNT(row->columns); i++)
        row->columns[i] = rest ? strsep(&rest, "\t\n") : strchr(row->text, '\0');
    return true;
}

/* Opens a table and skips its heading. */
static FILE *open_table(const char *path, struct row *row)
{
    FILE *file = zf_test_open_shared(path);

    EXPECT(!file || next_row(file, row));
    return file;
}

static unsigned number_in(const struct row *row, size_t column)
{
    return strtoul(row->columns[column], NULL, 0);
}

/* The reference lists a byte string word by word, so `word` counts the rows of one part. */
static void expect_part(const struct row *row, const struct zf_wire_part *part, unsigned word)
{
    ck_assert_str_eq(row->columns[3], zf_wire_fields[part->field].name);
    ck_assert_uint_eq(number_in(row, 4), ZF_MIN(part->bits, 32));
    ck_assert_uint_eq(number_in(row, 5), part->low_bit + 32 * word);
    ck_assert_str_eq(row->columns[6],
                     part->present_if ? zf_wire_fields[part->present_if].name : "always");
}

ZF_TEST(tables_equal_the_published_layouts)
{
    struct row row;
    FILE *file = open_table("genz/packets.tsv", &row);
    size_t kinds = 0;

    if (!file)
        return;
    for (; next_row(file, &row); kinds++) {
        const struct zf_wire_kind *kind = zf_wire_kind_find(number_in(&row, 1), number_in(&row, 2));

        EXPECT(kind);
        for (size_t i = 0; i < kind->part_count; i++) {
            for (unsigned word = 0; word == 0 || 32 * word < kind->parts[i].bits; word++) {
                EXPECT((i == 0 && word == 0) || next_row(file, &row));
                ck_assert_str_eq(row.columns[0], zf_opcode_name(kind->ocl, kind->opcode));
                expect_part(&row, &kind->parts[i], word);
            }
        }
    }
    ck_assert_uint_eq(kinds, 19);
    fclose(file);
}

ZF_TEST(every_explicit_opcode_has_its_name)
{
    struct row row;
    FILE *file = open_table("genz/opcodes.tsv", &row);
    int unmatched = 0;

    if (!file)
        return;
    for (unsigned code = 0; code < ZF_OCL_COUNT * ZF_OPCODE_COUNT; code++)
        unmatched += zf_opcode_name(code / ZF_OPCODE_COUNT, code % ZF_OPCODE_COUNT) != NULL;
    while (next_row(file, &row)) {
        unsigned ocl = strcmp(row.columns[1], "implicit") == 0 ? ZF_OCL_P2P64 : number_in(&row, 1);

        ck_assert_pstr_eq(zf_opcode_name(ocl, number_in(&row, 2)), row.columns[0]);
        unmatched--;
    }
    ck_assert_int_eq(unmatched, 2); /* those of lightweight notifications, which are our own */
    fclose(file);
}

ZF_TEST(reasons_events_and_classes_have_their_names)
{
    struct row row;
    FILE *file = open_table("genz/codes.tsv", &row);

    if (!file)
        return;
    while (next_row(file, &row)) {
        unsigned value = number_in(&row, 1);
        const char *note = row.columns[3];

        if (strcmp(row.columns[0], "opclass") == 0)
            ck_assert_pstr_eq(zf_ocl_name(value), row.columns[2]);
        if (strcmp(row.columns[0], "unsolicited_event") == 0)
            ck_assert_pstr_eq(zf_event_name(value), row.columns[2]);
        if (strcmp(row.columns[0], "reason") == 0) {
            ck_assert_pstr_eq(zf_reason_name(value), row.columns[2]);
            ck_assert(zf_reason_is_success(value) ==
                      (strstr(note, "class NE") && !strstr(note, "RNR")));
        }
    }
    fclose(file);
}

/* Skips the dashes of a UUID. */
static size_t from_hex(const char *text, uint8_t out[ZF_PACKET_MAX])
{
    size_t size = 0;

    for (; *text && size < ZF_PACKET_MAX; text += 2) {
        text += *text == '-';
        out[size++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return size;
}

static void expect_decoded(const struct zf_wire_packet *packet, json_t *fields)
{
    char text[ZF_WIRE_TEXT_SIZE];

    ck_assert_uint_eq(packet->count, json_object_size(fields));
    for (size_t i = 0; i < packet->count; i++) {
        const struct zf_wire_field *field = &zf_wire_fields[packet->values[i].field];
        json_t *expected = json_object_get(fields, field->name);

        zf_wire_print(text, &packet->values[i]);
        json_t *found = field->format == ZF_WIRE_NUMBER ? json_loads(text, JSON_DECODE_ANY, NULL)
                                                        : json_string(text);
        ck_assert_msg(json_equal(found, expected), "%s is %s", field->name, text);
        json_decref(found);
    }
}

static size_t encode(const struct zf_wire_kind *kind, json_t *fields, uint8_t out[ZF_PACKET_MAX])
{
    static uint8_t strings[ZF_F_COUNT][ZF_PACKET_MAX];
    struct zf_wire_packet packet;

    zf_wire_init(&packet, kind);
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        enum zf_wire_field_id field = zf_wire_field_named(json_object_iter_key(at));
        struct zf_wire_value *value = zf_wire_set(&packet, field);
        json_t *given = json_object_iter_value(at);

        if (json_is_integer(given)) {
            value->number = json_integer_value(given);
        } else if (zf_wire_fields[field].format == ZF_WIRE_HEX) {
            value->number = strtoull(json_string_value(given), NULL, 16);
        } else {
            value->bytes = strings[field];
            value->size = from_hex(json_string_value(given), strings[field]);
        }
    }
    return zf_wire_encode(out, &packet);
}

static void check_vector(json_t *vector)
{
    uint8_t bytes[ZF_PACKET_MAX] = {0}, out[ZF_PACKET_MAX];
    size_t size = from_hex(json_string_value(json_object_get(vector, "bytes")), bytes);
    json_t *fields = json_object_get(vector, "fields");
    struct zf_wire_packet packet;

    EXPECT(zf_wire_decode(bytes, size, &packet) == ZF_WIRE_OK);
    EXPECT(zf_pcrc_ok(bytes) && zf_ecrc_ok(bytes, size));
    ck_assert_pstr_eq(zf_opcode_name(packet.kind->ocl, packet.kind->opcode),
                      json_string_value(json_object_get(vector, "packet")));
    expect_decoded(&packet, fields);
    ck_assert_uint_eq(encode(packet.kind, fields, out), size);
    ck_assert_mem_eq(out, bytes, size);
}

ZF_TEST(every_vector_decodes_to_its_fields_and_encodes_to_its_bytes)
{
    FILE *file = zf_test_open_shared("genz/vectors.jsonl");
    size_t count = 0;

    if (!file)
        return;
    for (json_t *vector; (vector = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); count++) {
        check_vector(vector);
        json_decref(vector);
    }
    ck_assert_uint_eq(count, 228);
    fclose(file);
}
