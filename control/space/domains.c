/* A requester's RKD structure: the R-Key Domains that it may use. */
#include "control/space/private.h"

struct domains {
    uint8_t structure[ZF_RKD_BYTES];
};

static void domains_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const uint8_t *bytes = ((struct domains *)space->features[ZF_FEATURE_DOMAINS])->structure;
    struct zf_key_rules rules = {
        .checks_domains = zf_field_get(bytes, ZF_RKD_RKDControl1_RKDValidationEnb),
    };

    memcpy(rules.domains, bytes + ZF_FIELD_BYTE(ZF_RKD_RKDAuth0), sizeof(rules.domains));
    zf_endpoint_set_key_rules(space->endpoint, &rules);
}

static bool is_requester(const struct zf_space *space)
{
    return space->kind == ZF_SPACE_BRIDGE;
}

static void reset(ZF_UNUSED struct zf_space *space, void *state)
{
    zf_structure_start(((struct domains *)state)->structure, ZF_LAYOUT_RKD);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("RKD", ZF_SPACE_BRIDGE, RKD, struct domains, structure, domains_changed),
};

const struct zf_feature zf_feature_domains = {
    .present = is_requester,
    .state_bytes = sizeof(struct domains),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
