#include "dataplane/endpoint/mover.h"

static unsigned run(struct zf_task *task, struct zf_worker *worker)
{
    struct zf_mover *mover = ZF_CONTAINER(task, struct zf_mover, task);

    if (ZF_LIKELY(mover->reads_done == mover->reads_taken && !mover->moves_in_hand &&
                  !mover->holders.count))
        return 0;

    unsigned work = zf_large_reads_run(mover, worker) + zf_moves_run(mover, worker) +
                    zf_atp_holders_review(&mover->holders, worker);
    if (work)
        zf_batch_run(worker);
    return work;
}

static uint64_t rest(struct zf_task *task, struct zf_worker *worker ZF_UNUSED)
{
    struct zf_mover *mover = ZF_CONTAINER(task, struct zf_mover, task);

    if (mover->reads_done != mover->reads_taken)
        return 0;

    uint64_t moves_due = zf_moves_due(mover);
    return ZF_MIN(moves_due, zf_atp_holders_due(&mover->holders));
}

void zf_mover_start(const struct zf_endpoint *endpoint)
{
    struct zf_mover *mover =
        zf_mover_at(zf_engine_worker(endpoint->engine, endpoint->worker), endpoint->first_iface);

    if (mover->started)
        return;
    mover->started = true;
    mover->task = (struct zf_task){run, rest};
    zf_engine_add_task(endpoint->engine, endpoint->worker, &mover->task);
}
