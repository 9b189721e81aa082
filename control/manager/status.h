/* What the manager reports about its members. */
#pragma once

#include "control/manager/model.h"

/* Works out why components are missing. */
void zf_status_review(struct zf_manager *manager);
