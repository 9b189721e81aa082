/* The calls that a node answers on its socket. */
#pragma once

#include "control/node/node.h"

struct zf_api;

/* Serves `listener` on the node's event loop. The call `stop` makes that loop return. */
struct zf_api *zf_api_start(struct zf_node *node, struct event_base *events, int listener);

/* Stops the node too: sessions must end before it does, and calls in progress only after. */
void zf_api_stop(struct zf_api *api);
