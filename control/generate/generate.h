/* Writes topology files of well-known shapes. The same recipe always gives the same text. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum {
    ZF_GENERATE_DEFAULT_COMPONENTS = 32,
    ZF_GENERATE_SUBNET = 4096,
    ZF_GENERATE_MAX_COMPONENTS = 65536,
    ZF_GENERATE_MAX_SUBNETS = 1024,
    ZF_GENERATE_MAX_LINKS = 200000, /* what fits a topology file */
    ZF_GRID_DIMENSIONS = 3,
};

/* A number that is 0 is chosen to suit the others. Each shape ignores what is not its own. */
struct zf_recipe {
    const char *shape;
    const char *routing; /* or NULL */
    uint64_t components;
    uint64_t seed;
    uint64_t regions;
    uint64_t subnets; /* each is a copy of the shape */
    bool dual_homed;
    bool timed; /* with a time domain, and oscillators that are off */

    uint64_t leaves; /* leaf-spine */
    uint64_t spines;
    uint64_t radix;                    /* fat-tree */
    uint64_t grid[ZF_GRID_DIMENSIONS]; /* torus */
    uint64_t switches;                 /* ring and random */
    uint64_t degree;                   /* random */
};

struct zf_sketch;

struct zf_shape {
    const char *name;
    const char *summary;
    const char *options[2]; /* of the command, that only some shapes take */
    bool (*wire)(struct zf_sketch *sketch, struct zf_error *error);
};

/* Ends with a NULL name. */
extern const struct zf_shape zf_shapes[];

const struct zf_shape *zf_shape_find(const char *name, struct zf_error *error);

/* The file's text, to be released with free(), or NULL if the numbers do not fit together. */
char *zf_generate(const struct zf_recipe *recipe, struct zf_error *error);
