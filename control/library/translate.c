/* Asking a memory where a region's bytes lie, and what may be done with them. */
#include "base/host_translation.h"
#include "control/library/library.h"

_Static_assert(sizeof(struct zf_location) == 48, "programs allocate it, whatever their header");

int zf_translate(struct zf_region *region, uint64_t offset, unsigned flags,
                 struct zf_location *location)
{
    uint64_t skipped = offset % ZF_HOST_TRANSLATE_ALIGN;
    struct zf_host_translation answer;
    struct zf_op op = {
        .submission = {.op = ZF_HOST_TRANSLATE,
                       .argument = flags & ZF_TRANSLATE_FRESH ? ZF_HOST_TRANSLATE_FRESH : 0},
        .offset = offset - skipped,
        .size = sizeof(answer),
        .into = &answer,
        .name = "translation",
        .inquiry = true,
        .repeatable = true,
    };

    if (!location)
        return zf_failed(ZF_ERR_INVALID, "zf_translate() needs a place for the location");
    *location = (struct zf_location){0};

    int code = zf_flags_check(flags, ZF_TRANSLATE_FRESH);
    if (code || (code = zf_region_check(region, offset, 1)) ||
        (code = zf_region_run(region, &op, NULL)))
        return code;
    if (answer.span <= skipped)
        return zf_failed(ZF_ERR_DENIED, "the memory's page ends before that byte of '%s'",
                         region->listing.entry.name);
    *location = (struct zf_location){
        .media_offset = answer.media_address + skipped,
        .size = ZF_MIN(answer.span - skipped, zf_region_size(region) - offset),
        .sid = answer.sid,
        .cid = answer.cid,
        .flags =
            (answer.writable ? ZF_LOCATION_WRITABLE : 0) | (answer.cached ? ZF_LOCATION_CACHED : 0),
    };
    return 0;
}
