/* The Precision Time clocks of a node's components, for those who look at them. */
#pragma once

#include "control/node/fabric.h"
#include "control/time/keeper.h"

/*
 * The clock behind one of a component's ZF_PT_STRUCTURES. NULL unless the component is hosted here
 * and that structure has PTReqEnb or PTGTCEnb. Valid until the fabric next runs or changes.
 */
const struct zf_keeper *zf_fabric_keeper(const struct zf_fabric *fabric, uint32_t component,
                                         unsigned structure);

/* What to add to a time on zf_now() to get the host's CLOCK_REALTIME, in nanoseconds. */
int64_t zf_fabric_realtime_offset(const struct zf_fabric *fabric);

/*
 * Hears of every sample, used or not, before it corrects the clock, and of the start of each
 * holdover, for which `sample` is NULL. It may only read.
 */
struct zf_time_observer {
    void (*sampled)(void *context, uint32_t component, unsigned structure,
                    const struct zf_keeper *keeper, const struct zf_time_sample *sample);
    void *context;
};

/* A node has one. A zeroed one ends it. */
void zf_fabric_observe_time(const struct zf_fabric *fabric, struct zf_time_observer observer);
