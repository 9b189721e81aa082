#include "control/capture/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define RESERVE_AHEAD ZF_MIB
#define STOP_PATIENCE ZF_SECOND

enum {
    STOP_CHECK_MS = 50
};

bool zf_is_named_pipe(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static int open_path(const char *path, uint64_t patience, const atomic_bool *stop,
                     struct zf_error *error)
{
    for (uint64_t start = zf_now();; poll(NULL, 0, STOP_CHECK_MS)) {
        int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
        int cause = errno;

        if (fd >= 0)
            return fd;
        if (cause != ENXIO || !zf_is_named_pipe(path)) {
            zf_error_set(error, "cannot write to %s: %s", path, strerror(cause));
            return -1;
        }
        if (*stop || zf_now() - start >= patience) {
            zf_error_set(error, "nothing reads the pipe %s; start its reader first", path);
            return -1;
        }
    }
}

static bool prepare(struct zf_output *output, bool is_standard, struct zf_error *error)
{
    struct stat status;
    struct rlimit limit;

    if (isatty(output->fd))
        return zf_fail(error,
                       "a capture is binary, and %s is a terminal; name a file with -w, or "
                       "pipe it to 'zfab decode -'",
                       output->name);
    if (fstat(output->fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        output->stream_flags = fcntl(output->fd, F_GETFL);
        fcntl(output->fd, F_SETFL, output->stream_flags | O_NONBLOCK);
        return true;
    }
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        output->size_limit = limit.rlim_cur;
    if (is_standard) {
        output->size = status.st_size;
        output->may_cut = lseek(output->fd, 0, SEEK_CUR) == status.st_size;
        return true;
    }
    /* Packets hold R-Keys and data. A file system that has no modes is the user's own choice. */
    if (status.st_mode & 077 && fchmod(output->fd, 0600) != 0 && status.st_size)
        return zf_fail(error, "cannot make %s private: %s; remove it or name another file",
                       output->name, strerror(errno));
    output->may_cut = true;
    return ftruncate(output->fd, 0) == 0 ||
           zf_fail(error, "cannot empty %s: %s", output->name, strerror(errno));
}

bool zf_output_open(struct zf_output *output, const char *path, uint64_t patience,
                    const atomic_bool *stop, struct zf_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;

    *output = (struct zf_output){
        .name = is_standard ? "standard output" : path,
        .fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open_path(path, patience, stop, error),
        .stream_flags = -1,
        .size_limit = UINT64_MAX,
        .stop = stop,
    };
    if (output->fd < 0)
        return is_standard && zf_fail(error, "cannot use standard output: %s", strerror(errno));
    if (prepare(output, is_standard, error))
        return true;
    close(output->fd);
    output->fd = -1;
    return false;
}

/* Where the file system cannot reserve, a full disk shows only when a write fails. */
static bool reserve_until(struct zf_output *output, uint64_t end)
{
    if (end > output->size_limit) {
        errno = EFBIG;
        return false;
    }
    if (fallocate(output->fd, FALLOC_FL_KEEP_SIZE, (off_t)output->size,
                  (off_t)(end - output->size)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return false;
    output->reserved = end;
    return true;
}

bool zf_output_reserve(struct zf_output *output, uint64_t size)
{
    uint64_t end = output->size + size;

    return output->stream_flags >= 0 || end <= output->reserved ||
           reserve_until(output, end + RESERVE_AHEAD) || reserve_until(output, end);
}

bool zf_output_is_overdue(const struct zf_output *output)
{
    return output->give_up && zf_now() >= output->give_up;
}

bool zf_output_has_reader(struct zf_output *output)
{
    struct pollfd watched = {.fd = output->fd};

    if (output->stream_flags >= 0 && poll(&watched, 1, 0) > 0)
        output->hung_up = true;
    return !output->hung_up;
}

/* After the stop, a reader has one spell for the packets and another for the statistics. */
static bool await_room(struct zf_output *output)
{
    struct pollfd watched = {.fd = output->fd, .events = POLLOUT};

    if (*output->stop && !output->give_up)
        output->give_up = zf_now() + STOP_PATIENCE;
    poll(&watched, 1, STOP_CHECK_MS);
    return !output->give_up || zf_now() < output->give_up + STOP_PATIENCE;
}

/* Also gives back the space that was reserved. */
static bool cut_to_size(const struct zf_output *output)
{
    return !output->may_cut || ftruncate(output->fd, (off_t)output->size) == 0;
}

bool zf_output_write(struct zf_output *output, const uint8_t *bytes, size_t size,
                     struct zf_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(output->fd, bytes + done, size - done);

        if (written >= 0) {
            done += written;
        } else if (errno != EAGAIN && errno != EINTR) {
            output->hung_up = errno == EPIPE || errno == ECONNRESET;
            zf_error_set(error, "cannot write to %s: %s", output->name, strerror(errno));
            cut_to_size(output);
            return false;
        } else if (!await_room(output)) {
            return zf_fail(error, "the reader of %s has stopped reading", output->name);
        }
    }
    output->size += size;
    return true;
}

bool zf_output_close(struct zf_output *output, struct zf_error *error)
{
    if (output->fd < 0)
        return true;
    if (output->stream_flags >= 0)
        fcntl(output->fd, F_SETFL, output->stream_flags);
    cut_to_size(output);

    bool closed = close(output->fd) == 0;
    output->fd = -1;
    return closed || zf_fail(error, "cannot write to %s: %s", output->name, strerror(errno));
}
