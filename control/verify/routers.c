/*
 * regions.c follows a bridge to a router's near side, and its far side to the memory. This proves
 * the step between: that each page of a presented region leads to the same page of its source.
 */
#include "control/layout/directory.h"
#include "control/verify/picture.h"

static const uint8_t *tr_of(const struct zf_seen *side)
{
    for (size_t i = 0; i < side->structure_count; i++)
        if (zf_field_get(side->structures[i], ZF_HEADER_Type) == ZF_TR_TYPE)
            return side->structures[i];
    return NULL;
}

static void check_side(struct zf_picture *picture, const struct zf_seen *side)
{
    const struct zf_component_spec *other = &picture->topology->components[side->spec->other_side];
    const uint8_t *tr = tr_of(side);

    if (!tr || zf_field_get(tr, ZF_TR_OtherSerialNumber) != other->serial)
        zf_find(picture, ZF_FINDING_REGISTER, side,
                "%s has no TR structure that names %s as its other side", side->name, other->name);
    else if (!zf_field_get(tr, ZF_TR_TRControl_TREnb))
        zf_find(picture, ZF_FINDING_REGISTER, side,
                "%s translates nothing: its TRControl.TREnb is 0", side->name);
}

/* What is missing from a directory or a ZMMU is for regions.c to report. */
static void check_region(struct zf_picture *picture, const struct zf_region_spec *region)
{
    const struct zf_seen *near = &picture->components[region->memory];
    const struct zf_seen *far = &picture->components[near->spec->other_side];
    const struct zf_zmmu_copy *zmmu = near->zmmus[ZF_ZMMU_TYPE_RESPONDER];
    struct zf_directory_entry presented, source;

    if (!zmmu || !zf_seen_lists(far, region->presents, &source))
        return;
    if (!zf_seen_lists(near, region->name, &presented)) {
        zf_find(picture, ZF_FINDING_REGION, near, "region %s: the directory of %s does not list it",
                region->name, near->name);
        return;
    }
    for (uint64_t offset = 0; offset < region->size;) {
        struct zf_page page = zf_zmmu_look_up(zmmu, presented.address + offset);

        if (!page.pte)
            return;
        if (page.address != source.address + offset) {
            zf_find(picture, ZF_FINDING_REGION, near,
                    "region %s: the PTE of %s at 0x%" PRIx64 " leads offset 0x%" PRIx64
                    " to 0x%" PRIx64 " of %s, which has that byte of region %s at 0x%" PRIx64,
                    region->name, near->name, page.pte_address, offset, page.address, far->name,
                    region->presents, source.address + offset);
            return;
        }
        offset += page.span;
    }
}

void zf_routers_check(struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;

    ZF_EACH_SEEN (side, picture)
        if (side->read && side->spec && side->spec->kind == ZF_KIND_ROUTER)
            check_side(picture, side);
    for (uint32_t i = 0; i < topology->region_count; i++)
        if (topology->regions[i].presents)
            check_region(picture, &topology->regions[i]);
}
