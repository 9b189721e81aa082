/* Which member has which CID. */
#pragma once

#include "control/manager/model.h"

/* Gives the policy's managed members their CIDs: first those that are pinned, then in its order. */
void zf_cids_reserve(struct zf_manager *manager);

/* The same for a new policy. Only a pin takes a CID from a member that has one. */
void zf_cids_update(struct zf_manager *manager);

/* For a member that is about to be freed: its CID is kept for it while others are left. */
void zf_cids_retire(struct zf_member *member);

/* For a member that is to move to another subnet. It is lost, and found again. */
void zf_cids_leave(struct zf_member *member);

/* Keeps the CID that a running member has where it can. False if none is left. */
bool zf_cids_assign(struct zf_member *member, bool running, uint16_t found);
