/* `zfab generate`. */
#include "control/generate/generate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/topology/topology.h"

static bool shape_takes(const struct zf_shape *shape, const char *option)
{
    for (size_t i = 0; i < ZF_COUNT(shape->options); i++)
        if (shape->options[i] && strcmp(shape->options[i], option) == 0)
            return true;
    return false;
}

static bool refuse_foreign_options(const struct zf_invocation *invocation,
                                   const struct zf_shape *shape, struct zf_error *error)
{
    for (unsigned i = 0; i < invocation->option_count; i++) {
        const char *name = invocation->options[i].option->name;

        for (const struct zf_shape *other = zf_shapes; other->name; other++)
            if (shape_takes(other, name) && !shape_takes(shape, name))
                return zf_fail(error, "--%s is for a %s, not a %s", name, other->name, shape->name);
    }
    return true;
}

static bool parse_grid(const char *text, uint64_t *sides, struct zf_error *error)
{
    const char *at = text;

    for (unsigned i = 0; i < ZF_GRID_DIMENSIONS && *at >= '1' && *at <= '9'; i++) {
        char *end;

        sides[i] = strtoull(at, &end, 10);
        if (sides[i] < 2 || sides[i] > ZF_GENERATE_SUBNET)
            break;
        if (!*end && i > 0)
            return true;
        if (*end != 'x' && *end != 'X')
            break;
        at = end + 1;
    }
    return zf_fail(error, "--grid must be two or three sides from 2 to %d, such as 4x4, not '%s'",
                   ZF_GENERATE_SUBNET, text);
}

static bool parse_recipe(const struct zf_invocation *invocation, struct zf_recipe *recipe,
                         struct zf_error *error)
{
    const uint64_t most = ZF_GENERATE_SUBNET;
    const struct zf_shape *shape = zf_shape_find(invocation->arguments[0], error);
    const char *grid = zf_option_value(invocation, "grid");

    *recipe = (struct zf_recipe){
        .shape = invocation->arguments[0],
        .routing = zf_option_value(invocation, "routing"),
        .dual_homed = zf_option_value(invocation, "dual-homed"),
        .timed = zf_option_value(invocation, "time"),
    };
    if (recipe->routing && strcmp(recipe->routing, "shortest") != 0 &&
        strcmp(recipe->routing, "up-down") != 0)
        return zf_fail(error, "--routing must be 'shortest' or 'up-down', not '%s'",
                       recipe->routing);
    return shape && refuse_foreign_options(invocation, shape, error) &&
           zf_option_number(invocation, "components", 1, ZF_GENERATE_MAX_COMPONENTS,
                            &recipe->components, error) &&
           zf_option_number(invocation, "seed", 0, UINT64_MAX, &recipe->seed, error) &&
           zf_option_number(invocation, "regions", 1, most, &recipe->regions, error) &&
           zf_option_number(invocation, "subnets", 1, ZF_GENERATE_MAX_SUBNETS, &recipe->subnets,
                            error) &&
           zf_option_number(invocation, "leaves", 1, most, &recipe->leaves, error) &&
           zf_option_number(invocation, "spines", 1, most, &recipe->spines, error) &&
           zf_option_number(invocation, "radix", 2, most, &recipe->radix, error) &&
           zf_option_number(invocation, "switches", 1, most, &recipe->switches, error) &&
           zf_option_number(invocation, "degree", 1, most, &recipe->degree, error) &&
           (!grid || parse_grid(grid, recipe->grid, error));
}

/* Extreme options can pass a limit of the file, such as a switch's number of interfaces. */
static bool is_valid(const char *text, struct zf_error *error)
{
    struct zf_topology *topology = zf_topology_parse(text, strlen(text), "generated", error);
    bool valid = topology;

    if (!valid)
        zf_error_prefix(error, "these options make a file that zfab cannot run");
    zf_topology_free(topology);
    return valid;
}

static bool save(const char *text, const char *path, struct zf_error *error)
{
    if (!path || strcmp(path, "-") == 0) {
        fputs(text, stdout);
        return true;
    }

    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) != EOF;
    if (!file || fclose(file) != 0 || !written)
        return zf_fail(error, "cannot write %s: %s", path, strerror(errno));
    return true;
}

static enum zf_exit run_generate(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_recipe recipe;
    char *text = parse_recipe(invocation, &recipe, error) ? zf_generate(&recipe, error) : NULL;
    enum zf_exit status = ZF_EXIT_USAGE;

    if (text && is_valid(text, error))
        status =
            save(text, zf_option_value(invocation, "output"), error) ? ZF_EXIT_OK : ZF_EXIT_FAILED;
    if (status == ZF_EXIT_OK && recipe.subnets &&
        recipe.components > recipe.subnets * ZF_GENERATE_SUBNET)
        zf_say("zfab: warning: a subnet has %d CIDs, so not all of these components will come up",
               ZF_GENERATE_SUBNET);
    free(text);
    return status;
}

static void print_shapes(FILE *out)
{
    fputs("\nShapes:\n", out);
    for (const struct zf_shape *shape = zf_shapes; shape->name; shape++)
        fprintf(out, "  %-12s %s\n", shape->name, shape->summary);
}

const struct zf_command zf_generate_command = {
    .name = "generate",
    .arguments = "SHAPE",
    .summary = "Write a topology file for a leaf-spine, fat tree, torus, ring or random graph",
    .description = "What the switches leave of the components are bridges and memories, in equal\n"
                   "numbers. host0 is the manager, and may write the region 'scratch'.",
    .examples = "zfab generate leaf-spine --components 4000 -o large.yaml\n"
                "zfab generate torus --grid 4x4x4\n"
                "zfab generate random --components 100 --seed 7 | zfab run - --detach",
    .options =
        (const struct zf_option[]){
            {"components", "N", "How many in all (default: 32, or to suit the shape)"},
            {"seed", "N", "Chooses the random graph, and seeds impairments (default: 0)"},
            {"output", "FILE", "Write to FILE, in place of standard output", 'o'},
            {"routing", "shortest|up-down",
             "The routing engine (default: shortest; for subnets, up-down)"},
            {"regions", "N", "Regions, each on its own memory, for four bridges (default: 1)"},
            {"subnets", "N",
             "Copies of the shape, each a subnet (default: the fewest that suffice)"},
            {"dual-homed", NULL, "Link each endpoint to two switches"},
            {"time", NULL, "Add a time domain, and give each component an oscillator that is off"},
            {"leaves", "N", "leaf-spine: leaves (default: one for 50 components)"},
            {"spines", "N", "leaf-spine: spines (default: one for 5 leaves)"},
            {"radix", "N", "fat-tree: interfaces of a switch (default: the fewest that suffice)"},
            {"grid", "XxY[xZ]", "torus: switches along each side (default: near a square)"},
            {"switches", "N", "ring, random: switches (default: one for 4 components)"},
            {"degree", "N", "random: a switch's links to others, on average (default: 4)"},
            {NULL},
        },
    .print_more_help = print_shapes,
    .run = run_generate,
};
