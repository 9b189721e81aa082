/* One YAML document as a tree that keeps positions, with aliases and merge keys resolved. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define ZF_DOCUMENT_MAX_BYTES (16 * ZF_MIB)
#define ZF_DOCUMENT_MAX_DEPTH 32
#define ZF_DOCUMENT_MAX_VALUES 2000000     /* with every alias expanded */
#define ZF_DOCUMENT_FREE_TEXT 64           /* bytes of each value, which that limit bounds */
#define ZF_DOCUMENT_MAX_TEXT (64 * ZF_MIB) /* of the rest of them together */
#define ZF_DOCUMENT_MAX_SCALAR 4096
#define ZF_DOCUMENT_MAX_DIRECTIVES 64

/* Both count from 1; columns count characters. */
struct zf_position {
    uint32_t line;
    uint32_t column;
};

enum zf_yaml_type {
    ZF_YAML_NULL, /* nothing, ~ or null; `text` holds the spelling */
    ZF_YAML_SCALAR,
    ZF_YAML_LIST,
    ZF_YAML_MAP,
};

struct zf_yaml {
    /* A map's items are key, value, key, value. Keys are distinct, and never lists or maps. */
    const struct zf_yaml **items;
    uint32_t count;
    uint32_t own_count;   /* the items after these came from a merge key */
    uint32_t weight;      /* values in this one, expanded */
    uint32_t text_weight; /* their bytes, past the free ones */
    struct zf_position at;
    enum zf_yaml_type type : 8;
    bool is_anchored;
    char text[];
};

struct zf_warnings;

struct zf_document {
    const struct zf_yaml *root;
    struct zf_yaml **values;
    uint32_t value_count;
    char *text; /* that it was read from, as UTF-8; or NULL */
};

/* Fills a zeroed `document`, to be freed even on failure. Then `at` is the place of the error. */
bool zf_document_parse(struct zf_document *document, const char *bytes, size_t length,
                       struct zf_warnings *warnings, struct zf_position *at,
                       struct zf_error *error);
void zf_document_free(struct zf_document *document);

/* The value of a map's key, in any letter case. NULL when there is none, or `map` is no map. */
const struct zf_yaml *zf_yaml_get(const struct zf_yaml *map, const char *key);

/* Wherever a list is wanted, one item may stand without brackets. `list` may be NULL. */
static inline uint32_t zf_yaml_list_count(const struct zf_yaml *list)
{
    if (!list || list->type == ZF_YAML_NULL)
        return 0;
    return list->type == ZF_YAML_LIST ? list->count : 1;
}

static inline const struct zf_yaml *zf_yaml_list_item(const struct zf_yaml *list, uint32_t index)
{
    return list->type == ZF_YAML_LIST ? list->items[index] : list;
}
