/*
 * What a router remembers of the requests that are crossing it. All near requesters share one
 * stream to each far memory, so their numbers are mapped to the stream's, and a repeat gets the far
 * number that its first copy had. The memory can then tell it for a repeat.
 *
 * The router holds no data and repeats nothing by itself: every far request is caused by a near one
 * that has just passed the checks. Zeroed memory is a valid start. Nothing here touches a packet.
 */
#pragma once

#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/stream.h"

/* Well above the longest pause between a requester's repeats, and below its patience. */
#define ZF_CROSSING_SILENCE (2 * ZF_SECOND)

/* Whom a far request is for. */
struct zf_origin {
    struct zf_header reply;
    struct zf_sequence sequence; /* if `sequenced` */
    uint32_t incarnation;        /* the near side's, when the request came */
    uint8_t vc;
    uint8_t ocl, opcode;
    bool sequenced;
};

struct zf_far_memory {
    struct zf_stream stream;
    struct zf_origin origins[ZF_SEQUENCE_WINDOW]; /* beside the stream's flights */
};

/* One numbered request of a near requester. */
struct zf_errand {
    union {
        uint32_t far_number;  /* while `pending` */
        uint32_t incarnation; /* of the memory that answered, once the result is saved */
    };
    uint16_t memory;
    bool pending;
};

struct zf_near_requester {
    struct zf_duplicates duplicates;
    uint32_t pending;
    uint32_t incarnation; /* of the memory that last answered it */
    struct zf_errand errands[ZF_SEQUENCE_WINDOW];
};

/* Both by CID. */
struct zf_crossings {
    struct zf_near_requester requesters[ZF_CID_COUNT];
    struct zf_far_memory memories[ZF_CID_COUNT];
};

static inline struct zf_errand *zf_errand_of(struct zf_crossings *crossings,
                                             const struct zf_origin *origin)
{
    return &crossings->requesters[origin->reply.dcid]
                .errands[origin->sequence.number % ZF_SEQUENCE_WINDOW];
}

static inline struct zf_origin *zf_origin_at(struct zf_far_memory *memory, uint32_t number)
{
    return &memory->origins[number % ZF_SEQUENCE_WINDOW];
}

/* zf_duplicates_check(), which also ends the crossings that the requester no longer waits for. */
enum zf_novelty zf_crossings_check(struct zf_crossings *crossings, const struct zf_origin *origin,
                                   uint64_t now);

/*
 * Takes the next number towards `memory`, or returns false if there is no room. `limit` is as for
 * zf_stream_room(). The caller fills in the flight.
 */
bool zf_crossing_begin(struct zf_crossings *crossings, unsigned memory,
                       const struct zf_origin *origin, uint32_t limit, uint64_t now,
                       uint32_t *number);

/* The memory has answered. */
void zf_crossing_finish(struct zf_crossings *crossings, unsigned memory, uint32_t number,
                        uint8_t reason, uint32_t incarnation, uint64_t now);

/* The router itself answers a numbered request, and ends any crossing of an earlier copy. */
void zf_crossing_refuse(struct zf_crossings *crossings, const struct zf_origin *origin,
                        uint8_t reason);
