/* What orders.c adds to the node's calls and topics. */
#pragma once

#include "control/api/server.h"
#include "control/api/show.h"

void zf_handle_order(void *context, struct zf_call *call, const json_t *request);

uint32_t zf_partitions_count_items(struct zf_view *view);
void zf_partitions_add_rows(struct zf_view *view, uint32_t index);

/* Each adds a key to a row of a component or a region, while any such order is in force. */
void zf_view_note_quarantine(const struct zf_view *view, uint32_t component, json_t *row);
void zf_view_note_revocations(const struct zf_view *view, uint32_t index, json_t *row);
