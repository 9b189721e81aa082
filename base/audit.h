/*
 * Reports to the audit log: who came to own what, and what was granted, revoked or refused. Only
 * the control thread reports, and a report never blocks. Without a sink it costs nothing.
 *
 *     zf_audit(ZF_AUDIT(GRANT, "region", .component = "host0", .region = "scratch"),
 *              "may %s it", writable ? "read and write" : "read");
 *
 * No field and no text may hold a secret: no R-Key, Access Key or private key.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum zf_audit_kind {
    ZF_AUDIT_OWNERSHIP,  /* a component has another manager */
    ZF_AUDIT_GRANT,      /* something may now do what it could not */
    ZF_AUDIT_REVOCATION, /* something may no longer do what it could */
    ZF_AUDIT_REFUSAL,    /* something tried and was refused; repeats are folded */
    ZF_AUDIT_CHANGE,     /* any other act that matters to security, such as new firmware */
    ZF_AUDIT_LOG,        /* about the log itself */
    ZF_AUDIT_KINDS
};

/* Texts are copied. All but `event` may be NULL. */
struct zf_audit_entry {
    enum zf_audit_kind kind;
    const char *event;     /* a stable word for scripts: "claim", "region", "bad-rkey" */
    const char *component; /* that it happened to or at; "sw0.3" names an interface */
    const char *peer;      /* the other component that is involved */
    const char *region;
    /* Who did it: a manager's bridge. Left NULL during a call on the socket, it is the caller. */
    const char *actor;
    const char *tenant; /* the one partition that it concerns; else they are derived */
    uint64_t count;     /* how often; 0 counts as 1 */
    bool folds;         /* repeats are folded, as those of a refusal always are */
    const char *const *actor_bridges; /* of an account, for its tenants; ends with NULL */
};

#define ZF_AUDIT(kind, ...) (&(struct zf_audit_entry){ZF_AUDIT_##kind, __VA_ARGS__})

/* The format gives the detail, for people. */
void zf_audit(const struct zf_audit_entry *entry, const char *format, ...) ZF_PRINTF(2);

/* Whether reports go anywhere, for a caller that would have to work to make one. */
bool zf_audit_wanted(void);

/* Where this process's reports go: a node's log, or a test. NULL for nowhere. */
typedef void zf_audit_sink(void *context, const struct zf_audit_entry *entry, const char *detail);
void zf_audit_set_sink(zf_audit_sink *sink, void *context);

/* The actor of reports that name none, until it is set to NULL. Not copied. Returns the last. */
const char *zf_audit_set_actor(const char *actor);

const char *zf_audit_kind_name(enum zf_audit_kind kind);
