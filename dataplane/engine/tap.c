#include "dataplane/engine/tap.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared_memory.h"
#include "dataplane/engine/private.h"
#include "dataplane/wire/envelope.h"
#include "dataplane/wire/seal.h"

/* A packet's fate is known within its pass or at its departure, so no more need be remembered. */
enum {
    RECENT = 4 * ZF_BATCH_MAX
};

#define RING_MIN (64 * ZF_KIB)

/* One thread's side of a tap. */
struct recorder {
    struct zf_ring_end ring;
    _Atomic uint64_t *since;
    uint64_t last_time;
    unsigned recent_count;
    /* Not yet committed, so they can still be amended. */
    struct sighting {
        const uint8_t *bytes;
        uint32_t iface;
        enum zf_direction direction;
        struct zf_tap_record *record; /* NULL if it was missed */
    } recent[RECENT];
} ZF_CACHE_ALIGNED;

struct open_tap {
    struct zf_tap tap;
    bool directions[ZF_DIRECTIONS];
    bool any_packet;
    uint32_t ocls;
    uint32_t iface_count;
    _Atomic bool *ifaces;
    _Atomic uint64_t *missed;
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
    tap->any_packet = !config->ocls && !config->cid_count;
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

    struct zf_tap_header header = {ZF_TAP_VERSION, rings, capacity, engine->iface_count};
    shared.memory_size = zf_tap_memory_size(&header);
    shared.memory = zf_shared_memory_create("zfab-capture", shared.memory_size, &shared.memory_fd);
    if (!shared.memory) {
        zf_error_set(error, "cannot make a capture's buffer: %s", strerror(errno));
        return NULL;
    }
    *shared.memory = header;

    struct open_tap *tap = zf_alloc_aligned(sizeof(*tap) + rings * sizeof(struct recorder));
    tap->tap = shared;
    tap->iface_count = engine->iface_count;
    select_traffic(tap, config);
    tap->missed = zf_tap_missed(shared.memory);
    for (unsigned i = 0; i < rings; i++) {
        tap->recorders[i].ring = zf_tap_ring(shared.memory, i);
        tap->recorders[i].since = &shared.memory->recording[i].since;
        tap->recorders[i].last_time = zf_clock_read(CLOCK_REALTIME);
    }
    replace_taps(engine, tap, NULL);
    return &tap->tap;
}

static void free_tap(void *closed)
{
    struct open_tap *tap = closed;

    zf_shared_memory_destroy(tap->tap.memory, tap->tap.memory_size, tap->tap.memory_fd);
    free((void *)tap->ifaces);
    free(tap);
}

void zf_tap_close(struct zf_engine *engine, struct zf_tap *tap)
{
    struct open_tap *closed = ZF_CONTAINER(tap, struct open_tap, tap);

    replace_taps(engine, NULL, closed);
    zf_engine_retire(engine, closed, free_tap);
}

void zf_taps_forget(struct zf_engine *engine, uint32_t iface)
{
    const struct zf_taps *open = atomic_load(&engine->taps);

    for (size_t i = 0; open && i < open->count; i++)
        if (iface < open->taps[i]->iface_count)
            open->taps[i]->ifaces[iface] = false;
}

void zf_taps_release(struct zf_engine *engine)
{
    const struct zf_taps *open = atomic_exchange(&engine->taps, NULL);

    for (size_t i = 0; open && i < open->count; i++)
        free_tap(open->taps[i]);
    free((void *)open);
}

/* The recording threads' side */

static bool wants_packet(const struct open_tap *tap, const uint8_t *packet)
{
    return tap->ocls >> zf_packet_ocl(packet) & 1 &&
           (tap->cids[zf_packet_scid(packet)] || tap->cids[zf_packet_dcid(packet)]);
}

static bool wants_frame(const struct open_tap *tap, const struct zf_sighting *seen)
{
    struct zf_frame_view view = zf_frame_open_any(seen->framing, seen->bytes, seen->size);

    if (!zf_frame_look_inside(seen->bytes, &view))
        return false;

    struct zf_link_header header = zf_link_header_load(seen->bytes + view.offset);
    const uint8_t *packet = seen->bytes + view.offset + ZF_LINK_HEADER_SIZE;
    const uint8_t *end = seen->bytes + view.offset + view.size;
    for (unsigned i = 0; header.kind == ZF_LINK_PACKETS && i < header.count; i++) {
        size_t size = zf_bundle_next(packet, end - packet);

        if (!size || wants_packet(tap, packet))
            return size;
        packet += size;
    }
    return false;
}

static bool wants(const struct open_tap *tap, const struct zf_sighting *seen)
{
    if (seen->iface >= tap->iface_count || !tap->ifaces[seen->iface] ||
        !tap->directions[seen->direction])
        return false;
    if (tap->any_packet)
        return true;
    return seen->framing ? wants_frame(tap, seen)
                         : seen->size >= ZF_PACKET_MIN && wants_packet(tap, seen->bytes);
}

static struct zf_tap_record *record_sighting(struct open_tap *tap, unsigned thread,
                                             const struct zf_sighting *seen)
{
    struct recorder *recorder = &tap->recorders[thread];
    uint32_t size = ZF_MIN(seen->size, ZF_RING_RECORD_MAX - sizeof(struct zf_tap_record));
    struct zf_tap_record *record = zf_ring_reserve(&recorder->ring, sizeof(*record) + size);

    /* Before the clock is read, so that the reader holds back other threads' later records. */
    if (!recorder->recent_count)
        atomic_store(recorder->since, recorder->last_time);
    recorder->recent[recorder->recent_count++ % RECENT] =
        (struct sighting){seen->bytes, seen->iface, seen->direction, record};
    if (!record) {
        atomic_fetch_add_explicit(&tap->missed[seen->iface], 1, memory_order_relaxed);
        return NULL;
    }
    recorder->last_time = zf_clock_read(CLOCK_REALTIME);
    *record = (struct zf_tap_record){
        .time = recorder->last_time,
        .iface = seen->iface,
        .missed = atomic_load_explicit(&tap->missed[seen->iface], memory_order_relaxed),
        .size = size,
        .flags = (seen->direction == ZF_INBOUND ? ZF_TAP_INBOUND : 0) |
                 (seen->framing ? ZF_TAP_FRAME : 0),
    };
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

        if (recent->bytes == seen->bytes && recent->iface == seen->iface &&
            recent->direction == seen->direction)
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
        else if (recent)
            atomic_fetch_sub_explicit(&taps->taps[i]->missed[seen->iface], 1, memory_order_relaxed);
    }
}

void zf_taps_commit(const struct zf_taps *taps, unsigned thread)
{
    for (size_t i = 0; i < taps->count; i++) {
        struct recorder *recorder = &taps->taps[i]->recorders[thread];

        if (!recorder->recent_count)
            continue;
        zf_ring_commit(&recorder->ring);
        atomic_store_explicit(recorder->since, 0, memory_order_release);
        recorder->recent_count = 0;
    }
}
