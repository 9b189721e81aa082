/* How one topology differs from another, and whether a node can go from one to the other live. */
#pragma once

#include "control/topology/topology.h"

/* Which items are the same in both. Each array holds an index or ZF_NONE. */
struct zf_succession {
    uint32_t *successor;   /* by the index in `from` */
    uint32_t *predecessor; /* by the index in `to` */
};

struct zf_topology_changes {
    const struct zf_topology *from;
    const struct zf_topology *to;
    struct zf_succession components; /* with the same name */
    struct zf_succession ports;      /* with the same name and settings */
    struct zf_succession links;      /* with the same ends and ports */
    /*
     * One object for each difference: "action" (remove, change, add), "item" (settings, port,
     * component, link, region), "name", and for a change "changes": {KEY: {"from", "to"}}.
     */
    struct json_t *rows;
    const char *discard; /* the stored regions that may be cut, as in stored_regions.h */
};

/* Both must outlive the result. */
struct zf_topology_changes zf_topology_compare(const struct zf_topology *from,
                                               const struct zf_topology *to);
void zf_topology_changes_release(struct zf_topology_changes *changes);

/* The index in `to` of the node that is `node` in `from`. Or ZF_NONE, if it has to be restarted. */
uint32_t zf_topology_check_live(const struct zf_topology_changes *changes, uint32_t node,
                                struct zf_error *error);

/* The parts of that which concern point-to-point links, and routers. */
bool zf_chains_stay_whole(const struct zf_topology_changes *changes, struct zf_error *error);
bool zf_routers_stay_whole(const struct zf_topology_changes *changes, struct zf_error *error);
