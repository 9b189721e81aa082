#include "dataplane/wire/pattern.h"

#define FLAG_DIFFERENT (1U << 23)

enum {
    PADDING_SHIFT = 24,
    TERMS_BYTES = 16, /* the address, the size and the stride */
    RESULT_BYTES = 8,
    /* memmem() is quick between places but slow to start, so after this many it is given up. */
    SPARSE_PLACES = 16,
};

static bool terms_fit(unsigned opcode, uint32_t span, const struct zf_pattern *pattern)
{
    if (pattern->size > ZF_PATTERN_BYTES_MAX)
        return false;
    if (opcode == ZF_OP_PATTERN_SET)
        return span && span <= ZF_PATTERN_PIECE && !pattern->stride && !pattern->different;
    return ZF_PATTERN_SEARCHES >> opcode & 1 && pattern->stride && span >= pattern->size &&
           span - pattern->size < ZF_PATTERN_PIECE;
}

bool zf_pattern_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                      struct zf_pattern *pattern)
{
    uint32_t flags = zf_packet_flags(packet);

    *request = (struct zf_request){.has_rkey = flags & ZF_FLAG_RK};
    *pattern = (struct zf_pattern){.different = flags & FLAG_DIFFERENT};

    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (body.size < (request->has_rkey ? 4 : 0) + TERMS_BYTES)
        return false;
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);
    request->address = zf_body_take_address(&body);

    uint32_t span = zf_body_take32(&body);
    request->size = span;
    pattern->stride = zf_body_take32(&body);
    return zf_body_take_payload(body, flags >> PADDING_SHIFT & 3, &pattern->bytes,
                                &pattern->size) &&
           terms_fit(request->header.opcode, span, pattern);
}

size_t zf_pattern_build(uint8_t *out, const struct zf_request *request,
                        const struct zf_pattern *pattern)
{
    struct zf_header header = request->header;
    uint8_t *at = out + zf_body_offset(header.gc);
    uint32_t flags = zf_padding(pattern->size) << PADDING_SHIFT |
                     (pattern->different ? FLAG_DIFFERENT : 0) |
                     (request->has_rkey ? ZF_FLAG_RK : 0);

    if (request->has_rkey)
        at = zf_put32(at, request->rkey);
    at = zf_put_address(at, request->address);
    at = zf_put32(at, request->size);
    at = zf_put32(at, ZF_MIN(pattern->stride, (uint64_t)UINT32_MAX));
    at = zf_put_payload(at, pattern->bytes, pattern->size);
    header.ocl = ZF_OCL_ADV1;
    return zf_body_close(out, at, &header, flags, request->next_header, 0);
}

bool zf_pattern_parse_result(const uint8_t *packet, size_t size, struct zf_pattern_result *result)
{
    struct zf_header header;
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(packet, size, &header, &next_header);

    if (header.ocl != ZF_OCL_ADV1 || header.opcode != ZF_OP_PATTERN_RESPONSE ||
        body.size != RESULT_BYTES)
        return false;
    result->found = zf_body_take32(&body);
    result->first = zf_body_take32(&body);
    return true;
}

size_t zf_pattern_build_result(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                               struct zf_pattern_result result)
{
    uint8_t *end = zf_put32(zf_put32(out + zf_body_offset(header.gc), result.found), result.first);

    header.ocl = ZF_OCL_ADV1;
    header.opcode = ZF_OP_PATTERN_RESPONSE;
    return zf_body_close(out, end, &header, 0, next_header, 0);
}

void zf_pattern_fill(const struct zf_pattern *pattern, unsigned phase, uint8_t *out, size_t size)
{
    size_t done = ZF_MIN(size, (size_t)pattern->size);

    for (size_t i = 0; i < done; i++)
        out[i] = pattern->bytes[(phase + i) % pattern->size];
    for (; done < size; done *= 2)
        memcpy(out + done, out, ZF_MIN(done, size - done));
}

/* The first place from `at` to `last` that is sought, or one beyond `last`. */
static size_t next_place(const struct zf_pattern *pattern, size_t stride, const uint8_t *bytes,
                         size_t at, size_t last, bool sparse)
{
    if (sparse && stride == 1 && !pattern->different && at <= last) {
        const uint8_t *found =
            memmem(bytes + at, last - at + pattern->size, pattern->bytes, pattern->size);

        return found ? (size_t)(found - bytes) : last + 1;
    }
    while (at <= last &&
           (bytes[at] == pattern->bytes[0] &&
            memcmp(bytes + at, pattern->bytes, pattern->size) == 0) == pattern->different)
        at += stride;
    return at;
}

/* Such as erased media: each place then holds the pattern, and two comparisons show it. */
static bool is_all_pattern(const struct zf_pattern *pattern, size_t stride, const uint8_t *bytes,
                           size_t size)
{
    size_t period = stride % pattern->size ? stride : pattern->size;

    return memcmp(bytes, pattern->bytes, pattern->size) == 0 &&
           memcmp(bytes, bytes + period, size - period) == 0;
}

struct zf_pattern_result zf_pattern_scan(const struct zf_pattern *pattern, const uint8_t *bytes,
                                         size_t size, bool first_only)
{
    struct zf_pattern_result result = {0};

    if (size < pattern->size)
        return result;

    size_t last = size - pattern->size;
    size_t stride = ZF_MIN(pattern->stride, (uint64_t)size);
    if (is_all_pattern(pattern, stride, bytes, size)) {
        if (!pattern->different)
            result.found = first_only ? 1 : last / stride + 1;
        return result;
    }
    for (size_t at = 0;; at += stride) {
        at = next_place(pattern, stride, bytes, at, last, result.found < SPARSE_PLACES);
        if (at > last)
            break;
        if (!result.found++)
            result.first = at;
        if (first_only)
            break;
    }
    return result;
}
