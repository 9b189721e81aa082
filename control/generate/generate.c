/* Adds endpoints and regions to a shape's switches, and prints the file. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/generate/sketch.h"

enum {
    BRIDGES_PER_REGION = 4
};

/* Endpoints are bridges and memories by turns, so that both are spread over the fabric. */
static unsigned endpoint_count(const struct zf_sketch *sketch)
{
    return sketch->recipe.components - sketch->switch_count;
}

static unsigned bridge_count(const struct zf_sketch *sketch)
{
    return (endpoint_count(sketch) + 1) / 2;
}

static unsigned memory_count(const struct zf_sketch *sketch)
{
    return endpoint_count(sketch) / 2;
}

static void print_components(const struct zf_sketch *sketch, FILE *out)
{
    fputs("\ncomponents:\n", out);
    for (unsigned i = 0; i < sketch->switch_count; i++)
        fprintf(out, "  %s: {kind: switch}\n", sketch->switches[i].name.text);
    for (unsigned i = 0; i < endpoint_count(sketch); i++) {
        if (i % 2)
            fprintf(out, "  mem%u: {kind: memory, size: 1GiB}\n", i / 2);
        else
            fprintf(out, "  host%u: {kind: bridge%s}\n", i / 2, i ? "" : ", manager: primary");
    }
}

static void print_next_interface(struct zf_sketch_switch *owner, const char *after, FILE *out)
{
    fprintf(out, "%s.%u%s", owner->name.text, owner->interfaces++, after);
}

static void print_links(struct zf_sketch *sketch, FILE *out)
{
    unsigned endpoints = endpoint_count(sketch), homes = sketch->recipe.dual_homed ? 2 : 1;

    fputs("\nlinks:\n", out);
    for (unsigned i = 0; i < sketch->link_count; i++) {
        fputs("  - [", out);
        print_next_interface(&sketch->switches[sketch->links[i].ends[0]], ", ", out);
        print_next_interface(&sketch->switches[sketch->links[i].ends[1]], "]\n", out);
    }
    if (sketch->link_count)
        fputc('\n', out);
    for (unsigned i = 0; i < endpoints; i++) {
        for (unsigned home = 0; home < homes; home++) {
            unsigned edge = (i * sketch->edge_count / endpoints + home) % sketch->edge_count;

            fprintf(out, "  - [%s%u.%u, ", i % 2 ? "mem" : "host", i / 2, home);
            print_next_interface(&sketch->switches[edge], "]\n", out);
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

static char *print(struct zf_sketch *sketch)
{
    const struct zf_recipe *recipe = &sketch->recipe;
    char *text;
    size_t length;
    FILE *out = zf_or_exit(open_memstream(&text, &length));

    fprintf(out, "# Written by 'zfab generate %s': %" PRIu64 " components.\n", recipe->shape,
            recipe->components);
    fprintf(out, "# %s; %u of kind bridge and %u of kind memory.\n", sketch->summary,
            bridge_count(sketch), memory_count(sketch));
    fprintf(out, "fabric: %s\n", recipe->shape);
    if (recipe->routing)
        fprintf(out, "routing: %s\n", recipe->routing);
    if (recipe->seed)
        fprintf(out, "seed: %" PRIu64 "\n", recipe->seed);
    print_components(sketch, out);
    print_links(sketch, out);
    print_regions(sketch, out);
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

char *zf_generate(const struct zf_recipe *recipe, struct zf_error *error)
{
    const struct zf_shape *shape = zf_shape_find(recipe->shape, error);
    struct zf_sketch sketch = {.recipe = *recipe};
    char *text = NULL;

    sketch.recipe.regions = recipe->regions ?: 1;
    if (recipe->components > ZF_GENERATE_MAX_COMPONENTS)
        zf_error_set(error, "--components can be at most %d", ZF_GENERATE_MAX_COMPONENTS);
    else if (shape && shape->wire(&sketch, error) && check_regions(&sketch, error))
        text = print(&sketch);
    free(sketch.switches);
    free(sketch.links);
    return text;
}
