/* Real pagers, with their threads and the kernel's faults, over memory that can be made to fail. */
#pragma once

#include <stdatomic.h>

#include "control/paging/service.h"

#define PAGE ((size_t)ZF_PAGE_BYTES)
#define RIG_PAGES 1024

struct rig_media {
    uint8_t bytes[RIG_PAGES * PAGE];
    _Atomic uint64_t poisoned_first, poisoned_end; /* pages that cannot be read */
    _Atomic bool acks_lost;                        /* writes land, and yet fail */
    _Atomic bool writes_refused;
    _Atomic bool persist_fails;
    _Atomic unsigned reads, persists; /* calls */
};

extern struct rig_media media;
extern struct zf_error rig_error; /* of this process's last job that failed */

struct rig {
    struct zf_pager_service *service;
    volatile uint8_t *bytes; /* the start of the window */
};

/* What the media holds at first. */
uint8_t rig_pattern(size_t offset);

/* Zeros in `setup` stand for all of the media, all resident. It is writable. */
struct rig rig_open(struct zf_pager_setup setup);
void rig_close(struct rig rig);

#define ALL_PAGES ((struct zf_pages){0, RIG_PAGES})

int rig_flush(struct rig rig, struct zf_pages pages);
int rig_refresh(struct rig rig, struct zf_pages pages);
void rig_discard(struct rig rig, struct zf_pages pages);
int rig_prefetch(struct rig rig, struct zf_pages pages, bool for_stores);

/* The pager, once it has finished what it was doing. */
const struct zf_pager *rig_pager(struct rig rig);

/* As the kernel counts them. */
size_t rig_resident_pages(struct rig rig);
