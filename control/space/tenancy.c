/* A requester's R-Key Domains, and the Tenancy structure: keys in grace, and the managers' ledger.
 */
#include "control/layout/ledger.h"
#include "control/space/private.h"

struct tenancy {
    uint8_t structure[ZF_TENANCY_BYTES];
};

struct domains {
    uint8_t structure[ZF_RKD_BYTES];
};

static void grace_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const uint8_t *bytes = ((struct tenancy *)space->features[ZF_FEATURE_TENANCY])->structure;
    struct zf_key_rules rules = {{
        {zf_field_get(bytes, ZF_TENANCY_FormerRORKey),
         zf_field_get(bytes, ZF_TENANCY_SuccessorRORKey)},
        {zf_field_get(bytes, ZF_TENANCY_FormerRWRKey),
         zf_field_get(bytes, ZF_TENANCY_SuccessorRWRKey)},
    }};

    if (space->kind == ZF_SPACE_MEMORY)
        zf_endpoint_set_key_rules(space->endpoint, &rules);
}

static void reset_tenancy(ZF_UNUSED struct zf_space *space, void *state)
{
    uint8_t *bytes = ((struct tenancy *)state)->structure;

    zf_structure_start(bytes, ZF_LAYOUT_TENANCY);
    zf_structure_point(bytes, ZF_TENANCY_LedgerPTR, ZF_AT_LEDGER);
    zf_field_set(bytes, ZF_TENANCY_Capacity, ZF_LEDGER_CAPACITY);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_TENANCY_VDUUID), zf_tenancy_uuid, ZF_UUID_BYTES);
}

static const struct zf_area_type tenancy_areas[] = {
    ZF_HUNG_STRUCTURE("Tenancy", ZF_SPACE_ANY, TENANCY, struct tenancy, structure, grace_changed),
    {"Ledger", ZF_SPACE_ANY, ZF_LAYOUT_LEDGER_ENTRY, ZF_AT_LEDGER, .rows = ZF_LEDGER_CAPACITY,
     .columns = 1},
};

const struct zf_feature zf_feature_tenancy = {
    .state_bytes = sizeof(struct tenancy),
    .reset = reset_tenancy,
    .areas = tenancy_areas,
    .area_count = ZF_COUNT(tenancy_areas),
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

static void reset_domains(ZF_UNUSED struct zf_space *space, void *state)
{
    zf_structure_start(((struct domains *)state)->structure, ZF_LAYOUT_RKD);
}

static const struct zf_area_type domain_areas[] = {
    ZF_HUNG_STRUCTURE("RKD", ZF_SPACE_BRIDGE, RKD, struct domains, structure, domains_changed),
};

const struct zf_feature zf_feature_domains = {
    .present = is_requester,
    .state_bytes = sizeof(struct domains),
    .reset = reset_domains,
    .areas = domain_areas,
    .area_count = ZF_COUNT(domain_areas),
};

struct zf_guard zf_space_guard(const struct zf_space *space, unsigned iface)
{
    const uint8_t *bytes = space->ifaces[iface].bytes;
    bool configured = zf_field_get(bytes, ZF_IFACE_ICAP1Control_PeerCIDConfigured);
    bool known = configured || zf_field_get(bytes, ZF_IFACE_PeerState_PeerCIDValid);

    if (!zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb))
        return (struct zf_guard){0};
    return (struct zf_guard){
        .checks_cid = true,
        .checks_sid = zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcSIDPktValidationEnb),
        .configured = configured,
        .cid = known ? zf_field_get(bytes, ZF_IFACE_PeerCID) : ZF_CID_NONE,
        .sid = zf_field_get(bytes, ZF_IFACE_PeerSID),
    };
}

/* With no key in its mask it lets nothing in, so not even a switch in reset can be captured. */
void zf_space_follow_strap(struct zf_space *space, unsigned iface)
{
    const struct zf_space_hooks *hooks = &space->config.hooks;
    uint8_t *bytes = space->ifaces[iface].bytes;

    if (!space->ifaces[iface].link_up || !zf_space_relays(space) ||
        zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb) || !hooks->faces_tenant ||
        !hooks->faces_tenant(space->config.context, iface))
        return;
    zf_field_set(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb, 1);
    zf_field_set(bytes, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1);
    zf_field_set(bytes, ZF_IFACE_IControl_IngressDREnb, 0);
    zf_field_set(bytes, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, 0);
    zf_field_set(bytes, ZF_IFACE_IngressAKeyMask, 0);
    zf_field_set(bytes, ZF_IFACE_EgressAKeyMask, 0);
}
