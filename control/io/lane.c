#include "control/io/lane.h"

#include "base/doorbell.h"

bool zf_io_lane_open(struct zf_io_lane *lane, struct zf_bridge *bridge, uint64_t data_size,
                     struct zf_error *error)
{
    lane->session = zf_bridge_attach(bridge, data_size, error);
    return lane->session && zf_session_add_bell(lane->session, error);
}

void zf_io_lane_submit(struct zf_io_lane *lane, const struct zf_host_submission *submission)
{
    lane->session->queue->submissions[lane->staged++ % ZF_HOST_QUEUE_DEPTH] = *submission;
}

void zf_io_lane_publish(struct zf_io_lane *lane)
{
    struct zf_host_queue *queue = lane->session->queue;

    if (atomic_load_explicit(&queue->submitted, memory_order_relaxed) == lane->staged)
        return;
    atomic_store_explicit(&queue->submitted, lane->staged, memory_order_release);
    zf_doorbell_ring(&queue->worker_asleep, lane->session->event_fd);
}

static bool has_news(const struct zf_io_lane *lane)
{
    return atomic_load_explicit(&lane->session->queue->completed, memory_order_acquire) !=
           lane->reaped;
}

bool zf_io_lane_reap(struct zf_io_lane *lane, struct zf_host_completion *completion)
{
    if (!has_news(lane))
        return false;
    *completion = lane->session->queue->completions[lane->reaped++ % ZF_HOST_QUEUE_DEPTH];
    return true;
}

bool zf_io_lane_arm(struct zf_io_lane *lane)
{
    zf_doorbell_arm(&lane->session->queue->program_asleep);
    return !has_news(lane);
}
