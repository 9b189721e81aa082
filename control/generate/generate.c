/* Adds endpoints and regions to a shape's switches, and prints the file. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/generate/sketch.h"

enum {
    BRIDGES_PER_REGION = 4,
    MOST_OFFSET_MS = 1000,
    MOST_DRIFT_PPM = 100,
};

/* Endpoints are bridges and memories by turns, so that both are spread over the fabric. */
static unsigned endpoint_count(const struct zf_sketch *sketch)
{
    return sketch->total - sketch->recipe.subnets * sketch->switch_count;
}

static unsigned bridge_count(const struct zf_sketch *sketch)
{
    return (endpoint_count(sketch) + 1) / 2;
}

static unsigned memory_count(const struct zf_sketch *sketch)
{
    return endpoint_count(sketch) / 2;
}

/* Among the edge switches of all subnets. */
static unsigned edge_of(const struct zf_sketch *sketch, unsigned endpoint)
{
    return endpoint * sketch->recipe.subnets * sketch->edge_count / endpoint_count(sketch);
}

static struct zf_sketch_switch *switch_in(const struct zf_sketch *sketch, unsigned subnet,
                                          unsigned index)
{
    return &sketch->switches[subnet * sketch->switch_count + index];
}

/* Subnet N's switches follow subnet 0's, and their names start with "sN-". */
static void copy_for_subnets(struct zf_sketch *sketch)
{
    struct zf_sketch_switch *shape = sketch->switches;

    sketch->switches = zf_alloc(sketch->recipe.subnets * sketch->switch_count, sizeof(*shape));
    for (unsigned subnet = 0; subnet < sketch->recipe.subnets; subnet++) {
        for (unsigned i = 0; i < sketch->switch_count; i++) {
            struct zf_text *name = &switch_in(sketch, subnet, i)->name;

            snprintf(name->text, sizeof(name->text), "s%u-%.16s", subnet % ZF_GENERATE_MAX_SUBNETS,
                     shape[i].name.text);
        }
    }
    free(shape);
}

static int within(int most, uint64_t random)
{
    return (int)(random % (2 * most + 1)) - most;
}

/* `number` is another for each component. */
static void end_component(const struct zf_sketch *sketch, uint64_t number, unsigned subnet,
                          FILE *out)
{
    uint64_t random = zf_mix64(zf_mix64(sketch->recipe.seed) + number + 1);

    if (sketch->recipe.timed)
        fprintf(out, ", clock: {offset: %dms, drift: %dppm}", within(MOST_OFFSET_MS, random),
                within(MOST_DRIFT_PPM, random >> 32));
    if (sketch->recipe.subnets > 1)
        fprintf(out, ", subnet: %u", subnet);
    fputs("}\n", out);
}

static void print_components(const struct zf_sketch *sketch, FILE *out)
{
    fputs("\ncomponents:\n", out);
    for (unsigned i = 0; i < sketch->recipe.subnets * sketch->switch_count; i++) {
        fprintf(out, "  %s: {kind: switch", sketch->switches[i].name.text);
        end_component(sketch, endpoint_count(sketch) + i, i / sketch->switch_count, out);
    }
    for (unsigned i = 0; i < endpoint_count(sketch); i++) {
        if (i % 2)
            fprintf(out, "  mem%u: {kind: memory, size: 1GiB", i / 2);
        else
            fprintf(out, "  host%u: {kind: bridge%s", i / 2, i ? "" : ", manager: primary");
        end_component(sketch, i, edge_of(sketch, i) / sketch->edge_count, out);
    }
}

static void print_next_interface(struct zf_sketch_switch *owner, const char *after, FILE *out)
{
    fprintf(out, "%s.%u%s", owner->name.text, owner->interfaces++, after);
}

static void print_trunk(struct zf_sketch_switch *one, struct zf_sketch_switch *other, FILE *out)
{
    fputs("  - [", out);
    print_next_interface(one, ", ", out);
    print_next_interface(other, "]\n", out);
}

/*
 * Each is linked to subnet 0, and by another switch to the one before it, so any one link may fail.
 */
static void print_borders(const struct zf_sketch *sketch, FILE *out)
{
    /* At the edge, like endpoints: what came in at a spine would have to go down and up again. */
    unsigned other = sketch->edge_count > 1;

    for (unsigned subnet = 1; subnet < sketch->recipe.subnets; subnet++) {
        print_trunk(switch_in(sketch, 0, 0), switch_in(sketch, subnet, 0), out);
        print_trunk(switch_in(sketch, subnet - 1, other), switch_in(sketch, subnet, other), out);
    }
}

static void print_links(struct zf_sketch *sketch, FILE *out)
{
    unsigned homes = sketch->recipe.dual_homed ? 2 : 1;

    fputs("\nlinks:\n", out);
    for (unsigned subnet = 0; subnet < sketch->recipe.subnets; subnet++)
        for (unsigned i = 0; i < sketch->link_count; i++)
            print_trunk(switch_in(sketch, subnet, sketch->links[i].ends[0]),
                        switch_in(sketch, subnet, sketch->links[i].ends[1]), out);
    print_borders(sketch, out);
    if (sketch->link_count)
        fputc('\n', out);
    for (unsigned i = 0; i < endpoint_count(sketch); i++) {
        unsigned edge = edge_of(sketch, i);

        for (unsigned home = 0; home < homes; home++) {
            fprintf(out, "  - [%s%u.%u, ", i % 2 ? "mem" : "host", i / 2, home);
            print_next_interface(
                switch_in(sketch, edge / sketch->edge_count, (edge + home) % sketch->edge_count),
                "]\n", out);
        }
    }
}

