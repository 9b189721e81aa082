#include "control/audit/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/log.h"
#include "base/sleep.h"
#include "control/audit/format.h"

#define RETRY_PAUSE (250 * ZF_MILLISECOND)
#define LOCK_PAUSE (5 * ZF_MILLISECOND)

enum {
    BATCH_MAX = 256 * 1024,
    LOCK_ATTEMPTS = 100,
};

struct zf_audit_file {
    char *path;
    int fd; /* the thread's */
    pthread_t thread;

    pthread_mutex_t lock; /* of the rest; never held during a call to the disk */
    pthread_cond_t stirred;
    bool closing;
    struct zf_error problem;
    size_t room;
    size_t size;
    char *waiting; /* the caller adds to its end while the thread writes its start */
};

static bool reopen(struct zf_audit_file *file)
{
    int fd =
        open(file->path, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);

    if (fd < 0)
        return false;
    if (file->fd >= 0)
        close(file->fd);
    file->fd = fd;
    zf_sync_directory_of(file->path);
    return true;
}

static bool follow_rotation(struct zf_audit_file *file)
{
    struct stat named, open;

    return (stat(file->path, &named) == 0 && fstat(file->fd, &open) == 0 &&
            named.st_dev == open.st_dev && named.st_ino == open.st_ino) ||
           reopen(file);
}

/* Only keeps nodes from taking each other's writes for torn lines, so it is not worth a stall. */
static void lock_briefly(int fd)
{
    for (unsigned i = 0; i < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) && errno == EAGAIN; i++)
        zf_sleep(LOCK_PAUSE);
}

/* What a crash or a full disk left of a line stays, but must not spoil the next. */
static bool end_torn_line(int fd)
{
    struct stat status;
    char last = '\n';

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
        pread(fd, &last, 1, status.st_size - 1) < 0)
        return false;
    return last == '\n' || write(fd, "\n", 1) == 1;
}

/* Returns the bytes of the lines that got through. Unless those are all, errno says why. */
static size_t write_lines(int fd, const char *lines, size_t size)
{
    size_t done = 0;
    ssize_t wrote;

    if (!end_torn_line(fd))
        return 0;
    while (done < size && (wrote = write(fd, lines + done, size - done)) > 0)
        done += wrote;
    /* One that lacks only its newline gets that as a torn line. */
    if (done && done < size && lines[done] == '\n')
        return done + 1;
    while (done && lines[done - 1] != '\n')
        done--;
    return done;
}

/* Returns the bytes that are done with, and sets `cause` to an errno or 0. */
static size_t store(struct zf_audit_file *file, size_t size, int *cause)
{
    if (!follow_rotation(file)) {
        *cause = errno;
        return 0;
    }
    lock_briefly(file->fd);

    size_t done = write_lines(file->fd, file->waiting, size);
    *cause = done < size ? errno : 0;
    flock(file->fd, LOCK_UN);
    /* After this failure the kernel may drop what it took, so that is written again. */
    if (done && fdatasync(file->fd) != 0 && errno != EINVAL) {
        *cause = errno;
        return 0;
    }
    return done;
}

static size_t batch_size(const struct zf_audit_file *file)
{
    size_t size = ZF_MIN(file->size, (size_t)BATCH_MAX);

    while (file->waiting[size - 1] != '\n')
        size++;
    return size;
}

static void tell_of_change(const struct zf_audit_file *file, int cause, int former_cause)
{
    if (cause && cause != former_cause)
        zf_log(ZF_LOG_ERROR, "cannot write the audit log %s: %s; entries wait in memory",
               file->path, strerror(cause));
    else if (!cause && former_cause)
        zf_log(ZF_LOG_INFO, "the audit log %s is being written again", file->path);
}

