/* How busy this node's workers are. Two readings give the load in the time between them. */
#include "control/api/show.h"

#include "dataplane/engine/lcores.h"

uint32_t zf_workers_count_items(struct zf_view *view)
{
    return zf_engine_worker_count(zf_node_engine(view->node));
}

void zf_workers_add_rows(struct zf_view *view, uint32_t worker)
{
    const struct zf_engine *engine = zf_node_engine(view->node);
    struct zf_worker_load load = zf_engine_worker_load(engine, worker);
    uint64_t elapsed = ZF_MAX(zf_engine_run_time(engine), 1);
    uint64_t packets = load.totals.received + load.totals.originated;

    zf_view_add(view,
                json_pack("{s:i, s:i, s:I, s:I, s:I, s:I}", "worker", (int)worker, "busy_percent",
                          (int)(100.0 * (double)load.busy_time / (double)elapsed), "busy_ns",
                          (json_int_t)load.busy_time, "elapsed_ns", (json_int_t)elapsed, "packets",
                          (json_int_t)packets, "dropped", (json_int_t)load.totals.dropped));
}
