/* The node's log of events, fetched once or followed. */
#pragma once

#include "control/client/client.h"

/* Appends the entries later than `*after`, and moves that on. `component` may be NULL for all. */
bool zf_fetch_events(struct zf_client *client, const char *component, json_int_t *after,
                     json_t *rows, struct zf_error *note, struct zf_error *error);

/* Prints the log, then each new entry, until the node goes or the output fails. */
bool zf_follow_events(struct zf_client *client, const char *component, bool as_json,
                      struct zf_error *error);
