/* Runs the workers on EAL lcores, and lets them sleep. */
#include "dataplane/engine/lcores.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_pause.h>
#include <rte_rcu_qsbr.h>

#include "base/clock.h"
#include "base/doorbell.h"
#include "dataplane/engine/private.h"

/* Longer than a round trip through a program or the control thread, which is what comes next. */
#define SPIN_BEFORE_SLEEP (100 * ZF_MICROSECOND)

/* A yield that takes this long went to another program, and each further one would cost a turn. */
#define LONG_YIELD (2 * ZF_MILLISECOND)
#define CROWDED_MAX ZF_SECOND

enum {
    CROWDED_FACTOR = 20 /* so that long yields take a twentieth of the time at most */
};

static void report_grace(struct zf_worker_core *core)
{
    if (ZF_UNLIKELY(atomic_load_explicit(&core->report_grace, memory_order_relaxed))) {
        atomic_store(&core->report_grace, 0);
        eventfd_write(core->worker.engine->event_fd, 1);
    }
}

static void wait_for_doorbell(const struct zf_worker_core *core, uint64_t due)
{
    struct pollfd doorbells = {.fd = core->epoll_fd, .events = POLLIN};
    struct timespec timeout = zf_timespec(due - core->worker.now);
    struct epoll_event events[16];

    /* ppoll() has the finer timeout; epoll_wait() clears the edges. */
    if (ppoll(&doorbells, 1, due == ZF_NEVER ? NULL : &timeout, NULL) > 0)
        epoll_wait(core->epoll_fd, events, ZF_COUNT(events), 0);
}

static void sleep_until_needed(struct zf_worker_core *core)
{
    struct zf_worker *worker = &core->worker;
    uint64_t due = zf_worker_rest(worker);

    if (due > worker->now) {
        rte_rcu_qsbr_thread_offline(worker->engine->rcu, worker->index);
        atomic_thread_fence(memory_order_seq_cst);
        report_grace(core);
        wait_for_doorbell(core, due);
        rte_rcu_qsbr_thread_online(worker->engine->rcu, worker->index);
    }
    atomic_store_explicit(&core->asleep, 0, memory_order_relaxed);
}

/*
 * Whoever has the next work may be waiting for this very core. On a crowded one, though, a thread
 * that yields goes to the back of the queue, so that its packets and keep-alives are late, while
 * one that sleeps runs soon after it is woken.
 */
static void give_way(struct zf_worker_core *core)
{
    sched_yield();

    uint64_t away = zf_now() - core->worker.now;
    if (away > LONG_YIELD)
        core->crowded_until = core->worker.now + away + ZF_MIN(CROWDED_FACTOR * away, CROWDED_MAX);
}

static void idle(struct zf_worker_core *core)
{
    const struct zf_worker *worker = &core->worker;

    if (worker->engine->poll_mode == ZF_POLL_BUSY)
        rte_pause();
    else if (worker->now - worker->idle_since < SPIN_BEFORE_SLEEP &&
             worker->now >= core->crowded_until)
        give_way(core);
    else
        sleep_until_needed(core);
}

static int worker_main(void *argument)
{
    struct zf_worker_core *core = argument;
    struct zf_worker *worker = &core->worker;
    struct zf_engine *engine = worker->engine;
    char name[16];

    snprintf(name, sizeof(name), "zfab-worker%u", worker->index % ZF_WORKERS_MAX);
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_TIMERSLACK, 5 * ZF_MICROSECOND);
    rte_rcu_qsbr_thread_online(engine->rcu, worker->index);
    for (uint64_t now = zf_now(); !atomic_load_explicit(&engine->stopping, memory_order_relaxed);) {
        unsigned work = zf_worker_poll(worker, now);

        rte_rcu_qsbr_quiescent(engine->rcu, worker->index);
        report_grace(core);
        if (!work)
            idle(core);
        now = zf_now();
        if (work)
            zf_count(&core->busy_time, now - worker->now);
    }
    rte_rcu_qsbr_thread_offline(engine->rcu, worker->index);
    return 0;
}

bool zf_engine_start(struct zf_engine *engine, enum zf_poll_mode mode, struct zf_error *error)
{
    unsigned lcore = -1U;

    engine->poll_mode = mode;
    engine->stopping = false;
    engine->running = true;
    engine->started = zf_now();
    for (unsigned i = 0; i < engine->worker_count; i++) {
        lcore = rte_get_next_lcore(lcore, 1, 0);
        if (lcore >= RTE_MAX_LCORE || rte_eal_remote_launch(worker_main, engine->cores[i], lcore)) {
            zf_engine_stop(engine);
            return zf_fail(error, "DPDK has no free lcore for worker %u; give it more lcores", i);
        }
    }
    return true;
}

uint64_t zf_engine_run_time(const struct zf_engine *engine)
{
    return zf_now() - engine->started;
}

void zf_engine_stop(struct zf_engine *engine)
{
    if (!engine->running)
        return;
    atomic_store(&engine->stopping, true);
    for (unsigned i = 0; i < engine->worker_count; i++)
        eventfd_write(engine->cores[i]->event_fd, 1);
    rte_eal_mp_wait_lcore();
    engine->running = false;
}
