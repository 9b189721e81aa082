/*
 * Pattern Set, Count and Match of the Advanced 1 OpClass. The opcodes are Gen-Z's, and the layouts
 * and meanings are our own: see kinds.c. Parsers and builders behave as in core64.h.
 */
#pragma once

#include "dataplane/wire/core64.h"

#define ZF_PATTERN_SEARCHES (1U << ZF_OP_PATTERN_COUNT | 1U << ZF_OP_PATTERN_MATCH)
#define ZF_PATTERN_OPCODES (1U << ZF_OP_PATTERN_SET | ZF_PATTERN_SEARCHES)

enum {
    ZF_PATTERN_BYTES_MAX = 64,
    /* What one request sets, or where its places start. This bounds a worker's time on it. */
    ZF_PATTERN_PIECE = 4096,
    ZF_PATTERN_SPAN_MAX = ZF_PATTERN_PIECE + ZF_PATTERN_BYTES_MAX - 1,
};

struct zf_pattern {
    const uint8_t *bytes;
    uint16_t size;
    bool different;  /* a search finds the places that do not hold it */
    uint64_t stride; /* from one place to the next; 0 in a Set */
};

struct zf_pattern_result {
    uint32_t found; /* places; a Match stops at 1 */
    uint32_t first; /* the offset of the first, or 0 */
};

static inline bool zf_is_pattern_search(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_ADV1 &&
           ZF_PATTERN_SEARCHES >> zf_packet_opcode(packet) & 1;
}

/* `request->size` is the bytes that it covers. False for a size or a stride out of range. */
bool zf_pattern_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                      struct zf_pattern *pattern);
size_t zf_pattern_build(uint8_t *out, const struct zf_request *request,
                        const struct zf_pattern *pattern);

/* The response to a Count or a Match. A Set gets a Core 64 acknowledgement. */
bool zf_pattern_parse_result(const uint8_t *packet, size_t size, struct zf_pattern_result *result);
size_t zf_pattern_build_result(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                               struct zf_pattern_result result);

/* Repeats the pattern over `size` bytes, starting with its byte `phase`. */
void zf_pattern_fill(const struct zf_pattern *pattern, unsigned phase, uint8_t *out, size_t size);

/* Looks at each place whose bytes are all within `size`. */
struct zf_pattern_result zf_pattern_scan(const struct zf_pattern *pattern, const uint8_t *bytes,
                                         size_t size, bool first_only);
