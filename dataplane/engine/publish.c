/* Replace, wait, free: tables are published under DPDK's quiescent-state RCU. */
#include <stdlib.h>
#include <sys/eventfd.h>

#include <rte_rcu_qsbr.h>

#include "base/alloc.h"
#include "dataplane/engine/private.h"

void zf_publishing_init(struct zf_engine *engine)
{
    engine->generation = 1; /* so that zeroed memory is never of the current one */
    engine->rcu = zf_alloc_aligned(rte_rcu_qsbr_get_memsize(ZF_WORKERS_MAX));
    rte_rcu_qsbr_init(engine->rcu, ZF_WORKERS_MAX);
    for (unsigned i = 0; i < engine->worker_count; i++)
        rte_rcu_qsbr_thread_register(engine->rcu, i);
}

void zf_publishing_release(struct zf_engine *engine)
{
    zf_engine_reclaim(engine);
    free(engine->rcu);
}

void zf_engine_publish(struct zf_engine *engine, const void *_Atomic *slot, const void *table,
                       size_t size)
{
    const void *old = atomic_load(slot);

    if (old && memcmp(old, table, size) == 0)
        return;
    atomic_store(slot, memcpy(zf_alloc_aligned(size), table, size));
    zf_engine_supersede(engine, old);
}

/* In this order: a worker that has passed the grace period knows that the table is gone. */
void zf_engine_supersede(struct zf_engine *engine, const void *table)
{
    atomic_fetch_add(&engine->generation, 1);
    zf_engine_retire(engine, (void *)table, free);
}

void zf_engine_publish_iface(struct zf_engine *engine, uint32_t iface, const void *table,
                             size_t size)
{
    zf_engine_publish(engine, &engine->ifaces[iface].table, table, size);
}

void zf_engine_retire(struct zf_engine *engine, void *object, void (*release)(void *))
{
    if (!object)
        return;

    struct zf_retired *retired = zf_alloc(1, sizeof(*retired));
    *retired = (struct zf_retired){NULL, zf_engine_grace_start(engine), object, release};
    if (engine->retired_first) {
        engine->retired_last->next = retired;
    } else {
        engine->retired_first = retired;
        /* On an idle node nothing else would ring, and what is retired would never be freed. */
        eventfd_write(engine->event_fd, 1);
    }
    engine->retired_last = retired;
}

void zf_engine_reclaim(struct zf_engine *engine)
{
    while (engine->retired_first && zf_engine_grace_over(engine, engine->retired_first->token)) {
        struct zf_retired *retired = engine->retired_first;

        engine->retired_first = retired->next;
        retired->release(retired->object);
        free(retired);
    }
}

uint64_t zf_engine_grace_start(struct zf_engine *engine)
{
    uint64_t token = rte_rcu_qsbr_start(engine->rcu);

    /* Pairs with the fence of a worker that wakes: it is seen online, or sees the new tables. */
    atomic_thread_fence(memory_order_seq_cst);
    return token;
}

bool zf_engine_grace_over(struct zf_engine *engine, uint64_t token)
{
    if (rte_rcu_qsbr_check(engine->rcu, token, false))
        return true;
    for (unsigned i = 0; i < engine->worker_count; i++)
        atomic_store(&engine->cores[i]->report_grace, 1);
    /* A worker that fell asleep before it saw the request will not ring. */
    atomic_thread_fence(memory_order_seq_cst);
    return rte_rcu_qsbr_check(engine->rcu, token, false);
}
