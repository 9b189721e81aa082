/* How the workers run, for those who report on them. */
#pragma once

#include "dataplane/engine/engine.h"

/* The time since the workers were started, against which their busy time is their load. */
uint64_t zf_engine_run_time(const struct zf_engine *engine);
