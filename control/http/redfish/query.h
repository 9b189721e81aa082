/*
 * One request on its way down the tree. Each function that serves a subtree takes the segments that
 * it needs, and returns a new resource, or NULL if there is none. Once the node has failed to
 * answer, whatever is returned is discarded, so what it could not give may be treated as empty.
 */
#pragma once

#include "control/http/redfish/id.h"
#include "control/http/redfish/schemas.h"
#include "control/http/source.h"

#define ZF_REDFISH_ROOT "/redfish/v1"

enum {
    ZF_REDFISH_DEPTH_MAX = 12,
    ZF_REDFISH_PAGE = 256, /* members */
};

struct zf_query {
    struct zf_http_source *source;
    const char *uri;
    const char *segments[ZF_REDFISH_DEPTH_MAX]; /* below the root */
    unsigned depth;
    unsigned taken;
    uint64_t skip;
    uint64_t top; /* UINT64_MAX for all */
    bool failed;
    struct zf_error failure;
};

/* The path */

static inline bool zf_query_ends(const struct zf_query *query)
{
    return query->taken == query->depth;
}

/* Each takes the next segment if it is such, and otherwise returns false or NULL. */
bool zf_query_take(struct zf_query *query, const char *segment);
bool zf_query_take_number(struct zf_query *query, uint32_t limit, uint32_t *number);
const char *zf_query_take_any(struct zf_query *query);

/* Takes the next segment as an Id, and finds the row that has its name under `key`. */
const json_t *zf_query_take_row(struct zf_query *query, const json_t *rows, const char *key);

/* The node. Results are borrowed. */

void zf_query_fail(struct zf_query *query, const struct zf_error *error);
const json_t *zf_query_show(struct zf_query *query, const char *topic);
const json_t *zf_query_status(struct zf_query *query);

/* A component's settings in the running file, or NULL. */
const json_t *zf_query_settings(struct zf_query *query, const char *component);

/* "" if the row has no such text. */
const char *zf_row_text(const json_t *row, const char *key);
bool zf_row_is(const json_t *row, const char *key, const char *text);
const json_t *zf_rows_find(const json_t *rows, const char *key, const char *text);
bool zf_names_include(const json_t *names, const char *name);

/* The answer. These take the references that they are given. */

/* The resource at the query's URI, whose Id is the last segment. */
json_t *zf_query_resource(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                          json_t *properties);

/* The part of a collection that the query asks for. */
struct zf_redfish_page {
    size_t first, end, count;
};

struct zf_redfish_page zf_query_page(const struct zf_query *query, size_t count);
json_t *zf_query_paged(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                       struct zf_redfish_page page, json_t *members);

/* A collection of all these Ids, or of the numbers below `count`. */
json_t *zf_query_collection(const struct zf_query *query, enum zf_redfish_type type,
                            const char *name, json_t *ids);
json_t *zf_query_numbered(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                          uint32_t count);

void zf_ids_add(json_t *ids, const char *name);

/* The Ids of the rows' names. */
json_t *zf_ids_of(const json_t *rows);

/* Links: to any URI, and to a child of the query's. */
json_t *zf_redfish_link(const char *format, ...) ZF_PRINTF(1);
json_t *zf_query_child(const struct zf_query *query, const char *segment);

/* NULL if `state` is. `health` may be NULL. */
json_t *zf_redfish_status(const char *state, const char *health);

/* A resource's children. A list of them ends with a NULL segment. */
struct zf_subtree {
    const char *segment;
    json_t *(*serve)(struct zf_query *query);
};

json_t *zf_query_descend(struct zf_query *query, const struct zf_subtree *subtrees);
void zf_query_link_subtrees(const struct zf_query *query, const struct zf_subtree *subtrees,
                            json_t *properties);
