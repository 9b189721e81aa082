/* Taps for captures, as the call `capture` opens them. */
#pragma once

#include <jansson.h>

#include "control/node/node.h"
#include "dataplane/engine/tap.h"

/* Taps every interface for the node's whole life, and gives the call's result in `*description`. */
struct zf_tap *zf_api_tap_all(struct zf_node *node, json_t **description, struct zf_error *error);
