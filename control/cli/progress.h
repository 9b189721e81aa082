/* A line on standard error that follows a long transfer, where that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct zf_progress_meter {
    const char *verb;
    uint64_t total; /* UINT64_MAX if unknown */
    uint64_t started;
    uint64_t next_update;
    bool shown;
};

struct zf_progress_meter zf_progress_start(const char *verb, uint64_t total, bool wanted);

/* Takes `void *` so that a struct zf_transfer can call it. */
void zf_progress_update(void *progress, uint64_t done);

/* Takes the line away again. */
void zf_progress_finish(const struct zf_progress_meter *progress);
