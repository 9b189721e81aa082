/* How each shape chooses its size and wires its switches. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/generate/sketch.h"

enum {
    COMPONENTS_PER_LEAF = 50,
    LEAVES_PER_SPINE = 5,
    COMPONENTS_PER_SWITCH = 4,
    /* Larger fabrics get more endpoints on each switch, since depth slows bring-up. */
    LONGEST_DEFAULT_RING = 64,
    MOST_DEFAULT_SWITCHES = 256,
    DEFAULT_DEGREE = 4,
};

ZF_PRINTF(2) static void add_switch(struct zf_sketch *sketch, const char *format, ...)
{
    struct zf_text *name = &ZF_APPEND(sketch->switches, sketch->switch_count)->name;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name->text, sizeof(name->text), format, arguments);
    va_end(arguments);
}

static void join(struct zf_sketch *sketch, unsigned a, unsigned b)
{
    *ZF_APPEND(sketch->links, sketch->link_count) = (struct zf_sketch_link){{a, b}};
}

/* Settles the number of components, and checks it before anything large is made. */
static bool make_room(struct zf_sketch *sketch, uint64_t switches, uint64_t edges, uint64_t links,
                      struct zf_error *error)
{
    uint64_t least = switches + ZF_LEAST_ENDPOINTS;
    uint64_t *components = &sketch->recipe.components;

    if (least > ZF_GENERATE_SUBNET)
        return zf_fail(error,
                       "that shape has %" PRIu64 " switches, and a subnet holds %d "
                       "components, endpoints included; choose a smaller one",
                       switches, ZF_GENERATE_SUBNET);
    if (!*components)
        *components = ZF_MIN(ZF_MAX(switches + 2 * edges, (uint64_t)ZF_GENERATE_DEFAULT_COMPONENTS),
                             (uint64_t)ZF_GENERATE_SUBNET);
    if (*components < least)
        return zf_fail(error,
                       "this %s has %" PRIu64 " switch%s, a bridge and a memory, so "
                       "--components must be at least %" PRIu64,
                       sketch->recipe.shape, switches, switches == 1 ? "" : "es",
                       least * sketch->recipe.subnets);
    links *= sketch->recipe.subnets;
    if (links > ZF_GENERATE_MAX_LINKS)
        return zf_fail(error,
                       "that shape has %" PRIu64 " links between switches, and at most %d "
                       "fit a file; choose a smaller one",
                       links, ZF_GENERATE_MAX_LINKS);
    sketch->edge_count = edges;
    return true;
}

static uint64_t wanted(const struct zf_sketch *sketch)
{
    return sketch->recipe.components ?: ZF_GENERATE_DEFAULT_COMPONENTS;
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return ZF_MAX(least, ZF_MIN(value, most));
}

static bool wire_leaf_spine(struct zf_sketch *sketch, struct zf_error *error)
{
    uint64_t size = wanted(sketch);
    uint64_t suitable = (size + COMPONENTS_PER_LEAF / 2) / COMPONENTS_PER_LEAF;
    unsigned leaves = sketch->recipe.leaves ?: ZF_MAX(suitable, size < 5 ? 1U : 2U);
    unsigned spines =
        sketch->recipe.spines ?: ZF_MAX(leaves / LEAVES_PER_SPINE, size < 6 ? 1U : 2U);

    if (!make_room(sketch, leaves + spines, leaves, (uint64_t)leaves * spines, error))
        return false;
    for (unsigned leaf = 0; leaf < leaves; leaf++)
        add_switch(sketch, "leaf%u", leaf);
    for (unsigned spine = 0; spine < spines; spine++)
        add_switch(sketch, "spine%u", spine);
    for (unsigned leaf = 0; leaf < leaves; leaf++)
        for (unsigned spine = 0; spine < spines; spine++)
            join(sketch, leaf, leaves + spine);
    snprintf(sketch->summary, sizeof(sketch->summary), "%u leaf and %u spine switches", leaves,
             spines);
    return true;
}

/* As many as it takes to hold `size` components, if the core switches have room for them. */
static uint64_t pods_for(uint64_t half, uint64_t size)
{
    uint64_t in_pods = size - ZF_MIN(size, half * half), in_one = 2 * half + half * half;

    return clamp((in_pods + in_one - 1) / in_one, 2, 2 * half);
}

/* Half of the smallest radix that holds them all, unless that leaves an edge switch empty. */
static uint64_t half_radix_for(uint64_t size)
{
    uint64_t half = 1;

    while (half * half * (5 + 2 * half) < size)
        half++;
    return half > 1 && half * half + 3 * half * pods_for(half, size) > size ? half - 1 : half;
}

static void add_tier(struct zf_sketch *sketch, const char *name, unsigned pods, unsigned in_each)
{
    for (unsigned pod = 0; pod < pods; pod++)
        for (unsigned i = 0; i < in_each; i++)
            add_switch(sketch, "%s%u-%u", name, pod, i);
}

static bool wire_fat_tree(struct zf_sketch *sketch, struct zf_error *error)
{
    struct zf_recipe *recipe = &sketch->recipe;

    if (recipe->radix % 2)
        return zf_fail(error, "--radix must be even, since half of a switch's interfaces lead up");

    uint64_t half = recipe->radix ? recipe->radix / 2 : half_radix_for(wanted(sketch));
    if (recipe->radix && !recipe->components)
        recipe->components = ZF_MIN(half * half * (5 + 2 * half), (uint64_t)ZF_GENERATE_SUBNET);

    uint64_t pods = pods_for(half, wanted(sketch)), edges = pods * half, cores = half * half;
    if (!make_room(sketch, 2 * edges + cores, edges, 2 * edges * half, error))
        return false;
    add_tier(sketch, "edge", pods, half);
    add_tier(sketch, "agg", pods, half);
    for (unsigned i = 0; i < cores; i++)
        add_switch(sketch, "core%u", i);
    for (unsigned edge = 0; edge < edges; edge++)
        for (unsigned up = 0; up < half; up++)
            join(sketch, edge, edges + edge / half * half + up);
    for (unsigned agg = 0; agg < edges; agg++)
        for (unsigned up = 0; up < half; up++)
            join(sketch, edges + agg, 2 * edges + agg % half * half + up);
    snprintf(sketch->summary, sizeof(sketch->summary),
             "%" PRIu64 " pods of %" PRIu64 " edge and as many aggregation switches, %" PRIu64
             " core switches",
             pods, half, cores);
    return true;
}

