#include "dataplane/relay/decision.h"

#include "dataplane/wire/control.h"
#include "dataplane/wire/write_msg.h"

static const struct zf_verdict to_switch = {.action = ZF_RELAY_TO_SWITCH};

/* The component out there may have no CID yet, so the egress need not be I-Up or have keys. */
static struct zf_verdict relay_directed(const struct zf_iface *ifaces,
                                        const struct zf_relay_table *ingress, const uint8_t *packet,
                                        unsigned number)
{
    if (!ingress->settings.directed_relay || number >= ingress->iface_count)
        return zf_verdict_drop(ZF_DROP_NO_DIRECTED_RELAY);

    enum zf_drop refusal = zf_relay_admit(ingress, packet);
    if (refusal)
        return zf_verdict_drop(refusal);

    uint32_t egress = ingress->first_iface + number;
    const struct zf_link *link = zf_iface_link(&ifaces[egress]);
    if (!link)
        return zf_verdict_drop(ZF_DROP_EGRESS_DOWN);
    return (struct zf_verdict){ZF_RELAY_FORWARD, ZF_DROP_NONE, egress, zf_packet_vc(packet), link};
}

static struct zf_verdict relay_onward(const struct zf_iface *ifaces,
                                      const struct zf_relay_table *ingress, const uint8_t *packet)
{
    if (!ingress->settings.up)
        return zf_verdict_drop(ZF_DROP_INTERFACE_DISABLED);
    if (!ingress->settings.relay)
        return zf_verdict_drop(ZF_DROP_RELAY_DISABLED);
    return zf_relay_by_lprt(ifaces, ingress, packet);
}

static bool is_for_other_subnet(const struct zf_switch_iface *settings, const uint8_t *packet)
{
    return zf_packet_gc(packet) && zf_packet_dsid(packet) != settings->sid;
}

static struct zf_verdict relay_abroad(const struct zf_iface *ifaces,
                                      const struct zf_relay_table *ingress, const uint8_t *packet)
{
    const struct zf_switch_iface *settings = &ingress->settings;

    if (!settings->global_relay)
        return zf_verdict_drop(ZF_DROP_FOREIGN_SUBNET);
    if (!settings->up)
        return zf_verdict_drop(ZF_DROP_INTERFACE_DISABLED);
    return zf_relay_by_row(ifaces, ingress, packet,
                           zf_relay_subnet_row(settings->mprt, settings->cid, packet));
}

static bool is_for_neighbour(const struct zf_switch_iface *settings, const uint8_t *packet)
{
    unsigned sid = settings->border ? settings->peer_sid : settings->sid;

    return settings->peer_cid != ZF_CID_NONE &&
           zf_packet_destination(packet, sid) == zf_gcid(sid, settings->peer_cid);
}

static struct zf_verdict decide_control(const struct zf_iface *ifaces,
                                        const struct zf_relay_table *ingress, const uint8_t *packet,
                                        size_t size)
{
    const struct zf_switch_iface *settings = &ingress->settings;
    unsigned dcid = zf_packet_dcid(packet);
    unsigned dr_iface;
    bool directed = zf_packet_directed(packet, size, &dr_iface);

    if (settings->filter_unreliable_msg && zf_packet_opcode(packet) == ZF_OP_UNREL_WRITE_MSG)
        return zf_verdict_drop(ZF_DROP_OPCLASS_FILTERED);
    if (!settings->component_up)
        return to_switch;
    /* A neighbour keeps what is addressed to it, so this is one that it relayed to us. */
    if (directed && is_for_neighbour(settings, packet))
        return to_switch;
    if (is_for_other_subnet(settings, packet))
        return relay_abroad(ifaces, ingress, packet);
    if (dcid != settings->cid)
        return relay_onward(ifaces, ingress, packet);
    return directed ? relay_directed(ifaces, ingress, packet, dr_iface) : to_switch;
}

struct zf_verdict zf_relay_decide_special(const struct zf_iface *ifaces,
                                          const struct zf_relay_table *ingress,
                                          const uint8_t *packet, size_t size)
{
    const struct zf_switch_iface *settings = &ingress->settings;

    if (zf_packet_is_control(packet))
        return decide_control(ifaces, ingress, packet, size);
    if (zf_packet_is_for_managers(packet) || zf_packet_is_timed(packet))
        return to_switch;
    if (zf_packet_is_multicast(packet))
        return (struct zf_verdict){.action = ZF_RELAY_REPLICATE};
    if (!settings->component_up || settings->asleep)
        return zf_verdict_drop(ZF_DROP_COMPONENT_DISABLED);
    if (settings->control_only)
        return zf_verdict_drop(ZF_DROP_OPCLASS_FILTERED);
    if (is_for_other_subnet(settings, packet))
        return relay_abroad(ifaces, ingress, packet);
    /* Its CIDs would name other components here. */
    if (settings->border && !zf_packet_gc(packet))
        return zf_verdict_drop(ZF_DROP_FOREIGN_SUBNET);
    /* A switch has no Data Space. */
    if (zf_packet_dcid(packet) == settings->cid)
        return zf_verdict_drop(ZF_DROP_UNSUPPORTED_OPCODE);
    return relay_onward(ifaces, ingress, packet);
}
