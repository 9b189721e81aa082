/*
 * Sending one packet out of many interfaces. A batch has no room to grow, so the packet waits once,
 * with a list of its exits, in its worker's queue to itself. The copies are made when it is taken
 * out, in as many batches as they need, and in the order in which the packets came.
 */
#pragma once

#include "dataplane/engine/stage.h"

/*
 * To at most 1,024 interfaces. Each copy counts as originated, and as dropped if it cannot leave.
 */
void zf_fan_out(struct zf_worker *worker, const uint8_t *packet, size_t size,
                const uint32_t *egresses, unsigned count);

/* Whether a source that can wait should, so that the queue is left for what is on its way. */
bool zf_fan_out_is_behind(struct zf_worker *worker);

/* Makes a bounded number of the copies that wait, and returns how many. Not for a stage. */
unsigned zf_fan_out_run(struct zf_worker *worker);
