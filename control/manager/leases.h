/* Leases: a region that one bridge at a time has to itself, for a term. See docs/pools.md. */
#pragma once

#include "control/layout/lease.h"
#include "control/manager/manager.h"

/* A request on its way to an answer. It holds no pointer, so it outlasts a manager or a policy. */
struct zf_lease_errand {
    struct zf_lease_request request;
    uint64_t bridge; /* its serial number; 0 for an operator, who renews and ends anyone's lease */
    struct zf_lease_answer answer;
    uint64_t deadline; /* this and the next start as zeros */
    bool begun;
};

/*
 * Takes the errand as far as it can go now; call it again until it returns true, which it does
 * within ZF_LEASE_PATIENCE. Afterwards the manager is to be run.
 */
bool zf_manager_lease(struct zf_manager *manager, struct zf_lease_errand *errand, uint64_t now);

#define ZF_LEASE_PATIENCE (15 * ZF_SECOND)

/* False until the region's first memory has been read. */
bool zf_manager_lease_of(const struct zf_manager *manager, uint32_t region,
                         struct zf_lease_record *record);

/* The clock by which leases end, in ms since 1970. */
uint64_t zf_manager_lease_time(const struct zf_manager *manager, uint64_t now);

/* Whether a lease, or the lack of one, keeps a component from what the file grants it. */
bool zf_manager_withholds(const struct zf_manager *manager, uint32_t region, uint32_t component);
