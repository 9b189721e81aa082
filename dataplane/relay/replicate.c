#include "dataplane/relay/replicate.h"

#include "dataplane/engine/fan_out.h"
#include "dataplane/relay/decision.h"

static uint32_t tree_bits(const struct zf_mcprt *mcprt, unsigned mgid, unsigned iface)
{
    if (!mcprt || mgid >= ZF_MGID_COUNT)
        return 0;
    return atomic_load_explicit(&mcprt->words[zf_mcprt_index(mgid, iface)], memory_order_relaxed);
}

/* The VCs that column 0 of the VCAT offers. All copies leave on the same one. */
static unsigned vcs_for(const struct zf_relay_table *ingress, const uint8_t *packet)
{
    unsigned vc = zf_packet_vc(packet);

    return vc < ZF_VCS ? ingress->settings.vc_masks[vc][0] : 0;
}

static enum zf_drop check_ingress(const struct zf_relay_table *ingress, unsigned number,
                                  const uint8_t *packet)
{
    const struct zf_switch_iface *settings = &ingress->settings;

    if (!settings->component_up || settings->asleep)
        return ZF_DROP_COMPONENT_DISABLED;
    if (!settings->up)
        return ZF_DROP_INTERFACE_DISABLED;
    if (settings->control_only)
        return ZF_DROP_OPCLASS_FILTERED;
    /* Its SCID would name another component here. */
    if (settings->border && !zf_packet_gc(packet))
        return ZF_DROP_FOREIGN_SUBNET;

    enum zf_drop refusal = zf_relay_admit(ingress, packet);
    if (refusal)
        return refusal;
    /* Groups are the whole fabric's, so there is no global multicast prefix but 0. */
    if (zf_packet_dsid(packet) ||
        !(tree_bits(settings->mcprt, zf_packet_dcid(packet), number) & zf_mcprt_bit(number)))
        return ZF_DROP_NOT_IN_GROUP;
    return vcs_for(ingress, packet) ? ZF_DROP_NONE : ZF_DROP_NO_VC;
}

static enum zf_drop check_egress(const struct zf_iface *iface, const uint8_t *packet)
{
    const struct zf_relay_table *egress = zf_iface_table(iface);

    if (!zf_iface_link(iface) || !egress->settings.up)
        return ZF_DROP_EGRESS_DOWN;
    if (!(egress->egress_ocls >> ZF_OCL_MULTICAST & 1))
        return ZF_DROP_OPCLASS_FILTERED;
    return egress->settings.egress_akeys >> zf_packet_akey(packet) & 1 ? ZF_DROP_NONE
                                                                       : ZF_DROP_BAD_AKEY;
}

/* A packet with no deadline is given the longest, or tables with a loop would copy it for ever. */
static void rewrite(const struct zf_relay_table *ingress, const struct zf_packet *packet)
{
    unsigned deadline = zf_packet_deadline(packet->bytes);
    unsigned vc = zf_vc_choose(vcs_for(ingress, packet->bytes), zf_packet_vc(packet->bytes));

    zf_packet_relay_update(packet->bytes, packet->size, vc,
                           deadline ? deadline - 1 : ZF_DEADLINE_MAX, zf_packet_ecn(packet->bytes));
}

/* To the interfaces of the bank that starts with number `first`. */
static void copy_to_bank(struct zf_worker *worker, const struct zf_relay_table *ingress,
                         const struct zf_packet *packet, unsigned first)
{
    uint32_t bits = tree_bits(ingress->settings.mcprt, zf_packet_dcid(packet->bytes), first);
    uint32_t egresses[ZF_MCPRT_BANK_IFACES];
    unsigned count = 0;

    for (; bits; bits &= bits - 1) {
        unsigned number = first + __builtin_ctz(bits);
        uint32_t id = ingress->first_iface + number;

        if (number >= ingress->iface_count || id == packet->iface)
            continue;

        enum zf_drop drop = check_egress(&worker->ifaces[id], packet->bytes);
        if (drop)
            zf_originate_dropped(worker, id, drop);
        else
            egresses[count++] = id;
    }
    zf_fan_out(worker, packet->bytes, packet->size, egresses, count);
}

enum zf_drop zf_relay_replicate(struct zf_worker *worker, const struct zf_packet *packet)
{
    const struct zf_iface *iface = &worker->ifaces[packet->iface];
    const struct zf_relay_table *ingress = zf_iface_table(iface);
    enum zf_drop drop = check_ingress(ingress, iface->number, packet->bytes);

    if (drop)
        return drop;
    rewrite(ingress, packet);
    for (unsigned first = 0; first < ingress->iface_count; first += ZF_MCPRT_BANK_IFACES)
        copy_to_bank(worker, ingress, packet, first);
    return ZF_DROP_NONE;
}
