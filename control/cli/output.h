/* Results go to standard output, and everything else to standard error. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* One line on standard error. Control characters, which others' text may hold, become '?'. */
void zf_say(const char *format, ...) ZF_PRINTF(1);

/* Fails if anything printed on standard output so far could not be written. */
bool zf_output_flush(struct zf_error *error);

/* Whether output failed because its pipe was closed, as `head` does. That needs no message. */
bool zf_output_reader_left(void);

void zf_print_json(const json_t *value);

/*
 * Prints an array of objects in aligned columns, with their keys as headings. A row with other keys
 * than the one before starts a new table, and a column that is all null is left out.
 */
void zf_print_table(FILE *out, const json_t *rows);

/* What printf(), which counts bytes, needs for "%-*s" to fill `cells` of a terminal with `text`. */
int zf_padded_width(const char *text, int cells);

/* Bytes for standard output: raw, or a hex dump where that is a terminal. */
struct zf_byte_output {
    bool dump;
    uint64_t address; /* of `line` */
    uint8_t line[16];
    size_t line_size;
};

struct zf_byte_output zf_byte_output_start(uint64_t address, bool force_dump);

/* Takes `void *` so that it can be a struct zf_sink. */
bool zf_byte_output_put(void *output, const uint8_t *bytes, size_t size, struct zf_error *error);
void zf_byte_output_finish(struct zf_byte_output *output);

/* Has a pipe hold enough to keep a fast transfer moving. Anything else is left as it is. */
void zf_widen_pipe(int fd);
