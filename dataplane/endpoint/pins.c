#include "dataplane/endpoint/pins.h"

#include "dataplane/endpoint/signals.h"

/* Mere loss does not keep one request unanswered for so long. */
#define SILENCE ZF_SECOND
#define SILENT_TRIES 4
#define SHUNNED_FOR (2 * ZF_SECOND)

static struct zf_egress route(const struct zf_worker *worker, const struct zf_bridge *bridge,
                              uint32_t peer, uint32_t allowed)
{
    const struct zf_endpoint *endpoint = &bridge->endpoint;

    return zf_endpoint_route_within(worker->ifaces, endpoint, zf_endpoint_settings(endpoint), peer,
                                    0, 0, allowed);
}

static struct zf_shunned *note_for(const struct zf_bridge *bridge, uint32_t peer, unsigned by)
{
    return &bridge->signals->shunned[(peer * 5 + by) % ZF_SHUNNED_MAX];
}

static bool is_shunned(const struct zf_bridge *bridge, uint32_t peer, unsigned by, uint64_t now)
{
    const struct zf_shunned *note = note_for(bridge, peer, by);

    return note->peer == peer && note->by == by && now < note->until;
}

bool zf_pin_holds(const struct zf_worker *worker, const struct zf_bridge *bridge, uint32_t peer,
                  unsigned by)
{
    return !is_shunned(bridge, peer, by, worker->now) &&
           !route(worker, bridge, peer, 1U << (by - 1)).drop;
}

struct zf_egress zf_pin_egress(const struct zf_worker *worker, struct zf_bridge *bridge,
                               uint32_t peer, unsigned by, const struct zf_flight *flight,
                               struct zf_egress otherwise)
{
    uint32_t pinned = 1U << (by - 1);
    bool is_silent = flight->tries > SILENT_TRIES && worker->now - flight->first_sent > SILENCE;

    /* Every other try stays on the path, in case it is the peer that has paused. */
    if (is_silent && flight->tries % 2) {
        struct zf_egress detour = route(worker, bridge, peer, ~pinned);

        if (!detour.drop) {
            *note_for(bridge, peer, by) = (struct zf_shunned){worker->now + SHUNNED_FOR, peer, by};
            return detour;
        }
    }

    struct zf_egress egress = route(worker, bridge, peer, pinned);
    return egress.drop ? otherwise : egress;
}
