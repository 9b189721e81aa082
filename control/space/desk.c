/* A bridge's LeaseDesk. It only carries the request and the answer: see control/layout/desk.h. */
#include "control/layout/desk.h"

#include "control/space/private.h"

struct desk {
    uint8_t structure[ZF_DESK_BYTES];
};

static void desk_changed(struct zf_space *space, const struct zf_change *change)
{
    const uint8_t *bytes = ((struct desk *)space->features[ZF_FEATURE_DESK])->structure;
    uint32_t sequence = zf_field_get(bytes, ZF_DESK_Sequence);

    if (sequence && sequence != zf_field_get(change->before, ZF_DESK_Sequence))
        zf_space_raise(space, ZF_INCIDENT_LEASE_REQUEST, 0, change->now);
}

static bool is_bridge(const struct zf_space *space)
{
    return space->kind == ZF_SPACE_BRIDGE;
}

static void reset_desk(ZF_UNUSED struct zf_space *space, void *state)
{
    uint8_t *bytes = ((struct desk *)state)->structure;

    zf_structure_start(bytes, ZF_LAYOUT_DESK);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_DESK_VDUUID), zf_desk_uuid, ZF_UUID_BYTES);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("LeaseDesk", ZF_SPACE_BRIDGE, DESK, struct desk, structure, desk_changed),
};

const struct zf_feature zf_feature_desk = {
    .present = is_bridge,
    .state_bytes = sizeof(struct desk),
    .reset = reset_desk,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
