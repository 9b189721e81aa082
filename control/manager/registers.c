#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/manager/registers.h"

struct span {
    unsigned offset;
    unsigned size;
};

/* Hardware may take only whole registers: those of Core and Switch have 64 bits, others 32. */
static struct span span_of(const struct zf_structure *structure, zf_control_field first,
                           zf_control_field last)
{
    bool wide = structure->layout == ZF_LAYOUT_CORE || structure->layout == ZF_LAYOUT_SWITCH;
    unsigned unit = wide ? 8 : 4;
    unsigned start = ZF_FIELD_BYTE(first) / unit * unit;

    return (struct span){start,
                         ZF_ROUND_UP(ZF_FIELD_BYTE(last) + ZF_FIELD_SPAN(last), unit) - start};
}

static struct zf_label label_of(const struct zf_structure *structure, zf_control_field field)
{
    return (struct zf_label){.layout = structure->layout, .field = field};
}

void zf_structure_read(struct zf_member *member, struct zf_structure *structure,
                       zf_control_field first, zf_control_field last)
{
    struct span span = span_of(structure, first, last);

    zf_batch_read(&member->manager->channel, &member->work, label_of(structure, first),
                  structure->address + span.offset, structure->bytes + span.offset, span.size);
}

/* The bits that act when they are written. They should read as 0, but are not trusted to. */
static const uint8_t *acting_bits(enum zf_layout_id layout)
{
    static struct zf_access_masks masks[ZF_LAYOUT_COUNT];
    static bool known[ZF_LAYOUT_COUNT];

    if (!known[layout])
        zf_layout_masks(&zf_layouts[layout], &masks[layout]);
    known[layout] = true;
    return masks[layout].acting;
}

static struct span span_of_settings(const struct zf_structure *structure,
                                    const struct zf_field_setting *settings, size_t count)
{
    zf_control_field first = settings[0].field, last = first;

    for (size_t i = 1; i < count; i++) {
        if (ZF_FIELD_OFFSET(settings[i].field) < ZF_FIELD_OFFSET(first))
            first = settings[i].field;
        if (ZF_FIELD_OFFSET(settings[i].field) >= ZF_FIELD_OFFSET(last))
            last = settings[i].field;
    }
    return span_of(structure, first, last);
}

void zf_structure_write(struct zf_member *member, const struct zf_structure *structure,
                        const struct zf_field_setting *settings, size_t count)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];

    if (!structure)
        return;

    struct span span = span_of_settings(structure, settings, count);
    const uint8_t *acting = acting_bits(structure->layout);
    for (unsigned at = span.offset; at < span.offset + span.size; at++)
        bytes[at] = structure->bytes[at] & ~acting[at];
    for (size_t i = 0; i < count; i++)
        zf_field_set(bytes, settings[i].field, settings[i].value);
    zf_batch_write(&member->manager->channel, &member->work, label_of(structure, settings[0].field),
                   structure->address + span.offset, bytes + span.offset, span.size);
}

void zf_structure_update(struct zf_member *member, struct zf_structure *structure,
                         const struct zf_field_setting *settings, size_t count)
{
    bool changed = false;

    for (size_t i = 0; structure && i < count; i++) {
        changed |= zf_field_get(structure->bytes, settings[i].field) != settings[i].value;
        zf_field_set(structure->bytes, settings[i].field, settings[i].value);
    }
    if (changed)
        zf_structure_write(member, structure, settings, count);
}

uint64_t zf_table_find(const struct zf_member *member, const struct zf_structure *owner,
                       zf_control_field pointer, struct zf_table_shape *shape)
{
    const struct zf_structure *relay = member->parts[ZF_PART_SWITCH];

    if (!owner || !zf_pointer_get(owner->bytes, pointer))
        return 0;

    struct zf_table_owner sizes = {owner->layout, owner->bytes, relay ? relay->bytes : NULL,
                                   member->highest_vc};
    return zf_table_shape(&sizes, pointer, shape) ? zf_pointer_get(owner->bytes, pointer) : 0;
}

