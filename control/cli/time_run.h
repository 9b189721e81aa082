/* A run of `zfab show time --follow`, read back from its CSV. */
#pragma once

#include <stdio.h>

#include "base/error.h"

enum {
    ZF_RUN_CLOCKS_MAX = 8, /* that a plot has colours for */
    ZF_RUN_SAMPLES_MAX = 4000000,
};

enum zf_run_figure {
    ZF_RUN_ERROR,
    ZF_RUN_OFFSET,
    ZF_RUN_DELAY,
    ZF_RUN_FREQUENCY,
    ZF_RUN_FIGURES
};

struct zf_run_sample {
    double time;                    /* seconds after the file's first line */
    double figures[ZF_RUN_FIGURES]; /* NAN where it has none */
    bool locked;
    bool rejected;
};

/* A component in one domain. */
struct zf_run_clock {
    char *component, *domain;
    struct zf_run_sample *samples;
    size_t count;
};

struct zf_time_run {
    struct zf_run_clock clocks[ZF_RUN_CLOCKS_MAX];
    size_t clock_count;
    bool has_more_clocks;
    size_t sample_count;
    long long start; /* the first line's time_ns */
    double length;   /* in seconds */
};

/* Keeps the components in `only`, which ends with NULL, or the first few if it is empty. */
bool zf_time_run_read(FILE *in, char *const *only, struct zf_time_run *run, struct zf_error *error);
void zf_time_run_free(struct zf_time_run *run);
