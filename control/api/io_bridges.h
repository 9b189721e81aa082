/*
 * The call "io-bridges": the bridges on this node through which the caller may look for IO units.
 */
#pragma once

#include "control/api/handlers.h"

void zf_handle_io_bridges(void *context, struct zf_call *call, const json_t *request);
