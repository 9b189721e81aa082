/* What the files behind disk.h share. */
#pragma once

#include "base/log.h"
#include "dataplane/media/disk.h"
#include "dataplane/media/faults.h"
#include "dataplane/media/file.h"
#include "dataplane/media/servant.h"

enum {
    ZF_WANTS_MAX = 1024
};

enum zf_page_state {
    ZF_PAGE_UNKNOWN,
    ZF_PAGE_HOLE,
    ZF_PAGE_READABLE,
    ZF_PAGE_WRITABLE, /* the disk has room for it */
};

struct zf_file_stretch {
    uint64_t start;
    uint64_t end;
};

struct zf_want {
    uint64_t page;
    bool is_read;
    bool ahead; /* the pages after it will be wanted too */
};

struct zf_disk {
    struct zf_media_file file;
    struct zf_guarded mapping;
    struct zf_poison *poison;
    _Atomic uint8_t *pages; /* an enum zf_page_state for each */
    uint64_t page_count;
    unsigned page_shift;
    int event_fd;
    _Atomic int failure; /* an errno, which stays */
    _Atomic bool full;

    /* From the worker to the pager. */
    struct zf_servant pager;
    struct zf_want wants[ZF_WANTS_MAX];
    _Atomic uint64_t wants_asked;
    _Atomic uint64_t wants_done;
    struct zf_file_stretch known_data; /* the pager's own, and good until the next chore */
    uint64_t known_at;
    struct zf_log_limit complaints;

    /* From the worker to the keeper. */
    struct zf_servant keeper;
    _Atomic uint64_t syncs_asked;
    _Atomic uint64_t syncs_done;
    _Atomic uint64_t syncs_good; /* the last ticket that succeeded */
    _Atomic uint64_t sync_count;

    /*
     * From the control thread to the keeper. The lock is never held while the disk is waited for.
     */
    pthread_mutex_t lock;
    struct zf_catalog_record regions;
    bool regions_changed;
    struct zf_file_stretch *erasures;
    size_t erasure_count;
    _Atomic uint64_t erasing_start; /* these two enclose all that is yet to be erased */
    _Atomic uint64_t erasing_end;
    _Atomic uint64_t chores_asked;
    _Atomic uint64_t chores_done;
    _Atomic bool unlisted; /* there was no room to store the regions */

    /* The keeper's own. */
    uint64_t poison_stored;
    bool failure_told;
};

/* Each takes the disk. */
void zf_disk_run_pager(void *context);
void zf_disk_run_keeper(void *context);

void zf_disk_fail(struct zf_disk *disk, int cause);
