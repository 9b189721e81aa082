#include "control/protocol/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"

enum {
    NAME_KEPT = 28, /* two names and their digests must fit a socket address */
    BACKLOG = 512,
};

static const char *environment(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

const char *zf_socket_chosen(const char *option)
{
    return option ? option : environment("ZFAB_SOCKET");
}

void zf_runtime_directory_into(struct zf_file_path *directory)
{
    const char *chosen = environment("ZFAB_RUNTIME_DIR");

    if (!chosen && geteuid() == 0 && access("/run", W_OK) == 0)
        chosen = ZF_ROOTS_RUNTIME_DIRECTORY;
    if (chosen)
        snprintf(directory->text, sizeof(directory->text), "%s", chosen);
    else
        snprintf(directory->text, sizeof(directory->text), "/tmp/zfab-%u", geteuid());
}

char *zf_runtime_directory(void)
{
    struct zf_file_path directory;

    zf_runtime_directory_into(&directory);
    return zf_strdup(directory.text);
}

bool zf_runtime_directory_check(const char *path, struct zf_error *error)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return zf_fail(error, "cannot use %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022))
        return zf_fail(
            error,
            "%s is not a directory of yours with mode 0700 or 0755; put that right, or set "
            "ZFAB_RUNTIME_DIR to one that is",
            path);
    return true;
}

const char *zf_shared_runtime_directory(void)
{
    const char *chosen = environment("ZFAB_RUNTIME_DIR");
    const char *path = chosen ? chosen : ZF_ROOTS_RUNTIME_DIRECTORY;
    struct stat status;

    bool shared = geteuid() != 0 && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
                  status.st_uid != geteuid() && (status.st_mode & 077) == 055;
    return shared ? path : NULL;
}

int zf_is_socket_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && strcmp(suffix, ZF_SOCKET_SUFFIX) == 0;
}

/* A name that is long, or unfit for a file, keeps its plain start and gains a digest. */
static char *file_name(const char *name)
{
    size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    uint64_t digest = 0;

    if (!name[plain] && plain <= NAME_KEPT)
        return zf_strdup(name);
    for (const char *at = name; *at; at++)
        digest = zf_mix64(digest + (uint8_t)*at);
    return zf_format("%.*s+%08" PRIx32, (int)ZF_MIN(plain, NAME_KEPT), name, (uint32_t)digest);
}

char *zf_socket_default(const char *fabric, const char *node)
{
    char *directory = zf_runtime_directory();
    char *first = file_name(fabric);
    char *second = file_name(node);
    char *path =
        zf_format("%s/%s%s%s" ZF_SOCKET_SUFFIX, directory, first, *node ? "@" : "", second);

    free(directory);
    free(first);
    free(second);
    return path;
}

char *zf_path_absolute(const char *path)
{
    char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = current ? zf_format("%s/%s", current, path) : zf_strdup(path);

    free(current);
    return absolute;
}

void zf_path_directory_into(const char *path, struct zf_file_path *directory)
{
    const char *slash = strrchr(path, '/');

    snprintf(directory->text, sizeof(directory->text), "%.*s",
             slash && slash != path ? (int)(slash - path) : 1, slash ? path : ".");
}

char *zf_path_directory(const char *path)
{
    struct zf_file_path directory;

    zf_path_directory_into(path, &directory);
    return zf_strdup(directory.text);
}

/* Closes `fd` without disturbing errno. */
static void close_quietly(int fd)
{
    int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
}

/* A long path is named through `*directory_fd`, which must stay open while the address is used. */
static bool make_address(const char *path, struct sockaddr_un *address, int *directory_fd)
{
    const size_t room = sizeof(address->sun_path);
    const char *slash = strrchr(path, '/');

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if ((size_t)snprintf(address->sun_path, room, "%s", path) < room)
        return true;
    if (slash) {
        struct zf_file_path directory;

        zf_path_directory_into(path, &directory);
        *directory_fd = open(directory.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*directory_fd < 0)
            return false;
        if ((size_t)snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *directory_fd, slash) <
            room)
            return true;
    }
    errno = ENAMETOOLONG;
    return false;
}

static bool bind_privately(int fd, const struct sockaddr_un *address)
{
    /* Linux gives the file the socket's own mode, so it is never open to others. */
    return fchmod(fd, 0600) == 0 &&
           bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
           listen(fd, BACKLOG) == 0;
}

static bool connect_to(int fd, const struct sockaddr_un *address)
{
    return connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;
}

static int open_socket(const char *path, bool (*join)(int fd, const struct sockaddr_un *address))
{
    struct sockaddr_un address;
    int directory_fd = -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && !(make_address(path, &address, &directory_fd) && join(fd, &address))) {
        close_quietly(fd);
        fd = -1;
    }
    close_quietly(directory_fd);
    return fd;
}

int zf_socket_connect(const char *path)
{
    return open_socket(path, connect_to);
}

int zf_socket_listen(const char *path)
{
    return open_socket(path, bind_privately);
}

struct ucred zf_socket_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof(peer);

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}
