/* Reads and writes, split by area and filtered through each bit's access rule. */
#include "control/space/caccess.h"
#include "control/space/ordering.h"
#include "control/space/private.h"
#include "control/space/translation.h"

/* Part of a write: `mask` is aligned so that its bit `skipped` % 64 selects the first byte. */
struct source {
    const uint8_t *bytes;
    uint64_t mask;
    size_t skipped;
};

static bool selected(const struct source *source, size_t index)
{
    return source->mask >> ((source->skipped + index) % 64) & 1;
}

/* Until a manager says otherwise, every peer has full access, and no R-Key opens a page. */
static uint32_t blank_at(uint64_t address)
{
    if (zf_caccess_holds_keys(address))
        return ZF_RKEY_NO_ACCESS;
    if (address - ZF_AT_SSAP >= ZF_CID_COUNT * ZF_SSAP_ENTRY_BYTES &&
        address - ZF_AT_MSAP >= ZF_AT_MPRT - ZF_AT_MSAP)
        return 0;
    return ZF_AC_FULL_ACCESS << ZF_FIELD_OFFSET(ZF_SSAP_ENTRY_ACREQ) |
           ZF_AC_FULL_ACCESS << ZF_FIELD_OFFSET(ZF_SSAP_ENTRY_ACRSP);
}

void zf_space_load(const struct zf_space *space, uint64_t address, void *bytes, size_t size)
{
    zf_store_read(&space->tables, address, bytes, size, blank_at(address));
}

bool zf_space_contains(const struct zf_space *space, uint64_t address, uint64_t size)
{
    uint64_t end = zf_field_get(space->core, ZF_CORE_MaxCTL);

    return address <= end && size <= end - address;
}

/* Finds the area, or with `area->type` NULL the hole, at `address`; returns its share of `size`. */
static size_t next_part(struct zf_space *space, uint64_t address, size_t size, struct zf_area *area)
{
    if (!zf_area_find(space, address, area)) {
        area->type = NULL;
        return ZF_MIN(size, ZF_POINTER_UNIT - address % ZF_POINTER_UNIT);
    }
    if (area->type->layout == ZF_LAYOUT_ISTATS ||
        (area->type->layout == ZF_LAYOUT_IFACE &&
         zf_field_overlaps(ZF_IFACE_IErrorStatus, address - area->address, size)))
        zf_space_collect(space, area->iface);
    else if (area->type->layout == ZF_LAYOUT_CSTATS)
        zf_space_collect_all(space);
    else if (area->type->layout == ZF_LAYOUT_MEDIA)
        zf_space_collect_media(space);
    else if (area->type->layout == ZF_LAYOUT_SOD)
        zf_space_collect_sod(space);
    else if (area->type->layout == ZF_LAYOUT_ATP)
        zf_space_collect_atp(space);
    else if (area->type->layout == ZF_LAYOUT_DIRECTORY)
        zf_space_collect_directory(space);
    return ZF_MIN(size, area->address + area->size - address);
}

void zf_space_get(struct zf_space *space, uint64_t address, uint8_t *bytes, size_t size)
{
    struct zf_area area;

    for (size_t done = 0, part; done < size; done += part, address += part) {
        part = next_part(space, address, size - done, &area);
        if (!area.type)
            memset(bytes + done, 0, part);
        else if (area.type->layout == ZF_LAYOUT_PT)
            zf_space_read_time(space, area.iface, address - area.address, bytes + done, part);
        else if (area.bytes)
            memcpy(bytes + done, area.bytes + (address - area.address), part);
        else
            zf_space_load(space, address, bytes + done, part);
    }
}

