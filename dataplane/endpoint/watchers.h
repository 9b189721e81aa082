/* The requesters that a memory is to notify when a line changes. */
#pragma once

#include "base/host_signals.h"
#include "dataplane/endpoint/private.h"

/* Further LN Reads are answered, but not remembered. */
enum {
    ZF_WATCHERS_MAX = 256
};

struct zf_watcher {
    const uint8_t *media;
    uint64_t address;
    uint64_t expiry;
    uint32_t requester; /* as in peer_id.h */
    uint32_t rkey;
    uint32_t cookie;
    uint16_t size;
    uint8_t bytes[ZF_WATCH_LINE]; /* as it was given them */
};

#define ZF_WATCHERS_SIZE (ZF_WATCHERS_MAX * sizeof(struct zf_watcher))

struct zf_memory;

/* Notifies, and forgets, each watcher whose bytes have changed, whatever changed them. */
void zf_watchers_review(struct zf_worker *worker, struct zf_memory *memory);
