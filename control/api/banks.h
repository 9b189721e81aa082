/* What the node's calls say of point-to-point links, of which no manager knows. */
#pragma once

#include "control/api/show.h"

struct zf_call;
struct zf_readiness;

/* A row of `show regions`, for the topology's bank `index`. */
void zf_banks_add_row(struct zf_view *view, uint32_t index);

/* For a call that would send control packets. True if it has failed the call. */
bool zf_api_refuse_direct(const struct zf_topology *topology, struct zf_call *call,
                          uint32_t component);

/* A warning, if quarantine leaves the component of that name a region. Otherwise NULL. */
json_t *zf_banks_past_quarantine(const struct zf_topology *topology, const char *name);

/* Notes the memories that this node knows to be cut off from every bridge. */
void zf_chains_survey(const struct zf_node *node, struct zf_readiness *readiness);
