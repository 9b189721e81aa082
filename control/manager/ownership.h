/* The parts of a claim that differ where there are two managers. */
#pragma once

#include "control/manager/model.h"

/* Queues the first write, which gives the CID and names both managers; or says to wait. */
zf_step zf_ownership_take;

/* Once that write has been acknowledged. */
void zf_ownership_taken(struct zf_member *member);
void zf_ownership_lock(struct zf_member *member);
