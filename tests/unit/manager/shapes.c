#include <stdlib.h>

#include "base/random.h"
#include "tests/unit/manager/rig.h"

enum {
    COMPONENTS_MAX = 4200,
    BRIDGES_MAX = 6,
};

const char rig_diamond[] =
    "fabric: diamond\n"
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  host1: {kind: bridge}\n"
    "  sw0: {kind: switch}\n"
    "  sw1: {kind: switch}\n"
    "  sw2: {kind: switch, lprt: per-interface}\n"
    "  sw3: {kind: switch}\n"
    "  mem0: {kind: memory, size: 64MiB}\n"
    "  mem1: {kind: memory, size: 1MiB}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, sw1.0], [sw0.3, sw2.0], [sw1.1, sw3.0],\n"
    "        [sw2.1, sw3.1], [sw3.2, mem0.0], [sw0.4, mem1.0]]\n"
    "regions:\n"
    "  far: {memory: mem0, size: 3MiB, read-write: [host0, host1]}\n"
    "  near: {memory: mem1, size: 64KiB, read-write: [host0], read-only: [host1]}\n";

/* Components are named c0, c1, ...: first the bridges, then the switches, then the memories. */
static struct {
    char *text;
    size_t size;
    FILE *out;
    unsigned interfaces[COMPONENTS_MAX];
} shape;

static void begin(unsigned bridges, unsigned switches, unsigned memories, uint64_t *random)
{
    free(shape.text);
    memset(&shape, 0, sizeof(shape));
    shape.out = open_memstream(&shape.text, &shape.size);
    fprintf(shape.out, "fabric: shape\ncomponents:\n  c0: {kind: bridge, manager: primary}\n");
    for (unsigned i = 1; i < bridges + switches + memories; i++) {
        bool own_tables = random && zf_random_below(random, 3) == 0;
        const char *relay = own_tables ? "switch, lprt: per-interface" : "switch";
        const char *other = i < bridges ? "bridge" : "memory, size: 4MiB";

        fprintf(shape.out, "  c%u: {kind: %s}\n", i,
                i >= bridges && i < bridges + switches ? relay : other);
    }
    fprintf(shape.out, "regions:\n");
    for (unsigned i = 0; i < memories; i++) {
        fprintf(shape.out, "  r%u: {memory: c%u, size: %u, read-write: [c0", i,
                bridges + switches + i,
                random ? 300 + (unsigned)zf_random_below(random, 4096 << i % 10) : 4096);
        for (unsigned bridge = 1; bridge < bridges; bridge++)
            fprintf(shape.out, ", c%u", bridge);
        fprintf(shape.out, "]}\n");
    }
    fprintf(shape.out, "links:\n");
}

static void join(unsigned a, unsigned b)
{
    fprintf(shape.out, "  - [c%u.%u, ", a, shape.interfaces[a]++);
    fprintf(shape.out, "c%u.%u]\n", b, shape.interfaces[b]++);
}

static const char *end(void)
{
    fclose(shape.out);
    return shape.text;
}

static void draw_random(uint64_t seed, unsigned components)
{
    unsigned switches = 1 + zf_random_below(&seed, components / 2);
    unsigned bridges = 2 + zf_random_below(&seed, ZF_MIN(components / 4, BRIDGES_MAX - 1U));

    begin(bridges, switches, components - bridges - switches, &seed);
    for (unsigned i = 1; i < switches; i++)
        join(bridges + i, bridges + zf_random_below(&seed, i));
    /* These make loops, parallel links, and switches linked to themselves. */
    for (unsigned extra = zf_random_below(&seed, 2 * switches); extra > 0; extra--) {
        unsigned from = bridges + zf_random_below(&seed, switches);

        join(from, bridges + zf_random_below(&seed, switches));
    }
    for (unsigned i = 0; i < components; i++) {
        if (i >= bridges && i < bridges + switches)
            continue;
        do
            join(i, bridges + zf_random_below(&seed, switches));
        while (zf_random_below(&seed, 4) == 0 && shape.interfaces[i] < 4);
    }
    if (zf_random_below(&seed, 2))
        join(zf_random_below(&seed, bridges), components - 1);
}

const char *rig_random_topology(uint64_t seed, unsigned components)
{
    draw_random(seed, components);
    return end();
}

const char *rig_chained_topology(uint64_t seed, unsigned components)
{
    draw_random(seed, components);
    for (unsigned extra = 0; extra < components / 6; extra++) {
        unsigned from = zf_random_below(&seed, components);

        join(from, (from + 1 + zf_random_below(&seed, components - 1)) % components);
    }
    return end();
}

const char *rig_chain_topology(unsigned switches)
{
    begin(2, switches, 1, NULL);
    join(0, 2);
    join(1, 2);
    for (unsigned i = 0; i < switches; i++)
        join(2 + i, 3 + i);
    return end();
}

const char *rig_leaf_spine_topology(unsigned spines, unsigned leaves, unsigned memories_each)
{
    unsigned first_leaf = 2 + spines;

    begin(2, spines + leaves, leaves * memories_each, NULL);
    join(0, first_leaf);
    join(1, first_leaf + leaves - 1);
    for (unsigned leaf = 0; leaf < leaves; leaf++) {
        for (unsigned spine = 0; spine < spines; spine++)
            join(first_leaf + leaf, 2 + spine);
        for (unsigned i = 0; i < memories_each; i++)
            join(first_leaf + leaf, first_leaf + leaves + leaf * memories_each + i);
    }
    return end();
}

const char *rig_ring_topology(unsigned switches)
{
    begin(2, switches, switches, NULL);
    join(0, 2);
    join(1, 2 + switches / 2);
    for (unsigned i = 0; i < switches; i++) {
        join(2 + i, 2 + (i + 1) % switches);
        join(2 + i, 2 + switches + i);
    }
    return end();
}
