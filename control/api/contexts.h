/* The call by which a program opens a context for messages. */
#pragma once

#include "control/api/handlers.h"

/*
 * "context": gives the "bridge" to act as, the context's "id", and its "peers" on the other side.
 */
void zf_handle_context(void *context, struct zf_call *call, const json_t *request);
