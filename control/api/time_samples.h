/* The latest samples of the node's clocks, and the calls by which programs use Master Time. */
#pragma once

#include "control/api/handlers.h"

/* Keeps each sample from now on. Stop it before the node. */
struct zf_time_samples *zf_time_samples_start(struct zf_node *node);
void zf_time_samples_stop(struct zf_time_samples *samples);

void zf_handle_time_samples(void *context, struct zf_call *call, const json_t *request);
void zf_handle_master_time(void *context, struct zf_call *call, const json_t *request);
