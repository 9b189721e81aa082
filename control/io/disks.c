/* The threads that wait for the logical units' files, so that a slow one holds up no other. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "control/io/private.h"
#include "dataplane/media/file.h"

static int move_bytes(struct zf_io_disk *disk, const struct zf_io_command *command, uint8_t *data)
{
    if (command->op == ZF_IO_READ)
        return zf_backing_read(&disk->backing, command->offset, data, command->size);
    if (command->op == ZF_IO_WRITE)
        return zf_backing_write(&disk->backing, command->offset, data, command->size);
    return 0;
}

static bool wants_sync(const struct zf_io_command *command)
{
    return command->op == ZF_IO_FLUSH ||
           (command->op == ZF_IO_WRITE && command->flags & ZF_IO_DURABLE);
}

static void count(struct zf_io_disk *disk, const struct zf_io_command *command)
{
    bool reads = command->op == ZF_IO_READ;

    if (command->op == ZF_IO_FLUSH) {
        disk->tallies[ZF_IO_TALLY_FLUSHES]++;
        return;
    }
    disk->tallies[reads ? ZF_IO_TALLY_READS : ZF_IO_TALLY_WRITES]++;
    disk->tallies[reads ? ZF_IO_TALLY_BYTES_READ : ZF_IO_TALLY_BYTES_WRITTEN] += command->size;
}

static enum zf_io_status complain(struct zf_io_disk *disk, int cause)
{
    disk->tallies[ZF_IO_TALLY_FAILURES]++;
    if (zf_log_allowed(&disk->complaints, zf_now()))
        zf_log(ZF_LOG_ERROR, "IO unit %s: %s: %s", disk->unit->name, disk->backing.path,
               cause == ESTALE ? "the file was removed or shortened" : strerror(cause));
    return zf_errno_is_no_room(cause) ? ZF_IO_MEDIA_FULL : ZF_IO_MEDIA_FAILED;
}

static void hand_back(struct zf_io_unit *unit, struct zf_io_task *task)
{
    pthread_mutex_lock(&unit->lock);

    bool is_first = STAILQ_EMPTY(&unit->done);
    STAILQ_INSERT_TAIL(&unit->done, task, link);
    pthread_mutex_unlock(&unit->lock);
    if (is_first)
        eventfd_write(unit->wake_fd, 1);
}

static struct zf_io_task *next_task(struct zf_io_disk *disk)
{
    pthread_mutex_lock(&disk->unit->lock);

    struct zf_io_task *task = disk->unit->dismissed ? NULL : STAILQ_FIRST(&disk->tasks);
    if (task)
        STAILQ_REMOVE_HEAD(&disk->tasks, link);
    pthread_mutex_unlock(&disk->unit->lock);
    return task;
}

static bool serve_next(struct zf_io_disk *disk)
{
    pthread_mutex_lock(&disk->moving);

    struct zf_io_task *task = next_task(disk);
    int cause = task ? move_bytes(disk, &task->message.command, task->data) : 0;
    disk->syncing = task && !cause && wants_sync(&task->message.command);
    pthread_mutex_unlock(&disk->moving);
    if (!task)
        return false;
    if (disk->syncing)
        cause = zf_backing_sync(&disk->backing);
    disk->syncing = false;
    if (cause)
        task->status = complain(disk, cause);
    else
        count(disk, &task->message.command);
    hand_back(disk->unit, task);
    return true;
}

static void serve(void *disk)
{
    while (serve_next(disk))
        continue;
}

bool zf_io_disk_let_go(struct zf_io_disk *disk)
{
    pthread_mutex_lock(&disk->moving);
    zf_backing_unlock(&disk->backing);
    pthread_mutex_unlock(&disk->moving);
    return disk->syncing;
}

/* A logical unit that nobody uses has no thread. */
void zf_io_disk_give(struct zf_io_task *task)
{
    struct zf_io_disk *disk = task->disk;
    int cause =
        disk->servant.serve ? 0 : zf_servant_start(&disk->servant, "zfab-io-disk", serve, disk);

    if (cause) {
        task->status = complain(disk, cause);
        hand_back(disk->unit, task);
        return;
    }
    pthread_mutex_lock(&disk->unit->lock);
    STAILQ_INSERT_TAIL(&disk->tasks, task, link);
    pthread_mutex_unlock(&disk->unit->lock);
    zf_servant_call(&disk->servant);
}
