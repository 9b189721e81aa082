/* Captures from a node in another process, for `zfab capture` and for Wireshark. */
#pragma once

#include "control/capture/capture.h"
#include "control/client/client.h"

/*
 * Adds to the arguments of the node's call `capture`. `option` is "interface", "port", "cid",
 * "opclass", "direction" or "buffer", and `value` is as the user typed it.
 */
bool zf_capture_select(json_t *request, const char *option, const char *value,
                       struct zf_error *error);

/*
 * Captures until a limit is reached, the node stops, or SIGINT, SIGTERM or SIGHUP comes. The file
 * is touched only once the node has agreed. It fills in the rest of `config`'s output.
 */
bool zf_capture_remote(struct zf_client *client, json_t *request, struct zf_capture_config config,
                       struct zf_error *error);
