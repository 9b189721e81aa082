/* What the Multicast structure and the MCPRT add to the settings that workers read. */
#pragma once

#include "dataplane/endpoint/groups.h"

struct zf_space;

/* NULL unless it is enabled and has been written. */
const struct zf_mcprt *zf_space_mcprt(const struct zf_space *space);
struct zf_group_settings zf_space_group_settings(const struct zf_space *space);
