#include "control/topology/index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/topology/topology.h"

enum {
    FEW = 64, /* most indices are of one mapping's keys, and one tree is cheaper for those */
    TREES = 4096,
    GROWTH = 16, /* once there are as many keys to a tree */
};

struct mapping {
    const void *key;
    size_t size;
    uint32_t value;
    char copy[];
};

static int compare_keys(const void *left, const void *right)
{
    const struct mapping *a = left;
    const struct mapping *b = right;

    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->key, b->key, a->size);
}

static void **tree_of(const struct zf_index *index, const uint8_t *key, size_t size)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < size; i++)
        hash = hash * 257 + key[i];
    return &index->trees[zf_mix64(hash) % index->tree_count];
}

static void spread(const void *node, VISIT visit, void *index)
{
    struct mapping *entry = *(struct mapping *const *)node;

    if (visit == postorder || visit == leaf)
        zf_or_exit(tsearch(entry, tree_of(index, entry->key, entry->size), compare_keys));
}

static void keep(ZF_UNUSED void *entry)
{
}

static void grow(struct zf_index *index)
{
    void **former = index->trees;
    void **trees = former ? former : &index->few;
    size_t count = former ? index->tree_count : 1;

    index->tree_count = former ? GROWTH * count : TREES;
    index->trees = zf_alloc(index->tree_count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        twalk_r(trees[i], spread, index);
        tdestroy(trees[i], keep);
    }
    index->few = NULL;
    free(former);
}

uint32_t zf_index_add(struct zf_index *index, const void *key, size_t size, uint32_t value)
{
    struct mapping *entry = zf_alloc(1, sizeof(*entry) + size);

    entry->key = memcpy(entry->copy, key, size);
    entry->size = size;
    entry->value = value;
    if (index->count == (index->trees ? GROWTH * index->tree_count : FEW))
        grow(index);

    void **tree = index->trees ? tree_of(index, key, size) : &index->few;
    struct mapping **found = zf_or_exit(tsearch(entry, tree, compare_keys));
    if (*found == entry) {
        index->count++;
        return ZF_NONE;
    }
    free(entry);
    return (*found)->value;
}

uint32_t zf_index_add_name(struct zf_index *index, const char *name, uint32_t value)
{
    return zf_index_add(index, name, strlen(name), value);
}

uint32_t zf_index_find(const struct zf_index *index, const void *key, size_t size)
{
    struct mapping wanted = {.key = key, .size = size};
    struct mapping **found =
        tfind(&wanted, index->trees ? tree_of(index, key, size) : &index->few, compare_keys);

    return found ? (*found)->value : ZF_NONE;
}

uint32_t zf_index_find_name(const struct zf_index *index, const char *name)
{
    return zf_index_find(index, name, strlen(name));
}

void zf_index_clear(struct zf_index *index)
{
    for (size_t i = 0; i < index->tree_count; i++)
        tdestroy(index->trees[i], free);
    free(index->trees);
    tdestroy(index->few, free);
    *index = (struct zf_index){0};
}
