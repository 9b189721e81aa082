/* A requester's R-Key Domains, and the Tenancy structure: keys in grace, permits, the ledger. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/ledger.h"
#include "control/layout/permits.h"
#include "control/space/private.h"

struct tenancy {
    uint8_t structure[ZF_TENANCY_BYTES];
};

struct domains {
    uint8_t structure[ZF_RKD_BYTES];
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

        zf_store_read(&space->tables, ZF_AT_PERMITS + (first + i) * sizeof(bytes), bytes,
                      sizeof(bytes), 0);
        permits[i] = zf_permit_decode(bytes);
    }
    zf_endpoint_set_permits(space->endpoint, permits, count);
    free(permits);
}

static void permits_changed(struct zf_space *space, const struct zf_change *change)
{
    if (change->offset < (uint64_t)zf_permits_end(structure_of(space)) * ZF_PERMIT_BYTES &&
        change->offset + change->size >
            (uint64_t)zf_permits_first(structure_of(space)) * ZF_PERMIT_BYTES)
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

static void reset_tenancy(struct zf_space *space, void *state)
{
    uint8_t *bytes = ((struct tenancy *)state)->structure;

    zf_structure_start(bytes, ZF_LAYOUT_TENANCY);
    zf_structure_point(bytes, ZF_TENANCY_LedgerPTR, ZF_AT_LEDGER);
    if (space->kind == ZF_SPACE_MEMORY)
        zf_structure_point(bytes, ZF_TENANCY_PermitPTR, ZF_AT_PERMITS);
    zf_field_set(bytes, ZF_TENANCY_Capacity, ZF_LEDGER_CAPACITY);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_TENANCY_VDUUID), zf_tenancy_uuid, ZF_UUID_BYTES);
}

static const struct zf_area_type tenancy_areas[] = {
    ZF_HUNG_STRUCTURE("Tenancy", ZF_SPACE_ANY, TENANCY, struct tenancy, structure, tenancy_changed),
    {"Ledger", ZF_SPACE_ANY, ZF_LAYOUT_LEDGER_ENTRY, ZF_AT_LEDGER, .rows = ZF_LEDGER_CAPACITY,
     .columns = 1},
    {"Permits", ZF_SPACE_MEMORY, ZF_LAYOUT_PERMIT, ZF_AT_PERMITS, .changed = permits_changed,
     .rows = ZF_PERMIT_ROWS, .columns = 1},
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
