/*
 * A lease, as the directory of its region's first memory holds it. That is its only record, so it
 * is wherever the data is: for the next manager, and in a file's media after a restart.
 *
 * A memory's entry has no need of the memory's name, so while there is a lease it has that place:
 * a zero byte, the state, 48 bits of `time`, and then `holder` and `id`, all little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum zf_lease_state {
    ZF_LEASE_FREE,
    ZF_LEASE_PREPARING, /* for its holder: the keys are replaced, and then the bytes erased */
    ZF_LEASE_HELD,
    ZF_LEASE_ENDING, /* the same is done again */
    ZF_LEASE_STATES,
};

struct zf_lease_record {
    enum zf_lease_state state;
    uint64_t time;   /* in ms: the term while it is prepared; then its end, since 1970 */
    uint64_t holder; /* the bridge's serial number in the file */
    uint64_t id;     /* tells it from an earlier lease of the same bridge */
};

/* What a bridge asks of the manager. The values are those of LeaseDesk.Verb. */
enum zf_lease_verb {
    ZF_LEASE_ACQUIRE = 1,
    ZF_LEASE_RENEW,
    ZF_LEASE_RELEASE,
};

/* And those of LeaseDesk.Outcome. */
enum zf_lease_outcome {
    ZF_LEASE_PENDING,
    ZF_LEASE_DONE,
    ZF_LEASE_TAKEN,      /* there is a lease already */
    ZF_LEASE_NOT_HELD,   /* it has ended, or is another's */
    ZF_LEASE_FORBIDDEN,  /* the manager's file does not let the bridge lease it, or it is revoked */
    ZF_LEASE_NO_MEMORY,  /* a memory of the region is not up, and nothing was done */
    ZF_LEASE_UNFINISHED, /* it was begun, but has not been confirmed in time */
    ZF_LEASE_MALFORMED,
};

#define ZF_LEASE_TERM_MIN_MS 100
#define ZF_LEASE_TERM_MAX_MS (UINT64_C(365) * 86400 * 1000)

/* So that JSON carries it exactly. */
#define ZF_LEASE_ID_MAX ((UINT64_C(1) << 53) - 1)

struct zf_lease_request {
    enum zf_lease_verb verb;
    uint64_t region;  /* zf_ledger_name() of its name */
    uint64_t id;      /* chosen by whoever acquires; otherwise 0 means whichever is held */
    uint64_t term_ms; /* from now */
};

struct zf_lease_answer {
    enum zf_lease_outcome outcome;
    uint64_t id;      /* of the requester's own lease */
    uint64_t holder;  /* a serial number, or 0 */
    uint64_t left_ms; /* of the lease that there is */
};
