/*
 * A cache of a backing's pages behind an ordinary pointer; docs/mapping.md says what a program
 * sees. A page is missing, clean (write-protected), dirty (it has a twin) or barred (its fault
 * failed). One thread makes all these calls, so while it works no page changes state. It reads only
 * resident pages, for a fault of its own would never be served.
 *
 * Functions that return int give 0, or an enum zf_code with `error` set.
 */
#pragma once

#include "control/paging/frames.h"
#include "control/paging/window.h"

enum {
    ZF_PAGER_MIN_RESIDENT = 16, /* pages; one instruction can need several at once */
    ZF_PAGER_MAX_AHEAD = 64,
    ZF_PAGER_MAX_BARRED = 256, /* each may cost two of the process's 65,530 memory areas */
    ZF_PAGER_STREAMS = 8,
};

struct zf_pager_setup {
    struct zf_pager_backing backing;
    uint64_t offset; /* in the backing; the window starts at the page that holds it */
    uint64_t length;
    uint64_t resident_pages;
    bool writable;
    bool sole_writer; /* unchanged bytes may be written along with their neighbours */
    bool print_fatal; /* the cause of a SIGBUS that nothing will handle */
};

struct zf_pager_counts {
    uint64_t faults;
    uint64_t failed_faults;
    uint64_t pages_read;
    uint64_t pages_evicted;
    uint64_t writes;
    uint64_t bytes_written;
};

/* Faults on one page after another. */
struct zf_pager_stream {
    uint64_t next;
    uint64_t ahead; /* how many pages were read last time; 0 for an unused stream */
};

struct zf_pager {
    struct zf_pager_setup setup;
    struct zf_page_window window;
    struct zf_frames frames;
    struct zf_pager_counts counts;
    bool unpersisted; /* something has been written since the backing last persisted */
    int last_failure; /* of a fault */
    struct zf_error last_error;
    struct zf_pager_stream streams[ZF_PAGER_STREAMS];
    unsigned streams_begun;
    uint64_t barred[ZF_PAGER_MAX_BARRED]; /* the oldest first */
    size_t barred_count;
    uint8_t incoming[ZF_PAGER_MAX_AHEAD][ZF_PAGE_BYTES];
};

/* `pager` must be zeroed. zf_pager_close() is due whether or not this succeeds. */
int zf_pager_open(struct zf_pager *pager, const struct zf_pager_setup *setup,
                  struct zf_error *error);
void zf_pager_close(struct zf_pager *pager);

/* The thread that faulted goes on, or gets SIGBUS. */
void zf_pager_serve(struct zf_pager *pager, const struct zf_page_fault *fault);

/* Makes pages resident, and with `for_stores` dirty, ahead of their use. */
int zf_pager_prefetch(struct zf_pager *pager, struct zf_pages pages, bool for_stores,
                      struct zf_error *error);

/* Writes back, then has the backing persist all that was ever written. */
int zf_pager_flush(struct zf_pager *pager, struct zf_pages pages, struct zf_error *error);

/* Writes back, then discards. Nothing is discarded if a write fails. */
int zf_pager_refresh(struct zf_pager *pager, struct zf_pages pages, struct zf_error *error);

/* Makes pages missing, whatever their state. */
void zf_pager_discard(struct zf_pager *pager, struct zf_pages pages);

/* Writes the changes of the first `count` chosen frames. Those that fail stay dirty. */
int zf_pager_write_back(struct zf_pager *pager, size_t count, struct zf_error *error);

/* Evicts until `wanted` frames are spare. */
int zf_pager_make_room(struct zf_pager *pager, size_t wanted, struct zf_error *error);

/* The part of a page that is mapped: all of it, except at the two ends. */
struct zf_run zf_pager_mapped_part(const struct zf_pager *pager, uint64_t page);

/* Where a byte of a page is in the backing. */
uint64_t zf_pager_backing_offset(const struct zf_pager *pager, uint64_t page, uint32_t byte);

/* For a failure of the kernel or the heap: turns 0 or a negative errno into a code and words. */
int zf_pager_explain(int result, struct zf_error *error);
