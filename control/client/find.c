#include "control/client/find.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/no_memory.h"
#include "control/protocol/socket.h"

#define HOW_TO_START "start one with 'zfab run FILE --detach'"

/* Where anyone may make files, another user's socket may be an impostor's. */
static bool may_trust(const char *path, uid_t owner)
{
    struct zf_file_path directory;
    struct stat status;

    zf_path_directory_into(path, &directory);

    bool guarded = stat(directory.text, &status) == 0 && !(status.st_mode & S_IWOTH) &&
                   (status.st_uid == owner || status.st_uid == 0);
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
    found->path = strdup(path);
    if (!found->path)
        close(found->fd);
    return found->path || zf_fail_no_memory(error);
}

static bool shares_our_network(pid_t pid)
{
    char path[sizeof("/proc/-2147483648/ns/net")];
    struct stat ours, theirs;

    snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
    return stat("/proc/self/ns/net", &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

struct sockets {
    struct zf_file_path paths; /* joined by commas, as many as fit */
    unsigned count;
};

static void add_socket(struct sockets *sockets, const char *path)
{
    size_t used = strlen(sockets->paths.text);

    snprintf(sockets->paths.text + used, sizeof(sockets->paths.text) - used, "%s%s",
             sockets->count++ ? ", " : "", path);
}

/*
 * Finds the live sockets in `directory`, and those of them that are in our network namespace. False
 * if the heap ran out.
 */
static bool list_live(const char *directory, struct sockets *all, struct sockets *near)
{
    struct dirent **entries = NULL;
    int entry_count = scandir(directory, &entries, zf_is_socket_file, alphasort);

    if (entry_count < 0)
        return errno != ENOMEM;
    for (int i = 0; i < entry_count; i++) {
        char path[PATH_MAX];
        bool fits = snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name) < PATH_MAX;

        free(entries[i]);
        if (!fits)
            continue;

        int fd = zf_socket_connect(path);
        bool too_busy = fd < 0 && errno == EAGAIN;

        if (fd >= 0 || too_busy)
            add_socket(all, path);
        /*
         * One that cannot be asked may be near, and then no other must be taken for the only one.
         */
        if (too_busy || (fd >= 0 && shares_our_network(zf_socket_peer(fd).pid)))
            add_socket(near, path);
        if (fd >= 0)
            close(fd);
    }
    free(entries);
    return true;
}

static bool connect_only(const char *directory, struct zf_found *found, struct zf_error *error)
{
    struct sockets all = {0}, near = {0};
    const char *shared = zf_shared_runtime_directory();
    bool has_own = access(directory, F_OK) == 0 && !(shared && strcmp(shared, directory) == 0);

    if (has_own && !zf_runtime_directory_check(directory, error))
        return false;
    if ((has_own && !list_live(directory, &all, &near)) ||
        (shared && !all.count && !list_live(shared, &all, &near)))
        return zf_fail_no_memory(error);
    found->absent = !all.count;
    if (!all.count)
        return zf_fail(error, "no fabric is running; " HOW_TO_START
                              ", or name its socket with --socket or ZFAB_SOCKET");

    const struct sockets *choice = near.count == 1 ? &near : &all;
    if (choice->count == 1)
        return connect_chosen(choice->paths.text, found, error);
    return zf_fail(error, "%u fabrics are running; pick one with --socket or ZFAB_SOCKET: %s",
                   all.count, all.paths.text);
}

bool zf_find_node(const char *chosen, struct zf_found *found, struct zf_error *error)
{
    *found = (struct zf_found){.fd = -1};
    if (chosen)
        return connect_chosen(chosen, found, error);

    struct zf_file_path directory;
    zf_runtime_directory_into(&directory);
    return connect_only(directory.text, found, error);
}
