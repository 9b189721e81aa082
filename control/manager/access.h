/* Reads and writes of Control Space on behalf of the user. */
#pragma once

#include "control/manager/model.h"

void zf_accesses_collect(struct zf_manager *manager);
void zf_accesses_release(struct zf_manager *manager);

/* Whether an access to it has yet to be collected. */
bool zf_member_is_accessed(const struct zf_member *member);
