/* A component's Control Space, reached through a node. */
#pragma once

#include "control/client/control_pages.h"
#include "control/layout/reader.h"

struct zf_control_target {
    struct zf_client *client;
    const char *component;
    bool out_of_band; /* directly, for a component on the node; else by the manager's packets */
    bool any_order;   /* the packets of a write need not wait for each other */
    struct zf_control_pages *pages; /* if set, it is reached through these, in neither way */
};

/* Both move from 1 to ZF_API_CONTROL_MAX bytes. */
bool zf_client_control_read(const struct zf_control_target *target, uint64_t address, void *bytes,
                            size_t size, struct zf_error *error);
bool zf_client_control_write(const struct zf_control_target *target, uint64_t address,
                             const void *bytes, size_t size, struct zf_error *error);

/* Valid as long as `target` is. */
struct zf_control_reader zf_client_control_reader(struct zf_control_target *target);
