#include "dataplane/endpoint/crossings.h"

#include "dataplane/wire/codes.h"

/* A copy of any other that is still on its way does no harm, or was promised nothing. */
static bool happens_once(const struct zf_origin *origin)
{
    return origin->sequenced && origin->opcode != ZF_OP_READ;
}

static void detach(struct zf_crossings *crossings, const struct zf_origin *origin)
{
    if (!origin->sequenced)
        return;

    struct zf_errand *errand = zf_errand_of(crossings, origin);
    crossings->requesters[origin->reply.dcid].pending -= errand->pending;
    errand->pending = false;
}

static void conclude(struct zf_crossings *crossings, const struct zf_origin *origin, uint8_t reason,
                     uint32_t incarnation)
{
    detach(crossings, origin);
    if (!happens_once(origin))
        return;
    zf_duplicates_save(&crossings->requesters[origin->reply.dcid].duplicates, &origin->sequence,
                       reason);
    zf_errand_of(crossings, origin)->incarnation = incarnation;
}

static void abandon(struct zf_crossings *crossings, const struct zf_errand *errand)
{
    struct zf_far_memory *memory = &crossings->memories[errand->memory];
    uint32_t number = errand->far_number;
    const struct zf_origin *origin = zf_origin_at(memory, number);

    detach(crossings, origin);
    /* With the oldest gone, the very next request tells the memory to ignore it. */
    if (happens_once(origin) && number != memory->stream.oldest)
        zf_stream_abandon(&memory->stream, number);
    else
        zf_stream_release(&memory->stream, number);
}

enum zf_novelty zf_crossings_check(struct zf_crossings *crossings, const struct zf_origin *origin,
                                   uint64_t now)
{
    struct zf_near_requester *requester = &crossings->requesters[origin->reply.dcid];
    struct zf_duplicates *record = &requester->duplicates;
    uint64_t epoch = record->epoch;
    uint32_t oldest = record->oldest;
    enum zf_novelty novelty = zf_duplicates_check(record, &origin->sequence, now);
    uint32_t passed = epoch == record->epoch ? record->oldest - oldest : ZF_SEQUENCE_WINDOW;

    for (uint32_t i = 0; requester->pending && i < passed && i < ZF_SEQUENCE_WINDOW; i++) {
        const struct zf_errand *errand = &requester->errands[(oldest + i) % ZF_SEQUENCE_WINDOW];

        if (errand->pending)
            abandon(crossings, errand);
    }
    return novelty;
}

static bool is_forsaken(const struct zf_stream *stream, const struct zf_flight *flight,
                        const struct zf_origin *origin, uint64_t now)
{
    if (!happens_once(origin) && flight->last_sent < stream->newest_answered)
        return now - flight->last_sent > stream->timeout;
    return now - flight->last_sent > ZF_CROSSING_SILENCE;
}

/*
 * A requester that has gone must not hold up the others. Should it repeat a write after all, no one
 * knows any more whether that was executed, so it is told that the write failed.
 */
static bool evict_oldest(struct zf_crossings *crossings, struct zf_far_memory *memory, uint64_t now)
{
    struct zf_stream *stream = &memory->stream;
    const struct zf_flight *flight = zf_stream_find(stream, stream->oldest);
    const struct zf_origin *origin = zf_origin_at(memory, stream->oldest);

    if (!flight || !is_forsaken(stream, flight, origin, now))
        return false;
    conclude(crossings, origin, ZF_REASON_PKT_EXE_ABORT,
             crossings->requesters[origin->reply.dcid].incarnation);
    zf_stream_release(stream, stream->oldest);
    return true;
}

bool zf_crossing_begin(struct zf_crossings *crossings, unsigned memory,
                       const struct zf_origin *origin, uint32_t limit, uint64_t now,
                       uint32_t *number)
{
    struct zf_far_memory *far = &crossings->memories[memory];

    /* Congestion is for the requesters to mind, since the router cannot queue. */
    far->stream.window = ZF_SEQUENCE_WINDOW;
    while (!zf_stream_room(&far->stream, limit))
        if (!evict_oldest(crossings, far, now))
            return false;
    *number = far->stream.next;
    zf_stream_begin(&far->stream, now);
    *zf_origin_at(far, *number) = *origin;
    if (origin->sequenced) {
        *zf_errand_of(crossings, origin) = (struct zf_errand){{*number}, memory, true};
        crossings->requesters[origin->reply.dcid].pending++;
    }
    return true;
}

void zf_crossing_finish(struct zf_crossings *crossings, unsigned memory, uint32_t number,
                        uint8_t reason, uint32_t incarnation, uint64_t now)
{
    struct zf_far_memory *far = &crossings->memories[memory];
    const struct zf_origin *origin = zf_origin_at(far, number);

    conclude(crossings, origin, reason, incarnation);
    crossings->requesters[origin->reply.dcid].incarnation = incarnation;
    zf_stream_answered(&far->stream, number, false, now);
}

void zf_crossing_refuse(struct zf_crossings *crossings, const struct zf_origin *origin,
                        uint8_t reason)
{
    const struct zf_errand *errand = zf_errand_of(crossings, origin);

    if (errand->pending)
        abandon(crossings, errand);
    conclude(crossings, origin, reason, crossings->requesters[origin->reply.dcid].incarnation);
}
