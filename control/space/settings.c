/* Compiles registers into the settings of a switch's interfaces, or of an endpoint. */
#include "control/layout/banks.h"
#include "control/space/banks.h"
#include "control/space/multicast.h"
#include "control/space/private.h"
#include "dataplane/relay/switch.h"

static void compile_vcat(const struct zf_space *space, uint64_t vcat,
                         uint8_t masks[ZF_VCS][ZF_VC_ACTIONS])
{
    uint8_t entries[ZF_VCS][ZF_VC_ACTIONS][ZF_VCAT_ENTRY_BYTES];

    zf_space_load(space, vcat, entries, sizeof(entries));
    for (unsigned vc = 0; vc < ZF_VCS; vc++)
        for (unsigned action = 0; action < ZF_VC_ACTIONS; action++)
            masks[vc][action] =
                zf_field_get(entries[vc][action], ZF_VCAT_ENTRY_VCM) & ((1U << ZF_VCS) - 1);
}

/* The engine takes 0 for never, so the lowest threshold is one byte: any queue at all. */
static uint32_t ecn_threshold(const uint8_t *congestion)
{
    uint32_t bytes = zf_field_get(congestion, ZF_CONGESTION_ECNThreshold);

    if (!zf_field_get(congestion, ZF_CONGESTION_Control_ECNMarkEnb))
        return 0;
    return bytes ? bytes : 1;
}

static void publish_switch_iface(struct zf_space *space, unsigned iface)
{
    const struct zf_space_iface *state = &space->ifaces[iface];
    const uint8_t *bytes = state->bytes;
    bool check_keys = zf_field_get(bytes, ZF_IFACE_IControl_IfaceAKeyValidationEnb);
    struct zf_switch_iface settings = {
        .lprt = space->ifaces[space->config.lprt_per_iface ? iface : 0].lprt,
        .mprt = space->ifaces[space->config.lprt_per_iface ? iface : 0].mprt,
        .mcprt = zf_space_mcprt(space),
        .ingress_akeys = check_keys ? zf_field_get(bytes, ZF_IFACE_IngressAKeyMask) : UINT64_MAX,
        .egress_akeys = check_keys ? zf_field_get(bytes, ZF_IFACE_EgressAKeyMask) : UINT64_MAX,
        .cid = zf_space_cid(space),
        .sid = zf_field_get(space->core, ZF_CORE_SID0),
        .peer_cid = state->peer.cid_valid ? state->peer.cid : ZF_CID_NONE,
        .peer_sid = state->peer.sid,
        .border = zf_space_is_border(space, iface),
        .component_up = zf_cstate_is_configured(zf_space_state(space)),
        .asleep = zf_cstate_is_asleep(zf_space_state(space)),
        .up = zf_space_iface_state(space, iface) == ZF_ISTATE_UP &&
              !(zf_space_has_banks(space) && zf_iface_selects_p2p(bytes)),
        .relay = zf_field_get(space->relay, ZF_SWITCH_SwitchOpCTL_PktRelayEnb) &&
                 zf_field_get(bytes, ZF_IFACE_ICAP1Control_LPRTEnb),
        .global_relay = zf_field_get(space->relay, ZF_SWITCH_SwitchOpCTL_PktRelayEnb) &&
                        zf_field_get(bytes, ZF_IFACE_ICAP1Control_MPRTEnb),
        .guard = zf_space_guard(space, iface),
        .directed_relay = zf_field_get(bytes, ZF_IFACE_IControl_IngressDREnb),
        .control_only = zf_field_get(bytes, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb),
        .filter_unreliable_msg =
            zf_field_get(bytes, ZF_IFACE_ICAP1Control_UnreliableCtlWriteMSGPktFiltEnb),
    };

    compile_vcat(space, ZF_AT_VCAT + iface * ZF_VCAT_BYTES, settings.vc_masks);
    zf_relay_publish(space->config.engine, space->first_iface, space->config.iface_count, iface,
                     &settings);
    zf_engine_set_ecn_threshold(space->config.engine, space->first_iface + iface,
                                ecn_threshold(space->congestion));
}

static void compile_endpoint_ifaces(const struct zf_space *space,
                                    struct zf_endpoint_settings *settings)
{
    uint8_t rit[ZF_RIT_ROWS][ZF_RIT_ENTRY_BYTES];

    zf_space_load(space, ZF_AT_RIT, rit, sizeof(rit));
    for (unsigned i = 0; i < ZF_RIT_ROWS; i++)
        settings->rit[i] = zf_field_get(rit[i], ZF_RIT_ENTRY_EIM);
    for (unsigned i = 0; i < space->config.iface_count; i++) {
        if (zf_space_relays(space) && zf_space_guard(space, i).checks_cid)
            settings->guard = zf_relay_screen;
        if (zf_space_iface_state(space, i) != ZF_ISTATE_UP)
            continue;
        settings->border_ifaces |= (uint32_t)zf_space_is_border(space, i) << i;
        if (zf_space_has_banks(space) && zf_iface_selects_p2p(space->ifaces[i].bytes))
            settings->direct_ifaces |= 1U << i;
        if (settings->direct_ifaces >> i & 1 ||
            zf_field_get(space->ifaces[i].bytes, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb))
            settings->filtering_ifaces |= 1U << i;
        else
            settings->data_ifaces |= 1U << i;
    }
}

