#include "control/api/place.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/sleep.h"
#include "control/protocol/socket.h"

/* A lock file holds this and a process ID, then LOG_MARK if the log beside it is a node's. */
#define LOCK_MARK "zfab "
#define LOG_MARK " log"

/* A node that was just killed keeps its lock until the kernel has torn it down. */
#define BUSY_PAUSE (5 * ZF_MILLISECOND)

enum {
    LOCK_ATTEMPTS = 100
};

struct zf_place {
    char *path;
    char *directory;
    char *lock_path;
    char *log_path;
    int lock;
    int listener;
    struct stat socket_status;
    bool in_runtime_directory;
    bool made_directory;
    bool owns_log;
};

enum attempt {
    LOCKED,
    REFUSED,
    BUSY,
    TRY_AGAIN, /* a node that was leaving took the file or the directory with it */
};

static bool still_names(const char *path, const struct stat *file)
{
    struct stat now;

    return lstat(path, &now) == 0 && now.st_dev == file->st_dev && now.st_ino == file->st_ino;
}

static enum attempt prepare_directory(struct zf_place *place, struct zf_error *error)
{
    if (mkdir(place->directory, 0700) == 0) {
        place->made_directory = true;
    } else if (errno != EEXIST) {
        zf_error_set(error, "cannot make the directory %s: %s", place->directory, strerror(errno));
        return REFUSED;
    }
    if (place->in_runtime_directory && !zf_runtime_directory_check(place->directory, error))
        return access(place->directory, F_OK) == 0 ? REFUSED : TRY_AGAIN;
    return LOCKED;
}

static enum attempt lock_file(struct zf_place *place, int fd, struct zf_error *error)
{
    char text[64] = "";
    struct stat status;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) == 0;
    bool busy = !locked && errno == EWOULDBLOCK;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        pread(fd, text, sizeof(text) - 1, 0) < 0 ||
        (status.st_size && strncmp(text, LOCK_MARK, strlen(LOCK_MARK)) != 0)) {
        zf_error_set(error, "%s is in the way, and is not a lock file of yours; move it away",
                     place->lock_path);
        return REFUSED;
    }
    if (busy) {
        zf_error_set(error,
                     "a fabric is already running on %s (process %ld); end it with 'zfab stop', "
                     "or give this one another --socket",
                     place->path, strtol(text + strlen(LOCK_MARK), NULL, 10));
        return BUSY;
    }
    if (!locked) {
        zf_error_set(error, "cannot lock %s; use a --socket on a local disk", place->lock_path);
        return REFUSED;
    }
    if (!still_names(place->lock_path, &status))
        return TRY_AGAIN;
    place->owns_log = strstr(text, LOG_MARK) != NULL;
    return LOCKED;
}

static enum attempt try_lock(struct zf_place *place, struct zf_error *error)
{
    enum attempt outcome = prepare_directory(place, error);
    if (outcome != LOCKED)
        return outcome;

    int fd = open(place->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0) {
        outcome = errno == ENOENT ? TRY_AGAIN : REFUSED;
        zf_error_set(error, "cannot make %s: %s", place->lock_path, strerror(errno));
        return outcome;
    }
    outcome = lock_file(place, fd, error);
    if (outcome == LOCKED)
        place->lock = fd;
    else
        close(fd);
    return outcome;
}

/* A full disk loses only the hints that the file holds: the lock itself is the kernel's. */
static void sign_lock(const struct zf_place *place)
{
    if (ftruncate(place->lock, 0) == 0 && lseek(place->lock, 0, SEEK_SET) == 0)
        dprintf(place->lock, LOCK_MARK "%d%s\n", getpid(), place->owns_log ? LOG_MARK : "");
}

static bool take_lock(struct zf_place *place, struct zf_error *error)
{
    enum attempt outcome = TRY_AGAIN;

    zf_error_set(error, "cannot lock %s: it keeps being replaced", place->lock_path);
    for (unsigned i = 0; i < LOCK_ATTEMPTS && outcome != LOCKED && outcome != REFUSED; i++) {
        if (outcome == BUSY)
            zf_sleep(BUSY_PAUSE);
        outcome = try_lock(place, error);
    }
    if (outcome == LOCKED)
        sign_lock(place);
    return outcome == LOCKED;
}

