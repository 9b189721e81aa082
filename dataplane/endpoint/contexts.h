/* What a bridge's Contexts structure allows: the control thread's side. */
#pragma once

#include <stddef.h>

#include "base/context_grant.h"

struct zf_endpoint;

/* `endpoint` is a bridge's. */
void zf_bridge_set_contexts(struct zf_endpoint *endpoint, const struct zf_context_grant *grants,
                            size_t count);
