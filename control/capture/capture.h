/* A capture: takes packets from a source, filters them, and writes them until it has to end. */
#pragma once

#include "control/capture/writer.h"

struct zf_capture_config {
    struct zf_writer_config output; /* setting its `*stop` ends the capture */
    const char *filter;             /* in libpcap's language, or NULL */
    uint64_t count;                 /* 0: no limit */
    uint64_t duration;              /* 0: no limit */
    bool outlasts_full_disk;        /* it counts what it misses, and goes on once there is room */
    /* Each may be NULL. `say` gets a line for the user. */
    bool (*source_is_alive)(void *context);
    void (*say)(bool is_warning, const char *line);
    void *context;
};

/* Whether libpcap takes `filter`. */
bool zf_capture_check_filter(const char *filter, struct zf_error *error);

struct zf_capture;

/* Replaces the file. `source` and the strings in `config` must outlive the capture. */
struct zf_capture *zf_capture_open(const struct zf_capture_config *config, struct zf_source *source,
                                   struct zf_error *error);

/* Runs it to its end, finishes the file and frees it. It fails if the file could not be written. */
bool zf_capture_run(struct zf_capture *capture, struct zf_error *error);
