#include "control/cli/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/output.h"
#include "control/library/io.h"

#define IN_MEMORY_MAX (64 * ZF_MIB)
/* The disk may hold units too, whose sparse files must not find it full. */
#define KEEP_FREE (256 * ZF_MIB)

struct spool {
    int fd;
    uint64_t size;
    const char *folder; /* NULL while it is in memory */
};

static bool fail_to_hold(const struct spool *spool, int cause, struct zf_error *error)
{
    return zf_fail(error,
                   "cannot hold the input in %.200s until it ends (%s); set TMPDIR to a folder "
                   "with room, or use --stream",
                   spool->folder ? spool->folder : "memory", strerror(cause));
}

/* Not every file system has O_TMPFILE. */
static int open_nameless(const char *folder)
{
    char *path = zf_format("%s/zfab-input-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC), cause = errno;

    if (fd >= 0)
        unlink(path);
    free(path);
    errno = cause;
    return fd;
}

static bool move_to_disk(struct spool *spool, struct zf_error *error)
{
    const char *chosen = getenv("TMPDIR");
    int former = spool->fd;

    spool->folder = chosen && *chosen ? chosen : "/var/tmp";
    spool->fd = open_nameless(spool->folder);

    bool moved = spool->fd >= 0;
    for (off_t at = 0; moved && (uint64_t)at < spool->size;)
        moved = sendfile(spool->fd, former, &at, spool->size - at) > 0;
    if (!moved)
        fail_to_hold(spool, errno, error);
    close(former);
    return moved;
}

static bool is_nearly_full(int fd)
{
    struct statvfs disk;

    return fstatvfs(fd, &disk) == 0 && disk.f_blocks &&
           (uint64_t)disk.f_bavail * disk.f_frsize < KEEP_FREE;
}

static bool append(struct spool *spool, const uint8_t *bytes, size_t size, struct zf_error *error)
{
    if (!spool->folder && spool->size + size > IN_MEMORY_MAX && !move_to_disk(spool, error))
        return false;
    if (spool->folder && is_nearly_full(spool->fd))
        return fail_to_hold(spool, ENOSPC, error);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(spool->fd, bytes + done, size - done);

        if (count <= 0)
            return fail_to_hold(spool, count ? errno : ENOSPC, error);
        done += count;
    }
    spool->size += size;
    return true;
}

static bool gather(struct spool *spool, struct zf_io *io, uint64_t offset, struct zf_error *error)
{
    static uint8_t bytes[ZF_MIB];
    uint64_t room = zf_io_size(io) - offset;

    for (;;) {
        if (zf_io_await_input(io, STDIN_FILENO))
            return zf_fail(error, "%s", zf_last_error());

        ssize_t got = read(STDIN_FILENO, bytes, sizeof(bytes));
        if (got == 0)
            return true;
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (got < 0)
            return zf_fail(error, "cannot read the input: %s", strerror(errno));
        if ((uint64_t)got > room - spool->size)
            return zf_fail(error,
                           "the input goes past the end of unit '%s', which has room for %" PRIu64
                           " bytes at offset %" PRIu64,
                           zf_io_target(io), room, offset);
        if (!append(spool, bytes, got, error))
            return false;
    }
}

bool zf_spool_input(struct zf_io *io, uint64_t offset, struct zf_error *error)
{
    /* The transfer refuses these before it writes a byte. */
    if (!zf_io_is_writable(io) || offset > zf_io_size(io))
        return true;

    struct spool spool = {memfd_create("zfab-input", MFD_CLOEXEC)};
    if (isatty(STDIN_FILENO))
        zf_say("zfab: reading from the terminal; end with Ctrl-D");
    zf_widen_pipe(STDIN_FILENO);

    bool held =
        spool.fd < 0 ? fail_to_hold(&spool, errno, error) : gather(&spool, io, offset, error);
    if (held && (lseek(spool.fd, 0, SEEK_SET) != 0 || dup2(spool.fd, STDIN_FILENO) < 0))
        held = fail_to_hold(&spool, errno, error);
    if (spool.fd >= 0)
        close(spool.fd);
    if (!held) {
        const struct zf_error cause = *error;

        zf_error_set(error, "%s; 0 bytes were written", cause.text);
    }
    return held;
}
