/* From one end of a link to the other. */
#pragma once

#include "control/topology/topology.h"

/* `near` must be one of the link's ends. */
static inline const struct zf_link_end *zf_link_far_end(const struct zf_link_spec *link,
                                                        struct zf_link_end near)
{
    return &link->ends[link->ends[0].component == near.component &&
                       link->ends[0].interface == near.interface];
}

/* The same by component alone, which cannot tell the ends of a link to itself apart. */
static inline const struct zf_link_end *zf_link_neighbour(const struct zf_link_spec *link,
                                                          uint32_t component)
{
    return &link->ends[link->ends[0].component == component];
}

/* The component across an interface's link, or ZF_NONE. */
static inline uint32_t zf_topology_neighbour(const struct zf_topology *topology, uint32_t component,
                                             uint32_t iface)
{
    uint32_t link = zf_topology_link_at(topology, component, iface);

    if (link == ZF_NONE)
        return ZF_NONE;
    return zf_link_neighbour(&topology->links[link], component)->component;
}
