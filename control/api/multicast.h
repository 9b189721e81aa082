/* The calls and the topic of multicast groups. */
#pragma once

#include "control/api/handlers.h"
#include "control/api/show.h"

/* Has the manager create, delete, join or leave a group. */
void zf_handle_multicast(void *context, struct zf_call *call, const json_t *request);

/* Finds a bridge on this node whose own table puts it in a group, and the group's MGID. */
void zf_handle_membership(void *context, struct zf_call *call, const json_t *request);

uint32_t zf_groups_count_items(struct zf_view *view);
void zf_groups_add_rows(struct zf_view *view, uint32_t group);