/* The first region is in the middle of the fabric: the far side of a ring from the manager. */
static void print_regions(const struct zf_sketch *sketch, FILE *out)
{
    unsigned bridges = bridge_count(sketch), memories = memory_count(sketch);
    unsigned regions = sketch->recipe.regions, sharers = ZF_MIN(bridges, 0U + BRIDGES_PER_REGION);

    fputs("\nregions:\n", out);
    for (unsigned i = 0; i < ZF_MIN(regions, memories); i++) {
        fputs("  scratch", out);
        if (i)
            fprintf(out, "%u", i);
        fprintf(out, ": {memory: mem%u, size: 64MiB, read-write: [",
                (memories / 2 + i * memories / regions) % memories);
        for (unsigned j = 0; j < sharers; j++)
            fprintf(out, "%shost%u", j ? ", " : "", (i + j * bridges / sharers) % bridges);
        fputs("]}\n", out);
    }
}

static void print_time(const struct zf_sketch *sketch, FILE *out)
{
    fputs("\ntime:\n  main: {grandmaster: host0", out);
    if (bridge_count(sketch) > 1)
        fprintf(out, ", alternate: host%u", bridge_count(sketch) / 2);
    fputs("}\n", out);
}

static char *print(struct zf_sketch *sketch)
{
    const struct zf_recipe *recipe = &sketch->recipe;
    char *text;
    size_t length;
    FILE *out = zf_or_exit(open_memstream(&text, &length));

    fprintf(out, "# Written by 'zfab generate %s': %" PRIu64 " components.\n", recipe->shape,
            sketch->total);
    if (recipe->subnets > 1) {
        fprintf(out, "# %" PRIu64 " subnets, each with these switches.\n", recipe->subnets);
        copy_for_subnets(sketch);
    }
    fprintf(out, "# %s; %u of kind bridge and %u of kind memory.\n", sketch->summary,
            bridge_count(sketch), memory_count(sketch));
    fprintf(out, "fabric: %s\n", recipe->shape);
    /* The links between subnets close rings, where shortest paths would depend on each other. */
    if (recipe->routing || recipe->subnets > 1)
        fprintf(out, "routing: %s\n", recipe->routing ?: "up-down");
    if (recipe->seed)
        fprintf(out, "seed: %" PRIu64 "\n", recipe->seed);
    print_components(sketch, out);
    print_links(sketch, out);
    print_regions(sketch, out);
    if (recipe->timed)
        print_time(sketch, out);
    fclose(out);
    return zf_or_exit(text);
}

const struct zf_shape *zf_shape_find(const char *name, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = name};

    for (const struct zf_shape *shape = zf_shapes; shape->name; shape++) {
        if (strcmp(shape->name, name) == 0)
            return shape;
        zf_nearest_offer(&nearest, shape->name);
    }
    zf_error_set(error, "there is no shape '%s'", name);
    if (!zf_nearest_suggest(&nearest, error))
        zf_error_set(error, "there is no shape '%s'; 'zfab generate --help' lists them", name);
    return NULL;
}

static bool check_regions(const struct zf_sketch *sketch, struct zf_error *error)
{
    if (sketch->recipe.regions <= memory_count(sketch))
        return true;
    return zf_fail(error, "each region gets a memory of its own, so --regions can be at most %u",
                   memory_count(sketch));
}

/* Wires one subnet. */
static bool wire(struct zf_sketch *sketch, const struct zf_shape *shape, struct zf_error *error)
{
    struct zf_recipe *recipe = &sketch->recipe;

    sketch->total = recipe->components;
    if (!recipe->subnets)
        recipe->subnets =
            ZF_MAX((sketch->total + ZF_GENERATE_SUBNET - 1) / ZF_GENERATE_SUBNET, UINT64_C(1));
    if (sketch->total)
        recipe->components = ZF_MAX(sketch->total / recipe->subnets, UINT64_C(1));
    if (!shape->wire(sketch, error))
        return false;
    sketch->total = sketch->total ?: recipe->components * recipe->subnets;
    return sketch->total <= ZF_GENERATE_MAX_COMPONENTS ||
           zf_fail(error,
                   "that makes %" PRIu64
                   " components, and a fabric has at most %d; choose fewer --subnets",
                   sketch->total, ZF_GENERATE_MAX_COMPONENTS);
}

char *zf_generate(const struct zf_recipe *recipe, struct zf_error *error)
{
    const struct zf_shape *shape = zf_shape_find(recipe->shape, error);
    struct zf_sketch sketch = {.recipe = *recipe};
    char *text = NULL;

    sketch.recipe.regions = recipe->regions ?: 1;
    if (recipe->components > ZF_GENERATE_MAX_COMPONENTS)
        zf_error_set(error, "--components can be at most %d", ZF_GENERATE_MAX_COMPONENTS);
    else if (shape && wire(&sketch, shape, error) && check_regions(&sketch, error))
        text = print(&sketch);
    free(sketch.switches);
    free(sketch.links);
    return text;
}
