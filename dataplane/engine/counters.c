#include "base/clock.h"
#include "base/doorbell.h"
#include "base/sparse.h"
#include "dataplane/engine/private.h"

#define TRAFFIC_SIZE (ZF_IFACES_MAX * sizeof(struct zf_traffic))
#define DROPS_SIZE (ZF_IFACES_MAX * sizeof(struct zf_drops))
#define REVIEW_INTERVAL (50 * ZF_MILLISECOND)

void zf_counters_init(struct zf_counters *counters)
{
    *counters = (struct zf_counters){
        .traffic = zf_sparse_alloc(TRAFFIC_SIZE),
        .drops = zf_sparse_alloc(DROPS_SIZE),
        .unreviewed = zf_sparse_alloc(ZF_IFACES_MAX),
        .refusals = zf_sparse_alloc(sizeof(struct zf_refusal_table)),
    };
}

void zf_counters_release(struct zf_counters *counters)
{
    zf_sparse_free(counters->traffic, TRAFFIC_SIZE);
    zf_sparse_free(counters->drops, DROPS_SIZE);
    zf_sparse_free(counters->unreviewed, ZF_IFACES_MAX);
    zf_sparse_free(counters->refusals, sizeof(struct zf_refusal_table));
}

/* Threads are numbered as the workers, then the control thread. */
static const struct zf_counters *counters_of(const struct zf_engine *engine, unsigned thread)
{
    return thread < engine->worker_count ? &engine->cores[thread]->worker.counters
                                         : &engine->counters;
}

/* Every structure of counters is nothing but 64-bit words. */
static void add_words(void *sum, const void *counters, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += zf_counter_read((const uint64_t *)counters + i);
}

struct zf_traffic zf_engine_traffic(const struct zf_engine *engine, uint32_t iface)
{
    struct zf_traffic sum = {0};
    /* The control thread has traffic only from zf_counters_move(). */
    unsigned threads = engine->worker_count + engine->has_former_iface;

    for (unsigned thread = 0; thread < threads; thread++)
        add_words(&sum, &counters_of(engine, thread)->traffic[iface], sizeof(sum));
    return sum;
}

struct zf_drops zf_engine_drops(const struct zf_engine *engine, uint32_t iface)
{
    struct zf_drops sum = {0};

    /* Most IDs are spares, and reading their counters would map pages for nothing. */
    if (engine->options[iface].state == ZF_IFACE_UNUSED)
        return sum;
    for (unsigned thread = 0; thread <= engine->worker_count; thread++)
        add_words(&sum, &counters_of(engine, thread)->drops[iface], sizeof(sum));
    return sum;
}

static void subtract_words(void *counters, const void *amounts, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)counters)[i] -= ((const uint64_t *)amounts)[i];
}

/* Only a worker may write its counters, so the control thread's own make up for them. */
void zf_counters_move(struct zf_engine *engine, uint32_t iface, uint32_t heir)
{
    struct zf_traffic traffic = zf_engine_traffic(engine, iface);
    struct zf_drops drops = zf_engine_drops(engine, iface);

    subtract_words(&engine->counters.traffic[iface], &traffic, sizeof(traffic));
    subtract_words(&engine->counters.drops[iface], &drops, sizeof(drops));
    add_words(&engine->counters.drops[heir], &drops, sizeof(drops));
}

struct zf_totals zf_engine_totals(const struct zf_engine *engine)
{
    struct zf_totals sum = {0};

    for (unsigned thread = 0; thread <= engine->worker_count; thread++)
        add_words(&sum, &counters_of(engine, thread)->totals, sizeof(sum));
    return sum;
}

static void review_thread(const struct zf_engine *engine, unsigned thread, zf_drop_reviewer *review,
                          void *context)
{
    uint8_t *unreviewed = counters_of(engine, thread)->unreviewed;

    for (uint32_t iface = 0; iface < engine->iface_count; iface++)
        if (__atomic_load_n(&unreviewed[iface], __ATOMIC_RELAXED) &&
            __atomic_exchange_n(&unreviewed[iface], 0, __ATOMIC_SEQ_CST))
            review(context, iface);
}

/* Workers ring only while `drops_awaited` is armed, so a flood of drops costs few wake-ups. */
uint64_t zf_engine_review_drops(struct zf_engine *engine, uint64_t now, zf_drop_reviewer *review,
                                void *context)
{
    if (atomic_load_explicit(&engine->drops_awaited, memory_order_relaxed) &&
        engine->counters.totals.dropped == engine->own_drops_reviewed)
        return ZF_NEVER;
    if (now < engine->next_review)
        return engine->next_review;
    engine->own_drops_reviewed = engine->counters.totals.dropped;
    zf_doorbell_arm(&engine->drops_awaited);
    if (zf_engine_totals(engine).dropped == engine->drops_reviewed)
        return ZF_NEVER;
    engine->drops_reviewed = zf_engine_totals(engine).dropped;
    engine->next_review = now + REVIEW_INTERVAL;
    for (unsigned thread = 0; thread <= engine->worker_count; thread++)
        review_thread(engine, thread, review, context);
    return ZF_NEVER;
}

struct zf_counters *zf_engine_control_counters(struct zf_engine *engine)
{
    return &engine->counters;
}

struct zf_worker_load zf_engine_worker_load(const struct zf_engine *engine, unsigned worker)
{
    struct zf_worker_load load = {.busy_time = zf_counter_read(&engine->cores[worker]->busy_time)};

    add_words(&load.totals, &counters_of(engine, worker)->totals, sizeof(load.totals));
    return load;
}
