#include "dataplane/engine/tap.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared_memory.h"
#include "dataplane/engine/private.h"

/* A packet's fate is known within its pass or at its departure, so no more need be remembered. */
enum {
    RECENT = 4 * ZF_BATCH_MAX
};

#define RING_MIN (64 * ZF_KIB)

/* One thread's side of a tap. */
struct recorder {
    struct zf_ring_end ring;
    uint64_t missed;
    uint64_t missed_reported;
    unsigned recent_count;
    /* Not yet committed, so they can still be amended. */
    struct sighting {
        const uint8_t *bytes;
        uint32_t iface;
        struct zf_tap_record *record; /* NULL if it was missed */
    } recent[RECENT];
} ZF_CACHE_ALIGNED;

struct open_tap {
    struct zf_tap tap;
    bool directions[ZF_DIRECTIONS];
    uint32_t ocls;
    uint32_t iface_count;
    bool *ifaces;
    bool cids[ZF_CID_COUNT];
    struct recorder recorders[]; /* the workers', then the control thread's */
};

struct zf_taps {
    size_t count;
    struct open_tap *taps[ZF_TAPS_MAX];
};

static void select_traffic(struct open_tap *tap, const struct zf_tap_config *config)
{
    memcpy(tap->directions, config->directions, sizeof(tap->directions));
    tap->ocls = config->ocls ? config->ocls : UINT32_MAX;
    tap->ifaces = zf_alloc(tap->iface_count, sizeof(bool));
    for (size_t i = 0; i < config->iface_count; i++)
        tap->ifaces[config->ifaces[i]] = true;
    memset(tap->cids, !config->cid_count, sizeof(tap->cids));
    for (size_t i = 0; i < config->cid_count; i++)
        tap->cids[config->cids[i] % ZF_CID_COUNT] = true;
}

static void replace_taps(struct zf_engine *engine, struct open_tap *added,
                         const struct open_tap *removed)
{
    const struct zf_taps *old = atomic_load(&engine->taps);
    struct zf_taps list = {0};

    for (size_t i = 0; old && i < old->count; i++) {
        if (old->taps[i] != removed)
            list.taps[list.count++] = old->taps[i];
    }
    if (added)
        list.taps[list.count++] = added;
    atomic_store(&engine->taps, list.count ? zf_copy(&list, sizeof(list)) : NULL);
    zf_engine_retire(engine, (void *)old, free);
}

struct zf_tap *zf_tap_open(struct zf_engine *engine, const struct zf_tap_config *config,
                           struct zf_error *error)
{
    const struct zf_taps *open = atomic_load(&engine->taps);
    unsigned rings = engine->worker_count + 1;
    uint32_t capacity = RING_MIN;
    struct zf_tap shared;

    if (open && open->count == ZF_TAPS_MAX) {
        zf_error_set(error, "%d captures are already running; end one first", ZF_TAPS_MAX);
        return NULL;
    }
    while (capacity < ZF_GIB && (size_t)capacity * 2 * rings <= config->buffer_size)
        capacity *= 2;
    shared.memory_size = zf_tap_memory_size(rings, capacity);
    shared.memory = zf_shared_memory_create("zfab-capture", shared.memory_size, &shared.memory_fd);
    if (!shared.memory) {
        zf_error_set(error, "cannot make a capture's buffer: %s", strerror(errno));
        return NULL;
    }
    *(struct zf_tap_header *)shared.memory =
        (struct zf_tap_header){ZF_TAP_VERSION, rings, capacity};

    struct open_tap *tap = zf_alloc_aligned(sizeof(*tap) + rings * sizeof(struct recorder));
    tap->tap = shared;
    tap->iface_count = engine->iface_count;
    select_traffic(tap, config);
    for (unsigned i = 0; i < rings; i++)
        tap->recorders[i].ring = zf_tap_ring(shared.memory, capacity, i);
    replace_taps(engine, tap, NULL);
    return &tap->tap;
}

static void free_tap(void *closed)
{
    struct open_tap *tap = closed;

    zf_shared_memory_destroy(tap->tap.memory, tap->tap.memory_size, tap->tap.memory_fd);
    free(tap->ifaces);
    free(tap);
}

