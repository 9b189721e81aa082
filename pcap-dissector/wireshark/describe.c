/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/describe.h"

enum {
    ITEMS_MAX = 8,
    ENTRIES_MAX = 4,
    /* An access to so few fields shows them all. A register with more to show is one number. */
    FEW = 4,
};

/* What a manager looks for when it reads a whole structure. */
static const struct {
    enum zf_layout_id layout;
    zf_control_field field;
} highlights[] = {
    {ZF_LAYOUT_CORE, ZF_CORE_CStatus_CState},
    {ZF_LAYOUT_CORE, ZF_CORE_BaseCClass},
    {ZF_LAYOUT_CORE, ZF_CORE_MaxInterface},
    {ZF_LAYOUT_CORE, ZF_CORE_MaxData},
    {ZF_LAYOUT_CORE, ZF_CORE_CID0},
    {ZF_LAYOUT_CORE, ZF_CORE_SerialNumber},
    {ZF_LAYOUT_IFACE, ZF_IFACE_IStatus_IState},
    {ZF_LAYOUT_IFACE, ZF_IFACE_PeerState_PeerCState},
    {ZF_LAYOUT_PAGE_GRID, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType},
};

struct description {
    wmem_allocator_t *pool;
    const struct zf_ws_view *view;
    struct zf_ws_record record;
    wmem_strbuf_t *text;
    unsigned items, left_out;
    const char *first, *last; /* the names of the first and last items */
};

typedef bool row_test(const struct description *description, const struct zf_layout_row *row);

static void add_item(struct description *description, const char *name, const char *value,
                     unsigned most)
{
    if (description->items >= most)
        description->left_out++;
    else
        wmem_strbuf_append_printf(description->text, "%s%s = %s", description->items++ ? ", " : "",
                                  name, value);
    description->first = description->first ? description->first : name;
    description->last = name;
}

/* "Core.CV to CID0" */
static const char *range(wmem_allocator_t *pool, const char *first, const char *last)
{
    size_t shared = 0;

    if (strcmp(first, last) == 0)
        return first;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '.')
            shared = i + 1;
    return wmem_strdup_printf(pool, "%s to %s", first, last + shared);
}

static bool is_whole(const struct zf_ws_record *record)
{
    const struct zf_ws_place *place = record->place;
    size_t size = place->entry_bytes ? place->entry_bytes : place->size;

    return !memchr(record->present, false, ZF_MIN(size, sizeof(record->present)));
}

/* The registers and entries that the view touches, or NULL if none is known. */
static const char *extent(wmem_allocator_t *pool, const struct zf_ws_view *view)
{
    const char *first = NULL, *last = NULL;

    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);) {
        const struct zf_layout_row *low = NULL, *high = NULL;

        ZF_WS_FOR_ROWS (row, &record.place->layout) {
            if (row->kind != ZF_ROW_BITS && zf_ws_touches(record.present, row->field)) {
                low = low ? low : row;
                high = row;
            }
        }
        if (is_whole(&record)) {
            last = wmem_strdup(pool, record.name);
            first = first ? first : last;
        } else if (low) {
            last = zf_ws_row_name(pool, &record, high);
            first = first ? first : zf_ws_row_name(pool, &record, low);
        }
    }
    return first ? range(pool, first, last) : NULL;
}

static bool is_shown(const struct description *description, const struct zf_layout_row *row)
{
    return row->kind != ZF_ROW_REGISTER && zf_ws_covers(description->record.present, row->field);
}

/* A write carries its target's neighbours too, with the values that were read. */
static bool is_change(const struct description *description, const struct zf_layout_row *row)
{
    const struct zf_ws_image *image = description->record.place->part->image;

    if (!is_shown(description, row) || row->access == ZF_ROW_RO)
        return false;
    if (row->access == ZF_ROW_RW && image && zf_ws_covers(image->known, row->field))
        return !zf_ws_row_equal(row, description->record.bytes, image->bytes);
    return !zf_ws_row_is_zero(row, description->record.bytes);
}

static bool is_highlight(const struct description *description, const struct zf_layout_row *row)
{
    for (size_t i = 0; i < ZF_COUNT(highlights); i++)
        if (highlights[i].field == row->field &&
            highlights[i].layout == zf_ws_layout_id(description->record.place))
            return is_shown(description, row);
    return false;
}

/* Leaves out a register's flags that are off. */
static bool is_telling(const struct description *description, const struct zf_layout_row *row)
{
    return is_shown(description, row) &&
           (row->kind != ZF_ROW_BITS || is_highlight(description, row) ||
            !zf_ws_row_is_zero(row, description->record.bytes));
}

