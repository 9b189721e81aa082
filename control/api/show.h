/* The topics of `zfab show`. A topic is a list of items, each of which gives any number of rows. */
#pragma once

#include <jansson.h>

#include "control/node/node.h"

/* One page of a topic while it is being made. Long topics come in several. */
struct zf_view {
    struct zf_node *node;
    const struct zf_topology *topology;
    const struct zf_manager *manager; /* NULL unless it is on this node */
    json_t *rows;
    void *index; /* whatever the topic wants to keep from item to item; released with free() */
    struct zf_error note; /* what the rows leave out, and where to find it; or empty */
};

struct zf_topic {
    const char *name;
    const char *summary;
    bool by_component; /* item N is component N, so one can be asked for by name */
    /* Called once for each page, before its items. */
    uint32_t (*count_items)(struct zf_view *view);
    void (*add_rows)(struct zf_view *view, uint32_t item); /* NULL for `topology`, a file */
};

/* Ends with a NULL name. */
extern const struct zf_topic zf_topics[];

/* NULL, with the nearest name in `error`, if there is no such topic. */
const struct zf_topic *zf_topic_find(const char *name, struct zf_error *error);

/* Takes `row`. */
void zf_view_add(const struct zf_view *view, json_t *row);
json_t *zf_view_last_row(const struct zf_view *view);

/* Both are NULL for a component that the file lacks, and the second for one on another node. */
const struct zf_component_spec *zf_view_spec(const struct zf_view *view, uint32_t component);
const struct zf_hosted *zf_view_hosted(const struct zf_view *view, uint32_t component);

/* JSON's null for ZF_CID_NONE. */
json_t *zf_cid_json(unsigned cid);

/* ZF_CID_NONE if it has none, or none that this node knows. */
unsigned zf_view_cid(const struct zf_view *view, uint32_t component);

/* By its registers where it has a CID, and otherwise by the file. */
unsigned zf_view_sid(const struct zf_view *view, uint32_t component);

/* The two together, or ZF_GCID_NONE. */
uint32_t zf_view_gcid(const struct zf_view *view, uint32_t component);

/* For a row's "subnet": NULL, to leave the key out, in a fabric that has none. */
json_t *zf_view_subnet_json(const struct zf_view *view, unsigned sid);

/* Notes that this node, which has no manager, does not know `what`. */
void zf_view_defer_to_manager(struct zf_view *view, const char *what);

uint32_t zf_components_count_items(struct zf_view *view);
void zf_components_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_regions_count_items(struct zf_view *view);
void zf_regions_add_rows(struct zf_view *view, uint32_t item);
uint32_t zf_drops_count_items(struct zf_view *view);
void zf_drops_add_rows(struct zf_view *view, uint32_t iface);
uint32_t zf_counters_count_items(struct zf_view *view);
void zf_counters_add_rows(struct zf_view *view, uint32_t item);
uint32_t zf_links_count_items(struct zf_view *view);
void zf_links_add_rows(struct zf_view *view, uint32_t link);
uint32_t zf_ports_count_items(struct zf_view *view);
void zf_ports_add_rows(struct zf_view *view, uint32_t index);
void zf_stamps_add_rows(struct zf_view *view, uint32_t index);
uint32_t zf_peers_count_items(struct zf_view *view);
void zf_peers_add_rows(struct zf_view *view, uint32_t index);
uint32_t zf_discovery_count_items(struct zf_view *view);
void zf_discovery_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_managers_count_items(struct zf_view *view);
void zf_managers_add_rows(struct zf_view *view, uint32_t item);
uint32_t zf_events_count_items(struct zf_view *view);
void zf_events_add_rows(struct zf_view *view, uint32_t item);
uint32_t zf_routes_count_items(struct zf_view *view);
void zf_routes_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_control_count_items(struct zf_view *view);
void zf_control_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_services_count_items(struct zf_view *view);
void zf_services_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_media_count_items(struct zf_view *view);
void zf_media_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_io_count_items(struct zf_view *view);
void zf_io_add_rows(struct zf_view *view, uint32_t component);
void zf_units_add_rows(struct zf_view *view, uint32_t component);
uint32_t zf_workers_count_items(struct zf_view *view);
void zf_workers_add_rows(struct zf_view *view, uint32_t worker);
uint32_t zf_resources_count_items(struct zf_view *view);
void zf_resources_add_rows(struct zf_view *view, uint32_t item);
uint32_t zf_time_count_items(struct zf_view *view);
void zf_time_add_rows(struct zf_view *view, uint32_t component);

/* The file's name for a clock's domain, or else its grandmaster's CID. */
struct zf_time_domain_id;
json_t *zf_time_domain_json(const struct zf_view *view, uint32_t component,
                            const struct zf_time_domain_id *id);
