/*
 * Patterns and encapsulated requests through the queues of base/host_queue.h.
 *
 * ZF_HOST_PATTERN concerns the `size` bytes at `address`. `argument` is an opcode of Advanced 1,
 * and the pattern is the `operands[0]` bytes at `offset` in the buffer.
 *
 * A Pattern Set starts with byte `operands[1]` of the pattern. A Count or a Match looks at every
 * `operands[1]`th byte, and its bytes must lie end to end in one responder. A Count's `value` is
 * how many places it found. A Match's is 1 more than the first one's offset, or 0.
 *
 * ZF_HOST_ENCAPSULATED reads or writes, as the Core 64 opcode in `argument` says, the parts of the
 * struct zf_host_list at `offset`. `address` is that of the first, and `size` is 1. All must lie
 * in one responder, and open to the first one's R-Key.
 */
#pragma once

#include <stdint.h>

/* In the `argument` of ZF_HOST_PATTERN: find the places that do not hold the pattern. */
#define ZF_HOST_PATTERN_DIFFERENT 0x100U

/* So much fits one packet, however it is divided. */
enum {
    ZF_HOST_LIST_PARTS = 8,
    ZF_HOST_LIST_BYTES = 192,
};

struct zf_host_list {
    uint64_t count;
    struct {
        uint64_t address;
        uint64_t size;
    } parts[ZF_HOST_LIST_PARTS];
    uint8_t bytes[ZF_HOST_LIST_BYTES]; /* those of each part in turn */
};
