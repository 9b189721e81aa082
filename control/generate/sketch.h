/* The switches of one subnet and the links between them, before endpoints are added. */
#pragma once

#include "base/text.h"
#include "control/generate/generate.h"

struct zf_sketch_switch {
    struct zf_text name;
    unsigned interfaces; /* in use so far */
};

struct zf_sketch_link {
    unsigned ends[2];
};

struct zf_sketch {
    struct zf_recipe recipe; /* a shape fills in the numbers that it chooses */
    uint64_t total;          /* components in all subnets; `recipe` has those of one */
    char summary[160];       /* of the switches, such as "8 leaves and 2 spines" */
    struct zf_sketch_switch *switches;
    struct zf_sketch_link *links;
    unsigned switch_count;
    unsigned link_count;
    unsigned edge_count; /* the first switches are those that take endpoints */
};

/* A manager's bridge and a memory. */
#define ZF_LEAST_ENDPOINTS 2
