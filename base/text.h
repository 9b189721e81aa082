/* Numbers and names as people type and read them. The file and the command line share these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Short text returned by value, so that several can be arguments of one printf. */
struct zf_text {
    char text[40];
};

/* Decimal, or hexadecimal after 0x. */
bool zf_parse_number(const char *text, uint64_t *value, struct zf_error *error);

/* A number of bytes, with an optional binary unit: 4096, 0x1000, 4K, 4 KiB, 1.5gib. */
bool zf_parse_size(const char *text, uint64_t *bytes, struct zf_error *error);

/* The largest unit that is exact, such as "64MiB" or "4097"; zf_parse_size reads it back. */
struct zf_text zf_size_text(uint64_t bytes);

/* A time with its unit (ns, us, ms, s, min), as nanoseconds: 200us, 1.5 ms. 0 needs no unit. */
bool zf_parse_duration(const char *text, uint64_t *duration, struct zf_error *error);
struct zf_text zf_duration_text(uint64_t duration);

/* The same with a sign: -5ms. */
bool zf_parse_offset(const char *text, int64_t *offset, struct zf_error *error);
struct zf_text zf_offset_text(int64_t offset);

/* An error of frequency with its unit (ppm, ppb), as parts per billion: 40ppm, -0.5 ppm. */
bool zf_parse_drift(const char *text, int64_t *drift, struct zf_error *error);
struct zf_text zf_drift_text(int64_t drift);

/* From 0% to 100%, as a probability from 0 to 1, in steps of one in a billion. */
bool zf_parse_percent(const char *text, double *probability, struct zf_error *error);
struct zf_text zf_percent_text(double probability);

/* Bits a second, with a decimal unit: 10Gbps, 2.5 Gbit/s, 100M. 0 needs no unit. */
bool zf_parse_rate(const char *text, uint64_t *bits_per_second, struct zf_error *error);
struct zf_text zf_rate_text(uint64_t bits_per_second);

/* Finds the name that a misspelt one most likely meant. Offer each, then read `best`. */
struct zf_nearest {
    const char *wrong;
    const char *best; /* NULL while no offer is close enough to suggest */
    size_t distance;
};

void zf_nearest_offer(struct zf_nearest *nearest, const char *name);

/* Adds "; did you mean 'BEST'?" to `error`. Returns false, adding nothing, with no best. */
bool zf_nearest_suggest(const struct zf_nearest *nearest, struct zf_error *error);
