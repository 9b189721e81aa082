#include "control/client/find.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/api/socket.h"

#define HOW_TO_START "start one with 'zfab run FILE --detach'"

/* Where anyone may make files, another user's socket may be an impostor's. */
static bool may_trust(const char *path, uid_t owner)
{
    char *directory = zf_path_directory(path);
    struct stat status;
    bool guarded = stat(directory, &status) == 0 && !(status.st_mode & S_IWOTH) &&
                   (status.st_uid == owner || status.st_uid == 0);

    free(directory);
    return guarded || owner == 0 || owner == geteuid() || geteuid() == 0;
}

static bool connect_chosen(const char *path, struct zf_found *found, struct zf_error *error)
{
    found->fd = zf_socket_connect(path);
    if (found->fd < 0) {
        found->absent = errno == ENOENT || errno == ECONNREFUSED;
        if (found->absent)
            return zf_fail(error, "no fabric is running on %s; " HOW_TO_START, path);
        if (errno == EACCES)
            return zf_fail(error,
                           "cannot connect to %s: Permission denied; a node lets in another user "
                           "only if a bridge has 'users' or 'group'",
                           path);
        return zf_fail(error, "cannot connect to %s: %s", path,
                       errno == EAGAIN ? "the node is not taking connections" : strerror(errno));
    }

    uid_t owner = zf_socket_peer(found->fd).uid;
    if (!may_trust(path, owner)) {
        close(found->fd);
        return zf_fail(error,
                       "%s belongs to another user (ID %u), and is in a directory that others can "
                       "write in; its owner can share it from one with mode 0755",
                       path, owner);
    }
    found->path = zf_strdup(path);
    return true;
}

static bool shares_our_network(pid_t pid)
{
    char *path = zf_format("/proc/%d/ns/net", pid);
    struct stat ours, theirs;
    bool known = stat("/proc/self/ns/net", &ours) == 0 && stat(path, &theirs) == 0;

    free(path);
    return known && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

struct sockets {
    char *paths; /* joined by commas; NULL if there is none */
    unsigned count;
};

static void add_socket(struct sockets *sockets, const char *path)
{
    char *longer = sockets->paths ? zf_format("%s, %s", sockets->paths, path) : zf_strdup(path);

    free(sockets->paths);
    sockets->paths = longer;
    sockets->count++;
}

/* Finds the live sockets in `directory`, and those of them that are in our network namespace. */
static void list_live(const char *directory, struct sockets *all, struct sockets *near)
{
    struct dirent **entries = NULL;
    int entry_count = scandir(directory, &entries, zf_is_socket_file, alphasort);

    for (int i = 0; i < entry_count; i++) {
        char *path = zf_format("%s/%s", directory, entries[i]->d_name);
        int fd = zf_socket_connect(path);
        bool too_busy = fd < 0 && errno == EAGAIN;

        if (fd >= 0 || too_busy)
            add_socket(all, path);
        /* One that cannot be asked may be near, and then no other must be taken for the only one.
         */
        if (too_busy || (fd >= 0 && shares_our_network(zf_socket_peer(fd).pid)))
            add_socket(near, path);
        if (fd >= 0)
            close(fd);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static bool connect_only(const char *directory, struct zf_found *found, struct zf_error *error)
{
    struct sockets all = {0}, near = {0};
    const char *shared = zf_shared_runtime_directory();
    bool has_own = access(directory, F_OK) == 0 && !(shared && strcmp(shared, directory) == 0);

    if (has_own && !zf_runtime_directory_check(directory, error))
        return false;
    if (has_own)
        list_live(directory, &all, &near);
    if (shared && !all.count)
        list_live(shared, &all, &near);
    found->absent = !all.count;
    if (!all.count)
        return zf_fail(error, "no fabric is running; " HOW_TO_START
                              ", or name its socket with --socket or ZFAB_SOCKET");

    const struct sockets *choice = near.count == 1 ? &near : &all;
    bool connected =
        choice->count == 1
            ? connect_chosen(choice->paths, found, error)
            : zf_fail(error, "%u fabrics are running; pick one with --socket or ZFAB_SOCKET: %s",
                      all.count, all.paths);
    free(all.paths);
    free(near.paths);
    return connected;
}

bool zf_find_node(const char *chosen, struct zf_found *found, struct zf_error *error)
{
    *found = (struct zf_found){.fd = -1};
    if (chosen)
        return connect_chosen(chosen, found, error);

    char *directory = zf_runtime_directory();
    bool connected = connect_only(directory, found, error);
    free(directory);
    return connected;
}
