/* Text formatted by hand into one large buffer, since printf would cost more than decoding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
    ZF_OUT_SIZE = 256 * 1024,
    /* More than any one packet or record takes, with all its fields and notes. */
    ZF_OUT_ITEM_MAX = 32 * 1024,
};

struct zf_out {
    int fd;
    int failure; /* the errno of the first write that failed; what follows it is discarded */
    size_t used;
    char text[ZF_OUT_SIZE];
};

void zf_out_flush(struct zf_out *out);

/* Room for one item. Pass where it ends to zf_out_end(). */
static inline char *zf_out_begin(struct zf_out *out)
{
    if (out->used > ZF_OUT_SIZE - ZF_OUT_ITEM_MAX)
        zf_out_flush(out);
    return out->text + out->used;
}

static inline void zf_out_end(struct zf_out *out, const char *end)
{
    out->used = end - out->text;
}

/* Each of these writes at `at`, and returns where it stopped. */

ZF_ALWAYS_INLINE char *zf_put(char *at, const char *text)
{
    return mempcpy(at, text, strlen(text));
}

/* Filled on the left to `width` characters. */
char *zf_put_padded(char *at, uint64_t number, unsigned width, char fill);

static inline char *zf_put_number(char *at, uint64_t number)
{
    if (number >= 10)
        return zf_put_padded(at, number, 0, 0);
    *at = (char)('0' + number);
    return at + 1;
}

/* "0x1f" */
char *zf_put_hex(char *at, uint64_t number);

/* Spaces up to `column`, and at least one. */
static inline char *zf_put_gap(char *at, const char *column)
{
    size_t count = at < column ? (size_t)(column - at) : 1;

    return (char *)memset(at, ' ', count) + count;
}

/* A JSON string. `text` has been through zf_copy_printable(). */
char *zf_put_quoted(char *at, const char *text);

/* Copies others' text, shortened to fit, with '?' for control characters and what is not UTF-8. */
void zf_copy_printable(char *to, size_t capacity, const void *text, size_t length);
