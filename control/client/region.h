/*
 * Regions as a bridge sees them. They come from the directory in the bridge's own Control Space,
 * so they can be had on any node, and while no manager runs.
 */
#pragma once

#include "control/client/client.h"
#include "control/layout/directory.h"

struct zf_region_listing {
    char bridge[ZF_DIRECTORY_NAME_BYTES + 1];
    struct zf_directory_entry entry;
};

struct zf_region_query {
    const char *name;
    const char *bridge;   /* NULL for any on the node that is granted the region */
    bool prefer_writable; /* a bridge that may only read is still taken if there is no other */
};

bool zf_region_find(struct zf_client *client, const struct zf_region_query *query,
                    struct zf_region_listing *region, struct zf_error *error);

/* False if the range passes the region's end. */
bool zf_region_check_range(const struct zf_region_listing *region, uint64_t offset, uint64_t length,
                           struct zf_error *error);
