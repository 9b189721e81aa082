/* The Tenancy structure: keys in grace, permits, the ledger. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/ledger.h"
#include "control/layout/permits.h"
#include "control/space/private.h"

struct tenancy {
    uint8_t structure[ZF_TENANCY_BYTES];
};

static const uint8_t *structure_of(const struct zf_space *space)
{
    return ((struct tenancy *)space->features[ZF_FEATURE_TENANCY])->structure;
}

static void publish_permits(struct zf_space *space)
{
    uint64_t first = zf_permits_first(structure_of(space));
    size_t count = zf_permits_end(structure_of(space)) - first;
    struct zf_permit *permits = zf_alloc(count + 1, sizeof(*permits));

    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[ZF_PERMIT_BYTES];

        zf_space_load(space, ZF_AT_PERMITS + (first + i) * sizeof(bytes), bytes, sizeof(bytes));
        permits[i] = zf_permit_decode(bytes);
    }
    zf_endpoint_set_permits(space->endpoint, permits, count);
    free(permits);
}

static void permits_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_PERMIT_BYTES);

    if (rows.first < zf_permits_end(structure_of(space)) &&
        rows.end > zf_permits_first(structure_of(space)))
        publish_permits(space);
}

static void tenancy_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const uint8_t *bytes = structure_of(space);
    struct zf_key_rules rules = {{
        {zf_field_get(bytes, ZF_TENANCY_FormerRORKey),
         zf_field_get(bytes, ZF_TENANCY_SuccessorRORKey)},
        {zf_field_get(bytes, ZF_TENANCY_FormerRWRKey),
         zf_field_get(bytes, ZF_TENANCY_SuccessorRWRKey)},
    }};

    if (space->kind != ZF_SPACE_MEMORY)
        return;
    zf_endpoint_set_key_rules(space->endpoint, &rules);
    publish_permits(space);
}

static void reset(struct zf_space *space, void *state)
{
    uint8_t *bytes = ((struct tenancy *)state)->structure;

    zf_structure_start(bytes, ZF_LAYOUT_TENANCY);
    zf_structure_point(bytes, ZF_TENANCY_LedgerPTR, ZF_AT_LEDGER);
    if (space->kind == ZF_SPACE_MEMORY)
        zf_structure_point(bytes, ZF_TENANCY_PermitPTR, ZF_AT_PERMITS);
    zf_field_set(bytes, ZF_TENANCY_Capacity, ZF_LEDGER_CAPACITY);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_TENANCY_VDUUID), zf_tenancy_uuid, ZF_UUID_BYTES);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("Tenancy", ZF_SPACE_ANY, TENANCY, struct tenancy, structure, tenancy_changed),
    {"Ledger", ZF_SPACE_ANY, ZF_LAYOUT_LEDGER_ENTRY, ZF_AT_LEDGER, .rows = ZF_LEDGER_CAPACITY,
     .columns = 1},
    {"Permits", ZF_SPACE_MEMORY, ZF_LAYOUT_PERMIT, ZF_AT_PERMITS, .changed = permits_changed,
     .rows = ZF_PERMIT_ROWS, .columns = 1},
};

const struct zf_feature zf_feature_tenancy = {
    .state_bytes = sizeof(struct tenancy),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
