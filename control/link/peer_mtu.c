/* Finds the largest frame that crosses the path, since a hop that is too narrow says nothing. */
#include "control/link/peer_private.h"
#include "dataplane/wire/frame.h"

enum {
    ROUNDS = 20,     /* each settles at least one more bit of the answer, unless it is lost */
    UNPADDED = 0,    /* the `mtu` of a probe that crosses any hop */
    STRIKES_MAX = 10 /* unpadded probes that may cross while full ones do not */
};

#define ROUND_PERIOD (25 * ZF_MILLISECOND)
#define RECHECK_PERIOD (2 * ZF_SECOND)
#define WATCH_PERIOD ZF_SECOND

static unsigned ceiling(const struct zf_peer *peer)
{
    return ZF_MAX(ZF_MIN(peer->config.mtu, peer->hello.mtu), (unsigned)ZF_MTU_MIN);
}

static void probe(const struct zf_peer *peer, unsigned mtu)
{
    zf_peer_send_record(peer, &(struct zf_message_record){ZF_MESSAGE_PROBE, .probe = {mtu}}, mtu);
}

void zf_peer_take_probe_ack(struct zf_peer *peer, unsigned mtu)
{
    struct zf_probing *probing = &peer->probing;

    /* The answer sizes later frames, so one that no probe could have asked for is not believed. */
    if (mtu >= ZF_MTU_MIN && mtu >= probing->mtu && mtu <= ceiling(peer)) {
        peer->changed |= mtu > probing->mtu;
        probing->mtu = mtu;
        probing->watch = (struct zf_mtu_watch){.confirmed = true};
    } else if (mtu == UNPADDED && probing->watch.asked && ++probing->watch.strikes == STRIKES_MAX) {
        /* The links stay up during the new search, unless even the least MTU has failed. */
        *probing = (struct zf_probing){probing->mtu > ZF_MTU_MIN ? ZF_MTU_MIN : 0};
        peer->changed = true;
    }
}

/*
 * A change of route can narrow a path, and keep-alives would still cross it. Loss and load take
 * short probes as well as full ones, so only the answer to a short one counts against the MTU.
 */
static uint64_t watch_mtu(struct zf_peer *peer, uint64_t now)
{
    struct zf_mtu_watch *watch = &peer->probing.watch;

    if (!peer->probing.mtu)
        return ZF_NEVER;
    if (watch->confirmed)
        *watch = (struct zf_mtu_watch){.due = now + WATCH_PERIOD};
    if (now < watch->due)
        return watch->due;
    probe(peer, peer->probing.mtu);
    if (watch->asked)
        probe(peer, UNPADDED);
    watch->due = now + zf_repeat_period(watch->asked++);
    return watch->due;
}

static uint64_t search(struct zf_peer *peer, uint64_t now)
{
    struct zf_probing *probing = &peer->probing;

    if (probing->mtu == ceiling(peer))
        return ZF_NEVER;
    if (now < probing->due)
        return probing->due;
    probe(peer, ceiling(peer));
    /* On most paths that one is answered, and there is no second round. */
    if (probing->rounds > 0 && !probing->mtu)
        probe(peer, ZF_MTU_MIN);
    for (unsigned step = 1; probing->mtu && probing->mtu + step < ceiling(peer); step *= 2)
        probe(peer, probing->mtu + step);
    probing->rounds += probing->rounds <= ROUNDS;
    peer->changed |= probing->rounds == ROUNDS;
    probing->due = now + (probing->rounds < ROUNDS ? ROUND_PERIOD : RECHECK_PERIOD);
    return probing->due;
}

uint64_t zf_peer_run_probes(struct zf_peer *peer, uint64_t now)
{
    uint64_t search_due = search(peer, now);
    uint64_t watch_due = watch_mtu(peer, now);

    return ZF_MIN(search_due, watch_due);
}

bool zf_peer_mtu_problem(const struct zf_peer *peer, struct zf_error *problem)
{
    const struct zf_peer_config *config = &peer->config;

    if (!peer->established || peer->probing.rounds < ROUNDS || peer->probing.mtu == ceiling(peer))
        return false;
    if (peer->probing.mtu)
        zf_error_set(problem,
                     "a hop between port %s and node %s has an MTU of %u, less than the ports' %u, "
                     "so frames are kept to that; raise that hop's MTU, or give the port `mtu: %u`",
                     config->port, config->node, peer->probing.mtu, ceiling(peer),
                     peer->probing.mtu);
    else
        zf_error_set(problem,
                     "a hop between port %s and node %s has an MTU below %d, too small for Gen-Z "
                     "packets, so its links stay down; raise that hop's MTU",
                     config->port, config->node, ZF_MTU_MIN);
    return true;
}
