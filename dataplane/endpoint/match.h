/* Finds the request that a response answers, for a bridge or a router. */
#pragma once

#include "dataplane/endpoint/stream.h"
#include "dataplane/wire/core64.h"

struct zf_match {
    struct zf_stream *stream;
    struct zf_flight *flight; /* NULL if no request waits for the response */
    uint32_t number;
    uint32_t incarnation;
};

static inline struct zf_match zf_match_response(struct zf_stream *stream, uint64_t epoch,
                                                const struct zf_response *response)
{
    struct zf_match match = {.stream = stream};

    match.number = zf_stream_number_of_tag(match.stream, response->header.tag);
    match.flight = zf_stream_find(match.stream, match.number);
    if (!match.flight || !match.flight->sequenced)
        return match;
    if (ZF_UNLIKELY(!response->next_header))
        return (struct zf_match){0};

    /* The tag alone could be that of a request 4,096 earlier, or of an earlier life. */
    struct zf_sequence echo = zf_sequence_load(response->next_header);
    if (ZF_UNLIKELY(echo.epoch != epoch || echo.number != match.number))
        return (struct zf_match){0};
    match.incarnation = echo.incarnation;
    return match;
}

static inline bool zf_reason_is_not_ready(unsigned reason)
{
    return reason == ZF_REASON_RESP_NOT_READY0 || reason == ZF_REASON_RESP_NOT_READY1;
}