static void add_row(struct description *description, const struct zf_layout_row *row)
{
    add_item(description, zf_ws_row_name(description->pool, &description->record, row),
             zf_ws_row_value(description->pool, row, description->record.bytes), ITEMS_MAX);
}

static void add_rows(struct description *description, row_test *wanted)
{
    const struct zf_layout *layout = &description->record.place->layout;
    const struct zf_layout_row *end = layout->rows + layout->row_count;

    for (const struct zf_layout_row *row = layout->rows, *next; row < end; row = next) {
        unsigned count = 0;

        for (next = row + 1; next < end && next->kind == ZF_ROW_BITS; next++)
            count += wanted(description, next);

        bool whole =
            row->kind == ZF_ROW_REGISTER && zf_ws_covers(description->record.present, row->field);

        if (whole && (count > FEW || (count == 0 && wanted == is_telling)))
            add_row(description, row);
        else
            for (const struct zf_layout_row *part = row; part < next; part++)
                if (wanted(description, part))
                    add_row(description, part);
    }
}

static void add_entry(struct description *description)
{
    const struct zf_ws_record *record = &description->record;
    wmem_strbuf_t *fields = wmem_strbuf_new(description->pool, "{");

    ZF_WS_FOR_ROWS (row, &record->place->layout)
        if (is_shown(description, row) && !zf_ws_row_is_zero(row, record->bytes))
            wmem_strbuf_append_printf(fields, "%s%s=%s", wmem_strbuf_get_len(fields) > 1 ? " " : "",
                                      row->name,
                                      zf_ws_row_value(description->pool, row, record->bytes));
    if (wmem_strbuf_get_len(fields) == 1)
        return;
    wmem_strbuf_append_c(fields, '}');
    add_item(description, wmem_strdup(description->pool, record->name), wmem_strbuf_get_str(fields),
             ENTRIES_MAX);
}

static void add_records(struct description *description, row_test *wanted)
{
    description->record.place = NULL;
    while (zf_ws_next_record(description->view, &description->record)) {
        if (description->record.place->entry_bytes)
            add_entry(description);
        else
            add_rows(description, wanted);
    }
}

static bool touches_few(const struct zf_ws_view *view)
{
    unsigned count = 0;

    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);)
        ZF_WS_FOR_ROWS (row, &record.place->layout)
            count += row->kind != ZF_ROW_BITS && zf_ws_touches(record.present, row->field);
    return count <= FEW;
}

static bool is_blank(const struct zf_ws_view *view)
{
    for (size_t i = 0; i < view->size; i++)
        if (view->bytes[i])
            return false;
    return true;
}

/* A pointer that is wrong shows only in the first read behind it, so that read names it. */
static const char *with_pointer(wmem_allocator_t *pool, const struct zf_ws_view *view,
                                const char *subject)
{
    const struct zf_ws_place *place = view->places;
    const struct zf_ws_pointer *pointer = zf_ws_next_pointer(place->part, NULL);

    if (!pointer || place->entry_bytes || place->part->image || place->address != view->address)
        return subject;
    return wmem_strdup_printf(pool, "%s, behind %s", subject, pointer->name);
}

static const char *summarise(struct description *description, const char *subject)
{
    const struct zf_ws_view *view = description->view;
    wmem_allocator_t *pool = description->pool;
    bool few = touches_few(view);

    /* A short write says what it writes, whether or not that is news. */
    add_records(description, view->write ? is_change : few ? is_telling : is_highlight);
    if (!description->items && view->write && few)
        add_records(description, is_telling);
    if (description->left_out)
        wmem_strbuf_append_printf(description->text, " and %u more", description->left_out);
    if (description->items)
        return wmem_strbuf_get_str(description->text);
    return is_blank(view) ? wmem_strdup_printf(pool, "%s = 0", subject) : subject;
}

void zf_ws_describe(wmem_allocator_t *pool, struct zf_ws_view *view)
{
    struct description description = {pool, view, .text = wmem_strbuf_new(pool, "")};
    const char *subject = extent(pool, view);
    const char *summary;

    if (!subject && view->write && !view->bytes)
        summary = subject = wmem_strdup_printf(pool, "0x%" PRIx64, view->address);
    else if (!subject)
        summary = subject = wmem_strdup_printf(pool, "%u byte%s at 0x%" PRIx64, view->size,
                                               view->size == 1 ? "" : "s", view->address);
    else if (!view->bytes)
        summary = subject = with_pointer(pool, view, subject);
    else
        summary = summarise(&description, subject);
    if (view->write && description.items)
        subject = range(pool, description.first, description.last);
    view->subject = wmem_strdup(wmem_file_scope(), subject);
    view->summary = wmem_strdup(wmem_file_scope(), summary);
}