static bool remove_stale_socket(const char *path, struct zf_error *error)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode) || status.st_uid != geteuid())
        return zf_fail(error, "%s exists and is not a socket of yours; choose another --socket",
                       path);

    int fd = zf_socket_connect(path);
    if (fd < 0 && errno == ECONNREFUSED)
        return unlink(path) == 0 || zf_fail(error, "cannot replace %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return zf_fail(error, "another program is listening on %s; choose another --socket", path);
}

static bool start_listening(struct zf_place *place, struct zf_error *error)
{
    place->listener = zf_socket_listen(place->path);
    if (place->listener < 0)
        return zf_fail(error, "cannot listen on %s: %s", place->path,
                       errno == ENAMETOOLONG ? "the file's name is too long for a socket; keep it "
                                               "to 80 bytes"
                                             : strerror(errno));
    lstat(place->path, &place->socket_status);
    return true;
}

struct zf_place *zf_place_claim(const char *path, const char *fabric, const char *node,
                                struct zf_error *error)
{
    struct zf_place *place = zf_alloc(1, sizeof(*place));
    char *given = path ? zf_strdup(path) : zf_socket_default(fabric, node);

    place->path = zf_path_absolute(given);
    free(given);
    place->directory = zf_path_directory(place->path);
    place->lock_path = zf_format("%s.lock", place->path);
    place->log_path = zf_format("%s.log", place->path);
    place->in_runtime_directory = !path;
    place->lock = place->listener = -1;
    if (take_lock(place, error) && remove_stale_socket(place->path, error) &&
        start_listening(place, error))
        return place;
    zf_place_release(place);
    return NULL;
}

/* The built-in runtime directory is always some node's making, so the last to leave removes it. */
static bool may_remove_directory(const struct zf_place *place)
{
    return place->made_directory ||
           (place->in_runtime_directory && place->lock >= 0 && !getenv("ZFAB_RUNTIME_DIR"));
}

void zf_place_release(struct zf_place *place)
{
    struct stat lock_status;

    if (place->listener >= 0) {
        if (still_names(place->path, &place->socket_status))
            unlink(place->path);
        close(place->listener);
    }
    if (place->lock >= 0) {
        /* If someone removed the lock, these names may now be another node's. */
        if (fstat(place->lock, &lock_status) == 0 && still_names(place->lock_path, &lock_status)) {
            if (place->owns_log)
                unlink(place->log_path);
            unlink(place->lock_path);
        }
        close(place->lock);
    }
    if (may_remove_directory(place))
        rmdir(place->directory);
    free(place->path);
    free(place->directory);
    free(place->lock_path);
    free(place->log_path);
    free(place);
}

const char *zf_place_path(const struct zf_place *place)
{
    return place->path;
}

int zf_place_listener(const struct zf_place *place)
{
    return place->listener;
}

/* Only if `path` still names `file` itself: where others can write, it may be a link by now. */
static bool change_mode(const char *path, const struct stat *file, mode_t mode)
{
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat found;

    if (fd < 0)
        return false;

    char *handle = zf_format("/proc/self/fd/%d", fd);
    bool changed = fstat(fd, &found) == 0 && found.st_dev == file->st_dev &&
                   found.st_ino == file->st_ino && chmod(handle, mode) == 0;
    free(handle);
    close(fd);
    return changed;
}

static bool open_directory(const struct zf_place *place)
{
    char *runtime = zf_runtime_directory();
    bool ours = place->made_directory || place->in_runtime_directory ||
                strcmp(place->directory, runtime) == 0;
    struct stat status;

    free(runtime);
    if (stat(place->directory, &status) != 0)
        return false;
    if (ours && !(status.st_mode & 077))
        return change_mode(place->directory, &status, 0755);
    return status.st_mode & (S_IXGRP | S_IXOTH);
}

void zf_place_set_open(const struct zf_place *place, bool open)
{
    if (!change_mode(place->path, &place->socket_status, open ? 0666 : 0600))
        zf_log(ZF_LOG_WARNING, "cannot change the mode of %s", place->path);
    else if (open && !open_directory(place))
        zf_log(ZF_LOG_WARNING,
               "the bridges' users cannot enter %s; give it mode 0755, or use another --socket",
               place->directory);
}

int zf_place_open_log(struct zf_place *place, struct zf_error *error)
{
    if (place->owns_log)
        unlink(place->log_path);

    int fd = open(place->log_path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        zf_error_set(error, "cannot make the log %s: %s; name another with --log", place->log_path,
                     strerror(errno));
    place->owns_log = fd >= 0;
    sign_lock(place);
    return fd;
}
