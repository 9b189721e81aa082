/* What the node's calls say of point-to-point links, of which no manager knows. */
#pragma once

#include "control/api/show.h"

struct zf_call;

/* A row of `show regions`, for the topology's bank `index`. */
void zf_banks_add_row(struct zf_view *view, uint32_t index);

/* For a call that would send control packets. True if it has failed the call. */
bool zf_api_refuse_direct(const struct zf_topology *topology, struct zf_call *call,
                          uint32_t component);
