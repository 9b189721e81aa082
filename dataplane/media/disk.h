/*
 * Media that a file holds. The worker reads and writes a shared mapping of it. Two threads do what
 * waits for the disk: the pager readies pages before their first use, and the keeper erases, stores
 * the catalog and syncs. Only opening and closing block.
 */
#pragma once

#include "dataplane/media/format.h"
#include "dataplane/media/poison.h"

struct zf_disk;

/* Makes the file if there is none. It fills `poison`, which must outlive it, and stores that. */
struct zf_disk *zf_disk_open(const char *path, uint64_t size, struct zf_poison *poison,
                             struct zf_error *error);

/* Finishes the erasures and the catalog first. `disk` may be NULL. */
void zf_disk_close(struct zf_disk *disk);

uint8_t *zf_disk_bytes(const struct zf_disk *disk);

/* An eventfd that is written whenever something that a worker may wait for is done. */
int zf_disk_event_fd(const struct zf_disk *disk);

/* The control thread's side */

/* The record as it was last put or read. */
const struct zf_catalog_record *zf_disk_regions(const struct zf_disk *disk);

/* Takes `bytes`. They are stored after earlier erasures, and before later writes. */
void zf_disk_put_regions(struct zf_disk *disk, void *bytes, size_t size);

/* No later access sees the former bytes, or their poison. */
void zf_disk_erase(struct zf_disk *disk, uint64_t offset, uint64_t size);

/* Whether those two are durable. If the catalog found no room, this has it tried again. */
bool zf_disk_has_stored(struct zf_disk *disk);

struct zf_disk_status {
    uint64_t syncs;
    bool full;   /* the disk had no room when it was last asked */
    bool failed; /* it serves nothing more */
};

struct zf_disk_status zf_disk_status(const struct zf_disk *disk);

/* The worker's side */

enum zf_disk_verdict {
    ZF_DISK_READY,
    ZF_DISK_ZEROS, /* for a read: the file has nothing there, so leave the mapping alone */
    ZF_DISK_WAIT,  /* until zf_disk_has_reached() what zf_disk_mark() now gives */
    ZF_DISK_FULL,
    ZF_DISK_FAILED,
};

enum zf_patience {
    ZF_CANNOT_WAIT, /* the worker itself waits for the disk, if anything must */
    ZF_MAY_WAIT,
    ZF_HAS_WAITED, /* so the pager has done what it can */
};

#define ZF_DISK_ACCESS_MAX 4096

/* Comes before each use of the mapping. It may trim `*size`, to ZF_DISK_ACCESS_MAX or less. */
enum zf_disk_verdict zf_disk_admit(struct zf_disk *disk, uint64_t offset, unsigned *size,
                                   bool is_read, enum zf_patience patience);

/* How much has been asked of the two threads. */
struct zf_disk_mark {
    uint64_t wants;
    uint64_t chores;
};

struct zf_disk_mark zf_disk_mark(const struct zf_disk *disk);
bool zf_disk_has_reached(const struct zf_disk *disk, struct zf_disk_mark mark);

/* Asks for all that was written so far to be made durable, and returns a ticket. */
uint64_t zf_disk_sync(struct zf_disk *disk);

/* ZF_DISK_WAIT, ZF_DISK_READY or ZF_DISK_FAILED. */
enum zf_disk_verdict zf_disk_synced(const struct zf_disk *disk, uint64_t ticket);
