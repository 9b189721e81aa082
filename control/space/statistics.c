/* Workers only count. The registers catch up with their counters when someone looks. */
#include "control/space/private.h"

enum tally {
    PCRC_ERRORS,
    ECRC_ERRORS,
    OTHER_DAMAGE,
    DEADLINE_DISCARDS,
    AKEY_VIOLATIONS,
    ECN_MARKS,
    RELAY_FAILURES,
    MALFORMED,
    UNSUPPORTED,
    BAD_ADDRESSES,
    RKEY_VIOLATIONS,
    FORGERIES,
    WHILE_DISABLED,
    DISCARDS,
};

_Static_assert(DISCARDS + 1 == ZF_DROP_TALLIES, "each tally needs its place");

#define NO_INCIDENT ZF_INCIDENT_COUNT

/* A field of width 0 stands for none. */
static const struct {
    zf_control_field statistic;
    enum zf_incident incident;
} tallies[ZF_DROP_TALLIES] = {
    [PCRC_ERRORS] = {ZF_ISTATS_PCRCErrors, ZF_INCIDENT_DAMAGE},
    [ECRC_ERRORS] = {ZF_ISTATS_ECRCErrors, ZF_INCIDENT_DAMAGE},
    [OTHER_DAMAGE] = {ZF_ISTATS_NonCRCTransientErrors, ZF_INCIDENT_DAMAGE},
    [DEADLINE_DISCARDS] = {ZF_ISTATS_PktDeadlineDiscards, NO_INCIDENT},
    [AKEY_VIOLATIONS] = {ZF_ISTATS_AKEYViolations, ZF_INCIDENT_IFACE_AKEY},
    [ECN_MARKS] = {ZF_ISTATS_MarkedECN, NO_INCIDENT},
    [RELAY_FAILURES] = {0, ZF_INCIDENT_RELAY_FAILURE},
    [MALFORMED] = {0, ZF_INCIDENT_MALFORMED},
    [UNSUPPORTED] = {0, ZF_INCIDENT_UNSUPPORTED},
    [BAD_ADDRESSES] = {0, ZF_INCIDENT_BAD_ADDRESS},
    [RKEY_VIOLATIONS] = {0, ZF_INCIDENT_RKEY},
    [FORGERIES] = {0, ZF_INCIDENT_FORGERY},
    [WHILE_DISABLED] = {0, NO_INCIDENT},
    [DISCARDS] = {0, NO_INCIDENT},
};

/* A statistic stays at its largest value. */
static void add(uint8_t *stats, zf_control_field statistic, uint64_t amount)
{
    if (!statistic || !zf_field_get(stats, ZF_ISTATS_IStatControl_StatsEnb))
        return;

    uint64_t value = zf_field_get(stats, statistic);
    uint64_t room = (UINT64_MAX >> (64 - ZF_FIELD_WIDTH(statistic))) - value;

    zf_field_set(stats, statistic, value + ZF_MIN(amount, room));
}

static bool exceeds_threshold(struct zf_space_iface *state, uint64_t packets)
{
    if (!zf_field_get(state->bytes, ZF_IFACE_ICAP1Control_TransientErrThreshEnb))
        return false;
    if (state->damaged + packets <= zf_field_get(state->bytes, ZF_IFACE_TETE)) {
        state->damaged += packets;
        return false;
    }
    state->damaged = 0;
    zf_field_set(state->bytes, ZF_IFACE_IStatus_ExceededTransientErrThresh, 1);
    return true;
}

static void notice(struct zf_space *space, unsigned iface, enum zf_incident incident,
                   uint64_t packets)
{
    struct zf_space_iface *state = &space->ifaces[iface];

    if (incident == NO_INCIDENT ||
        (incident == ZF_INCIDENT_DAMAGE && !exceeds_threshold(state, packets)))
        return;
    /* An endpoint has no masks on its interfaces: it judges Access Keys by its SSAP. */
    if (incident == ZF_INCIDENT_IFACE_AKEY && space->endpoint)
        incident = ZF_INCIDENT_AKEY;
    zf_space_flag(space, incident, iface);
    state->noticed |= 1U << incident;
}

static uint64_t sum_of(const struct zf_drops *drops)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < ZF_DROP_COUNT; i++)
        sum += drops->count[i];
    return sum;
}

