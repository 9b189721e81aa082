#include "dataplane/endpoint/stretch.h"

/* It goes on past a page that the disk must ready, so that one wait does for all. */
enum zf_drop zf_stretch_find(const struct zf_memory *memory, struct zf_request request,
                             bool is_read, struct zf_stretch *stretch)
{
    enum zf_drop waiting = ZF_DROP_NONE;

    stretch->count = 0;
    if (request.address > UINT64_MAX - (request.size - 1))
        return ZF_DROP_BAD_ADDRESS;
    request.header.opcode = is_read ? ZF_OP_READ : ZF_OP_WRITE;
    for (unsigned done = 0; done < request.size;) {
        uint64_t address = request.address + done;
        unsigned size = request.size - done;
        uint8_t *media = NULL;
        enum zf_drop drop = zf_memory_find(memory, address, request.rkey, is_read, &media, &size);

        if (!drop)
            drop = zf_permit_check(&memory->endpoint, &request, address);
        if (!drop && !zf_media_is_trusted(memory))
            drop = zf_media_check(memory, is_read, &media, &size);
        if (zf_drop_awaits_disk(drop))
            waiting = drop;
        else if (drop)
            return drop;
        if (stretch->count == ZF_STRETCH_RUNS)
            return ZF_DROP_BAD_ADDRESS;
        stretch->runs[stretch->count].media = media;
        stretch->runs[stretch->count++].size = size;
        done += size;
    }
    return waiting;
}

const uint8_t *zf_stretch_load(const struct zf_stretch *stretch, uint8_t *room)
{
    uint8_t *at = room;

    if (stretch->count == 1)
        return stretch->runs[0].media;
    for (unsigned i = 0; i < stretch->count; at += stretch->runs[i++].size)
        memcpy(at, stretch->runs[i].media, stretch->runs[i].size);
    return room;
}

void zf_stretch_store(const struct zf_memory *memory, const struct zf_stretch *stretch,
                      const uint8_t *bytes)
{
    for (unsigned i = 0; i < stretch->count; bytes += stretch->runs[i++].size) {
        memcpy(stretch->runs[i].media, bytes, stretch->runs[i].size);
        zf_memory_written(memory, stretch->runs[i].media, stretch->runs[i].size);
    }
}
