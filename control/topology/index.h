/* A map from byte strings to indices, in logarithmic time whatever the keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed memory is an empty index. */
struct zf_index {
    void *few; /* the one tree, while there are few keys */
    size_t count;
    void **trees; /* after that a hash chooses one, so most are tiny */
    size_t tree_count;
};

/* Copies a new key and returns ZF_NONE. A known key keeps its value, which is returned. */
uint32_t zf_index_add(struct zf_index *index, const void *key, size_t size, uint32_t value);
uint32_t zf_index_add_name(struct zf_index *index, const char *name, uint32_t value);

/* ZF_NONE for an unknown key. */
uint32_t zf_index_find(const struct zf_index *index, const void *key, size_t size);
uint32_t zf_index_find_name(const struct zf_index *index, const char *name);

void zf_index_clear(struct zf_index *index);