static void collect_drops(struct zf_space *space, unsigned iface, const struct zf_drops *drops)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    const uint64_t *count = drops->count;
    uint64_t unrelayed = count[ZF_DROP_NO_ROUTE] + count[ZF_DROP_EGRESS_DOWN] +
                         count[ZF_DROP_NO_VC] + count[ZF_DROP_RELAY_DISABLED];
    const uint64_t totals[ZF_DROP_TALLIES] = {
        [PCRC_ERRORS] = count[ZF_DROP_BAD_PCRC],
        [ECRC_ERRORS] = count[ZF_DROP_BAD_ECRC],
        [OTHER_DAMAGE] = count[ZF_DROP_BAD_LENGTH],
        [DEADLINE_DISCARDS] = count[ZF_DROP_DEADLINE_EXPIRED],
        [AKEY_VIOLATIONS] = count[ZF_DROP_BAD_AKEY],
        [ECN_MARKS] = drops->ecn_marks,
        [RELAY_FAILURES] = zf_space_relays(space) ? unrelayed : 0,
        [MALFORMED] = count[ZF_DROP_MALFORMED],
        [UNSUPPORTED] = count[ZF_DROP_UNSUPPORTED_OPCODE],
        [BAD_ADDRESSES] = count[ZF_DROP_BAD_ADDRESS],
        [RKEY_VIOLATIONS] = count[ZF_DROP_BAD_RKEY] + count[ZF_DROP_BAD_RKD] +
                            count[ZF_DROP_NOT_GRANTED] + count[ZF_DROP_BANK_DENIED] +
                            count[ZF_DROP_PEER_NOT_PERMITTED],
        [FORGERIES] = count[ZF_DROP_FORGED_SOURCE] + count[ZF_DROP_FORGED_CONTROL],
        [WHILE_DISABLED] = count[ZF_DROP_COMPONENT_DISABLED],
        [DISCARDS] = sum_of(drops),
    };

    space->demanded |= totals[WHILE_DISABLED] != state->seen_drops[WHILE_DISABLED];
    zf_tally(space->statistics, ZF_CSTATS_Discards, totals[DISCARDS] - state->seen_drops[DISCARDS]);
    for (size_t i = 0; i < ZF_DROP_TALLIES; i++) {
        if (totals[i] == state->seen_drops[i])
            continue;
        add(state->stats, tallies[i].statistic, totals[i] - state->seen_drops[i]);
        notice(space, iface, tallies[i].incident, totals[i] - state->seen_drops[i]);
        state->seen_drops[i] = totals[i];
    }
}

/* Where the packets of one sort are counted, in the interface's and the component's statistics. */
struct volume_fields {
    zf_control_field packets, bytes, all_packets, all_bytes;
};

static const struct volume_fields received[] = {
    [ZF_REQUESTS] = {ZF_ISTATS_TotalRecvReqs, ZF_ISTATS_TotalRecvReqBytes, ZF_CSTATS_RecvReqs,
                     ZF_CSTATS_RecvBytes},
    [ZF_RESPONSES] = {ZF_ISTATS_TotalRecvRsps, ZF_ISTATS_TotalRecvRspBytes, ZF_CSTATS_RecvRsps,
                      ZF_CSTATS_RecvBytes},
};

static const struct volume_fields sent[] = {
    [ZF_REQUESTS] = {ZF_ISTATS_TotalXmitReqs, ZF_ISTATS_TotalXmitReqBytes, ZF_CSTATS_XmitReqs,
                     ZF_CSTATS_XmitBytes},
    [ZF_RESPONSES] = {ZF_ISTATS_TotalXmitRsps, ZF_ISTATS_TotalXmitRspBytes, ZF_CSTATS_XmitRsps,
                      ZF_CSTATS_XmitBytes},
};

static void add_volume(struct zf_space *space, uint8_t *stats, const struct volume_fields *fields,
                       struct zf_volume total, struct zf_volume seen, struct zf_volume *interval)
{
    struct zf_volume fresh = {total.packets - seen.packets, total.bytes - seen.bytes};

    if (!fresh.packets && !fresh.bytes)
        return;
    add(stats, fields->packets, fresh.packets);
    add(stats, fields->bytes, fresh.bytes);
    zf_tally(space->statistics, fields->all_packets, fresh.packets);
    zf_tally(space->statistics, fields->all_bytes, fresh.bytes);
    interval->packets += fresh.packets;
    interval->bytes += fresh.bytes;
}

static void collect_traffic(struct zf_space *space, struct zf_space_iface *state,
                            const struct zf_traffic *total)
{
    const struct zf_traffic *seen = &state->seen_traffic;

    for (size_t i = 0; i < ZF_COUNT(sent); i++) {
        add_volume(space, state->stats, &received[i], total->rx[i], seen->rx[i],
                   &space->interval.rx);
        add_volume(space, state->stats, &sent[i], total->tx[i], seen->tx[i], &space->interval.tx);
    }
    state->seen_traffic = *total;
}

void zf_space_collect(struct zf_space *space, unsigned iface)
{
    struct zf_drops drops = zf_engine_drops(space->config.engine, space->first_iface + iface);
    struct zf_traffic traffic = zf_engine_traffic(space->config.engine, space->first_iface + iface);

    collect_drops(space, iface, &drops);
    collect_traffic(space, &space->ifaces[iface], &traffic);
}

void zf_space_collect_all(struct zf_space *space)
{
    for (unsigned i = 0; i < space->config.iface_count; i++)
        zf_space_collect(space, i);
}

void zf_space_totals_changed(struct zf_space *space, const struct zf_change *change)
{
    size_t first = ZF_FIELD_BYTE(ZF_CSTATS_RecvReqs);

    if (zf_field_get(change->actions, ZF_CSTATS_CStatControl_StatsReset))
        memset(space->statistics + first, 0, ZF_CSTATS_BYTES - first);
}

void zf_space_statistics_changed(struct zf_space *space, const struct zf_change *change)
{
    uint8_t *stats = space->ifaces[change->iface].stats;
    size_t first = ZF_FIELD_BYTE(ZF_ISTATS_PCRCErrors);

    if (!zf_field_get(change->actions, ZF_ISTATS_IStatControl_StatsReset))
        return;
    memset(stats + first, 0, ZF_ISTATS_BYTES - first);
    zf_field_set(stats, ZF_ISTATS_IStatStatus_IStatsResetStatus, 1);
}
