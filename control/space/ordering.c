/*
 * A memory's Component SOD structure: how many strong ordering domains it serves, and its counts.
 */
#include "control/space/ordering.h"

#include "control/space/private.h"
#include "dataplane/endpoint/sod_control.h"
#include "dataplane/wire/sequence.h"

struct state {
    uint8_t sod[ZF_SOD_BYTES];
    struct zf_sod_counts at_reset;
};

static const uint8_t layout_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x1a, 0x3c, 0x84, 0x4f, 0x27,
                                                   0x9e, 0x61, 0xb5, 0x08, 0xd3, 0x7c, 0x42, 0xe9};

static bool present(const struct zf_space *space)
{
    return space->config.memory;
}

static void limit_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    struct state *state = space->features[ZF_FEATURE_SOD];
    unsigned limit = ZF_MIN(zf_field_get(state->sod, ZF_SOD_SODLimit), (uint64_t)ZF_SODS_MAX);

    zf_field_set(state->sod, ZF_SOD_SODLimit, limit);
    zf_memory_limit_sods(space->config.memory, limit);
}

void zf_space_collect_sod(struct zf_space *space)
{
    struct state *state = space->features[ZF_FEATURE_SOD];
    struct zf_sod_counts counts = zf_memory_sod_counts(space->config.memory);

    zf_field_set(state->sod, ZF_SOD_Executed, counts.executed - state->at_reset.executed);
    zf_field_set(state->sod, ZF_SOD_Held, counts.held - state->at_reset.held);
}

static void reset(struct zf_space *space, void *untyped)
{
    struct state *state = untyped;

    state->at_reset = zf_memory_sod_counts(space->config.memory);
    zf_structure_start(state->sod, ZF_LAYOUT_SOD);
    zf_field_set(state->sod, ZF_SOD_MaxSODs, ZF_SODS_MAX);
    zf_field_set(state->sod, ZF_SOD_SODLimit, ZF_SODS_MAX);
    zf_field_set(state->sod, ZF_SOD_MaxHeld, ZF_SEQUENCE_WINDOW - 1);
    memcpy(state->sod + ZF_FIELD_BYTE(ZF_SOD_ProjectLayoutUUID), layout_uuid, sizeof(layout_uuid));
    limit_changed(space, NULL);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("SOD", ZF_SPACE_MEMORY, SOD, struct state, sod, limit_changed),
};

const struct zf_feature zf_feature_sod = {
    .present = present,
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
