/* Reads stored audit logs, of any version up to this zfab's, and notices what they lack. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

/* An entry must match each that is not NULL. */
struct zf_audit_filter {
    const char *tenant;
    const char *kind;
    const char *event;
    const char *component; /* as its component or its peer */
    const char *region;
    const char *actor;
    const char *since; /* any start of a time as entries have it, such as 2026-03-01T12 */
};

bool zf_audit_filter_check(const struct zf_audit_filter *filter, struct zf_error *error);
bool zf_audit_filter_matches(const struct zf_audit_filter *filter, const json_t *entry);

/* Give it the files of one log, oldest first. Zero `runs`, and json_decref() it at the end. */
struct zf_audit_reader {
    void (*take)(void *context, const json_t *entry);
    /* A line is torn, or entries are missing. Reading goes on. */
    void (*warn)(void *context, const char *text);
    void *context;
    json_t *runs; /* the last number of each */
};

bool zf_audit_read(struct zf_audit_reader *reader, FILE *file, const char *name,
                   struct zf_error *error);
