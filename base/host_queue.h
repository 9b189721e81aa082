/*
 * The shared memory through which a program drives a bridge: a ring of submissions, a ring of
 * completions, and a data buffer that operations name by offset.
 *
 * The program fills submissions[submitted % DEPTH] and then advances `submitted`; the worker
 * does the same with completions. The program keeps at most DEPTH operations between submitting
 * and reading the completion, so neither ring can overflow. The worker trusts nothing here.
 * Operations in flight together may complete, and take effect, in any order.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    ZF_HOST_QUEUE_VERSION = 2,
    ZF_HOST_QUEUE_DEPTH = 256,
    ZF_HOST_DATA_OFFSET = 32768, /* where the data buffer starts in the shared memory */
};

enum zf_host_op {
    ZF_HOST_READ = 1,
    ZF_HOST_WRITE = 2,
    ZF_HOST_SEND = 3, /* these three are for multicast: see host_messages.h */
    ZF_HOST_LISTEN = 4,
    ZF_HOST_LISTEN_TIMED = 5,
    ZF_HOST_ATOMIC = 6, /* the rest each have a struct zf_request_kind */
    ZF_HOST_LARGE_READ = 7,
    ZF_HOST_BUFFER_PUT = 8,
    ZF_HOST_BUFFER_GET = 9,
    ZF_HOST_PERSIST = 10,
    ZF_HOST_POISON = 11,
    ZF_HOST_MESSAGE = 12, /* from here to ZF_HOST_WATCH: see host_signals.h */
    ZF_HOST_UNRELIABLE_MESSAGE = 13,
    ZF_HOST_RECEIVE = 14,
    ZF_HOST_INTERRUPT = 15,
    ZF_HOST_TAKE_INTERRUPTS = 16,
    ZF_HOST_WATCH = 17,
    ZF_HOST_EXPOSE, /* these three: see host_io.h */
    ZF_HOST_PEER_READ,
    ZF_HOST_PEER_WRITE,
    ZF_HOST_ORDERED,   /* `argument` is an opcode of the SOD OpClass */
    ZF_HOST_TRANSLATE, /* see host_translation.h */
    ZF_HOST_PATTERN,   /* these two: see host_patterns.h */
    ZF_HOST_ENCAPSULATED,
    ZF_HOST_CACHE, /* see host_cache.h */
    ZF_HOST_OP_COUNT
};

enum zf_host_flag {
    ZF_HOST_PERSISTENT = 1, /* what it changes is durable before it completes */
    ZF_HOST_FLAGS = ZF_HOST_PERSISTENT,
};

/* In the `argument` of ZF_HOST_ATOMIC, beside the opcode. */
#define ZF_HOST_ATOMIC_SIGNED 0x100U

enum zf_host_status {
    ZF_HOST_OK,
    ZF_HOST_REFUSED,        /* the responder refused; `reason` is its Gen-Z Reason */
    ZF_HOST_TIMED_OUT,      /* no response, however often the request was repeated */
    ZF_HOST_MEMORY_RESET,   /* the responder was reset during the operation */
    ZF_HOST_UNMAPPED,       /* the bridge's ZMMU has no valid page at the address */
    ZF_HOST_NO_ROUTE,       /* the bridge's SSDT has no route to the responder */
    ZF_HOST_NOT_PERMITTED,  /* the bridge's SSAP forbids requests to the responder */
    ZF_HOST_BRIDGE_DOWN,    /* the bridge is not C-Up */
    ZF_HOST_OPCODE_OFF,     /* the bridge's OpCode Set has the operation disabled */
    ZF_HOST_BAD_RESPONSE,   /* the response does not fit the request */
    ZF_HOST_INVALID,        /* unknown op, no bytes, or bytes outside the data buffer */
    ZF_HOST_NOT_IN_GROUP,   /* the bridge's Multicast structure does not list it as a member */
    ZF_HOST_FOREIGN_DOMAIN, /* the page's R-Key is in a domain that the bridge may not use */
    ZF_HOST_MISALIGNED,     /* the address is not a multiple of the operand's size */
    ZF_HOST_UNSEQUENCED,    /* the responder could not tell a repeat from a new request */
    ZF_HOST_NOT_READY,      /* the responder had no room for it, and took none of it */
    ZF_HOST_IN_USE,         /* another program has what it asks for */
    ZF_HOST_ORDER_BROKEN,   /* an earlier ZF_HOST_ORDERED of the session has failed */
};

struct zf_host_submission {
    uint64_t user;    /* comes back in the completion */
    uint64_t address; /* in the bridge's requester ZMMU */
    uint64_t offset;  /* in the data buffer */
    uint32_t size;
    uint32_t op;
    uint32_t flags;
    /* Each op gives the rest a meaning of its own, or ignores them. */
    uint32_t argument;
    uint64_t second_address; /* in the bridge's requester ZMMU */
    uint64_t operands[2];
};

struct zf_host_completion {
    uint64_t user;
    uint32_t done; /* leading bytes known to be transferred; later ones may have been too */
    /*
     * The responder's incarnation, or 0 if it gave none. A transfer of several operations has
     * lost data if this changes between them.
     */
    uint32_t incarnation;
    uint16_t responder; /* CID */
    uint8_t status;
    uint8_t reason;
    uint8_t accepted; /* 1 if the responder is known to have executed any part of it */
    uint8_t reserved[3];
    uint64_t value; /* what the op yields, such as the old value of an atomic */
};

struct zf_host_queue {
    _Atomic uint32_t submitted ZF_CACHE_ALIGNED;
    _Atomic uint32_t completed ZF_CACHE_ALIGNED;
    /* After submitting, a program calls zf_doorbell_ring() with this and the session's eventfd. */
    _Atomic uint32_t worker_asleep ZF_CACHE_ALIGNED;
    /*
     * A program arms this with zf_doorbell_arm() before it waits on the futex `completed`.
     * In a session that has a bell, the worker then makes that readable instead.
     */
    _Atomic uint32_t program_asleep;
    struct zf_host_submission submissions[ZF_HOST_QUEUE_DEPTH] ZF_CACHE_ALIGNED;
    struct zf_host_completion completions[ZF_HOST_QUEUE_DEPTH];
};

_Static_assert(sizeof(struct zf_host_queue) <= ZF_HOST_DATA_OFFSET, "the rings overlap the data");
