/* A media file as its worker uses it, with the real pager and keeper. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "dataplane/media/disk.h"
#include "tests/support/unit.h"

#define SIZE (256 * ZF_KIB + 100)

static char directory[] = "/tmp/zfab-media-XXXXXX";
static char path[sizeof(directory) + 8];
static struct zf_poison poison;
static struct zf_disk *disk;

static void open_disk(void)
{
    struct zf_error error;

    if (!path[0])
        snprintf(path, sizeof(path), "%s/media", mkdtemp(directory));
    disk = zf_disk_open(path, SIZE, &poison, &error);
    if (!disk)
        ck_abort_msg("%s", error.text);
}

static void remove_disk(void)
{
    zf_disk_close(disk);
    unlink(path);
    rmdir(directory);
}

static bool move(uint64_t offset, uint8_t *bytes, unsigned size, bool is_read,
                 enum zf_patience patience)
{
    while (size) {
        unsigned part = size;
        enum zf_disk_verdict verdict = zf_disk_admit(disk, offset, &part, is_read, patience);
        uint8_t *media = zf_disk_bytes(disk) + offset;

        if (verdict == ZF_DISK_WAIT) {
            for (struct zf_disk_mark mark = zf_disk_mark(disk); !zf_disk_has_reached(disk, mark);)
                usleep(50);
            continue;
        }
        if (verdict == ZF_DISK_ZEROS)
            memset(bytes, 0, part);
        else if (verdict == ZF_DISK_READY)
            memcpy(is_read ? bytes : media, is_read ? media : bytes, part);
        else
            return false;
        offset += part;
        bytes += part;
        size -= part;
    }
    return true;
}

static bool sync_disk(void)
{
    uint64_t ticket = zf_disk_sync(disk);

    while (zf_disk_synced(disk, ticket) == ZF_DISK_WAIT)
        usleep(50);
    return zf_disk_synced(disk, ticket) == ZF_DISK_READY;
}

ZF_TEST(reads_give_what_was_written_or_erased_last)
{
    static uint8_t model[SIZE], got[SIZE];
    uint64_t seed = 9;

    open_disk();
    for (unsigned step = 0; step < 600; step++) {
        uint64_t offset = zf_random_below(&seed, SIZE);
        unsigned size = 1 + zf_random_below(&seed, ZF_MIN(SIZE - offset, step % 40 ? 6000U : SIZE));
        enum zf_patience patience = zf_random_below(&seed, 2) ? ZF_MAY_WAIT : ZF_CANNOT_WAIT;

        if (step % 20 == 0) {
            zf_disk_erase(disk, offset, size);
            memset(model + offset, 0, size);
        } else if (step % 150 == 1) {
            zf_disk_close(disk);
            open_disk();
        } else if (step % 4 == 2) {
            zf_random_fill(&seed, model + offset, size);
            ck_assert(move(offset, model + offset, size, false, patience));
        } else {
            ck_assert(move(offset, got, size, true, patience) &&
                      !memcmp(got, model + offset, size));
        }
    }
    ck_assert(move(0, got, SIZE, true, ZF_MAY_WAIT) && !memcmp(got, model, SIZE));
    remove_disk();
}

/* Step N writes N to the media and as the catalog's record, and syncs. */
static void count_until_killed(_Atomic uint64_t *flushed)
{
    open_disk();
    for (uint64_t step = *flushed + 1;; step++) {
        if (!move(step * 8 % (SIZE - 100), (uint8_t *)&step, 8, false, ZF_MAY_WAIT))
            _exit(1);
        zf_disk_put_regions(disk, zf_copy(&step, 8), 8);
        if (!sync_disk())
            _exit(1);
        *flushed = step;
    }
}

ZF_TEST(what_was_flushed_outlasts_a_hundred_kills)
{
    _Atomic uint64_t *flushed =
        mmap(NULL, sizeof(*flushed), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t seed = 9, word;
    int status;

    open_disk();
    for (unsigned round = 0; round < 100; round++) {
        uint64_t before = *flushed;

        zf_disk_close(disk);
        pid_t child = fork();
        if (!child)
            count_until_killed(flushed);
        while (*flushed == before && waitpid(child, &status, WNOHANG) == 0)
            usleep(200);
        usleep(zf_random_below(&seed, 1000));
        ck_assert(*flushed > before && kill(child, SIGKILL) == 0);
        waitpid(child, &status, 0);

        open_disk();
        memcpy(&word, zf_disk_regions(disk)->bytes, 8);
        ck_assert(word == *flushed || word == *flushed + 1);
        for (uint64_t step = before + 1; step <= *flushed; step++)
            ck_assert(move(step * 8 % (SIZE - 100), (uint8_t *)&word, 8, true, ZF_MAY_WAIT) &&
                      word == step);
    }
    remove_disk();
}

ZF_TEST(a_fault_after_the_probe_fails_the_media_and_not_the_process)
{
    uint8_t byte = 1;

    open_disk();
    ck_assert(move(0, &byte, 1, false, ZF_MAY_WAIT) && sync_disk());
    ck_assert_int_eq(truncate(path, 0), 0);
    *(volatile uint8_t *)zf_disk_bytes(disk) = 2;
    ck_assert(zf_disk_status(disk).failed);
    ck_assert(!move(0, &byte, 1, true, ZF_MAY_WAIT) && !sync_disk());
    remove_disk();
}
