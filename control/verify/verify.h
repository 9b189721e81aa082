/*
 * Proves a fabric right from its Control Space alone. It asks for reads in rounds, each as large as
 * what it has learnt allows, and then works on the copy. It needs no DPDK, clock or manager.
 */
#pragma once

#include "control/topology/topology.h"

enum {
    /* What one call of a reader is asked for, at most. */
    ZF_VERIFY_ROUND_READS = 1024,
    ZF_VERIFY_ROUND_BYTES = 512 * 1024,
    /* Further findings of a kind are only counted. */
    ZF_VERIFY_FINDINGS_KEPT = 1000,
};

/* A component that reads can be addressed to. The file's is the one with the same name. */
struct zf_verify_target {
    const char *name;
    const char *absent; /* why it cannot be read; NULL if it may be */
    /* These two matter only if it does not answer, to follow the routes that lead to it. */
    bool has_cid;
    uint32_t gcid;
    bool foreign; /* it is absent only because another manager has it, so nothing is asked of it */
};

struct zf_verify_read {
    uint32_t target;
    uint32_t size;
    uint64_t address;
    uint8_t *bytes; /* zeroed */
    char *error;    /* the reader sets it, from malloc(), if this read fails */
};

struct zf_verify_job {
    const struct zf_topology *topology; /* what was intended */
    const struct zf_verify_target *targets;
    uint32_t target_count;
    uint32_t origin; /* the target that sends the reads; with ZF_NONE, only loops are sought */
    bool assigned_cids_only; /* quicker: LPRTs are read only up to the highest CID in use */
    /* Returns once every read has ended. False ends the whole job. */
    bool (*read)(void *context, struct zf_verify_read *reads, size_t count, struct zf_error *error);
    void *context;
};

/* Causes come before their effects, and errors before warnings. */
#define ZF_FINDING_KINDS(X)                                                                   \
    X(LOOP, "loop")                         /* packets for a CID can go round for ever */     \
    X(ROUTE, "route")                       /* a row loses a permitted pair's packets */      \
    X(REGISTER, "register")                 /* a state, enable bit or key does */             \
    X(REGION, "region")                     /* a ZMMU or directory disagrees with the file */ \
    X(MULTICAST, "multicast")               /* a group misses a member, or has another */     \
    X(TIME, "time")                         /* a time domain's tree is not the file's */      \
    X(ISOLATION, "isolation")               /* something can do more than it is granted */    \
    X(SWAPPED_LINK, "swapped-link")         /* an end is linked to another than its peer */   \
    X(EXTRA_LINK, "extra-link")             /* the file uses neither end */                   \
    X(CUT_OFF, "cut-off")                   /* no route could help: the links are lacking */  \
    X(UNREAD, "unread")                     /* links lead to it, but it did not answer */     \
    X(MISSING_LINK, "missing-link")         /* the first warning */                           \
    X(DEAD_ROUTE, "dead-route")             /* a valid route that workers pass over */        \
    X(GAP, "gap")                           /* a fault that no permitted pair meets */        \
    X(DEPENDENCY_CYCLE, "dependency-cycle") /* lossless hardware could deadlock */            \
    X(UNTIMED, "untimed")                   /* a member cannot get the time, or keep it */    \
    X(TRUSTED, "trusted")                   /* a tenant's bridge relays, so has no guard */   \
    X(UNSEEN, "unseen")                     /* another node or another manager has it */

enum zf_finding_kind {
#define ZF_FINDING_ENUMERATOR(id, name) ZF_FINDING_##id,
    ZF_FINDING_KINDS(ZF_FINDING_ENUMERATOR) ZF_FINDING_KIND_COUNT
};

static inline bool zf_finding_is_error(enum zf_finding_kind kind)
{
    return kind < ZF_FINDING_MISSING_LINK;
}

const char *zf_finding_kind_name(enum zf_finding_kind kind);

/* Names point into the job's topology and targets. */
struct zf_finding {
    char *text;
    const char *component; /* where to look */
    const char *from;      /* the first permitted pair that it keeps apart, or NULL */
    const char *to;
    char **path; /* of a loop or a cycle: the interfaces by which it leaves each component */
    uint32_t path_length;
};

struct zf_findings {
    struct zf_finding **items;
    uint32_t count;
    uint32_t omitted; /* times that there was no room for one */
};

struct zf_verify_report {
    struct zf_findings findings[ZF_FINDING_KIND_COUNT];
    uint32_t components; /* that were read */
    uint32_t links;      /* that are up */
    uint64_t routes;     /* valid entries in distinct LPRTs and MPRTs */
    uint32_t pairs;      /* permitted: a requester and a responder */
    uint32_t unreachable_pairs;
    uint32_t grants; /* whose pages were followed into the memory */
    uint32_t groups; /* multicast */
    uint32_t time_domains;
    uint32_t partitions;
    uint32_t guards;       /* interfaces that face a tenant, or a component in quarantine */
    uint32_t quarantined;  /* components, whose data is then to go nowhere */
    uint64_t denied_pairs; /* a requester and a memory, in which it is granted nothing */
    uint64_t bytes_read;
};

/* NULL if the reader failed. */
struct zf_verify_report *zf_verify(const struct zf_verify_job *job, struct zf_error *error);

/* Whether it has no errors. */
bool zf_verify_passed(const struct zf_verify_report *report);

/* `report` may be NULL. */
void zf_verify_report_free(struct zf_verify_report *report);
