/*
 * What sets storage-class media apart from plain: a file behind it, poison, and latency. A request
 * that has to wait for one of them is held, and served later by a task of the memory's worker.
 */
#pragma once

#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/service.h"

enum {
    ZF_HELD_MAX = 8192 /* in each queue */
};

struct zf_held_request {
    uint64_t since;
    struct zf_disk_mark mark;
    uint32_t iface;
    uint32_t generation; /* the interface's */
    uint32_t incarnation;
    uint16_t size;
    uint8_t bytes[ZF_PACKET_MAX] ZF_CACHE_ALIGNED;
};

struct zf_held_answer {
    uint64_t ticket;
    struct zf_return back;
};

/* First in, first out. */
struct zf_held_count {
    uint64_t added;
    uint64_t taken;
};

enum zf_hold {
    ZF_HOLD_READ, /* these two wait out the latency */
    ZF_HOLD_WRITE,
    ZF_HOLD_DISK,
    ZF_HOLDS,
};

/* Large, and meant to be sparse. */
struct zf_waiting_room {
    struct zf_task task;
    struct zf_memory *memory;

    /* Of the request that is being served. */
    enum zf_patience patience;
    bool may_hold;

    struct zf_held_count request_counts[ZF_HOLDS];
    struct zf_held_count answer_count;
    struct zf_held_request requests[ZF_HOLDS][ZF_HELD_MAX];
    struct zf_held_answer answers[ZF_HELD_MAX];
};

/* waiting_room.c */

extern const struct zf_task zf_waiting_room_task;

/* Serves an admitted packet now or later, and counts it then. */
void zf_media_receive(struct zf_worker *worker, struct zf_memory *memory,
                      const struct zf_packet *packet);

static inline bool zf_media_can_hold_answer(const struct zf_memory *memory)
{
    return memory->room->answer_count.added - memory->room->answer_count.taken < ZF_HELD_MAX;
}

/* Acknowledges the request once all that the memory has executed is durable. It must have room. */
void zf_media_answer_when_durable(struct zf_memory *memory, struct zf_exchange *exchange);

/* persistence.c */

/* Only whole lines, since only a write of a whole line cures one. */
enum zf_drop zf_media_poison(struct zf_memory *memory, uint64_t offset, unsigned size);

extern const struct zf_service zf_persistent_write_service;
extern const struct zf_service zf_flush_service;
extern const struct zf_service zf_poison_service;
extern const struct zf_request_kind zf_flush_kind;
extern const struct zf_request_kind zf_poison_kind;