void zf_vcat_write(struct zf_member *member, const struct zf_structure *owner,
                   zf_control_field pointer, uint32_t mask)
{
    struct zf_table_shape shape;
    uint64_t address = zf_table_find(member, owner, pointer, &shape);

    if (!address)
        return;

    size_t row_bytes = shape.columns * shape.entry_bytes;
    uint8_t *bytes = zf_alloc(shape.rows, row_bytes);
    for (unsigned vc = 0; vc < shape.rows; vc++)
        zf_field_set(bytes + vc * row_bytes, ZF_VCAT_ENTRY_VCM, mask ? mask : 1U << vc);
    zf_batch_write(&member->manager->channel, &member->work, (struct zf_label){.table = shape.name},
                   address, bytes, shape.rows * row_bytes);
    free(bytes);
}

static const struct zf_layout_row *row_of(struct zf_label label)
{
    const struct zf_layout *layout = &zf_layouts[label.layout];

    return zf_layout_row_at(layout, ZF_FIELD_BYTE(label.field), ZF_FIELD_SPAN(label.field));
}

struct zf_label_text zf_label_text(struct zf_label label)
{
    const struct zf_layout_row *row = label.table ? NULL : row_of(label);
    const struct zf_layout *layout = &zf_layouts[label.layout];
    struct zf_label_text name;

    /* Neighbouring fields share bytes, so prefer the very one. */
    for (size_t i = 0; row && i < layout->row_count; i++)
        if (layout->rows[i].field == label.field && layout->rows[i].kind != ZF_ROW_BITS)
            row = &layout->rows[i];
    if (row)
        snprintf(name.text, sizeof(name.text), "%s.%s", layout->name, row->name);
    else
        snprintf(name.text, sizeof(name.text), "%s", label.table ? label.table : layout->name);
    return name;
}

/* The register's name, and if `field` is only some of its bits, theirs. */
static void name_field(FILE *out, const struct zf_layout *layout, zf_control_field field)
{
    const char *whole = NULL;

    for (const struct zf_layout_row *row = layout->rows; row < layout->rows + layout->row_count;
         row++) {
        if (row->kind != ZF_ROW_BITS)
            whole = row->name;
        if (row->field != field)
            continue;
        fprintf(out, "%s.%s", layout->name, whole);
        if (row->kind == ZF_ROW_BITS)
            fprintf(out, ".%s", row->name);
        return;
    }
}

struct zf_label_text zf_register_text(const struct zf_structure *structure, zf_control_field field)
{
    struct zf_label_text words = {""};
    FILE *out = zf_or_exit(fmemopen(words.text, sizeof(words.text) - 1, "w"));

    name_field(out, &zf_layouts[structure->layout], field);
    fprintf(out, " at 0x%" PRIx64 " reads ", structure->address + ZF_FIELD_BYTE(field));
    if (ZF_FIELD_WIDTH(field) > 64) {
        for (unsigned i = 0; i < ZF_FIELD_SPAN(field); i++)
            fprintf(out, "%02x", structure->bytes[ZF_FIELD_BYTE(field) + i]);
    } else {
        uint64_t value = zf_field_get(structure->bytes, field);

        fprintf(out, "%" PRIu64, value);
        if (value > 9)
            fprintf(out, " (0x%" PRIx64 ")", value);
    }
    fclose(out);
    return words;
}

struct zf_label zf_pointer_label(const struct zf_structure *owner, zf_control_field pointer)
{
    return (struct zf_label){NULL, owner->layout, pointer, zf_field_get(owner->bytes, pointer),
                             owner->address};
}

struct zf_label_text zf_pointer_text(struct zf_label pointer)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES] = {0};

    zf_field_set(bytes, pointer.field, pointer.pointer);
    return zf_register_text(&(struct zf_structure){pointer.owner, bytes, pointer.layout},
                            pointer.field);
}

char *zf_failure_text(const struct zf_failure *failure)
{
    const char *reason = zf_reason_name(failure->reason);
    bool followed = failure->label.pointer != 0;
    struct zf_error request;
    struct zf_error cause;

    zf_error_set(&request, "a %s %s %s at 0x%" PRIx64 " (%u bytes)",
                 failure->write ? "write" : "read", followed ? "through" : "of",
                 zf_label_text(failure->label).text, failure->address, failure->size);
    if (failure->timed_out)
        zf_error_set(&cause, "no answer to %s", request.text);
    else if (failure->short_read)
        zf_error_set(&cause, "the answer to %s had the wrong length", request.text);
    else
        zf_error_set(&cause, "%s was refused with %s (%s)", request.text,
                     reason ? reason : "an unknown Reason", zf_reason_meaning(failure->reason));
    return followed ? zf_format("%s; %s", cause.text, zf_pointer_text(failure->label).text)
                    : zf_strdup(cause.text);
}
