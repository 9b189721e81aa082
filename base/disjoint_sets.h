/*
 * Union-find. `parents` has an entry for each item, which starts as the item's own index. Two sets
 * are joined by making one's root the parent of the other's.
 */
#pragma once

#include <stdint.h>

/* The item that stands for the set of `item`. It shortens the way there as it goes. */
static inline uint32_t zf_set_root(uint32_t *parents, uint32_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}
