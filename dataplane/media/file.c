#include "dataplane/media/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/durable.h"
#include "base/text.h"

/* Of each copy of the catalog, so that a hundred regions can be listed even on a full disk. */
#define CATALOG_RESERVE (32 * ZF_KIB)

static int write_all(int fd, const void *bytes, size_t size, uint64_t at)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(at + done));

        if (written < 0 && errno != EINTR)
            return errno;
        done += ZF_MAX(written, 0);
    }
    return 0;
}

static int reserve(int fd, uint64_t at, uint64_t size)
{
    while (fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)at, (off_t)size) != 0)
        if (errno != EINTR)
            return errno == EOPNOTSUPP ? 0 : errno;
    return 0;
}

static uint64_t copy_at(const struct zf_media_header *header, unsigned copy)
{
    return header->catalog_at + copy * header->catalog_room;
}

static int fill_new(int fd, uint64_t size)
{
    struct zf_media_header header = zf_media_header_new(size);
    uint8_t bytes[ZF_MEDIA_HEADER_BYTES];
    size_t catalog_size;
    uint8_t *catalog = zf_catalog_encode(&(struct zf_catalog){0}, 1, &catalog_size);
    int cause = ftruncate(fd, (off_t)(header.data_at + size)) != 0 ? errno : 0;

    zf_media_header_encode(&header, bytes);
    cause = cause ? cause : write_all(fd, bytes, sizeof(bytes), 0);
    for (unsigned copy = 0; !cause && copy < ZF_CATALOG_COPIES; copy++) {
        cause = reserve(fd, copy_at(&header, copy), CATALOG_RESERVE);
        cause = cause ? cause : write_all(fd, catalog, catalog_size, copy_at(&header, copy));
    }
    free(catalog);
    return cause || fsync(fd) == 0 ? cause : errno;
}

/* Never replaces a file: if another process has just made one, that one stands. */
static int name_new(const char *draft, const char *path)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) != 0 &&
        (errno == EEXIST || link(draft, path) != 0))
        return errno == EEXIST ? 0 : errno;
    return zf_sync_directory_of(path);
}

/* It gets its name only when it is whole, so that a crash leaves no file to be refused. */
static bool make_new(const char *path, uint64_t size, struct zf_error *error)
{
    char *draft = zf_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    int cause = fd < 0 ? errno : fill_new(fd, size);

    cause = cause ? cause : name_new(draft, path);
    if (fd >= 0) {
        unlink(draft);
        close(fd);
    }
    free(draft);
    return !cause || zf_fail(error, "cannot be made (%s); %s", strerror(cause),
                             cause == EFBIG ? "lift `ulimit -f`, or make the memory smaller"
                             : zf_errno_is_no_room(cause)
                                 ? "make room on its disk"
                                 : "name one in a folder that exists, and that you may write");
}

static bool lock(int fd, struct zf_error *error)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return zf_fail(error, "is in use, locked by another node or another memory; stop that, or "
                              "name another file");
    return zf_fail(error, "cannot be locked (%s); put it on a local disk", strerror(errno));
}

static bool read_header(struct zf_media_file *file, uint64_t size, struct zf_error *error)
{
    uint8_t bytes[ZF_MEDIA_HEADER_BYTES] = {0};
    struct stat status;

    if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return zf_fail(error, "is not a regular file; name another");
    if (pread(file->fd, bytes, sizeof(bytes), 0) < 0)
        return zf_fail(error, "cannot be read (%s)", strerror(errno));
    if (status.st_size < ZF_MEDIA_HEADER_BYTES)
        return zf_fail(error,
                       "has the wrong size: %lld bytes are too few for a zfab media file; restore "
                       "it from a copy, or remove it to start with empty media",
                       (long long)status.st_size);
    if (!zf_media_header_decode(bytes, &file->header, error))
        return false;

    uint64_t length = file->header.data_at + file->header.size;
    if ((uint64_t)status.st_size != length)
        return zf_fail(error,
                       "has the wrong size: it is %lld bytes long, but was made with %llu; restore "
                       "it from a copy",
                       (long long)status.st_size, (unsigned long long)length);
    return file->header.size == size ||
           zf_fail(error,
                   "has the wrong size: it holds %s of media, not %s; give the memory 'size: %s', "
                   "or another file",
                   zf_size_text(file->header.size).text, zf_size_text(size).text,
                   zf_size_text(file->header.size).text);
}

static uint8_t *read_copy(const struct zf_media_file *file, unsigned copy, size_t *size)
{
    uint8_t head[ZF_CATALOG_HEAD_BYTES];
    off_t at = (off_t)copy_at(&file->header, copy);

    *size = pread(file->fd, head, sizeof(head), at) == sizeof(head) ? zf_catalog_size(head) : 0;
    if (*size > file->header.catalog_room)
        *size = 0;

    uint8_t *bytes = zf_alloc(*size + 1, 1);
    if (pread(file->fd, bytes, *size, at) != (ssize_t)*size)
        *size = 0;
    return bytes;
}