/* With the lock held, which it gives up meanwhile. Returns an errno or 0. */
static int store_batch(struct zf_audit_file *file, int former_cause)
{
    size_t size = batch_size(file);
    int cause;

    pthread_mutex_unlock(&file->lock);
    size_t done = store(file, size, &cause);
    tell_of_change(file, cause, former_cause);
    pthread_mutex_lock(&file->lock);

    file->size -= done;
    if (done)
        memmove(file->waiting, file->waiting + done, file->size);
    zf_error_set(&file->problem, "%s", cause ? strerror(cause) : "");
    return cause;
}

static void rest(struct zf_audit_file *file)
{
    const struct timespec until = zf_timespec(zf_now() + RETRY_PAUSE);

    while (!file->closing &&
           pthread_cond_clockwait(&file->stirred, &file->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

static void *keep_writing(void *context)
{
    struct zf_audit_file *file = context;
    sigset_t signals;
    int cause = 0;

    /* A limit on the file's size is then an error like any other. */
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_mutex_lock(&file->lock);
    while (file->size || !file->closing) {
        bool last_try = file->closing;

        if (!file->size) {
            pthread_cond_wait(&file->stirred, &file->lock);
            continue;
        }
        cause = store_batch(file, cause);
        if (cause && last_try)
            break;
        if (cause)
            rest(file);
    }
    pthread_mutex_unlock(&file->lock);
    return NULL;
}

/* The first line may be torn anywhere, or be the zeros that some file systems leave in a crash. */
static bool holds_something_else(int fd)
{
    char start[sizeof(ZF_AUDIT_LINE_START)] = "";
    struct stat status;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(fd, start, sizeof(start) - 1, 0) <= 0)
        return false;
    return strncmp(start, ZF_AUDIT_LINE_START, strcspn(start, "\n")) != 0;
}

static void release(struct zf_audit_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free(file->waiting);
    free(file->path);
    free(file);
}

static bool start(struct zf_audit_file *file, struct zf_error *error)
{
    if (!reopen(file))
        return zf_fail(error, "cannot open the audit log %s: %s; name another with --audit",
                       file->path, strerror(errno));
    if (holds_something_else(file->fd))
        return zf_fail(error, "%s is not an audit log; move it away, or name another with --audit",
                       file->path);

    int cause = pthread_create(&file->thread, NULL, keep_writing, file);
    return !cause || zf_fail(error, "cannot start the audit log's thread: %s", strerror(cause));
}

struct zf_audit_file *zf_audit_file_open(const char *path, size_t room, struct zf_error *error)
{
    struct zf_audit_file *file = zf_alloc(1, sizeof(*file));

    *file = (struct zf_audit_file){.path = zf_strdup(path),
                                   .fd = -1,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .stirred = PTHREAD_COND_INITIALIZER,
                                   .room = room,
                                   .waiting = zf_or_exit(malloc(room))};
    if (start(file, error))
        return file;
    release(file);
    return NULL;
}

bool zf_audit_file_append(struct zf_audit_file *file, const char *line, size_t length)
{
    pthread_mutex_lock(&file->lock);

    bool fits = length <= file->room - file->size;
    if (fits) {
        memcpy(file->waiting + file->size, line, length);
        file->size += length;
        pthread_cond_signal(&file->stirred);
    }
    pthread_mutex_unlock(&file->lock);
    return fits;
}

size_t zf_audit_file_backlog(struct zf_audit_file *file, struct zf_error *problem)
{
    pthread_mutex_lock(&file->lock);

    size_t size = file->size;
    *problem = file->problem;
    pthread_mutex_unlock(&file->lock);
    return size;
}

bool zf_audit_file_close(struct zf_audit_file *file)
{
    pthread_mutex_lock(&file->lock);
    file->closing = true;
    pthread_cond_signal(&file->stirred);
    pthread_mutex_unlock(&file->lock);
    pthread_join(file->thread, NULL);

    bool complete = !file->size;
    if (!complete) {
        zf_log(ZF_LOG_ERROR, "the audit log %s lacks these entries:", file->path);
        fwrite(file->waiting, 1, file->size, stderr);
    }
    release(file);
    return complete;
}
