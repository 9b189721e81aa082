#include "control/io/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/durable.h"
#include "base/text.h"
#include "dataplane/media/file.h"

#define HOW_TO_MAKE \
    "make it with 'truncate -s 1G FILE', or write the unit as {file: FILE, size: 1GiB}"

/* The kernel reports a lost write once to all the copies of a descriptor, so they sync in turn. */
struct zf_backing_common {
    _Atomic unsigned holders;
    unsigned lockers;
    pthread_mutex_t syncing;
    int lost; /* the errno of a sync that failed */
};

static void join(struct zf_backing *backing, struct zf_backing_common *common)
{
    if (!common) {
        common = zf_alloc(1, sizeof(*common));
        pthread_mutex_init(&common->syncing, NULL);
    }
    common->holders++;
    common->lockers++;
    backing->common = common;
}

/* Without O_NONBLOCK, opening a FIFO would wait for its other end. */
static bool open_file(struct zf_backing *backing, bool may_make, struct zf_error *error)
{
    int flags = O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (backing->read_only ? O_RDONLY : O_RDWR);

    backing->fd = open(backing->path, flags | (may_make ? O_CREAT : 0), 0600);
    if (backing->fd >= 0)
        return true;
    if (errno == ENOENT && !may_make)
        return zf_fail(error, "does not exist; " HOW_TO_MAKE);
    return zf_fail(error, "cannot be opened (%s); %s", strerror(errno),
                   !backing->read_only && (errno == EACCES || errno == EROFS)
                       ? "let this account write it, or give the unit 'read_only: true'"
                       : "name a file in a folder that exists");
}

static bool lock(const struct zf_backing *backing, struct zf_error *error)
{
    if (flock(backing->fd, (backing->read_only ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return zf_fail(error, "is in use, locked by another node, unit or memory; stop that, or "
                              "name another file");
    return zf_fail(error, "cannot be locked (%s); put it on a local disk", strerror(errno));
}

/* Its folder is synced too, or a flushed write could be lost with the name of its file. */
static bool give_size(struct zf_backing *backing, uint64_t size, struct zf_error *error)
{
    int cause = ftruncate(backing->fd, (off_t)size) != 0 || fsync(backing->fd) != 0
                    ? errno
                    : zf_sync_directory_of(backing->path);

    backing->size = size;
    return !cause || zf_fail(error,
                             "cannot be given its size (%s); make the unit smaller, or put "
                             "it on another disk",
                             strerror(cause));
}

static bool check_size(const struct zf_backing *backing, const struct zf_logical_unit_spec *spec,
                       struct zf_error *error)
{
    return !spec->size || spec->size == backing->size ||
           zf_fail(error, "has %s, not %s; correct or remove the unit's 'size'",
                   zf_size_text(backing->size).text, zf_size_text(spec->size).text);
}

/* A host can write any bytes, so a 'size' has to keep it from making a file unfit. */
static bool check_origin(const struct zf_backing *backing, const struct zf_logical_unit_spec *spec,
                         struct zf_error *error)
{
    uint8_t bytes[ZF_MEDIA_HEADER_BYTES];
    struct zf_media_header header;
    struct zf_error unlike;

    if (spec->size || spec->read_only || zf_backing_read(backing, 0, bytes, sizeof(bytes)) != 0 ||
        !zf_media_header_decode(bytes, &header, &unlike) ||
        header.data_at + header.size != backing->size)
        return true;
    return zf_fail(error,
                   "is a memory's media file, which a write would damage; name another, or give "
                   "the unit 'size: %llu' to use it anyway",
                   (unsigned long long)backing->size);
}

bool zf_backing_open(struct zf_backing *backing, const char *path,
                     const struct zf_logical_unit_spec *spec, struct zf_error *error)
{
    bool may_make = spec->size && !spec->read_only;
    struct stat status;

    *backing = (struct zf_backing){.path = zf_strdup(path), .read_only = spec->read_only};
    join(backing, NULL);
    /* A limit on file sizes is to fail the call, not end the node. */
    signal(SIGXFSZ, SIG_IGN);
    if (!open_file(backing, may_make, error) || !lock(backing, error))
        return false;
    if (fstat(backing->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return zf_fail(error, "is not a regular file; name another");
    backing->size = (uint64_t)status.st_size;
    if (!backing->size)
        return may_make ? give_size(backing, spec->size, error)
                        : zf_fail(error, "is empty; " HOW_TO_MAKE);
    return check_size(backing, spec, error) && check_origin(backing, spec, error);
}

static bool may_write_folder_of(const char *path)
{
    char *copy = zf_strdup(path);
    bool may = faccessat(AT_FDCWD, dirname(copy), W_OK | X_OK, AT_EACCESS) == 0;

    free(copy);
    return may;
}

bool zf_backing_would_be_made(const char *path, const struct zf_logical_unit_spec *spec)
{
    struct stat status;

    if (!spec->size || spec->read_only)
        return false;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) && !status.st_size;
    return errno == ENOENT && may_write_folder_of(path);
}

bool zf_backing_share(struct zf_backing *backing, const struct zf_backing *former, const char *path,
                      const struct zf_logical_unit_spec *spec, struct zf_error *error)
{
    *backing = (struct zf_backing){-1, zf_strdup(path), former->size, former->read_only};
    join(backing, former->common);
    if (strcmp(path, former->path) != 0 || spec->read_only != former->read_only)
        return zf_fail(error,
                       "would change a unit that hosts may have open; add it at the end of "
                       "'units', or remove the unit with one apply and add it with the next");
    backing->fd = fcntl(former->fd, F_DUPFD_CLOEXEC, 0);
    if (backing->fd < 0)
        return zf_fail(error, "cannot be opened (%s)", strerror(errno));
    return check_size(backing, spec, error);
}

void zf_backing_unlock(struct zf_backing *backing)
{
    if (backing->common && --backing->common->lockers == 0 && backing->fd >= 0)
        flock(backing->fd, LOCK_UN);
}

void zf_backing_close(struct zf_backing *backing)
{
    if (backing->common && --backing->common->holders == 0) {
        pthread_mutex_destroy(&backing->common->syncing);
        free(backing->common);
    }
    if (backing->path && backing->fd >= 0)
        close(backing->fd);
    free(backing->path);
    *backing = (struct zf_backing){.fd = -1};
}

static int check(const struct zf_backing *backing)
{
    struct stat status;

    if (fstat(backing->fd, &status) != 0)
        return errno;
    return status.st_nlink && (uint64_t)status.st_size >= backing->size ? 0 : ESTALE;
}

int zf_backing_read(const struct zf_backing *backing, uint64_t offset, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(backing->fd, bytes + done, size - done, (off_t)(offset + done));

        if (count <= 0)
            return count ? errno : ESTALE;
        done += (size_t)count;
    }
    return 0;
}

int zf_backing_write(const struct zf_backing *backing, uint64_t offset, const uint8_t *bytes,
                     size_t size)
{
    int cause = check(backing);

    for (size_t done = 0; !cause && done < size;) {
        ssize_t count = pwrite(backing->fd, bytes + done, size - done, (off_t)(offset + done));

        if (count <= 0)
            return count ? errno : ENOSPC;
        done += (size_t)count;
    }
    return cause;
}

int zf_backing_sync(struct zf_backing *backing)
{
    struct zf_backing_common *common = backing->common;

    if (backing->read_only)
        return 0;
    pthread_mutex_lock(&common->syncing);
    if (!common->lost && fdatasync(backing->fd) != 0)
        common->lost = errno;

    int lost = common->lost;
    pthread_mutex_unlock(&common->syncing);
    return lost ? lost : check(backing);
}
