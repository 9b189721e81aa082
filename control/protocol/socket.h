/* Where nodes' sockets are, and who may be at their other end. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <sys/socket.h>

#include "base/error.h"

#define ZF_SOCKET_SUFFIX ".sock"
#define ZF_ROOTS_RUNTIME_DIRECTORY "/run/zfab"

/* A path that takes no heap. One that is too long is cut, to a length that the kernel refuses. */
struct zf_file_path {
    char text[PATH_MAX + 1];
};

/* `option` if it is not NULL, else ZFAB_SOCKET, else NULL. */
const char *zf_socket_chosen(const char *option);

/*
 * $ZFAB_RUNTIME_DIR, else /run/zfab for root and /tmp/zfab-UID for others. It does not follow the
 * login session, so that a shell, cron and systemd all find the same fabrics. Free it.
 */
char *zf_runtime_directory(void);
void zf_runtime_directory_into(struct zf_file_path *directory);

/* False unless `path` is a directory of this user's, in which no other can write. */
bool zf_runtime_directory_check(const char *path, struct zf_error *error);

/*
 * Where to look for nodes when this user runs none: $ZFAB_RUNTIME_DIR, or else root's. NULL unless
 * that is another user's, and only that one can write in it.
 */
const char *zf_shared_runtime_directory(void);

/* For scandir() on that directory. */
int zf_is_socket_file(const struct dirent *entry);

/* The default socket of a fabric's node, whose name may be "". Free it. */
char *zf_socket_default(const char *fabric, const char *node);

/* `path` from the root. Free it. */
char *zf_path_absolute(const char *path);

/* All of `path` before its last part, or ".". Free it. */
char *zf_path_directory(const char *path);
void zf_path_directory_into(const char *path, struct zf_file_path *directory);

/*
 * Both return a non-blocking socket, or -1 with errno set. Only the last part of `path` has to fit
 * a socket address.
 */
int zf_socket_connect(const char *path);
int zf_socket_listen(const char *path);

/* The process at the other end. If that is unknown, its user is nobody's. */
struct ucred zf_socket_peer(int fd);
