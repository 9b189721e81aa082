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
};

_Static_assert(RELAY_FAILURES + 1 == ZF_DROP_TALLIES, "each tally needs its place");

/* A field of width 0 stands for none. */
static const struct {
    zf_control_field statistic;
    zf_control_field error_bit;
} tallies[ZF_DROP_TALLIES] = {
    [PCRC_ERRORS] = {ZF_ISTATS_PCRCErrors},
    [ECRC_ERRORS] = {ZF_ISTATS_ECRCErrors},
    [OTHER_DAMAGE] = {ZF_ISTATS_NonCRCTransientErrors},
    [DEADLINE_DISCARDS] = {ZF_ISTATS_PktDeadlineDiscards},
    [AKEY_VIOLATIONS] = {ZF_ISTATS_AKEYViolations, ZF_IFACE_IErrorStatus_IfaceAKEYViolation},
    [ECN_MARKS] = {ZF_ISTATS_MarkedECN},
    [RELAY_FAILURES] = {0, ZF_IFACE_IErrorStatus_SwitchPktRelayFailure},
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

static void collect_drops(const struct zf_space *space, struct zf_space_iface *state,
                          const struct zf_drops *drops)
{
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
    };

    for (size_t i = 0; i < ZF_DROP_TALLIES; i++) {
        if (totals[i] == state->seen_drops[i])
            continue;
        add(state->stats, tallies[i].statistic, totals[i] - state->seen_drops[i]);
        zf_field_set(state->bytes, tallies[i].error_bit, 1);
        state->seen_drops[i] = totals[i];
    }
}

static void add_volume(uint8_t *stats, zf_control_field packets, zf_control_field bytes,
                       struct zf_volume total, struct zf_volume seen)
{
    add(stats, packets, total.packets - seen.packets);
    add(stats, bytes, total.bytes - seen.bytes);
}

static void collect_traffic(struct zf_space_iface *state, const struct zf_traffic *total)
{
    const struct zf_traffic *seen = &state->seen_traffic;

    add_volume(state->stats, ZF_ISTATS_TotalXmitReqs, ZF_ISTATS_TotalXmitReqBytes,
               total->tx[ZF_REQUESTS], seen->tx[ZF_REQUESTS]);
    add_volume(state->stats, ZF_ISTATS_TotalRecvReqs, ZF_ISTATS_TotalRecvReqBytes,
               total->rx[ZF_REQUESTS], seen->rx[ZF_REQUESTS]);
    add_volume(state->stats, ZF_ISTATS_TotalXmitRsps, ZF_ISTATS_TotalXmitRspBytes,
               total->tx[ZF_RESPONSES], seen->tx[ZF_RESPONSES]);
    add_volume(state->stats, ZF_ISTATS_TotalRecvRsps, ZF_ISTATS_TotalRecvRspBytes,
               total->rx[ZF_RESPONSES], seen->rx[ZF_RESPONSES]);
    state->seen_traffic = *total;
}

void zf_space_collect(struct zf_space *space, unsigned iface)
{
    struct zf_drops drops = zf_engine_drops(space->config.engine, space->first_iface + iface);
    struct zf_traffic traffic = zf_engine_traffic(space->config.engine, space->first_iface + iface);

    collect_drops(space, &space->ifaces[iface], &drops);
    collect_traffic(&space->ifaces[iface], &traffic);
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
