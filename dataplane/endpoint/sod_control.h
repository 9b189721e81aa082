/* A memory's strong ordering domains, as the control thread sees them. */
#pragma once

#include <stdint.h>

enum {
    ZF_SODS_MAX = 128 /* that are active at one memory */
};

struct zf_sod_counts {
    uint64_t executed;
    uint64_t held; /* requests that came before their turn */
};

struct zf_memory;

/* At most ZF_SODS_MAX. Those that it already serves go on. */
void zf_memory_limit_sods(struct zf_memory *memory, unsigned limit);

struct zf_sod_counts zf_memory_sod_counts(const struct zf_memory *memory);
