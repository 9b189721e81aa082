/* A memory module: a Core 64 responder in front of sparse media, or of a file. */
#pragma once

#include "dataplane/endpoint/endpoint.h"
#include "dataplane/media/disk.h"

struct zf_memory_config {
    unsigned iface_count;
    unsigned worker;
    uint64_t size;
    bool dense;                   /* use transparent hugepages: faster, but a touch costs 2 MiB */
    const struct zf_stage *stage; /* NULL for the fastest that the CPU can run */
    const char *file;             /* NULL for volatile media */
};

struct zf_memory;

struct zf_memory *zf_memory_create(struct zf_engine *engine, const struct zf_memory_config *config,
                                   struct zf_error *error);

/* Takes its task from its worker. While workers run, this comes a grace period before the next. */
void zf_memory_stop(struct zf_memory *memory);

/* Only once no worker can reach it. */
void zf_memory_destroy(struct zf_memory *memory);

struct zf_endpoint *zf_memory_endpoint(struct zf_memory *memory);

/* Forgets the sequence numbers of its own subnet's requesters. Only while it serves none. */
void zf_memory_forget_requesters(struct zf_memory *memory);

/* The same for the requester at one interface that has a point-to-point link. */
void zf_memory_forget_neighbour(struct zf_memory *memory, unsigned iface);

/* NULL for volatile media. */
struct zf_disk *zf_memory_disk(const struct zf_memory *memory);

/* How long each request waits before it is executed. */
void zf_memory_set_latencies(struct zf_memory *memory, uint32_t read, uint32_t write);
uint64_t zf_memory_poisoned_lines(const struct zf_memory *memory);

/* Zeroes the media, and cures its poison. */
void zf_memory_erase(struct zf_memory *memory);

/* What lies beyond the media is ignored. */
void zf_memory_erase_part(struct zf_memory *memory, uint64_t offset, uint64_t size);