static bool read_catalog(struct zf_media_file *file, struct zf_error *error)
{
    uint8_t *copies[ZF_CATALOG_COPIES];
    size_t sizes[ZF_CATALOG_COPIES];

    for (unsigned copy = 0; copy < ZF_CATALOG_COPIES; copy++) {
        copies[copy] = read_copy(file, copy, &sizes[copy]);

        uint64_t generation = zf_catalog_generation(copies[copy], sizes[copy]);
        if (generation > file->generation) {
            file->generation = generation;
            file->sound_copy = copy;
        }
    }

    bool read = file->generation ? zf_catalog_decode(copies[file->sound_copy],
                                                     sizes[file->sound_copy], &file->catalog, error)
                                 : zf_fail(error, "has a damaged catalog; restore it from a copy");
    for (unsigned copy = 0; copy < ZF_CATALOG_COPIES; copy++)
        free(copies[copy]);
    return read;
}

static bool open_checked(struct zf_media_file *file, uint64_t size, bool make,
                         struct zf_error *error)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

    file->fd = open(file->path, flags);
    if (file->fd < 0 && errno == ENOENT) {
        if (!make)
            return true;
        if (!make_new(file->path, size, error))
            return false;
        file->fd = open(file->path, flags);
    }
    if (file->fd < 0)
        return zf_fail(error, "cannot be opened (%s); name a file that you may read and write",
                       strerror(errno));
    return lock(file->fd, error) && read_header(file, size, error) && read_catalog(file, error);
}

bool zf_media_file_open(struct zf_media_file *file, const char *path, uint64_t size, bool make,
                        struct zf_error *error)
{
    struct zf_error why;

    /* A limit on file sizes is to fail the call, not end the node. */
    signal(SIGXFSZ, SIG_IGN);
    *file = (struct zf_media_file){.fd = -1, .path = zf_strdup(path)};
    if (open_checked(file, size, make, &why))
        return true;
    zf_media_file_close(file);
    return zf_fail(error, "the media file %s %s", path, why.text);
}

void zf_media_file_close(struct zf_media_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    zf_catalog_release(&file->catalog);
    free(file->path);
}

/* One copy is sound at every instant. Afterwards both are current, so either may decay. */
int zf_media_file_store(struct zf_media_file *file, const uint8_t *catalog, size_t size)
{
    if (size > file->header.catalog_room)
        return EFBIG;
    file->generation++;
    for (unsigned i = 0; i < ZF_CATALOG_COPIES; i++) {
        unsigned copy = (file->sound_copy + 1) % ZF_CATALOG_COPIES;
        int cause = write_all(file->fd, catalog, size, copy_at(&file->header, copy));

        if (cause)
            return cause;
        /* No lack of room is reported, since this failure may have taken data with it. */
        if (zf_media_file_sync(file))
            return EIO;
        file->sound_copy = copy;
    }
    return 0;
}

int zf_media_file_check(const struct zf_media_file *file)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0)
        return errno;
    return status.st_nlink && (uint64_t)status.st_size == file->header.data_at + file->header.size
               ? 0
               : ESTALE;
}

/* On Linux this also writes what was changed through a shared mapping. */
int zf_media_file_sync(const struct zf_media_file *file)
{
    return fdatasync(file->fd) != 0 ? errno : zf_media_file_check(file);
}

int zf_media_file_reserve(const struct zf_media_file *file, uint64_t offset, uint64_t size)
{
    return reserve(file->fd, file->header.data_at + offset, size);
}

static uint64_t seek(const struct zf_media_file *file, uint64_t offset, int whence)
{
    off_t found = lseek(file->fd, (off_t)(file->header.data_at + offset), whence);

    if (found >= 0)
        return ZF_MIN(found - file->header.data_at, file->header.size);
    if (whence == SEEK_DATA && (errno != ENXIO || zf_media_file_check(file)))
        return offset;
    return file->header.size;
}

uint64_t zf_media_file_next_data(const struct zf_media_file *file, uint64_t offset)
{
    return seek(file, offset, SEEK_DATA);
}

uint64_t zf_media_file_next_hole(const struct zf_media_file *file, uint64_t offset)
{
    return seek(file, offset, SEEK_HOLE);
}

int zf_media_file_erase(const struct zf_media_file *file, uint64_t offset, uint64_t size)
{
    static const uint8_t zeros[16 * ZF_KIB];
    uint64_t end = offset + size;
    int cause = 0;

    if (fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(file->header.data_at + offset), (off_t)size) == 0)
        return 0;
    while (!cause && (offset = zf_media_file_next_data(file, offset)) < end) {
        size_t part = ZF_MIN(end - offset, sizeof(zeros));

        cause = write_all(file->fd, zeros, part, file->header.data_at + offset);
        offset += part;
    }
    return cause;
}

bool zf_media_file_disk_is_full(const struct zf_media_file *file)
{
    struct statvfs status;

    return fstatvfs(file->fd, &status) == 0 && status.f_bavail * status.f_frsize < ZF_MIB;
}

bool zf_errno_is_no_room(int cause)
{
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}
