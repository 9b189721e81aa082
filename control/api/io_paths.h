/* The call `io-paths`: one query of a bridge's for path records, or for a page of IO ports. */
#pragma once

#include "control/api/handlers.h"

void zf_handle_io_paths(void *context, struct zf_call *call, const json_t *request);
