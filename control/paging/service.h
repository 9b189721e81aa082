/*
 * The thread that owns a pager. It serves faults, and runs other threads' jobs between them. As no
 * caller holds a lock meanwhile, a signal handler may touch the mapping whatever it interrupted.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "control/paging/pager.h"

struct zf_pager_service {
    struct zf_pager pager;
    pthread_t thread;
    int jobs[2]; /* a pipe of pointers */
};

/* `pages` and the rest are for `run` to use as it likes. */
struct zf_pager_job {
    int (*run)(struct zf_pager *pager, struct zf_pager_job *job);
    struct zf_pages pages;
    uint64_t value;
    struct zf_error error;

    int result;
    sem_t finished;
};

/* Returns 0 and sets `*started`, or an enum zf_code. */
int zf_pager_service_start(const struct zf_pager_setup *setup, struct zf_pager_service **started,
                           struct zf_error *error);

/* From any thread. Waits for the job, which must not be in the mapping, and returns its result. */
int zf_pager_service_run(struct zf_pager_service *service, struct zf_pager_job *job);

/* Removes the mapping, and writes nothing back. */
void zf_pager_service_stop(struct zf_pager_service *service);

/* In the child of a fork: closes the descriptors. */
void zf_pager_service_disown(struct zf_pager_service *service);
