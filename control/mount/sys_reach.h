/* The way from sys/ to the node, and through it to each component's Control Space. */
#pragma once

#include "control/client/control.h"

struct zf_sys_reach {
    const char *socket;
    bool out_of_band;
    /* If set, requests leave this bridge with its grants. Otherwise the manager sends them. */
    const char *holder;

    struct zf_client *client; /* made when needed */
    /* Each takes one of the bridge's queues, so only the latest component's are kept. */
    struct zf_control_pages *pages;
    char *paged;
};

/* The next use connects again. */
void zf_sys_reach_drop(struct zf_sys_reach *reach);

json_t *zf_sys_reach_status(struct zf_sys_reach *reach, struct zf_error *error);

/* Every row of a topic of `show`. */
json_t *zf_sys_reach_show(struct zf_sys_reach *reach, const char *topic, struct zf_error *error);

/* These move any number of bytes. */
bool zf_sys_reach_read(struct zf_sys_reach *reach, const char *component, uint64_t address,
                       void *bytes, size_t size, struct zf_error *error);
bool zf_sys_reach_write(struct zf_sys_reach *reach, const char *component, uint64_t address,
                        const void *bytes, size_t size, struct zf_error *error);

struct zf_sys_source {
    struct zf_sys_reach *reach;
    const char *component;
};

/* Valid as long as `source` is. */
struct zf_control_reader zf_sys_reader(struct zf_sys_source *source);
