/*
 * The paths between two endpoints. Switches route by destination alone, so an endpoint chooses only
 * the interface by which its packets leave. A path is therefore one interface of each, such that
 * what leaves by either can arrive at the other, along the routes that the manager has written.
 */
#pragma once

#include "control/manager/model.h"

struct zf_found_path {
    uint16_t near_iface;
    uint16_t far_iface;
    uint32_t links; /* of the shortest way */
};

struct zf_path_pair {
    unsigned count; /* the primary, and perhaps an alternate */
    struct zf_found_path paths[2];
    /* What packets on both may cross, in either direction. */
    uint32_t shared_links;
    uint32_t shared_switches;
};

/*
 * The primary ends at `far_iface` if any path does, and is otherwise the shortest. The alternate is
 * the one that has least in common with it.
 */
struct zf_path_pair zf_path_pair_find(const struct zf_member *near, const struct zf_member *far,
                                      unsigned far_iface);
