/* A bridge's Multicast structure with its table of groups, and a switch's MCPRT. */
#include "control/space/multicast.h"

#include "base/host_messages.h"
#include "base/sparse.h"
#include "control/layout/groups.h"
#include "control/space/private.h"
#include "dataplane/relay/replicate.h"

struct state {
    uint8_t structure[ZF_MULTICAST_BYTES];
    /* Each is made when it is first written. Workers may hold it until the component has gone. */
    struct zf_mcprt *mcprt;
    struct zf_memberships *memberships;
};

static struct state *state_of(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_MULTICAST];
}

const struct zf_mcprt *zf_space_mcprt(const struct zf_space *space)
{
    bool enabled = zf_field_get(space->relay, ZF_SWITCH_SwitchOpCTL_PktRelayEnb) &&
                   zf_field_get(space->relay, ZF_SWITCH_SwitchCAP1Control_MCPRTEnb);

    return enabled ? state_of(space)->mcprt : NULL;
}

struct zf_group_settings zf_space_group_settings(const struct zf_space *space)
{
    unsigned roles = zf_space_enabled_roles(space, ZF_OCL_MULTICAST, ZF_OP_UNREL_WRITE_MSG);

    return (struct zf_group_settings){
        .memberships = state_of(space)->memberships,
        .replicate = zf_space_mcprt(space) ? zf_relay_replicate : NULL,
        .sends = roles & ZF_OPCODE_ROLE_REQUESTER,
        .receives = roles & ZF_OPCODE_ROLE_RESPONDER,
    };
}

static void mcprt_changed(struct zf_space *space, const struct zf_change *change)
{
    struct state *state = state_of(space);
    bool first_use = !state->mcprt;
    uint64_t start = (uint64_t)change->iface * ZF_MCPRT_BANK_BYTES + change->offset;
    uint8_t word[ZF_MCPRT_ENTRY_BYTES];

    if (first_use)
        state->mcprt = zf_sparse_alloc(sizeof(*state->mcprt));
    for (uint64_t i = start / sizeof(word); i * sizeof(word) < start + change->size; i++) {
        zf_space_load(space, ZF_AT_MCPRT + i * sizeof(word), word, sizeof(word));
        atomic_store(&state->mcprt->words[i], zf_field_get(word, ZF_MCPRT_ENTRY_EIM));
    }
    if (first_use)
        zf_space_publish(space);
}

static void compile_memberships(struct zf_space *space, unsigned first, unsigned end)
{
    struct state *state = state_of(space);
    unsigned count = zf_field_get(state->structure, ZF_MULTICAST_Count);
    uint8_t entry[ZF_GROUP_ENTRY_BYTES];

    if (!state->memberships)
        state->memberships = zf_sparse_alloc(sizeof(*state->memberships));
    for (unsigned mgid = first; mgid < end && mgid < ZF_MGID_COUNT; mgid++) {
        zf_space_load(space, ZF_AT_MCAP + mgid * sizeof(entry), entry, sizeof(entry));

        struct zf_membership membership = {
            .ifaces = zf_field_get(entry, ZF_GROUP_ENTRY_EIM),
            .akey = zf_field_get(entry, ZF_GROUP_ENTRY_AKey),
            .member = mgid < count && zf_field_get(entry, ZF_GROUP_ENTRY_Member),
            .global = zf_field_get(entry, ZF_GROUP_ENTRY_Global),
        };
        atomic_store(&state->memberships->by_mgid[mgid], membership);
    }
    zf_space_settings_changed(space, NULL);
}

static void structure_changed(struct zf_space *space, const struct zf_change *change)
{
    unsigned before = zf_field_get(change->before, ZF_MULTICAST_Count);
    unsigned after = zf_field_get(state_of(space)->structure, ZF_MULTICAST_Count);

    if (before != after)
        compile_memberships(space, ZF_MIN(before, after), ZF_MAX(before, after));
}

static void groups_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_rows rows = zf_rows_touched(change, ZF_GROUP_ENTRY_BYTES);

    compile_memberships(space, rows.first, rows.end);
}

static void default_structure(struct zf_space *space, uint8_t *structure)
{
    zf_structure_start(structure, ZF_LAYOUT_MULTICAST);
    zf_structure_point(structure, ZF_MULTICAST_TablePTR, ZF_AT_MCAP);
    zf_field_set(structure, ZF_MULTICAST_Capacity, ZF_MGID_COUNT);
    zf_field_set(structure, ZF_MULTICAST_MaxMessage, ZF_GROUP_MESSAGE_MAX);
    memcpy(structure + ZF_FIELD_BYTE(ZF_MULTICAST_ProjectLayoutUUID), zf_multicast_layout_uuid,
           ZF_UUID_BYTES);
    zf_field_set(space->opcodes, ZF_OPCODE_TABLE_SupportedMulticastOpCodeSet_UnrelWriteMSG,
                 ZF_OPCODE_ROLE_BOTH);
}

static void reset(struct zf_space *space, void *own)
{
    struct state *state = own;

    zf_structure_point(space->relay, ZF_SWITCH_MCPRTPTR, ZF_AT_MCPRT);
    zf_field_set(space->relay, ZF_SWITCH_MCPRTSize, ZF_MGID_COUNT);
    zf_field_set(space->relay, ZF_SWITCH_MCPRTMSMCPRTRowSize, ZF_MCPRT_ENTRY_BYTES);
    memcpy(space->relay + ZF_FIELD_BYTE(ZF_SWITCH_MCEUUID), zf_multicast_layout_uuid,
           ZF_UUID_BYTES);
    if (space->config.bridge)
        default_structure(space, state->structure);
    if (state->mcprt)
        zf_sparse_clear(state->mcprt, sizeof(*state->mcprt));
    if (state->memberships)
        zf_sparse_clear(state->memberships, sizeof(*state->memberships));
}

static void release(void *own)
{
    struct state *state = own;

    zf_sparse_free(state->mcprt, sizeof(*state->mcprt));
    zf_sparse_free(state->memberships, sizeof(*state->memberships));
}

/* A router's far side is a requester too, but has no host to hear a group. */
static unsigned host_count(const struct zf_space *space)
{
    return space->config.bridge != NULL;
}

static unsigned bank_count(const struct zf_space *space)
{
    return zf_mcprt_banks(space->config.iface_count);
}

/* The table of groups has their Access Keys, so it lies where an MCAP would. */
static const struct zf_area_type areas[] = {
    {"Multicast", ZF_SPACE_BRIDGE, ZF_LAYOUT_MULTICAST, ZF_AT_MULTICAST,
     .changed = structure_changed, .member = offsetof(struct state, structure), .count = host_count,
     .hung = true},
    {"Groups", ZF_SPACE_BRIDGE, ZF_LAYOUT_GROUP_ENTRY, ZF_AT_MCAP, .changed = groups_changed,
     .rows = ZF_MGID_COUNT, .columns = 1},
    {"MCPRT", ZF_SPACE_SWITCH | ZF_SPACE_INTEGRATED, ZF_LAYOUT_MCPRT_ENTRY, ZF_AT_MCPRT,
     ZF_MCPRT_BANK_BYTES, mcprt_changed, .rows = ZF_MGID_COUNT, .columns = 1, .count = bank_count},
};

const struct zf_feature zf_feature_multicast = {
    NULL, sizeof(struct state), reset, release, areas, ZF_COUNT(areas),
};
