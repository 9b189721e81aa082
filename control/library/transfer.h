/* Streams bytes to or from a region or a unit, many operations at a time, in bounded memory. */
#pragma once

#include "base/error.h"
#include "include/zfab.h"

/* The length of an input, such as a pipe, that must be read to its end. */
#define ZF_LENGTH_UNKNOWN UINT64_MAX

/* Input of unknown length is read this far ahead before any is written. */
#define ZF_TRANSFER_BUFFER ((uint64_t)ZF_QUEUE_BUFFER_SIZE)

struct zf_transfer {
    struct zf_region *region;
    uint64_t offset;
    uint64_t length;
    bool large;                                     /* it is read by large reads */
    bool ordered;                                   /* it is written in the order of its bytes */
    void (*progress)(void *context, uint64_t done); /* may be NULL */
    void *progress_context;
    struct zf_io *io; /* in place of `region`; nothing else may be using it */

    uint64_t done; /* set on return: how many leading bytes got through */
};

/* Takes the bytes that were read, in order, straight from the buffer shared with the bridge. */
struct zf_sink {
    bool (*take)(void *context, const uint8_t *bytes, size_t size, struct zf_error *error);
    void *context;
};

/* On failure, `error` gives the cause and says how far the transfer got. */
bool zf_transfer_read(struct zf_transfer *transfer, struct zf_sink sink, struct zf_error *error);

/*
 * Writes what `input` holds, up to `length` bytes. Whether the bridge may write is the memory's
 * decision alone.
 */
bool zf_transfer_write(struct zf_transfer *transfer, int input, struct zf_error *error);
