/* Creating the engine, and wiring interfaces and tasks into it. */
#include <assert.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/doorbell.h"
#include "base/sparse.h"
#include "dataplane/engine/private.h"

/* Reserved whole, so that the array never moves under the workers. */
#define IFACES_SIZE (ZF_IFACES_MAX * sizeof(struct zf_iface))
#define OPTIONS_SIZE (ZF_IFACES_MAX * sizeof(struct zf_link_options))

/* From and to the control thread, then one from each worker. */
static struct zf_packet_queue *create_queues(const struct zf_engine *engine)
{
    struct zf_packet_queue *queues = zf_alloc_aligned((2 + engine->worker_count) * sizeof(*queues));

    for (unsigned i = 0; i < 2 + engine->worker_count; i++) {
        struct zf_ring_end end = {zf_sparse_alloc(zf_ring_size(ZF_QUEUE_BYTES)), ZF_QUEUE_BYTES};

        queues[i] = (struct zf_packet_queue){end, end};
    }
    return queues;
}

static void destroy_queues(const struct zf_engine *engine, struct zf_packet_queue *queues)
{
    for (unsigned i = 0; i < 2 + engine->worker_count; i++)
        zf_sparse_free(queues[i].producer.ring, zf_ring_size(ZF_QUEUE_BYTES));
    free(queues);
}

static struct zf_worker_core *create_worker(struct zf_engine *engine, unsigned index)
{
    struct zf_worker_core *core = zf_alloc_aligned(sizeof(*core));
    struct zf_worker *worker = &core->worker;

    worker->engine = engine;
    worker->ifaces = engine->ifaces;
    worker->index = index;
    worker->scratch = core->scratch;
    zf_counters_init(&worker->counters);
    for (unsigned stage = 0; stage < ZF_STAGES_MAX; stage++)
        worker->arrivals[stage] = &core->batches[stage];
    core->spare_batch = &core->batches[ZF_STAGES_MAX];
    core->tasks = zf_alloc(1, sizeof(struct zf_task_list));
    core->delay_line = zf_sparse_alloc(sizeof(*core->delay_line));
    core->from_control = create_queues(engine);
    core->to_control = core->from_control + 1;
    core->from_workers = core->from_control + 2;
    core->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    core->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return core;
}

static void destroy_worker(struct zf_worker_core *core)
{
    for (unsigned stage = 0; stage < ZF_STAGES_MAX; stage++)
        free(core->worker.stage_memories[stage]);
    close(core->event_fd);
    close(core->epoll_fd);
    zf_sparse_free(core->delay_line, sizeof(*core->delay_line));
    destroy_queues(core->worker.engine, core->from_control);
    zf_counters_release(&core->worker.counters);
    free((void *)atomic_load(&core->tasks));
    free(core);
}

struct zf_engine *zf_engine_create(unsigned worker_count)
{
    struct zf_engine *engine = zf_alloc_aligned(sizeof(*engine));

    assert(worker_count >= 1 && worker_count <= ZF_WORKERS_MAX);
    engine->worker_count = worker_count;
    engine->ifaces = zf_sparse_alloc(IFACES_SIZE);
    engine->options = zf_sparse_alloc(OPTIONS_SIZE);
    engine->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    engine->control_asleep = 1;
    zf_counters_init(&engine->counters);
    zf_publishing_init(engine);
    for (unsigned i = 0; i < worker_count; i++) {
        engine->cores[i] = create_worker(engine, i);
        zf_engine_watch(engine, i, engine->cores[i]->event_fd);
    }
    return engine;
}

