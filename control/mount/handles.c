#include "control/mount/handles.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/library/library.h"

enum {
    UNSHARED_MAX = 4, /* of one region */
};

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
static bool is_current(struct zf_region *region)
{
    const struct zf_stripes *stripes = &region->listing.entry.stripes;
    uint8_t byte;

    for (uint32_t way = 0; way < zf_stripes_ways(stripes); way++)
        if (zf_read(region, way * stripes->size, &byte, 1) != 0)
            return false;
    return true;
}

int zf_handle_open(struct zf_handles *handles, const char *name, struct zf_handle **handle)
{
    struct zf_region *fresh;
    /* A reader too gets a bridge that may write, if there is one, as fsync() takes that right. */
    int code = zf_region_open(handles->host, name, 0, &fresh);

    if (code)
        return code;
    *handle = join(handles, fresh);
    if (*handle && is_current((*handle)->region)) {
        zf_region_close(fresh);
        return 0;
    }
    if (*handle)
        zf_handle_close(handles, *handle);
    *handle = zf_copy(&(struct zf_handle){fresh, .users = 1}, sizeof(**handle));
    pthread_mutex_lock(&handles->lock);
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
    pthread_mutex_unlock(&handles->lock);
    if (!last)
        return;
    zf_region_close(handle->region);
    free(handle);
}
