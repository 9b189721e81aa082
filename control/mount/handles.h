/*
 * The zf_regions behind open files. A host has few sessions and each serves one zf_region, so many
 * descriptors of one file would spend their time taking sessions from each other. Past the first
 * few, they share. Any number of threads may call these.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "include/zfab.h"

struct zf_handle {
    struct zf_region *region;
    struct zf_turns *turns; /* shared by the handles of one name */
    unsigned users;
    LIST_ENTRY(zf_handle) link;
};

struct zf_handles {
    struct zf_host *host;
    pthread_mutex_t lock;
    LIST_HEAD(, zf_handle) open; /* the newest first */
};

/* As zf_region_open(). What it gives is as good as new, even if it is shared. */
int zf_handle_open(struct zf_handles *handles, const char *name, struct zf_handle **handle);
void zf_handle_close(struct zf_handles *handles, struct zf_handle *handle);

/*
 * Put these around each use of the handle's region. A region gets only half of the host's sessions,
 * so that one whose memory does not answer leaves some for the others.
 */
struct zf_region *zf_handle_enter(struct zf_handle *handle);
/* Passes on `code`. */
int zf_handle_leave(struct zf_handle *handle, int code);