void zf_engine_destroy(struct zf_engine *engine)
{
    zf_taps_release(engine);
    zf_publishing_release(engine);
    zf_closed_devices_release(engine);
    for (uint32_t i = 0; i < engine->iface_count; i++) {
        free((void *)atomic_load(&engine->ifaces[i].link));
        free((void *)atomic_load(&engine->ifaces[i].table));
        free(engine->options[i].impairers[ZF_OUTBOUND]);
        free(engine->options[i].impairers[ZF_INBOUND]);
    }
    for (unsigned i = 0; i < engine->worker_count; i++)
        destroy_worker(engine->cores[i]);
    zf_counters_release(&engine->counters);
    zf_sparse_free(engine->ifaces, IFACES_SIZE);
    zf_sparse_free(engine->options, OPTIONS_SIZE);
    close(engine->event_fd);
    free(engine->free_ids);
    free(engine);
}

unsigned zf_engine_worker_count(const struct zf_engine *engine)
{
    return engine->worker_count;
}

struct zf_worker *zf_engine_worker(struct zf_engine *engine, unsigned index)
{
    return &engine->cores[index]->worker;
}

void zf_engine_set_link(struct zf_engine *engine, uint32_t iface, const struct zf_link *link)
{
    const struct zf_link_options *options = &engine->options[iface];
    struct zf_link whole = *link;

    memcpy(whole.impairers, options->impairers, sizeof(whole.impairers));
    whole.ecn_threshold = options->ecn_threshold;
    zf_engine_publish(engine, &engine->ifaces[iface].link, &whole, sizeof(whole));
}

void zf_engine_refresh_link(struct zf_engine *engine, uint32_t iface)
{
    const struct zf_link *link = zf_iface_link(&engine->ifaces[iface]);

    if (link)
        zf_engine_set_link(engine, iface, link);
}

void zf_engine_set_ecn_threshold(struct zf_engine *engine, uint32_t iface, uint32_t bytes)
{
    if (engine->options[iface].ecn_threshold == bytes)
        return;
    engine->options[iface].ecn_threshold = bytes;
    zf_engine_refresh_link(engine, iface);
}

void zf_engine_connect(struct zf_engine *engine, uint32_t iface, uint32_t peer)
{
    zf_engine_set_link(engine, iface, &(struct zf_link){.peer = peer});
    zf_engine_set_link(engine, peer, &(struct zf_link){.peer = iface});
}

void zf_engine_disconnect(struct zf_engine *engine, uint32_t iface)
{
    zf_engine_supersede(engine, atomic_exchange(&engine->ifaces[iface].link, NULL));
    atomic_fetch_add(&engine->ifaces[iface].generation, 1);
}

void zf_worker_wake(struct zf_worker_core *core)
{
    zf_doorbell_ring(&core->asleep, core->event_fd);
}

static void replace_tasks(struct zf_engine *engine, unsigned worker, struct zf_task *added,
                          const struct zf_task *removed)
{
    struct zf_worker_core *core = engine->cores[worker];
    const struct zf_task_list *old = atomic_load(&core->tasks);
    struct zf_task_list *list = zf_alloc(1, sizeof(*list) + (old->count + 1) * sizeof(void *));

    for (size_t i = 0; i < old->count; i++) {
        if (old->tasks[i] != removed)
            list->tasks[list->count++] = old->tasks[i];
    }
    if (added)
        list->tasks[list->count++] = added;
    atomic_store(&core->tasks, list);
    zf_engine_retire(engine, (void *)old, free);
    /* Not zf_worker_wake(): a worker on its way to sleep does not look at the list again. */
    eventfd_write(core->event_fd, 1);
}

void zf_engine_add_task(struct zf_engine *engine, unsigned worker, struct zf_task *task)
{
    replace_tasks(engine, worker, task, NULL);
}

void zf_engine_remove_task(struct zf_engine *engine, unsigned worker, struct zf_task *task)
{
    replace_tasks(engine, worker, NULL, task);
}

void zf_engine_watch(struct zf_engine *engine, unsigned worker, int event_fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    epoll_ctl(engine->cores[worker]->epoll_fd, EPOLL_CTL_ADD, event_fd, &event);
}

void zf_engine_unwatch(struct zf_engine *engine, unsigned worker, int event_fd)
{
    epoll_ctl(engine->cores[worker]->epoll_fd, EPOLL_CTL_DEL, event_fd, NULL);
}
