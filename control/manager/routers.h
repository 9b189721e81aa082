/*
 * Transparent routers. To the rest of the manager the near side is a memory, which serves the
 * regions that it presents, and the far side is a bridge, which is granted their sources.
 */
#pragma once

#include "control/manager/member.h"
#include "control/manager/model.h"
#include "control/manager/registers.h"

static inline bool zf_member_is_router(const struct zf_member *member)
{
    return zf_core_get(member, ZF_CORE_BaseCClass) == ZF_BASE_CLASS_TR;
}

/* Reads a side's TR structure. */
zf_step zf_router_inspect;

/* zf_regions_site() for a near side, whose regions lie where the far side's ZMMU has them. */
void zf_router_site(struct zf_member *near);

/* The last step of serving and of reaching: sets TREnb once the two sides agree. */
zf_step zf_router_open_side;

/* What `region` leads to through that many routers, or NULL. `region` may be NULL. */
struct zf_managed_region *zf_region_beyond(const struct zf_manager *manager,
                                           struct zf_managed_region *region, unsigned routers);

/*
 * For a manager that is settled. Once it is again, nothing that a router has sent to `source` so
 * far can still take effect.
 */
void zf_router_flush(struct zf_manager *manager, struct zf_managed_region *source);

/* Whether the port's link is the one between a router's sides, which passes no data. */
bool zf_link_is_inner(const struct zf_member_port *port);

/* Makes each such link spare unless nothing else joins its ends. Returns whether any changed. */
bool zf_routers_review_links(struct zf_manager *manager);
