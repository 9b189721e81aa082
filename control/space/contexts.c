/* A bridge's Contexts structure: with whom it exchanges messages and interrupts. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/contexts.h"
#include "control/space/private.h"
#include "dataplane/endpoint/contexts.h"

struct contexts {
    uint8_t structure[ZF_CONTEXTS_BYTES];
};

static const uint8_t *structure_of(const struct zf_space *space)
{
    return ((struct contexts *)space->features[ZF_FEATURE_CONTEXTS])->structure;
}

static void publish(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    uint64_t first = zf_context_grants_first(structure_of(space));
    size_t count = zf_context_grants_end(structure_of(space)) - first;
    struct zf_context_grant *grants = zf_alloc(count + 1, sizeof(*grants));

    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[ZF_CONTEXT_GRANT_BYTES];

        zf_space_load(space, ZF_AT_CONTEXT_GRANTS + (first + i) * sizeof(bytes), bytes,
                      sizeof(bytes));
        grants[i] = zf_context_grant_decode(bytes);
    }
    zf_bridge_set_contexts(space->endpoint, grants, count);
    free(grants);
}

static void grants_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_CONTEXT_GRANT_BYTES);

    if (rows.first < zf_context_grants_end(structure_of(space)) &&
        rows.end > zf_context_grants_first(structure_of(space)))
        publish(space, change);
}

static bool is_bridge(const struct zf_space *space)
{
    return space->kind == ZF_SPACE_BRIDGE && !space->config.side.router;
}

static void reset(struct zf_space *space, void *state)
{
    uint8_t *bytes = ((struct contexts *)state)->structure;

    zf_structure_start(bytes, ZF_LAYOUT_CONTEXTS);
    zf_structure_point(bytes, ZF_CONTEXTS_GrantPTR, ZF_AT_CONTEXT_GRANTS);
    zf_field_set(bytes, ZF_CONTEXTS_Capacity, ZF_CONTEXT_GRANT_ROWS);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_CONTEXTS_VDUUID), zf_contexts_uuid(), ZF_UUID_BYTES);
    if (space->endpoint)
        zf_bridge_set_contexts(space->endpoint, NULL, 0);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("Contexts", ZF_SPACE_BRIDGE, CONTEXTS, struct contexts, structure, publish),
    {"ContextGrants", ZF_SPACE_BRIDGE, ZF_LAYOUT_CONTEXT_GRANT, ZF_AT_CONTEXT_GRANTS,
     .changed = grants_changed, .rows = ZF_CONTEXT_GRANT_ROWS, .columns = 1},
};

const struct zf_feature zf_feature_contexts = {
    .present = is_bridge,
    .state_bytes = sizeof(struct contexts),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
