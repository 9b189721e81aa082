/*
 * All that a handler can learn of the node. It asks over the node's socket, as a command would,
 * takes every key out, and keeps each answer for ZF_HTTP_FRESH, so requests cost the control thread
 * little however many they are.
 *
 * Results are borrowed: do not change or release them. They last until the handler returns. NULL
 * comes with the cause in `error`, and zf_http_failure_status() gives the status that fits it.
 */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "base/error.h"

#define ZF_HTTP_FRESH (400 * ZF_MILLISECOND)

struct zf_http_source;

/* The array that `zfab show TOPIC [COMPONENT] --json` prints. `component` may be NULL. */
const json_t *zf_http_show(struct zf_http_source *source, const char *topic, const char *component,
                           struct zf_error *error);

/* The result of the call `status`. */
const json_t *zf_http_status(struct zf_http_source *source, struct zf_error *error);

/* The running file as `zfab check --json` prints it, without keys or this machine's paths. */
const json_t *zf_http_topology(struct zf_http_source *source, struct zf_error *error);

/*
 * A component's Control Space as layout/dump.h describes it, with "hidden" for each key. It is read
 * directly if the component is on this node, and otherwise in band.
 */
const json_t *zf_http_control(struct zf_http_source *source, const char *component,
                              struct zf_error *error);

/*
 * Up to 4096 bytes of Control Space, as they are. The caller must pass on only fields that it picks
 * by name, and none that holds a key.
 */
bool zf_http_read(struct zf_http_source *source, const char *component, bool out_of_band,
                  uint64_t address, void *bytes, size_t size, struct zf_error *error);

/* When `answer`, one of the results above, came from the node, by zf_now(). */
uint64_t zf_http_taken(const struct zf_http_source *source, const json_t *answer);

/* For the last NULL: 404 if there is no such topic or component, and otherwise 503. */
unsigned zf_http_failure_status(const struct zf_http_source *source);
