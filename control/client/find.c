#include "control/client/find.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/api/socket.h"

#define HOW_TO_START "start one with 'zfab run FILE --detach'"

static bool connect_chosen(const char *path, struct zf_found *found, struct zf_error *error)
{
    found->fd = zf_socket_connect(path);
    if (found->fd < 0) {
        found->absent = errno == ENOENT || errno == ECONNREFUSED;
        if (found->absent)
            return zf_fail(error, "no fabric is running on %s; " HOW_TO_START, path);
        return zf_fail(error, "cannot connect to %s: %s", path,
                       errno == EAGAIN ? "the node is not taking connections" : strerror(errno));
    }

    uid_t owner = zf_socket_peer(found->fd).uid;
    if (owner != geteuid() && geteuid() != 0) {
        close(found->fd);
        return zf_fail(error, "%s belongs to another user (ID %u)", path, owner);
    }
    found->path = zf_strdup(path);
    return true;
}

static int is_socket_name(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && strcmp(suffix, ZF_SOCKET_SUFFIX) == 0;
}

static bool is_live(const char *path)
{
    int fd = zf_socket_connect(path);

    if (fd < 0)
        return errno == EAGAIN;
    close(fd);
    return true;
}

/* The paths of the live sockets in `directory`, joined by commas; NULL if there is none. */
static char *list_live(const char *directory, unsigned *count)
{
    struct dirent **entries = NULL;
    int entry_count = scandir(directory, &entries, is_socket_name, alphasort);
    char *list = NULL;

    for (int i = 0; i < entry_count; i++) {
        char *path = zf_format("%s/%s", directory, entries[i]->d_name);

        if (is_live(path)) {
            char *longer = list ? zf_format("%s, %s", list, path) : zf_strdup(path);

            free(list);
            list = longer;
            ++*count;
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
    return list;
}

static bool connect_only(const char *directory, struct zf_found *found, struct zf_error *error)
{
    unsigned count = 0;

    if (access(directory, F_OK) == 0 && !zf_runtime_directory_check(directory, error))
        return false;

    char *list = list_live(directory, &count);
    found->absent = !list;
    if (!list)
        return zf_fail(error, "no fabric is running; " HOW_TO_START
                              ", or name its socket with --socket or ZFAB_SOCKET");

    bool connected =
        count == 1
            ? connect_chosen(list, found, error)
            : zf_fail(error, "%u fabrics are running; pick one with --socket or ZFAB_SOCKET: %s",
                      count, list);
    free(list);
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
