/* Starts DPDK's EAL so that it needs no set-up, and keeps its chatter off the terminal. */
#pragma once

#include "base/error.h"

/* The user's own EAL options. Each replaces the defaults of its kind: cores, memory or PCI. */
struct zf_eal_options {
    int count;
    char *const *arguments;
};

struct zf_eal_needs {
    unsigned workers; /* 0: one, or as many as the user's lcores allow */
    unsigned ports;
    const char *const *pci_devices; /* the addresses of those ports that are PCI devices */
    size_t pci_count;
    bool no_workers; /* the calling thread does all the work, so one lcore is enough */
};

/* Returns the number of workers that can run, or 0 on failure. Once in a process's life. */
unsigned zf_eal_start(const struct zf_eal_options *options, const struct zf_eal_needs *needs,
                      struct zf_error *error);
void zf_eal_stop(void);

/* The first error that DPDK logged since the last call, or else `fallback`. */
const char *zf_eal_take_error(const char *fallback);
