/* The reading end of a node's tap: its threads' rings, merged by time into Ethernet frames. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "control/capture/pcapng.h"

struct zf_source;

/* `description` is the result of the node's call `capture`. Both stay the caller's. */
struct zf_source *zf_source_open(json_t *description, int memory_fd, struct zf_error *error);

/* `source` may be NULL. */
void zf_source_close(struct zf_source *source);

/* "fabric 'rack'", and the node if it has a name. */
const char *zf_source_title(const struct zf_source *source);

/* The interfaces and ports that are tapped, numbered from 0. There is at least one. */
uint32_t zf_source_count(const struct zf_source *source);
const char *zf_source_name(const struct zf_source *source, uint32_t interface);
const char *zf_source_description(const struct zf_source *source, uint32_t interface);

/* The time up to which every thread has handed over what it saw. `now` is the wall clock's. */
uint64_t zf_source_horizon(const struct zf_source *source, uint64_t now);

/* Waits for the horizon to reach `time`, which has passed. A stuck thread holds it only so long. */
void zf_source_catch_up(const struct zf_source *source, uint64_t time);

struct zf_sighted {
    uint32_t interface;
    uint64_t missed; /* on that interface, just before this packet */
    struct zf_pcapng_packet packet;
};

/* Takes the oldest packet, if it is no later than `horizon`. It is valid until the next call. */
bool zf_source_next(struct zf_source *source, uint64_t horizon, struct zf_sighted *sighted);

/* What the interface has missed that neither a packet nor an earlier call has reported. */
uint64_t zf_source_take_missed(struct zf_source *source, uint32_t interface);
