#include "control/time/settings.h"

static const struct {
    zf_control_field iface, cid, sid, has_sid;
} path_fields[ZF_TIME_PATHS] = {
    {ZF_PT_PTDIface, ZF_PT_PTRspCID, ZF_PT_PTRspSID, ZF_PT_PTCTL_PTRspSIDEnb},
    {ZF_PT_AltPTDIface, ZF_PT_AltPTRspCID, ZF_PT_AltPTRspSID, ZF_PT_PTCTL_AltPTRspSIDEnb},
};

static struct zf_time_path read_path(const uint8_t *registers, enum zf_time_feed feed)
{
    bool has_sid = zf_field_get(registers, path_fields[feed].has_sid);

    if (!zf_field_get(registers, ZF_PT_PTCTL_PTReqEnb))
        return (struct zf_time_path){ZF_PT_NO_IFACE};
    return (struct zf_time_path){zf_field_get(registers, path_fields[feed].iface),
                                 zf_field_get(registers, path_fields[feed].cid),
                                 has_sid ? zf_field_get(registers, path_fields[feed].sid) : 0,
                                 has_sid};
}

struct zf_time_settings zf_time_settings_read(const uint8_t *registers)
{
    bool has_sid = zf_field_get(registers, ZF_PT_PTCTL_GTCSIDEnb);
    uint64_t period = zf_field_get(registers, ZF_PT_PTRT);
    unsigned step = zf_field_get(registers, ZF_PT_PTDGranularity);
    struct zf_time_settings settings = {
        .requests = zf_field_get(registers, ZF_PT_PTCTL_PTReqEnb),
        .responds = zf_field_get(registers, ZF_PT_PTCTL_PTRspEnb),
        .is_grandmaster = zf_field_get(registers, ZF_PT_PTCTL_PTGTCEnb),
        .preferred = zf_field_get(registers, ZF_PT_PTCTL_MigratePTAltRsp) ? ZF_FEED_ALTERNATE
                                                                          : ZF_FEED_PRIMARY,
        .domain = {zf_field_get(registers, ZF_PT_GTCCID),
                   has_sid ? zf_field_get(registers, ZF_PT_GTCSID) : 0, has_sid},
        .paths = {read_path(registers, ZF_FEED_PRIMARY), read_path(registers, ZF_FEED_ALTERNATE)},
        .granularity = {zf_field_get(registers, ZF_PT_PTCTL_PTDGranUnit), step ? step : 1},
        .traffic_class = zf_field_get(registers, ZF_PT_TC),
        .period = period ? ZF_MAX(period, ZF_PT_LEAST_PERIOD) : ZF_PT_DEFAULT_PERIOD,
        .local_offset = (int64_t)zf_field_get(registers, ZF_PT_LocalOffset),
    };

    /* A responder keeps one exchange for each interface, which two requesters would spoil. */
    if (settings.paths[ZF_FEED_ALTERNATE].iface == settings.paths[ZF_FEED_PRIMARY].iface)
        settings.paths[ZF_FEED_ALTERNATE] = (struct zf_time_path){ZF_PT_NO_IFACE};
    return settings;
}
