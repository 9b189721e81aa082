/*
 * Multicast through the queues of base/host_queue.h. A submission's `address` is the MGID.
 *
 * ZF_HOST_SEND sends `size` bytes of the data buffer as one message, and completes once they have
 * left: no one acknowledges them.
 *
 * ZF_HOST_LISTEN completes at once. From then on the session's data buffer, which must be zeros,
 * is a ring (base/byte_ring.h) of `size` bytes into which the worker puts each piece that reaches
 * the bridge. A program that waits arms `program_asleep`, and waits on the ring's `committed`.
 *
 * ZF_HOST_LISTEN_TIMED does the same, but each piece's bytes are followed by eight more, unaligned:
 * the time at which the worker delivered it, in nanoseconds of CLOCK_MONOTONIC.
 */
#pragma once

#include "base/byte_ring.h"

enum {
    ZF_MESSAGE_PIECE = 256,
    ZF_MESSAGE_PIECES_MAX = 64,
    ZF_GROUP_MESSAGE_MAX = ZF_MESSAGE_PIECES_MAX * ZF_MESSAGE_PIECE,
};

/* A record in the ring: one packet's share of a message. */
struct zf_host_piece {
    uint32_t message_id;
    uint16_t source; /* CID */
    uint16_t source_subnet;
    uint16_t piece;
    uint16_t pieces;
    uint32_t size;
    uint8_t bytes[];
};