/* Switches are numbered with the last dimension fastest. A side of two has one link, not two. */
static void wrap_around(struct zf_sketch *sketch, const uint64_t *sides, unsigned dimensions)
{
    for (unsigned at = 0; at < sketch->switch_count; at++) {
        unsigned stride = 1;

        for (unsigned d = dimensions; d-- > 0; stride *= sides[d]) {
            unsigned place = at / stride % sides[d];

            if (place + 1 < sides[d])
                join(sketch, at, at + stride);
            else if (sides[d] > 2)
                join(sketch, at, at - place * stride);
        }
    }
}

static bool wire_torus(struct zf_sketch *sketch, struct zf_error *error)
{
    uint64_t *sides = sketch->recipe.grid;

    if (!sides[0]) {
        uint64_t size = wanted(sketch);
        uint64_t most =
            clamp(size / COMPONENTS_PER_SWITCH, size < 11 ? 4 : 9, MOST_DEFAULT_SWITCHES);

        for (sides[0] = 2; (sides[0] + 1) * (sides[0] + 1) <= most;)
            sides[0]++;
        sides[1] = most / sides[0];
    }

    unsigned dimensions = sides[2] ? 3 : 2, depth = sides[2] ?: 1;
    uint64_t count = sides[0] * sides[1] * depth;
    if (!make_room(sketch, count, count, count * dimensions, error))
        return false;
    for (unsigned i = 0; i < count; i++) {
        unsigned x = i / depth / sides[1], y = i / depth % sides[1];

        if (sides[2])
            add_switch(sketch, "sw%u-%u-%u", x, y, i % depth);
        else
            add_switch(sketch, "sw%u-%u", x, y);
    }
    wrap_around(sketch, sides, dimensions);
    snprintf(sketch->summary, sizeof(sketch->summary), "%" PRIu64 " switches in %u dimensions",
             count, dimensions);
    return true;
}

static bool wire_ring(struct zf_sketch *sketch, struct zf_error *error)
{
    uint64_t count = sketch->recipe.switches
                         ?: clamp(wanted(sketch) / COMPONENTS_PER_SWITCH, 3, LONGEST_DEFAULT_RING);

    if (count < 3)
        return zf_fail(error, "a ring has at least 3 switches");
    if (!make_room(sketch, count, count, count, error))
        return false;
    for (unsigned i = 0; i < count; i++)
        add_switch(sketch, "sw%u", i);
    wrap_around(sketch, &count, 1);
    snprintf(sketch->summary, sizeof(sketch->summary), "%" PRIu64 " switches", count);
    return true;
}

/* A random tree keeps the switches connected; further links join random pairs, each once. */
static void join_at_random(struct zf_sketch *sketch, uint64_t links)
{
    unsigned count = sketch->switch_count;
    bool *joined = zf_alloc((size_t)count * count, sizeof(bool));
    uint64_t random = sketch->recipe.seed;

    while (sketch->link_count < links) {
        bool in_tree = sketch->link_count + 1 < count;
        size_t a = in_tree ? sketch->link_count + 1 : zf_random_below(&random, count);
        size_t b = zf_random_below(&random, in_tree ? a : count);

        if (a == b || joined[a * count + b])
            continue;
        joined[a * count + b] = joined[b * count + a] = true;
        join(sketch, ZF_MIN(a, b), ZF_MAX(a, b));
    }
    free(joined);
}

static bool wire_random(struct zf_sketch *sketch, struct zf_error *error)
{
    const struct zf_recipe *recipe = &sketch->recipe;
    uint64_t count =
        recipe->switches ?: clamp(wanted(sketch) / COMPONENTS_PER_SWITCH, 1, MOST_DEFAULT_SWITCHES);

    if (recipe->degree >= count)
        return zf_fail(error, "--degree must be less than the number of switches, %" PRIu64, count);

    uint64_t degree = recipe->degree ?: ZF_MIN((uint64_t)DEFAULT_DEGREE, count - 1);
    uint64_t links = ZF_MAX(count * degree / 2, count - 1);
    if (!make_room(sketch, count, count, links, error))
        return false;
    for (unsigned i = 0; i < count; i++)
        add_switch(sketch, "sw%u", i);
    join_at_random(sketch, links);
    snprintf(sketch->summary, sizeof(sketch->summary),
             "%" PRIu64 " switches wired from seed %" PRIu64, count, recipe->seed);
    return true;
}

/* clang-format off */
const struct zf_shape zf_shapes[] = {
    {"leaf-spine", "Every leaf is linked to every spine", {"leaves", "spines"}, wire_leaf_spine},
    {"fat-tree", "Pods of edge and aggregation switches, under a core", {"radix"}, wire_fat_tree},
    {"torus", "A grid of switches whose edges wrap around", {"grid"}, wire_torus},
    {"ring", "Switches in a circle", {"switches"}, wire_ring},
    {"random", "A connected random graph of switches", {"switches", "degree"}, wire_random},
    {NULL},
};
/* clang-format on */