static void put_structure(struct zf_space *space, const struct zf_area *area,
                          const struct source *source, struct zf_change change)
{
    const struct zf_access_masks *masks = area->masks;
    uint8_t before[ZF_LAYOUT_MAX_BYTES];
    uint8_t actions[ZF_LAYOUT_MAX_BYTES] = {0};

    memcpy(before, area->bytes, area->size);
    for (size_t i = 0, at = change.offset; i < change.size; i++, at++) {
        uint8_t value = source->bytes[i];

        if (!selected(source, i))
            continue;
        area->bytes[at] &= ~masks->stored[at] & ~(value & masks->cleared[at]);
        area->bytes[at] |= value & masks->stored[at];
        actions[at] = value & masks->acting[at];
    }
    change.before = before;
    change.actions = actions;
    if (area->type->changed)
        area->type->changed(space, &change);
}

static void put_table(struct zf_space *space, const struct zf_area *area,
                      const struct source *source, struct zf_change change)
{
    uint64_t address = area->address + change.offset;
    size_t in_entry = change.offset % area->entry_bytes;
    uint8_t chunk[ZF_STORE_PAGE];

    for (size_t done = 0, part; done < change.size; done += part) {
        part = ZF_MIN(change.size - done, sizeof(chunk));
        zf_space_load(space, address + done, chunk, part);
        for (size_t i = 0; i < part; i++) {
            if (selected(source, done + i))
                chunk[i] = source->bytes[done + i] & area->masks->stored[in_entry];
            in_entry = in_entry + 1 == area->entry_bytes ? 0 : in_entry + 1;
        }
        zf_store_write(&space->tables, address + done, chunk, part, blank_at(address));
    }
    if (area->type->changed)
        area->type->changed(space, &change);
}

/* A table that is write-only stores nothing. Its owner gets each run of bytes as `actions`. */
static void put_window(struct zf_space *space, const struct zf_area *area,
                       const struct source *source, struct zf_change change)
{
    for (size_t start = 0, end; start < change.size; start = end + 1) {
        for (end = start; end < change.size && selected(source, end);)
            end++;
        if (end > start)
            area->type->changed(space, &(struct zf_change){change.iface, change.offset + start,
                                                           end - start, NULL, source->bytes + start,
                                                           change.now});
    }
}

void zf_space_put(struct zf_space *space, uint64_t address, const uint8_t *bytes, size_t size,
                  uint64_t mask, uint64_t now)
{
    struct zf_area area;

    for (size_t done = 0, part; done < size; done += part, address += part) {
        part = next_part(space, address, size - done, &area);
        if (!area.type || area.type->layout == ZF_LAYOUT_EVENT_RECORD)
            continue;

        struct source source = {bytes + done, mask, done};
        struct zf_change change = {area.iface, address - area.address, part, .now = now};

        if (area.bytes)
            put_structure(space, &area, &source, change);
        else
            (area.masks->acting[0] ? put_window : put_table)(space, &area, &source, change);
    }
}

static enum zf_reason check_out_of_band(const struct zf_space *space, uint64_t address, size_t size)
{
    if (zf_field_get(space->core, ZF_CORE_CAP1Control_OOBMgmtDisable))
        return ZF_REASON_INV_ACC_PERM;
    return zf_space_contains(space, address, size) ? ZF_REASON_NO_ERROR
                                                   : ZF_REASON_UNSUP_SERV_ADDR_RES;
}

enum zf_reason zf_space_read(struct zf_space *space, uint64_t address, void *bytes, size_t size)
{
    enum zf_reason reason = check_out_of_band(space, address, size);

    if (reason == ZF_REASON_NO_ERROR)
        zf_space_get(space, address, bytes, size);
    return reason;
}

enum zf_reason zf_space_write(struct zf_space *space, uint64_t address, const void *bytes,
                              size_t size, uint64_t now)
{
    enum zf_reason reason = check_out_of_band(space, address, size);

    if (zf_space_state(space) == ZF_CSTATE_DOWN)
        return ZF_REASON_COMP_PWR_OFF_TRANS;
    if (reason == ZF_REASON_NO_ERROR) {
        zf_space_put(space, address, bytes, size, UINT64_MAX, now);
        zf_space_settle(space, now);
    }
    return reason;
}
