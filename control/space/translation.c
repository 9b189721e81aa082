/* The Component ATP structure, of a bridge's translation cache or of a memory's agent. */
#include "control/space/translation.h"

#include "control/space/private.h"
#include "dataplane/endpoint/atp_control.h"
#include "dataplane/engine/counters.h"

enum {
    DEFAULT_LIFETIME_MS = 2000
};

struct state {
    uint8_t atp[ZF_ATP_BYTES];
    struct zf_atp_counts at_reset;
};

static const uint8_t layout_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x1e, 0x6d, 0x19, 0x48, 0xc5,
                                                   0xb3, 0x2a, 0x70, 0xe4, 0x5f, 0x96, 0x0b, 0xd1};

static bool present(const struct zf_space *space)
{
    return space->config.memory ||
           (space->kind == ZF_SPACE_BRIDGE && space->endpoint && !space->config.side.router);
}

static struct zf_atp_registers *registers_of(const struct zf_space *space)
{
    return (space->config.memory ? zf_memory_atp_registers
                                 : zf_bridge_atp_registers)(space->endpoint);
}

static struct zf_atp_counts counts_of(const struct zf_space *space)
{
    const struct zf_atp_counts *counts = &registers_of(space)->counts;

    return (struct zf_atp_counts){zf_counter_read(&counts->translations),
                                  zf_counter_read(&counts->cache_hits),
                                  zf_counter_read(&counts->invalidations)};
}

static void lifetime_written(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const struct state *state = space->features[ZF_FEATURE_ATP];

    registers_of(space)->lifetime = zf_field_get(state->atp, ZF_ATP_Lifetime);
    registers_of(space)->flushes++;
}

void zf_space_collect_atp(struct zf_space *space)
{
    struct state *state = space->features[ZF_FEATURE_ATP];
    struct zf_atp_counts now = counts_of(space), then = state->at_reset;

    zf_field_set(state->atp, ZF_ATP_Translations, now.translations - then.translations);
    zf_field_set(state->atp, ZF_ATP_CacheHits, now.cache_hits - then.cache_hits);
    zf_field_set(state->atp, ZF_ATP_Invalidations, now.invalidations - then.invalidations);
}

static void reset(struct zf_space *space, void *untyped)
{
    struct state *state = untyped;
    bool is_agent = space->config.memory;

    state->at_reset = counts_of(space);
    zf_structure_start(state->atp, ZF_LAYOUT_ATP);
    zf_field_set(state->atp, ZF_ATP_ATPCAP1_Role, is_agent);
    zf_field_set(state->atp, ZF_ATP_Entries, is_agent ? ZF_ATP_HOLDERS : ZF_ATC_ENTRIES);
    zf_field_set(state->atp, ZF_ATP_Lifetime, DEFAULT_LIFETIME_MS);
    memcpy(state->atp + ZF_FIELD_BYTE(ZF_ATP_ProjectLayoutUUID), layout_uuid, sizeof(layout_uuid));
    lifetime_written(space, NULL);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("ATP", ZF_SPACE_BRIDGE | ZF_SPACE_MEMORY, ATP, struct state, atp,
                      lifetime_written),
};

const struct zf_feature zf_feature_atp = {
    .present = present,
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
