/* The rows of `zfab show`, for the commands that read them. */
#pragma once

#include "control/client/client.h"

/*
 * Every page of a topic of `zfab show`, as one new array; or NULL. `component` may be NULL, and so
 * may `note`, which is otherwise set if the node says what the rows leave out.
 */
json_t *zf_fetch_rows(struct zf_client *client, const char *topic, const char *component,
                      struct zf_error *note, struct zf_error *error);

/* The same for those who ask again and again: in pages so short that the node's work goes on. */
json_t *zf_poll_rows(struct zf_client *client, const char *topic, struct zf_error *error);

/* A new object that finds each row by its text under `key`. */
json_t *zf_rows_by(const json_t *rows, const char *key);

/* The same for the rows of `links`, by either end. */
json_t *zf_links_by_end(const json_t *links);
