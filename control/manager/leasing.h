/* What the manager's own files share about leases. This is part of model.h; others use leases.h. */
#pragma once

#include "control/manager/leases.h"

struct zf_member;
struct zf_managed_region;

/* How far a memory is with making its share of a region fit for the next user. */
enum zf_scrub {
    ZF_SCRUB_NONE,
    ZF_SCRUB_DUE,
    ZF_SCRUB_REKEYED, /* only then can nothing be written behind the erasure */
    ZF_SCRUB_ERASING,
    ZF_SCRUB_STORING, /* erased, but perhaps not yet on the disk */
    ZF_SCRUB_DONE,
};

struct zf_region_lease {
    enum zf_scrub scrub;
    /* The rest counts only in a region's first share. */
    struct zf_lease_record record;
    bool known;   /* the memory has been asked for it */
    bool unsaved; /* the memory has not stored this `record` */
    bool saving;  /* but the job that is under way writes it */
    bool written; /* and has finished, so that only the disk is waited for */
    bool foreign; /* it was found in a media file, with a holder that the policy has never listed */
};

/* What a bridge has asked through its LeaseDesk. */
struct zf_desk {
    uint32_t sequence;
    struct zf_lease_errand errand;
};

/* Zeroed memory is a valid start. */
struct zf_leasing {
    uint64_t due;     /* when they are next looked at; 0 for after every turn */
    bool has_errands; /* some desk waits for an answer */
    uint64_t ask_at;  /* when memories that were still storing are asked again; or 0 */
    uint64_t pause;
};

/* leases.c */

/* Has the memory store it, and the bridges follow. */
void zf_lease_change(struct zf_manager *manager, struct zf_managed_region *region,
                     struct zf_lease_record record);
void zf_lease_end(struct zf_manager *manager, struct zf_managed_region *region, const char *event,
                  const char *cause);

/* The member that the file lets lease the region, and that has this serial number; or NULL. */
struct zf_member *zf_lessee(const struct zf_manager *manager,
                            const struct zf_managed_region *region, uint64_t serial);

/* Takes what the region's first memory was found to hold. */
void zf_lease_adopt(struct zf_manager *manager, struct zf_managed_region *region,
                    const struct zf_lease_record *found);

/* For the job that serves regions: before it sets their PTEs, and before their entries. */
void zf_scrubs_rekey(struct zf_member *memory);
void zf_leases_begin_saving(struct zf_member *memory);

/* After the manager's turn. Returns when it is next due. */
uint64_t zf_leases_run(struct zf_manager *manager);

/* storing.c */

/* Its memory was reset, and may have lost what it had yet to store. */
void zf_lease_doubt(struct zf_region_lease *lease);

/* This and that of desks.c are like zf_leases_run(). */
uint64_t zf_storing_run(struct zf_manager *manager);
uint64_t zf_desks_run(struct zf_manager *manager);
