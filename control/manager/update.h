/* The parts of zf_manager_check_policy() and zf_manager_update(). */
#pragma once

#include "control/manager/model.h"

/* The member that each component of `next` is, or NULL, by its index. Release it with free(). */
struct zf_member **zf_members_find(const struct zf_manager *manager, const struct zf_policy *next);

/* Makes the regions and windows of the manager's new policy, and carries over what stays. */
void zf_regions_follow_policy(struct zf_manager *manager, const struct zf_policy *former_policy);

/* Frees the departed members that are gone, and whose routes have been cleared. */
void zf_members_reap(struct zf_manager *manager);
