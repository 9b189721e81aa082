/* The life of a mount. A process has one, and starts no thread before it. */
#pragma once

#include "control/mount/tree.h"

struct zf_client;
struct zf_mount;

/* The full path of `folder`, for free(); or NULL if it is not an empty folder. */
char *zf_mount_point(const char *folder, struct zf_error *error);

/*
 * Mounts every subtree on `point`, and starts to serve them. From here on SIGINT, SIGTERM and
 * SIGHUP are the mount's. The arguments must outlast it.
 */
struct zf_mount *zf_mount_start(const char *point, const struct zf_mount_options *options,
                                struct zf_error *error);

/*
 * Serves until it is unmounted, a signal comes or `node` hangs up; then unmounts and frees it.
 * False if the node went, or changes in mappings could not be written.
 */
bool zf_mount_serve(struct zf_mount *mount, struct zf_client *node, struct zf_error *error);
