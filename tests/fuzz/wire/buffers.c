#include <stdlib.h>

#include <rte_mbuf.h>

#include "tests/fuzz/wire/lab.h"
#include "tests/fuzz/wire/wrap.h"

enum {
    BUFFERS = 4095,
    ROOM = RTE_PKTMBUF_HEADROOM + LAB_FRAME_MAX + 64,
};

struct pool {
    struct rte_mempool mempool;
    struct rte_pktmbuf_pool_private layout; /* where DPDK looks for it */
    unsigned in_use;
    unsigned limit;
};

static int create(struct rte_mempool *mempool ZF_UNUSED)
{
    return 0;
}

static int take(struct rte_mempool *mempool, void **buffers, unsigned count)
{
    struct pool *pool = (struct pool *)mempool;

    if (pool->in_use + count > pool->limit)
        return -ENOBUFS;
    pool->in_use += count;
    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf *buffer = zf_alloc_aligned(sizeof(*buffer));

        buffer->buf_addr = zf_alloc_aligned(ROOM);
        buffer->buf_len = ROOM;
        buffer->pool = mempool;
        buffer->nb_segs = 1;
        rte_mbuf_refcnt_set(buffer, 1);
        buffers[i] = buffer;
    }
    return 0;
}

static int give_back(struct rte_mempool *mempool, void *const *buffers, unsigned count)
{
    ((struct pool *)mempool)->in_use -= count;
    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf *buffer = buffers[i];

        ck_assert_ptr_eq(buffer->pool, mempool);
        free(buffer->buf_addr);
        free(buffer);
    }
    return 0;
}

static unsigned count_free(const struct rte_mempool *mempool)
{
    return BUFFERS - ((const struct pool *)mempool)->in_use;
}

struct rte_mempool *buffers_create(void)
{
    static const struct rte_mempool_ops ops = {.name = "heap",
                                               .alloc = create,
                                               .enqueue = give_back,
                                               .dequeue = take,
                                               .get_count = count_free};
    static int index = -1;
    struct pool *pool = zf_alloc_aligned(sizeof(*pool));

    if (index < 0)
        index = rte_mempool_register_ops(&ops);
    ck_assert_int_ge(index, 0);
    pool->mempool.ops_index = index;
    pool->mempool.size = pool->limit = BUFFERS;
    pool->layout.mbuf_data_room_size = ROOM;
    return &pool->mempool;
}

void buffers_set_limit(struct rte_mempool *pool, unsigned limit)
{
    ((struct pool *)pool)->limit = ZF_MIN(limit, BUFFERS);
}

WRAP(void, rte_mempool_free, struct rte_mempool *pool)
{
    ck_assert_msg(!((struct pool *)pool)->in_use, "a port has leaked buffers");
    free(pool);
}
