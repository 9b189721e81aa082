#include "dataplane/endpoint/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sparse.h"
#include "base/text.h"
#include "dataplane/endpoint/mover.h"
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

struct zf_memory *zf_memory_create(struct zf_engine *engine, const struct zf_memory_config *config,
                                   struct zf_error *error)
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

    struct zf_memory *memory = zf_alloc_aligned(sizeof(*memory));
    memory->media = media;
    memory->size = config->size;
    memory->duplicates = zf_sparse_alloc(DUPLICATES_SIZE);
    memory->endpoint.record_size = sizeof(struct zf_duplicates);
    zf_endpoint_init(&memory->endpoint, engine, config->stage ? config->stage : fastest_stage(),
                     config->iface_count, config->worker);
    zf_mover_start(&memory->endpoint);
    return memory;
}

void zf_memory_destroy(struct zf_memory *memory)
{
    zf_endpoint_release(&memory->endpoint);
    zf_sparse_free(memory->duplicates, DUPLICATES_SIZE);
    zf_sparse_free(memory->media, memory->size);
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

void zf_memory_erase(struct zf_memory *memory)
{
    zf_sparse_clear(memory->media, memory->size);
}

void zf_memory_erase_part(struct zf_memory *memory, uint64_t offset, uint64_t size)
{
    if (offset >= memory->size)
        return;

    uint64_t page = getpagesize();
    uint64_t end = offset + ZF_MIN(size, memory->size - offset);
    uint64_t first_whole = ZF_MIN(ZF_ROUND_UP(offset, page), end);
    uint64_t end_whole = ZF_MAX(end / page * page, first_whole);

    memset(memory->media + offset, 0, first_whole - offset);
    zf_sparse_clear(memory->media + first_whole, end_whole - first_whole);
    memset(memory->media + end_whole, 0, end - end_whole);
}
