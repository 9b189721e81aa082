#include "dataplane/endpoint/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/sparse.h"
#include "base/text.h"
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/mover.h"
#include "dataplane/endpoint/sod.h"
#include "dataplane/endpoint/watchers.h"
#include "dataplane/engine/variant.h"

#define DUPLICATES_SIZE (ZF_CID_COUNT * sizeof(struct zf_duplicates))

static const struct zf_stage *fastest_stage(void)
{
#ifdef __x86_64__
    if (zf_cpu_suits_avx2())
        return &zf_responder_stage_avx2;
#endif
    return &zf_responder_stage_portable;
}

static uint8_t *make_volatile_media(const struct zf_memory_config *config, struct zf_error *error)
{
    uint8_t *media = zf_sparse_try_alloc(config->size);

    if (!media) {
        zf_error_set(error,
                     "cannot reserve %s of address space (%s); make the node's memories smaller, "
                     "lift `ulimit -v`, or set vm.overcommit_memory to 0 or 1",
                     zf_size_text(config->size).text, strerror(errno));
        return NULL;
    }
    if (config->dense)
        madvise(media, config->size, MADV_HUGEPAGE);
    return media;
}

/* The worker polls only a memory that may have something waiting, so a plain one costs nothing. */
static void open_room(struct zf_memory *memory)
{
    if (memory->room_is_open)
        return;
    memory->room_is_open = true;
    memory->room = zf_sparse_alloc(sizeof(*memory->room));
    memory->room->task = zf_waiting_room_task;
    memory->room->memory = memory;
    if (memory->disk)
        zf_engine_watch(memory->endpoint.engine, memory->endpoint.worker,
                        zf_disk_event_fd(memory->disk));
    zf_engine_add_task(memory->endpoint.engine, memory->endpoint.worker, &memory->room->task);
}

struct zf_memory *zf_memory_create(struct zf_engine *engine, const struct zf_memory_config *config,
                                   struct zf_error *error)
{
    struct zf_memory *memory = zf_alloc_aligned(sizeof(*memory));

    memory->poison = zf_sparse_alloc(sizeof(*memory->poison));
    if (!config->file)
        memory->media = make_volatile_media(config, error);
    else if ((memory->disk = zf_disk_open(config->file, config->size, memory->poison, error)))
        memory->media = zf_disk_bytes(memory->disk);
    if (!memory->media) {
        zf_sparse_free(memory->poison, sizeof(*memory->poison));
        free(memory);
        return NULL;
    }
    memory->size = config->size;
    memory->duplicates = zf_sparse_alloc(DUPLICATES_SIZE);
    memory->watchers = zf_sparse_alloc(ZF_WATCHERS_SIZE);
    memory->home = zf_home_create();
    memory->sods = zf_sparse_alloc(sizeof(*memory->sods));
    memory->atp = zf_alloc(1, sizeof(*memory->atp));
    memory->endpoint.record_size = sizeof(struct zf_duplicates);
    zf_endpoint_init(&memory->endpoint, engine, config->stage ? config->stage : fastest_stage(),
                     config->iface_count, config->worker);
    zf_mover_start(&memory->endpoint);
    if (memory->disk)
        open_room(memory);
    return memory;
}

void zf_memory_stop(struct zf_memory *memory)
{
    if (!memory->room_is_open)
        return;
    memory->room_is_open = false;
    if (memory->disk)
        zf_engine_unwatch(memory->endpoint.engine, memory->endpoint.worker,
                          zf_disk_event_fd(memory->disk));
    zf_engine_remove_task(memory->endpoint.engine, memory->endpoint.worker, &memory->room->task);
}

static void clear_room(struct zf_memory *memory)
{
    for (enum zf_hold hold = 0; memory->room && hold < ZF_HOLDS; hold++) {
        const struct zf_held_count *count = &memory->room->request_counts[hold];

        if (count->added != count->taken)
            zf_count_drops(zf_engine_control_counters(memory->endpoint.engine),
                           memory->endpoint.first_iface, ZF_DROP_COMPONENT_DISABLED,
                           count->added - count->taken);
    }
    zf_sparse_free(memory->room, sizeof(*memory->room));
}

void zf_memory_destroy(struct zf_memory *memory)
{
    zf_memory_stop(memory);
    clear_room(memory);
    zf_endpoint_release(&memory->endpoint);
    zf_sparse_free(memory->duplicates, DUPLICATES_SIZE);
    zf_sparse_free(memory->watchers, ZF_WATCHERS_SIZE);
    zf_home_destroy(memory->home);
    zf_sparse_free(memory->sods, sizeof(*memory->sods));
    free(memory->atp);
    if (memory->disk)
        zf_disk_close(memory->disk);
    else
        zf_sparse_free(memory->media, memory->size);
    zf_sparse_free(memory->poison, sizeof(*memory->poison));
    free(memory);
}

struct zf_endpoint *zf_memory_endpoint(struct zf_memory *memory)
{
    return &memory->endpoint;
}

void zf_memory_forget_requesters(struct zf_memory *memory)
{
    zf_sparse_clear(memory->duplicates, DUPLICATES_SIZE);
}

void zf_memory_forget_neighbour(struct zf_memory *memory, unsigned iface)
{
    void *first = zf_endpoint_record(&memory->endpoint, zf_peer_direct(iface, 0));

    if (first)
        memset(first, 0, ZF_P2P_RESPONDERS * sizeof(struct zf_duplicates));
}

struct zf_disk *zf_memory_disk(const struct zf_memory *memory)
{
    return memory->disk;
}

void zf_memory_set_latencies(struct zf_memory *memory, uint32_t read, uint32_t write)
{
    if (read || write)
        open_room(memory);
    memory->latencies[0] = read;
    memory->latencies[1] = write;
}

uint64_t zf_memory_poisoned_lines(const struct zf_memory *memory)
{
    return memory->poison->lines;
}

void zf_memory_erase(struct zf_memory *memory)
{
    zf_memory_erase_part(memory, 0, memory->size);
}

void zf_memory_erase_part(struct zf_memory *memory, uint64_t offset, uint64_t size)
{
    if (offset >= memory->size || !size)
        return;
    size = ZF_MIN(size, memory->size - offset);
    if (memory->disk) {
        zf_disk_erase(memory->disk, offset, size);
        return;
    }
    zf_home_note_erasure(memory->home, offset, size);
    zf_sparse_clear_part(memory->media, offset, size);
    zf_poison_cure(memory->poison, offset, size);
}
