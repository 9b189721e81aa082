/*
 * A directed Write MSG is for the component's manager, which may be far away. It goes there as a
 * message to MGID 0, from each component to the next along the first management path.
 */
#include "control/space/courier.h"

#include "control/space/private.h"
#include "dataplane/wire/write_msg.h"

static bool is_filtering(const struct zf_space *space, unsigned iface)
{
    return zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb);
}

static bool hosts_own_manager(const struct zf_space *space)
{
    return zf_field_get(space->core, zf_field_get(space->core, ZF_CORE_CAP1Control_ManagerType)
                                         ? ZF_CORE_CAP1Control_PrimaryFabMgrRole
                                         : ZF_CORE_CAP1Control_PrimaryMgrRole);
}

static enum zf_drop check_arrival(const struct zf_space *space, unsigned iface,
                                  const struct zf_write_msg *message)
{
    if (!zf_cstate_is_configured(zf_space_state(space)) || zf_space_cid(space) == ZF_CID_NONE)
        return ZF_DROP_COMPONENT_DISABLED;
    if (message->header.ocl != ZF_OCL_MULTICAST)
        return ZF_DROP_NONE;
    if (zf_space_iface_state(space, iface) != ZF_ISTATE_UP)
        return ZF_DROP_INTERFACE_DISABLED;
    if (is_filtering(space, iface))
        return ZF_DROP_OPCLASS_FILTERED;
    return message->header.deadline <= 1 ? ZF_DROP_DEADLINE_EXPIRED : ZF_DROP_NONE;
}

static enum zf_drop check_departure(const struct zf_space *space, unsigned iface)
{
    if (!zf_field_get(space->signal, ZF_SIGNAL_MV0) || iface >= space->config.iface_count)
        return ZF_DROP_NO_ROUTE;
    if (zf_space_iface_state(space, iface) != ZF_ISTATE_UP)
        return ZF_DROP_EGRESS_DOWN;
    return is_filtering(space, iface) ? ZF_DROP_OPCLASS_FILTERED : ZF_DROP_NONE;
}

bool zf_space_carry(const struct zf_space *space, unsigned iface, const uint8_t *packet,
                    size_t size, struct zf_carriage *carriage)
{
    struct zf_write_msg message;

    if (!zf_write_msg_parse(packet, size, &message))
        return false;

    bool directed = message.header.ocl != ZF_OCL_MULTICAST;
    *carriage = (struct zf_carriage){.drop = check_arrival(space, iface, &message)};
    if (carriage->drop)
        return true;
    message.header.deadline--;
    if (directed) {
        message.header = (struct zf_header){
            .scid = zf_space_cid(space), .deadline = ZF_DEADLINE_MAX, .ocl = ZF_OCL_MULTICAST};
        message.iface = iface;
        message.carrier_sid = zf_field_get(space->core, ZF_CORE_SID0);
    }
    carriage->size = zf_write_msg_build(carriage->packet, &message);
    carriage->for_host = directed || hosts_own_manager(space);
    carriage->egress = zf_field_get(space->signal, ZF_SIGNAL_MgmtIface0);
    carriage->drop =
        hosts_own_manager(space) ? ZF_DROP_STALE_REQUEST : check_departure(space, carriage->egress);
    return true;
}
