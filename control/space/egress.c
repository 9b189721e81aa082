/* The way out for the packets that the control thread makes: responses and events. */
#include "control/space/private.h"

unsigned zf_space_vc_mask(const struct zf_space *space, uint64_t vcat_row, unsigned action)
{
    uint8_t entry[ZF_VCAT_ENTRY_BYTES];

    if (action >= ZF_VC_ACTIONS)
        return 0;
    zf_space_load(space, vcat_row + action * sizeof(entry), entry, sizeof(entry));
    return zf_field_get(entry, ZF_VCAT_ENTRY_VCM) & ((1U << ZF_VCS) - 1);
}

static bool is_up(const struct zf_space *space, unsigned iface)
{
    return iface < space->config.iface_count && zf_space_iface_state(space, iface) == ZF_ISTATE_UP;
}

/* A switch has more interfaces than an RIT entry has bits, so its EI is the interface itself. */
static bool find_iface(const struct zf_space *space, unsigned index, unsigned preferred,
                       unsigned *iface)
{
    uint8_t entry[ZF_RIT_ENTRY_BYTES];
    bool found = false;

    if (space->kind == ZF_SPACE_SWITCH)
        return is_up(space, *iface = index);
    if (index >= ZF_RIT_ROWS)
        return false;
    zf_space_load(space, ZF_AT_RIT + index * sizeof(entry), entry, sizeof(entry));
    for (unsigned i = 0; i < space->config.iface_count; i++) {
        if ((zf_field_get(entry, ZF_RIT_ENTRY_EIM) >> i & 1) && is_up(space, i) &&
            (!found || i == preferred)) {
            *iface = i;
            found = true;
        }
    }
    return found;
}

bool zf_space_route(const struct zf_space *space, uint32_t gcid, uint64_t vcat_row,
                    struct zf_space_egress *egress)
{
    const struct zf_space_egress preferred = *egress;
    struct zf_route routes[ZF_ROUTES_MAX];
    unsigned best = UINT32_MAX;

    zf_space_load_routes(space, zf_space_route_row(space, gcid), routes);
    for (const struct zf_route *route = routes; route < routes + ZF_ROUTES_MAX; route++) {
        unsigned vcs = route->valid ? zf_space_vc_mask(space, vcat_row, route->vc_action) : 0;
        unsigned iface = 0;

        if (!vcs || !find_iface(space, route->egress, preferred.iface, &iface))
            continue;

        unsigned cost = 2 * route->hops + (iface != preferred.iface);

        if (cost < best) {
            best = cost;
            *egress = (struct zf_space_egress){iface, zf_vc_choose(vcs, preferred.vc)};
        }
    }
    return best != UINT32_MAX;
}