static void publish_endpoint(struct zf_space *space)
{
    const uint8_t *core = space->core;
    bool requester = space->kind == ZF_SPACE_BRIDGE;
    bool needs_no_cid = !requester && zf_space_has_banks(space);
    struct zf_endpoint_settings settings = {
        .up = zf_space_state(space) == ZF_CSTATE_UP &&
              (zf_space_cid(space) != ZF_CID_NONE || needs_no_cid),
        .check_akey = zf_field_get(space->pa, ZF_PA_PACAP1Control_AKeyEnb),
        .next_header = zf_field_get(core, ZF_CORE_CAP1Control_NextHdrEnb),
        .cid = zf_field_get(core, ZF_CORE_CID0),
        .sid = zf_field_get(core, ZF_CORE_SID0),
        .deadline = zf_field_get(core, requester ? ZF_CORE_LLReqDeadline : ZF_CORE_LLRspDeadline),
        .incarnation = space->incarnation,
        .groups = zf_space_group_settings(space),
        .direct_requests =
            zf_space_requests_in_set(space, 0, ZF_OCL_P2P64, ZF_OPCODE_ROLE_REQUESTER),
        .direct_serves = zf_space_requests_in_set(space, 0, ZF_OCL_P2P64, ZF_OPCODE_ROLE_RESPONDER),
        .max_requests = zf_field_get(core, ZF_CORE_MaxRequests),
    };

    if (zf_field_get(space->relay, ZF_SWITCH_SwitchOpCTL_PktRelayEnb))
        settings.relay = zf_relay_pass_on;
    for (unsigned set = 0; set < ZF_OPCODE_SETS; set++) {
        settings.opcodes[set] = zf_space_requests_in_set(space, set, ZF_OCL_CORE64,
                                                         requester ? ZF_OPCODE_ROLE_REQUESTER
                                                                   : ZF_OPCODE_ROLE_RESPONDER);
        settings.control_opcodes[set] =
            zf_space_requests_in_set(space, set, ZF_OCL_CONTROL, ZF_OPCODE_ROLE_REQUESTER);
        for (unsigned i = 0; i < ZF_DATA_CLASSES; i++) {
            settings.requests[set].opcodes[i] =
                zf_space_requests_in_set(space, set, zf_data_ocls[i], ZF_OPCODE_ROLE_REQUESTER);
            settings.serves[set].opcodes[i] =
                zf_space_requests_in_set(space, set, zf_data_ocls[i], ZF_OPCODE_ROLE_RESPONDER);
        }
    }
    compile_endpoint_ifaces(space, &settings);
    compile_vcat(space, ZF_AT_REQ_VCAT, settings.vc_masks);
    settings.request_vcs = settings.vc_masks[0][0];
    compile_vcat(space, requester ? ZF_AT_REQ_VCAT : ZF_AT_RSP_VCAT, settings.vc_masks);
    zf_endpoint_configure(space->endpoint, &settings);
}

void zf_space_publish_iface(struct zf_space *space, unsigned iface)
{
    if (zf_space_relays(space))
        publish_switch_iface(space, iface);
    if (space->endpoint)
        publish_endpoint(space);
}

void zf_space_publish(struct zf_space *space)
{
    for (unsigned i = 0; zf_space_relays(space) && i < space->config.iface_count; i++)
        publish_switch_iface(space, i);
    if (space->endpoint)
        publish_endpoint(space);
}

/* For what a switch's workers never use. */
void zf_space_settings_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    if (space->endpoint)
        publish_endpoint(space);
}

void zf_space_vcat_changed(struct zf_space *space, const struct zf_change *change)
{
    publish_switch_iface(space, change->iface);
}

void zf_space_relay_changed(struct zf_space *space, const struct zf_change *change)
{
    if (zf_field_get(change->before, ZF_SWITCH_SwitchOpCTL) !=
            zf_field_get(space->relay, ZF_SWITCH_SwitchOpCTL) ||
        zf_field_get(change->before, ZF_SWITCH_SwitchCAP1Control) !=
            zf_field_get(space->relay, ZF_SWITCH_SwitchCAP1Control))
        zf_space_publish(space);
}

void zf_space_congestion_changed(struct zf_space *space, const struct zf_change *change)
{
    if (ecn_threshold(change->before) != ecn_threshold(space->congestion))
        zf_space_publish(space);
}

/* Only what is supported can be enabled. Each Enabled row of the layout follows its Supported. */
void zf_space_opcodes_changed(struct zf_space *space, const struct zf_change *change)
{
    const struct zf_layout *layout = &zf_layouts[ZF_LAYOUT_OPCODE_TABLE];
    uint8_t *table = zf_space_opcode_table(space, change->iface);
    uint64_t supported = 0;

    for (const struct zf_layout_row *row = layout->rows; row < layout->rows + layout->row_count;
         row++) {
        if (row->kind == ZF_ROW_BITS)
            continue;

        uint64_t value = zf_field_get(table, row->field);

        if (value & ~supported && strncmp(row->name, "Enabled", strlen("Enabled")) == 0)
            zf_field_set(table, row->field, value & supported);
        supported = value;
    }
    zf_space_settings_changed(space, change);
}
