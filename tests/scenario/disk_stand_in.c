/*
 * Preloaded into a node, this stands between fdatasync() and the disk. Files in the node's working
 * directory steer it:
 *
 *   disk.hold   a sync makes disk.held, and does not return while this exists
 *   disk.fail   a sync fails with EIO
 *   disk.image  if this exists, each sync replaces it by a copy of the file as the sync found it:
 *               all that a disk is sure to hold after a loss of power
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static int exists(const char *name)
{
    return access(name, F_OK) == 0;
}

static void take_image(int fd)
{
    int copy = open("disk.draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct stat status;

    if (copy < 0 || fstat(fd, &status) != 0 || ftruncate(copy, status.st_size) != 0)
        abort();
    for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(fd, at, SEEK_HOLE);

        if (lseek(copy, at, SEEK_SET) < 0 || sendfile(copy, fd, &at, end - at) < 0)
            abort();
    }
    if (close(copy) != 0 || rename("disk.draft", "disk.image") != 0)
        abort();
}

int fdatasync(int fildes)
{
    if (exists("disk.hold"))
        close(open("disk.held", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    while (exists("disk.hold"))
        usleep(1000);
    if (exists("disk.fail")) {
        errno = EIO;
        return -1;
    }
    if (exists("disk.image"))
        take_image(fildes);
    return 0;
}
