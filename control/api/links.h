/* What a node knows about the file's links, its own and those elsewhere. */
#pragma once

#include "control/node/node.h"

/* Whether the manager looks for other components beyond this one's interfaces. */
bool zf_api_explores(const struct zf_node *node, uint32_t component);

/* By link: the manager has found it to be up. All false with no manager here. Free it. */
bool *zf_api_found_links(const struct zf_node *node);

/* For a link with an end on this node, that is down. */
void zf_api_explain_link(const struct zf_node *node, uint32_t link, struct zf_error *why);

/* The component at an end of the link that this node knows to be C-Down, or ZF_NONE. */
uint32_t zf_api_end_without_power(const struct zf_node *node, uint32_t link);
