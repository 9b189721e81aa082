/*
 * The manager hears of a node's death or restart only once a keep-alive has run out. A roll call
 * does not wait for that: it asks a component on each other node, in band, whether it is C-Up.
 */
#pragma once

#include "control/node/node.h"

struct zf_roll_call;

/* Release it with free(), once the node has stopped. */
struct zf_roll_call *zf_roll_call_create(void);

/*
 * A node that the manager believes to be up, but that has not confirmed it after `since`; or
 * ZF_NONE. Such nodes are asked, so call again later.
 */
uint32_t zf_roll_call_absentee(struct zf_roll_call *roll, struct zf_node *node, uint64_t since);
