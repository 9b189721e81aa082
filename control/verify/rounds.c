/* Collects reads into rounds, and copies tables. */
#include <stdarg.h>

#include "base/compare.h"
#include "control/verify/picture.h"

enum {
    READ_MAX = 65536,
    COLUMNS_MAX = 64, /* more is nonsense, and would cost megabytes for each table */
};

void zf_seen_fail(struct zf_seen *component, const char *format, ...)
{
    struct zf_error cause;
    va_list arguments;

    if (component->failure)
        return;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);
    component->failure = zf_strdup(cause.text);
}

void zf_reads_finish(struct zf_picture *picture)
{
    const struct zf_verify_job *job = picture->job;

    if (picture->read_count && !picture->abandoned)
        picture->abandoned =
            !job->read(job->context, picture->reads, picture->read_count, picture->error);
    for (size_t i = 0; i < picture->read_count; i++) {
        struct zf_verify_read *read = &picture->reads[i];

        if (read->error)
            zf_seen_fail(picture->purposes[i].component, "its %s: %s", picture->purposes[i].what,
                         read->error);
        else
            picture->report->bytes_read += read->size;
        free(read->error);
    }
    picture->read_count = picture->read_bytes = 0;
}

void zf_read_later(struct zf_picture *picture, struct zf_seen *component, const char *what,
                   uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size && !component->failure; done += part) {
        part = ZF_MIN(size - done, (size_t)READ_MAX);
        if (picture->read_count == ZF_VERIFY_ROUND_READS ||
            picture->read_bytes + part > ZF_VERIFY_ROUND_BYTES)
            zf_reads_finish(picture);
        picture->purposes[picture->read_count] = (struct zf_read_purpose){component, what};
        picture->reads[picture->read_count++] = (struct zf_verify_read){
            component->target, part, address + done, (uint8_t *)bytes + done};
        picture->read_bytes += part;
    }
}

static unsigned highest_vc(const struct zf_seen *component)
{
    unsigned highest = 0;

    ZF_EACH_IFACE (iface, component)
        highest = ZF_MAX(highest, (unsigned)zf_field_get(iface->bytes, ZF_IFACE_HVS));
    return highest;
}

bool zf_table_locate(struct zf_seen *component, enum zf_layout_id layout, const uint8_t *owner,
                     zf_control_field pointer, struct zf_table_copy *table)
{
    struct zf_table_owner holder = {layout, owner, component->relay,
                                    layout == ZF_LAYOUT_DEST ? highest_vc(component) : 0};
    uint64_t address = owner ? zf_pointer_get(owner, pointer) : 0;
    struct zf_table_shape shape;

    if (!address || !zf_table_shape(&holder, pointer, &shape))
        return false;
    if (shape.columns > COLUMNS_MAX) {
        zf_seen_fail(component, "its %s claims %u columns, and at most %d can be checked",
                     shape.name, shape.columns, COLUMNS_MAX);
        return false;
    }
    *table = (struct zf_table_copy){shape.name, address, .rows = shape.rows,
                                    .columns = shape.columns, .entry_bytes = shape.entry_bytes};
    if (pointer == (layout == ZF_LAYOUT_DEST ? ZF_DEST_MSDTPTR : ZF_IFACE_MPRTPTR))
        table->index = ZF_BY_SID;
    if (layout == ZF_LAYOUT_PA && pointer == ZF_PA_MSAPPTR)
        table->index = ZF_BY_GCID;
    return true;
}

void zf_table_read(struct zf_picture *picture, struct zf_seen *component,
                   struct zf_table_copy *table)
{
    size_t size = (size_t)table->rows * table->columns * table->entry_bytes;

    table->bytes = zf_alloc(1, size);
    zf_read_later(picture, component, table->name, table->address, table->bytes, size);
}

size_t zf_rows_sort(uint32_t *rows, size_t count)
{
    size_t kept = 0;

    qsort(rows, count, sizeof(*rows), zf_compare_u32);
    for (size_t i = 0; i < count; i++)
        if (!i || rows[i] != rows[kept - 1])
            rows[kept++] = rows[i];
    return kept;
}

void zf_table_read_rows(struct zf_picture *picture, struct zf_seen *component,
                        struct zf_table_copy *table, const uint32_t *rows, size_t count)
{
    size_t row_bytes = (size_t)table->columns * table->entry_bytes;

    while (count && rows[count - 1] >= table->rows)
        count--;
    table->chosen = zf_copy(rows, count * sizeof(*rows));
    table->rows = count;
    table->bytes = zf_alloc(count, row_bytes);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && rows[end] == rows[end - 1] + 1;)
            end++;
        zf_read_later(picture, component, table->name, zf_table_row_address(table, rows[first]),
                      table->bytes + first * row_bytes, (end - first) * row_bytes);
    }
}

static size_t add_rows(const struct zf_seen *component, const struct zf_table_copy *table,
                       const struct zf_seen_list *peers, uint32_t *rows)
{
    size_t count = 0;

    for (size_t i = 0; i < peers->count; i++)
        if (peers->items[i]->has_cid &&
            (peers->items[i]->sid == component->sid) == (table->index == ZF_BY_CID))
            rows[count++] = zf_row_for(table, peers->items[i]);
    return count;
}

void zf_table_read_for(struct zf_picture *picture, struct zf_seen *component,
                       struct zf_table_copy *table, const struct zf_seen_list *peers,
                       const struct zf_seen_list *more_peers)
{
    uint32_t *rows = zf_alloc(peers->count + more_peers->count, sizeof(*rows));
    size_t count = add_rows(component, table, peers, rows);

    count += add_rows(component, table, more_peers, rows + count);
    zf_table_read_rows(picture, component, table, rows, zf_rows_sort(rows, count));
    free(rows);
}

uint32_t zf_table_position(const struct zf_table_copy *table, uint32_t row)
{
    const uint32_t *found = bsearch(&row, table->chosen, table->rows, sizeof(row), zf_compare_u32);

    return found ? (uint32_t)(found - table->chosen) : ZF_NONE;
}

void zf_table_release(struct zf_table_copy *table)
{
    free(table->bytes);
    free(table->chosen);
    *table = (struct zf_table_copy){0};
}
