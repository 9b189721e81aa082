/* Copies a component's LPRTs and MPRTs, and keeps one of those that are equal. */
#include "base/zeros.h"
#include "control/verify/picture.h"

bool zf_iface_has_lprt_in_use(const struct zf_seen_iface *iface)
{
    return (iface->owner->relays || iface->owner->is_switch) && iface->state != ZF_ISTATE_DOWN;
}

static void drop_empty_tail(struct zf_table_copy *table)
{
    size_t row_bytes = (size_t)table->columns * table->entry_bytes;
    size_t size = zf_without_trailing_zeros(table->bytes, table->rows * row_bytes);

    table->rows = (size + row_bytes - 1) / row_bytes;

    uint8_t *kept = zf_copy(table->bytes, table->rows * row_bytes);
    free(table->bytes);
    table->bytes = kept;
}

static bool same_routes(const struct zf_table_copy *a, const struct zf_table_copy *b)
{
    return a->rows == b->rows &&
           memcmp(a->bytes, b->bytes, (size_t)a->rows * a->columns * a->entry_bytes) == 0;
}

static struct zf_lprt_copy **copy_of(struct zf_seen_iface *iface, zf_control_field pointer)
{
    return pointer == ZF_IFACE_MPRTPTR ? &iface->mprt : &iface->lprt;
}

/* A manager tends to write the same to each interface's table, and then one copy will do. */
static void adopt_newest(struct zf_seen *component, struct zf_lprt_list *copies,
                         zf_control_field pointer)
{
    struct zf_lprt_copy *newest = copies->items[copies->count - 1], *kept = newest;

    drop_empty_tail(&newest->table);
    for (size_t i = 0; kept == newest && i + 1 < copies->count; i++)
        if (same_routes(&copies->items[i]->table, &newest->table))
            kept = copies->items[i];
    ZF_EACH_IFACE (iface, component)
        if (zf_pointer_get(iface->bytes, pointer) == newest->table.address)
            *copy_of(iface, pointer) = kept;
    if (kept != newest) {
        zf_table_release(&newest->table);
        free(newest);
        copies->count--;
    }
}

bool zf_lprts_read_next(struct zf_picture *picture, struct zf_seen *component,
                        struct zf_lprt_list *copies, zf_control_field pointer)
{
    if (component->cursor)
        adopt_newest(component, copies, pointer);
    while (component->cursor < component->iface_count) {
        struct zf_seen_iface *iface = &component->ifaces[component->cursor++];
        struct zf_lprt_copy copy = {.owner = component};

        if (*copy_of(iface, pointer) || !zf_iface_has_lprt_in_use(iface) ||
            !zf_table_locate(component, ZF_LAYOUT_IFACE, iface->bytes, pointer, &copy.table))
            continue;
        if (copy.table.index == ZF_BY_SID) {
            zf_table_read_rows(picture, component, &copy.table, picture->sids,
                               picture->subnet_count);
        } else {
            copy.table.rows = ZF_MIN(copy.table.rows, component->subnet->lprt_rows);
            zf_table_read(picture, component, &copy.table);
        }
        *ZF_APPEND(copies->items, copies->count) = zf_copy(&copy, sizeof(copy));
        return false;
    }
    component->cursor = 0;
    return true;
}

void zf_lprts_free(struct zf_lprt_list *copies)
{
    for (size_t i = 0; i < copies->count; i++) {
        zf_table_release(&copies->items[i]->table);
        free(copies->items[i]);
    }
    free(copies->items);
}
