/* Which memories may move buffers to each other. */
#pragma once

#include "control/manager/model.h"

/* Pairs grow with the square, so only so many of one user's memories count. */
#define ZF_PAIRED_MEMORIES_MAX 64

/*
 * Makes partners of each two memories that have a user in common, so that they get routes and an
 * Access Key for each other. Call it while members' partners are only those of regions.
 */
void zf_memories_pair(struct zf_manager *manager);

/* Whether it is a memory with regions, and neither external, nor a router, nor in an enclosure. */
bool zf_member_may_pair(const struct zf_member *member);
