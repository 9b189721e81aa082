/* The call "holdings": the regions in the directories of the caller's bridges on this node. */
#pragma once

#include "control/api/handlers.h"

void zf_handle_holdings(void *context, struct zf_call *call, const json_t *request);
