/*
 * All that a node keeps in the file system: its socket, the lock beside it that makes the socket
 * this node's alone, perhaps a log, and perhaps their directory.
 */
#pragma once

#include "base/error.h"

struct zf_place;

/*
 * Takes the lock, replaces a socket that a killed node left, and listens. With a NULL `path` the
 * socket is the default one for `fabric` and `node`.
 */
struct zf_place *zf_place_claim(const char *path, const char *fabric, const char *node,
                                struct zf_error *error);

/* Removes what is the node's own, and frees `place`. */
void zf_place_release(struct zf_place *place);

/* The socket's absolute path, and the descriptor that listens on it. */
const char *zf_place_path(const struct zf_place *place);
int zf_place_listener(const struct zf_place *place);

/*
 * Lets other accounts reach the socket, or no longer. It opens the directory too, if that is zfab's
 * own; a directory stays open, since other nodes may share it.
 */
void zf_place_set_open(const struct zf_place *place, bool open);

/* Opens the log beside the socket for appending. Returns -1 on failure. */
int zf_place_open_log(struct zf_place *place, struct zf_error *error);
