/* The media behind a run of addresses, all of it checked before any of it is used. */
#pragma once

#include "dataplane/endpoint/responder.h"

enum {
    ZF_STRETCH_RUNS = 6 /* a little over 4 KiB meets three pages, and a disk may divide each */
};

struct zf_stretch {
    unsigned count;
    struct {
        uint8_t *media;
        unsigned size;
    } runs[ZF_STRETCH_RUNS];
};

/* Whether the request is to be served again once the disk has done its part. */
static inline bool zf_drop_awaits_disk(enum zf_drop drop)
{
    return drop == ZF_DROP_MEDIA_QUEUE_FULL || drop == ZF_DROP_MEDIA_BUSY;
}

/*
 * Makes a Read's or a Write's checks of the ZMMU, the permits and the media, whatever the opcode.
 */
enum zf_drop zf_stretch_find(const struct zf_memory *memory, struct zf_request request,
                             bool is_read, struct zf_stretch *stretch);

/* The bytes in one piece: where they are, or else copied to `room`. */
const uint8_t *zf_stretch_load(const struct zf_stretch *stretch, uint8_t *room);

void zf_stretch_store(const struct zf_memory *memory, const struct zf_stretch *stretch,
                      const uint8_t *bytes);
