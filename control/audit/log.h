/*
 * A node's audit log: makes lines of what base/audit.h is told, keeps the latest, and appends them
 * to a file if it has one. A process has one at a time.
 */
#pragma once

#include <jansson.h>

#include "control/topology/topology.h"

enum {
    ZF_AUDIT_RECENT = 4096 /* entries are kept in memory, unless the config says */
};

struct zf_audit_log;

struct zf_audit_log_config {
    const struct zf_topology *topology; /* must last until another is followed */
    const char *node;                   /* its name, or "" */
    const char *path;                   /* absolute, or NULL for no file */
    size_t room;   /* for the entries that wait for the disk; 0 for the usual */
    size_t recent; /* how many entries it keeps in memory; likewise */
};

/* Begins with an entry that says so, and one for each grant in the topology. */
struct zf_audit_log *zf_audit_log_open(const struct zf_audit_log_config *config,
                                       struct zf_error *error);

/* False if the file lacks entries. */
bool zf_audit_log_close(struct zf_audit_log *log);

/* Enters what `next` revokes and grants, and goes by it from then on. */
void zf_audit_log_follow(struct zf_audit_log *log, const struct zf_topology *next);

/* `call`, unless it is NULL, is called when zf_audit_log_run() may be due sooner than it said. */
void zf_audit_log_set_waker(struct zf_audit_log *log, void (*call)(void *context), void *context);

/* Returns when it is next due. */
uint64_t zf_audit_log_run(struct zf_audit_log *log, uint64_t now);

/* Enters the repeats that have so far only been counted. */
void zf_audit_log_flush(struct zf_audit_log *log);

/* A new array of the entries in memory, oldest first. They are not to be changed. */
json_t *zf_audit_log_recent(const struct zf_audit_log *log);

/* NULL if it has no file. */
const char *zf_audit_log_path(const struct zf_audit_log *log);

/* Whether the disk has every entry that it will get. If it is failing, `problem` says how. */
bool zf_audit_log_is_stored(struct zf_audit_log *log, struct zf_error *problem);
