/*
 * What a responder remembers about one requester, so that each write takes effect exactly once
 * and a late copy never lands on a newer write. Zeroed memory is a valid start.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "dataplane/wire/sequence.h"

/*
 * Epochs are start times, so an earlier one is a late packet from a requester's past life. After
 * this much silence it is accepted all the same, or a clock that was set back would lock the
 * requester out. No network holds a packet so long.
 */
#define ZF_EPOCH_MEMORY (60 * ZF_SECOND)

struct zf_duplicates {
    uint64_t epoch;
    uint64_t last_heard;
    uint32_t oldest; /* the requester no longer waits for anything before this */
    /* By sequence number, from `oldest` on: the saved Reason plus one, or 0 if not executed. */
    uint8_t results[ZF_SEQUENCE_WINDOW];
    uint64_t values[ZF_SEQUENCE_WINDOW]; /* beside `results`, for a request that yields one */
};

/* Saved in place of a Reason, while the request is still being executed. */
enum {
    ZF_RESULT_PENDING = 0xfe
};

enum zf_novelty {
    ZF_REQUEST_NEW,      /* execute it; if it changes anything, call zf_duplicates_save() */
    ZF_REQUEST_REPEATED, /* answer with zf_duplicates_saved(), and do not execute it */
    ZF_REQUEST_STALE,    /* drop it */
};

static inline void zf_duplicates_advance(struct zf_duplicates *record, uint32_t oldest)
{
    uint32_t forgotten = ZF_MIN(oldest - record->oldest, (uint32_t)ZF_SEQUENCE_WINDOW);

    for (uint32_t i = 0; i < forgotten; i++)
        record->results[(record->oldest + i) % ZF_SEQUENCE_WINDOW] = 0;
    record->oldest = oldest;
}

static inline enum zf_novelty zf_duplicates_check(struct zf_duplicates *record,
                                                  const struct zf_sequence *sequence, uint64_t now)
{
    if (ZF_UNLIKELY(sequence->number - sequence->oldest >= ZF_SEQUENCE_WINDOW))
        return ZF_REQUEST_STALE;
    if (ZF_UNLIKELY(sequence->epoch != record->epoch)) {
        if (sequence->epoch < record->epoch && now - record->last_heard < ZF_EPOCH_MEMORY)
            return ZF_REQUEST_STALE;
        record->epoch = sequence->epoch;
        record->oldest = sequence->oldest;
        memset(record->results, 0, sizeof(record->results));
    }
    record->last_heard = now;
    if (zf_sequence_before(record->oldest, sequence->oldest))
        zf_duplicates_advance(record, sequence->oldest);
    if (ZF_UNLIKELY(sequence->number - record->oldest >= ZF_SEQUENCE_WINDOW))
        return ZF_REQUEST_STALE;
    return record->results[sequence->number % ZF_SEQUENCE_WINDOW] ? ZF_REQUEST_REPEATED
                                                                  : ZF_REQUEST_NEW;
}

static inline void zf_duplicates_save(struct zf_duplicates *record,
                                      const struct zf_sequence *sequence, uint8_t reason)
{
    record->results[sequence->number % ZF_SEQUENCE_WINDOW] = reason + 1;
}

static inline uint8_t zf_duplicates_saved(const struct zf_duplicates *record,
                                          const struct zf_sequence *sequence)
{
    return record->results[sequence->number % ZF_SEQUENCE_WINDOW] - 1;
}
