/* A device's buffers. */
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#include "base/log.h"
#include "base/sparse.h"
#include "dataplane/device/driver.h"

#define HUGEPAGE (2 * ZF_MIB)

enum {
    CONTROL_BUFFERS = 2047,
    POOL_CACHE = 256,
};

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

static struct rte_mempool *create(struct shape shape, bool only_copies, int *numa_node)
{
    static unsigned serial;
    char name[RTE_MEMPOOL_NAMESIZE];

    snprintf(name, sizeof(name), "zf_%u", serial++);
    if (only_copies && !rte_eal_has_hugepages())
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

bool zf_device_create_pools(struct zf_device *device, unsigned buffers, bool only_copies,
                            int numa_node, struct zf_error *error)
{
    unsigned room = RTE_PKTMBUF_HEADROOM + zf_device_frame_room(device->mtu);
    const struct shape shapes[ZF_CLASSES] = {
        [ZF_CLASS_CONTROL] = {CONTROL_BUFFERS, 0, room},
        [ZF_CLASS_DATA] = {buffers, POOL_CACHE, room},
    };

    for (unsigned kind = 0; kind < ZF_CLASSES; kind++) {
        device->pools[kind] = create(shapes[kind], only_copies, &numa_node);
        if (!device->pools[kind])
            return zf_fail(error,
                           "no memory for its buffers (%s); give DPDK more, as by -- -m 1024",
                           rte_strerror(rte_errno));
    }
    return true;
}