void zf_tap_close(struct zf_engine *engine, struct zf_tap *tap)
{
    struct open_tap *closed = ZF_CONTAINER(tap, struct open_tap, tap);

    replace_taps(engine, NULL, closed);
    zf_engine_retire(engine, closed, free_tap);
}

/* The recording threads' side */

static bool wants(const struct open_tap *tap, const struct zf_sighting *seen)
{
    if (seen->iface >= tap->iface_count || !tap->ifaces[seen->iface] ||
        !tap->directions[seen->direction])
        return false;
    return seen->is_frame || seen->size < ZF_PACKET_MIN ||
           (tap->ocls >> zf_packet_ocl(seen->bytes) & 1 &&
            (tap->cids[zf_packet_scid(seen->bytes)] || tap->cids[zf_packet_dcid(seen->bytes)]));
}

static struct zf_tap_record *record_sighting(struct open_tap *tap, unsigned thread,
                                             const struct zf_sighting *seen)
{
    struct recorder *recorder = &tap->recorders[thread];
    uint32_t size = ZF_MIN(seen->size, ZF_RING_RECORD_MAX - sizeof(struct zf_tap_record));
    struct zf_tap_record *record = zf_ring_reserve(&recorder->ring, sizeof(*record) + size);
    struct zf_tap_header *header = tap->tap.memory;

    recorder->recent[recorder->recent_count++ % RECENT] =
        (struct sighting){seen->bytes, seen->iface, record};
    if (!record) {
        atomic_store_explicit(&header->missed[thread].count, ++recorder->missed,
                              memory_order_relaxed);
        return NULL;
    }
    *record = (struct zf_tap_record){
        .time = zf_clock_read(CLOCK_REALTIME),
        .iface = seen->iface,
        .missed = ZF_MIN(recorder->missed - recorder->missed_reported, UINT32_MAX),
        .size = size,
        .flags = (seen->direction == ZF_INBOUND ? ZF_TAP_INBOUND : 0) |
                 (seen->is_frame ? ZF_TAP_FRAME : 0),
    };
    recorder->missed_reported = recorder->missed;
    memcpy(record + 1, seen->bytes, size);
    return record;
}

void zf_taps_record(const struct zf_taps *taps, unsigned thread, const struct zf_sighting *seen)
{
    for (size_t i = 0; i < taps->count; i++) {
        if (wants(taps->taps[i], seen))
            record_sighting(taps->taps[i], thread, seen);
    }
}

static const struct sighting *recall(const struct recorder *recorder,
                                     const struct zf_sighting *seen)
{
    for (unsigned back = 1; back <= ZF_MIN(recorder->recent_count, RECENT); back++) {
        const struct sighting *recent = &recorder->recent[(recorder->recent_count - back) % RECENT];

        if (recent->bytes == seen->bytes && recent->iface == seen->iface)
            return recent;
    }
    return NULL;
}

void zf_taps_record_drop(const struct zf_taps *taps, unsigned thread,
                         const struct zf_sighting *seen, enum zf_drop reason)
{
    for (size_t i = 0; i < taps->count; i++) {
        if (!wants(taps->taps[i], seen))
            continue;

        const struct sighting *recent = recall(&taps->taps[i]->recorders[thread], seen);
        struct zf_tap_record *record =
            recent ? recent->record : record_sighting(taps->taps[i], thread, seen);
        if (record)
            record->drop = reason;
    }
}

void zf_taps_withdraw(const struct zf_taps *taps, unsigned thread, const struct zf_sighting *seen)
{
    for (size_t i = 0; i < taps->count; i++) {
        const struct sighting *recent =
            wants(taps->taps[i], seen) ? recall(&taps->taps[i]->recorders[thread], seen) : NULL;

        if (recent && recent->record)
            recent->record->flags |= ZF_TAP_WITHDRAWN;
    }
}

void zf_taps_commit(const struct zf_taps *taps, unsigned thread)
{
    for (size_t i = 0; i < taps->count; i++) {
        struct recorder *recorder = &taps->taps[i]->recorders[thread];

        if (recorder->recent_count)
            zf_ring_commit(&recorder->ring);
        recorder->recent_count = 0;
    }
}
