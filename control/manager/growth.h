/* Members that gain interfaces while they run. */
#pragma once

#include "control/manager/model.h"

/* Reads how many interfaces it has now, and then in a later step any that are new. */
void zf_ports_recount(struct zf_member *member);
zf_step zf_ports_discover;

/* The next step: an endpoint may have gained an integrated switch with them. */
zf_step zf_switch_discover;
