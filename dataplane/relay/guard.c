#include "dataplane/relay/guard.h"

#include "dataplane/relay/switch.h"
#include "dataplane/wire/control.h"

static bool comes_from(const struct zf_switch_iface *settings, const uint8_t *packet, unsigned cid,
                       unsigned sid)
{
    unsigned ssid = zf_packet_gc(packet) ? zf_packet_ssid(packet) : settings->sid;

    return zf_packet_scid(packet) == cid && (!settings->guard.checks_sid || ssid == sid);
}

/* The answer to a request that was relayed out of here bears the relay's own ID as its source. */
static bool answers_directed_relay(const struct zf_switch_iface *settings, const uint8_t *packet)
{
    return zf_packet_is_control(packet) && !zf_packet_is_request(packet) &&
           zf_packet_akey(packet) == 0 &&
           (!settings->guard.configured ||
            comes_from(settings, packet, settings->cid, settings->sid));
}

/* A tenant shows its keys, and by those a component that has no manager yet knows to refuse it. */
static bool is_for_managers_only(const uint8_t *packet, size_t size)
{
    struct zf_control_request request;
    unsigned dr_iface;

    if (!zf_packet_is_request(packet))
        return false;
    if (zf_packet_ocl(packet) == ZF_OCL_DR || zf_packet_directed(packet, size, &dr_iface))
        return true;
    return zf_opcode_is_access(zf_packet_opcode(packet)) &&
           !(zf_control_parse_request(packet, size, &request) && zf_is_tenants(&request));
}

enum zf_drop zf_guard_screen(const struct zf_switch_iface *settings, const uint8_t *packet,
                             size_t size)
{
    bool control = zf_packet_is_control(packet);
    unsigned akey = zf_packet_akey(packet);

    if (!comes_from(settings, packet, settings->guard.cid, settings->guard.sid) &&
        !answers_directed_relay(settings, packet))
        return ZF_DROP_FORGED_SOURCE;
    if (!control && settings->control_only)
        return ZF_DROP_OPCLASS_FILTERED;
    if (!(settings->ingress_akeys >> akey & 1))
        return ZF_DROP_BAD_AKEY;
    /* A manager's interface is known by its right to directed relay. */
    if (settings->directed_relay)
        return ZF_DROP_NONE;
    if (control)
        return is_for_managers_only(packet, size) ? ZF_DROP_FORGED_CONTROL : ZF_DROP_NONE;
    return akey == 0 && settings->ingress_akeys != UINT64_MAX ? ZF_DROP_BAD_AKEY : ZF_DROP_NONE;
}
