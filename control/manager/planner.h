/* What the files that plan routes share: paths.c finds them, rows.c puts them in a safe order. */
#pragma once

#include "control/manager/model.h"
#include "control/manager/tables.h"

/* A usable link to a member that carries transit traffic. */
struct zf_trunk {
    uint32_t member;
    uint16_t egress;
};

/* Where an interface leads, apart from the model since every row asks. */
struct zf_far_end {
    uint32_t member; /* ZF_POLICY_NONE if that is not known */
    bool enabled;
};

/* One member's part in the routes to the group of destinations in hand. */
struct zf_waypoint {
    size_t first_trunk;   /* its trunks end where the next member's begin */
    size_t first_far_end; /* likewise, one for each of its interfaces */
    uint32_t rank;        /* up-down: a link leads up if it leads to a lower rank */
    uint32_t distance;    /* links to the origin of the last search */
    bool descends;        /* it gets there by going only down; always so for shortest paths */
    bool was_quiet;       /* it had no writes outstanding when the plan began */
    unsigned choices;     /* how many of its trunks lead on */
    uint32_t depth;
    const struct zf_subnet *leads_to; /* the manager's packets for this may pass it */

    /*
     * Neither its rows nor any that follow them can send a packet backwards, whatever has arrived.
     */
    bool loop_free;
    bool settled; /* and all of them are known to be in place */
};

struct zf_planner {
    struct zf_manager *manager;
    struct zf_waypoint *points; /* by member, and one more */
    struct zf_far_end *far_ends;
    struct zf_trunk *trunks;
    struct zf_trunk *choices;     /* each member's lie where its trunks do */
    struct zf_member **ranked;    /* all relays; unless `global`, one subnet's after another's */
    size_t *subnet_starts;        /* where each subnet's begin among those */
    struct zf_member_list relays; /* those of the last search, in order of rank */
    struct zf_member **order;     /* the same, each after all that it leads to */
    uint32_t longest;
    bool global;  /* it plans routes to subnets; otherwise within each, by their own links */
    bool resumes; /* the graph is as in the last plan, so only what had to wait is left */

    struct zf_member_list group;   /* the origin by itself, or all the leaves that hang on it */
    uint32_t beyond;               /* links from the origin to them */
    struct zf_member *destination; /* the one in hand; if `global`, the gate of that subnet */
};

static inline struct zf_waypoint *zf_waypoint_of(const struct zf_planner *planner,
                                                 const struct zf_member *member)
{
    return &planner->points[member->index];
}

/* paths.c */

void zf_planner_open(struct zf_planner *planner, struct zf_manager *manager, bool global);
void zf_planner_close(struct zf_planner *planner);

/* Works out every relay's ways to `origin`. */
void zf_paths_search(struct zf_planner *planner, const struct zf_member *origin);

/* The same for any member of the destination's subnet, with a planner that is `global`. */
void zf_paths_search_subnet(struct zf_planner *planner);

/* The routes from `source` to the destination, for a row of `columns`. */
void zf_paths_choose(struct zf_planner *planner, const struct zf_member *source, unsigned columns,
                     struct zf_hops *hops);

/* Adds longer routes, for an endpoint to fall back on while a link of its own is down. */
void zf_paths_add_detours(const struct zf_planner *planner, const struct zf_member *source,
                          unsigned columns, struct zf_hops *hops);

/* rows.c: each sets as much as is safe yet, and notes what has to wait. */

/* Every relay's LPRT rows for the group. */
void zf_rows_relay(struct zf_planner *planner);

/* The MPRT rows of every relay outside the destination's subnet. */
void zf_rows_relay_to_subnet(struct zf_planner *planner);

/* One SSDT or MSDT row for the destination. */
void zf_rows_originate(struct zf_planner *planner, struct zf_member *source);
