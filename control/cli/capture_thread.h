/* `run --capture`: a capture on a thread of the node's own process, for the node's whole life. */
#pragma once

#include "control/node/node.h"

struct zf_capture_thread;

/* Changes `options`, so that the node is tapped before its first packet. */
struct zf_capture_thread *zf_capture_thread_create(const char *path,
                                                   struct zf_node_options *options);

/* Once the node has started. Only this touches the file, so a failed start leaves it alone. */
bool zf_capture_thread_start(struct zf_capture_thread *thread, struct zf_error *error);

/* Once the node has stopped: writes the rest, and frees it. False if it could not be written. */
bool zf_capture_thread_finish(struct zf_capture_thread *thread);
