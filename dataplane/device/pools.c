/* A device's buffers. */
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#include "base/log.h"
#include "base/sparse.h"
#include "dataplane/device/burst.h"
#include "dataplane/device/driver.h"

#define HUGEPAGE (2 * ZF_MIB)

enum {
    CONTROL_BUFFERS = 2047,
    POOL_CACHE = 256,
    RESERVE_PER_WORKER = 3 * POOL_CACHE, /* a cache grows to half as much again; and a few bursts */
};

_Atomic bool zf_hardware_takes_buffers;

struct shape {
    unsigned buffers;
    unsigned cache;
    unsigned room;
};

/* Some NICs count their buffers in whole KiB. */
unsigned zf_device_frame_room(unsigned mtu)
{
    return ZF_MAX(ZF_ROUND_UP(mtu + 128, 1024), RTE_MBUF_DEFAULT_DATAROOM);
}

/* The others hand buffers to hardware or to another process, which needs DPDK's own memory. */
bool zf_vdev_only_copies(const char *devargs)
{
    static const char *const drivers[] = {"net_af_packet", "net_memif", "net_null",
                                          "net_pcap",      "net_ring",  "net_tap"};

    for (size_t i = 0; i < ZF_COUNT(drivers); i++) {
        if (strncmp(devargs, drivers[i], strlen(drivers[i])) == 0)
            return !strstr(devargs, "zero-copy=yes");
    }
    return false;
}

static void unmap(struct rte_mempool_memhdr *chunk, void *mapping)
{
    zf_sparse_free(mapping, chunk->len + HUGEPAGE);
}

static bool populate(struct rte_mempool *pool)
{
    size_t each = pool->header_size + pool->elt_size + pool->trailer_size;
    size_t size = ZF_ROUND_UP(each * pool->size, HUGEPAGE);
    char *mapping = zf_sparse_try_alloc(size + HUGEPAGE);

    if (!mapping)
        return false;

    char *start = RTE_PTR_ALIGN_CEIL(mapping, HUGEPAGE);
    madvise(start, size, MADV_HUGEPAGE);
    if (rte_mempool_populate_iova(pool, start, RTE_BAD_IOVA, size, unmap, mapping) > 0)
        return true;
    zf_sparse_free(mapping, size + HUGEPAGE);
    return false;
}

/*
 * Without hugepages DPDK's heap has small pages, and a burst's buffers then overflow the TLB. A
 * mapping of our own can have transparent ones.
 */
static struct rte_mempool *create_outside_heap(const char *name, struct shape shape)
{
    struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = shape.room};
    struct rte_mempool *pool = rte_mempool_create_empty(
        name, shape.buffers, sizeof(struct rte_mbuf) + shape.room, shape.cache, sizeof(layout),
        SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

    if (!pool || rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL) ||
        !populate(pool)) {
        rte_mempool_free(pool);
        return NULL;
    }
    rte_pktmbuf_pool_init(pool, &layout);
    rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
    return pool;
}

static struct rte_mempool *create(struct shape shape, bool outside_heap, int *numa_node)
{
    static unsigned serial;
    char name[RTE_MEMPOOL_NAMESIZE];

    snprintf(name, sizeof(name), "zf_%u", serial++);
    if (outside_heap)
        return create_outside_heap(name, shape);

    struct rte_mempool *pool =
        rte_pktmbuf_pool_create(name, shape.buffers, shape.cache, 0, shape.room, *numa_node);
    if (pool || *numa_node == SOCKET_ID_ANY)
        return pool;
    zf_log(ZF_LOG_WARNING,
           "NUMA node %d has too few hugepages for its NIC, which will be slower with memory from "
           "another node",
           *numa_node);
    *numa_node = SOCKET_ID_ANY;
    return rte_pktmbuf_pool_create(name, shape.buffers, shape.cache, 0, shape.room, *numa_node);
}

static bool explain_shortage(const struct shape *shapes, struct zf_error *error)
{
    uint64_t size = 0;

    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        size += (uint64_t)shapes[kind].buffers * (sizeof(struct rte_mbuf) + shapes[kind].room);
    return zf_fail(error, "no memory for its buffers, which take %llu MiB (%s); %s",
                   size / ZF_MIB + 1, rte_strerror(rte_errno),
                   rte_eal_has_hugepages() ? "reserve more hugepages, or lower `mtu` or `queues`"
                                           : "give DPDK more, as by -- -m 1024");
}

/* A pool of any other kind is the hardware's, which gives a buffer back as soon as it is sent. */
static const struct rte_ring *ring_of(const struct rte_mempool *pool)
{
    const char *kind = rte_mempool_get_ops(pool->ops_index)->name;

    return strncmp(kind, "ring_", strlen("ring_")) == 0 ? pool->pool_data : NULL;
}

bool zf_device_create_pools(struct zf_device *device, const struct zf_pool_needs *needs,
                            struct zf_error *error)
{
    unsigned room = RTE_PKTMBUF_HEADROOM + zf_device_frame_room(device->mtu);
    const struct shape shapes[ZF_CLASSES] = {
        [ZF_CLASS_CONTROL] = {CONTROL_BUFFERS + needs->kept_after_sending, 0, room},
        [ZF_CLASS_DATA] = {needs->buffers, POOL_CACHE, room},
    };
    int numa_node = needs->numa_node;

    device->outside_heap = needs->only_copies && !rte_eal_has_hugepages();
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++) {
        device->pools[kind] = create(shapes[kind], device->outside_heap, &numa_node);
        if (!device->pools[kind])
            return explain_shortage(shapes, error);
    }
    device->spare = ring_of(device->pools[ZF_CLASS_DATA]);
    device->reserve = needs->kept_after_sending + ZF_MAX(needs->workers, 1) * RESERVE_PER_WORKER;
    if (!needs->only_copies)
        zf_hardware_takes_buffers = true;
    return true;
}
