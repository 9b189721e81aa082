/*
 * The firmware of an IO unit: its device-management agent, its connection manager and the block
 * service. It is a thread that drives the unit's endpoint through the queues that any program uses.
 */
#pragma once

#include "control/topology/topology.h"

struct zf_bridge;
struct zf_io_unit;

/*
 * Opens and locks the files. It keeps nothing of `topology`. `former` is NULL, or the firmware that
 * it is to replace, with which it shares the files that both have.
 */
struct zf_io_unit *zf_io_unit_create(const struct zf_topology *topology, uint32_t component,
                                     const struct zf_io_unit *former, struct zf_error *error);

/* Whether the files would do for that. It makes and changes none. */
bool zf_io_unit_check(const struct zf_topology *topology, uint32_t component,
                      const struct zf_io_unit *former, struct zf_error *error);

/* Attaches it to its endpoint, and starts its thread. */
bool zf_io_unit_start(struct zf_io_unit *unit, struct zf_bridge *bridge, struct zf_error *error);

/* It takes no message before this. Call it again when it has gained interfaces, and so ports. */
void zf_io_unit_serve(struct zf_io_unit *unit, const struct zf_component_spec *spec);

/* A new one means that its component was reset, which ends its connections. */
void zf_io_unit_set_incarnation(struct zf_io_unit *unit, uint32_t incarnation);

/*
 * Unlocks the files and detaches it. It waits for each disk's present read or write, but not for a
 * sync. `unit` may be NULL.
 */
void zf_io_unit_destroy(struct zf_io_unit *unit);

enum zf_io_unit_tally {
    ZF_IO_TALLY_CONNECTIONS, /* now */
    ZF_IO_TALLY_ACCEPTED,
    ZF_IO_TALLY_REJECTED,
    ZF_IO_TALLY_CLOSED,   /* by the host */
    ZF_IO_TALLY_REPLACED, /* by a later one, as when a host moves to another path */
    ZF_IO_TALLY_LOST,     /* the host had gone, or could not be reached */
    ZF_IO_TALLY_IGNORED,  /* messages that made no sense, or came faster than answers could leave */
    ZF_IO_UNIT_TALLIES,
};

enum zf_io_disk_tally {
    ZF_IO_TALLY_SIZE,
    ZF_IO_TALLY_READS,
    ZF_IO_TALLY_WRITES,
    ZF_IO_TALLY_FLUSHES,
    ZF_IO_TALLY_BYTES_READ,
    ZF_IO_TALLY_BYTES_WRITTEN,
    ZF_IO_TALLY_FAILURES, /* of its file */
    ZF_IO_DISK_TALLIES,
};

/* Any thread may ask. */
uint64_t zf_io_unit_tally(const struct zf_io_unit *unit, enum zf_io_unit_tally tally);

/* 0 if it has no such logical unit. */
uint64_t zf_io_disk_tally(const struct zf_io_unit *unit, uint64_t controller, uint32_t number,
                          enum zf_io_disk_tally tally);
