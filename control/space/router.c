/*
 * The TR structure. A router's near side has the Control Space of a memory and its far side that of
 * a bridge, but for what is set here.
 */
#include "dataplane/endpoint/router.h"

#include "control/space/private.h"

struct state {
    uint8_t tr[ZF_TR_BYTES];
};

static const uint8_t layout_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x0e, 0x91, 0x3d, 0x47, 0xb2,
                                                   0x8c, 0x55, 0x2e, 0xd0, 0x6a, 0x14, 0xf9, 0x37};

static bool present(const struct zf_space *space)
{
    return space->config.side.router;
}

static void tr_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const struct state *state = space->features[ZF_FEATURE_ROUTER];

    zf_router_enable(space->config.side.router, space->config.side.far,
                     zf_field_get(state->tr, ZF_TR_TRControl_TREnb));
}

/* It has no media and no host. */
static void amend_capabilities(struct zf_space *space)
{
    zf_core_set_class(space->core, ZF_BASE_CLASS_TR);
    zf_field_set(space->core, ZF_CORE_CAP1_ContentResetSup, 0);
    zf_field_set(space->core, ZF_CORE_CAP1_PrimMgrSup, 0);
    zf_field_set(space->core, ZF_CORE_CAP1_FabricMgrSup, 0);
    /* The near side's pages may lead anywhere in the far side's ZMMU. */
    if (!space->config.side.far)
        zf_field_set(space->core, ZF_CORE_MaxData, UINT64_MAX);
}

static void reset(struct zf_space *space, void *state)
{
    const struct zf_space_side *side = &space->config.side;
    uint8_t *tr = ((struct state *)state)->tr;

    amend_capabilities(space);
    zf_structure_point(space->core, ZF_CORE_StructPTR12, ZF_AT_TR);
    zf_structure_start(tr, ZF_LAYOUT_TR);
    zf_field_set(tr, ZF_TR_TRCAP1_Side, side->far);
    zf_field_set(tr, ZF_TR_InnerIface, side->inner_iface);
    zf_field_set(tr, ZF_TR_MaxCrossings, ZF_SEQUENCE_WINDOW);
    zf_field_set(tr, ZF_TR_OtherSerialNumber, side->other_serial);
    zf_structure_point(tr, ZF_TR_TRZMMUPTR, ZF_AT_PAGE_GRID);
    zf_structure_point(tr, ZF_TR_TRDestPTR, ZF_AT_DEST);
    zf_structure_point(tr, ZF_TR_TRPAPTR, ZF_AT_PA);
    memcpy(tr + ZF_FIELD_BYTE(ZF_TR_ProjectLayoutUUID), layout_uuid, sizeof(layout_uuid));
    tr_changed(space, NULL);
}

static const struct zf_area_type areas[] = {
    {"TR", ZF_SPACE_ANY, ZF_LAYOUT_TR, ZF_AT_TR, .changed = tr_changed,
     .member = offsetof(struct state, tr)},
};

const struct zf_feature zf_feature_router = {
    .present = present,
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
