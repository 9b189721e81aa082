/* The call that acquires, renews and releases leases, and the topic `leases`. */
#pragma once

#include "control/api/handlers.h"
#include "control/api/show.h"

#define ZF_NOT_LEASED "region '%s' is not leased to %s; use 'zfab lease acquire'"

void zf_handle_lease(void *context, struct zf_call *call, const json_t *request);

/* show_leases.c */
uint32_t zf_leases_count_items(struct zf_view *view);
void zf_leases_add_rows(struct zf_view *view, uint32_t index);

/* NULL for a serial number that the file does not have. */
const char *zf_api_holder_name(const struct zf_topology *topology, uint64_t serial);
