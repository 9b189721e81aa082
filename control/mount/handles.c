#include "control/mount/handles.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/library/library.h"

enum {
    UNSHARED_MAX = 4,             /* of one region */
    CALLS_MAX = ZF_LOANS_MAX / 2, /* likewise */
};

struct zf_turns {
    sem_t free;
    unsigned handles; /* under the lock of the zf_handles */
};

struct zf_region *zf_handle_enter(struct zf_handle *handle)
{
    TEMP_FAILURE_RETRY(sem_wait(&handle->turns->free));
    return handle->region;
}

int zf_handle_leave(struct zf_handle *handle, int code)
{
    sem_post(&handle->turns->free);
    return code;
}

/* Called with the lock. */
static struct zf_turns *turns_of(const struct zf_handles *handles, const char *name)
{
    for (struct zf_handle *at = LIST_FIRST(&handles->open); at; at = LIST_NEXT(at, link))
        if (strcmp(at->region->listing.entry.name, name) == 0)
            return at->turns;

    struct zf_turns *turns = zf_alloc(1, sizeof(*turns));

    sem_init(&turns->free, 0, CALLS_MAX);
    return turns;
}

static bool is_same(const struct zf_region_listing *one, const struct zf_region_listing *other)
{
    return strcmp(one->entry.name, other->entry.name) == 0 &&
           strcmp(one->bridge, other->bridge) == 0 && one->entry.address == other->entry.address &&
           one->entry.size == other->entry.size && one->entry.writable == other->entry.writable &&
           one->entry.persistent == other->entry.persistent;
}

/* Becomes a user of the newest handle like `fresh`, if there are enough of those. */
static struct zf_handle *join(struct zf_handles *handles, const struct zf_region *fresh)
{
    struct zf_handle *newest = NULL;
    unsigned count = 0;

    pthread_mutex_lock(&handles->lock);
    for (struct zf_handle *at = LIST_FIRST(&handles->open); at && count < UNSHARED_MAX;
         at = LIST_NEXT(at, link))
        if (is_same(&at->region->listing, &fresh->listing) && count++ == 0)
            newest = at;
    if (count == UNSHARED_MAX)
        newest->users++;
    pthread_mutex_unlock(&handles->lock);
    return count == UNSHARED_MAX ? newest : NULL;
}

/* Only an answer from each memory shows that none was reset, and that a lease is the same one. */
static bool is_current(struct zf_handle *handle)
{
    struct zf_region *region = zf_handle_enter(handle);
    const struct zf_stripes *stripes = &region->listing.entry.stripes;
    uint8_t byte;
    int code = 0;

    for (uint32_t way = 0; !code && way < zf_stripes_ways(stripes); way++)
        code = zf_read(region, way * stripes->size, &byte, 1);
    return zf_handle_leave(handle, code) == 0;
}

int zf_handle_open(struct zf_handles *handles, const char *name, struct zf_handle **handle)
{
    struct zf_region *fresh;
    /* A reader too gets a bridge that may write, if there is one, as fsync() takes that right. */
    int code = zf_region_open(handles->host, name, 0, &fresh);

    if (code)
        return code;
    *handle = join(handles, fresh);
    if (*handle && is_current(*handle)) {
        zf_region_close(fresh);
        return 0;
    }
    if (*handle)
        zf_handle_close(handles, *handle);
    *handle = zf_copy(&(struct zf_handle){fresh, .users = 1}, sizeof(**handle));
    pthread_mutex_lock(&handles->lock);
    (*handle)->turns = turns_of(handles, name);
    (*handle)->turns->handles++;
    LIST_INSERT_HEAD(&handles->open, *handle, link);
    pthread_mutex_unlock(&handles->lock);
    return 0;
}

void zf_handle_close(struct zf_handles *handles, struct zf_handle *handle)
{
    pthread_mutex_lock(&handles->lock);
    bool last = --handle->users == 0;
    if (last)
        LIST_REMOVE(handle, link);
    if (last && --handle->turns->handles == 0) {
        sem_destroy(&handle->turns->free);
        free(handle->turns);
    }
    pthread_mutex_unlock(&handles->lock);
    if (!last)
        return;
    zf_region_close(handle->region);
    free(handle);
}
