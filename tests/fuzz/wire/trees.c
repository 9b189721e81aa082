/* libc allocates the nodes of its trees itself, outside any snapshot. These are sorted lists. */
#include <search.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "tests/fuzz/wire/wrap.h"

struct node {
    const void *key; /* first, as callers expect */
    void *next;
};

/* The link to the first node that is not before `key`. */
static void **seek(const void *key, void **link, comparison_fn_t compare, bool *found)
{
    int order = 1;

    while (*link && (order = compare(key, ((struct node *)*link)->key)) > 0)
        link = &((struct node *)*link)->next;
    *found = order == 0;
    return link;
}

WRAP(void *, tfind, const void *key, void **root, comparison_fn_t compare)
{
    bool found;
    void **link = seek(key, root, compare, &found);

    return found ? *link : NULL;
}

WRAP(void *, tsearch, const void *key, void **root, comparison_fn_t compare)
{
    bool found;
    void **link = seek(key, root, compare, &found);

    if (!found)
        *link = zf_copy(&(struct node){key, *link}, sizeof(struct node));
    return *link;
}

WRAP(void *, tdelete, const void *key, void **root, comparison_fn_t compare)
{
    bool found;
    void **link = seek(key, root, compare, &found);
    struct node *node = *link;

    if (!found)
        return NULL;
    *link = node->next;
    free(node);
    return root;
}

WRAP(void, twalk_r, const void *root, void (*visit)(const void *, VISIT, void *), void *context)
{
    for (const struct node *node = root; node; node = node->next)
        visit(node, leaf, context);
}

WRAP(void, tdestroy, void *root, void (*release)(void *key))
{
    for (struct node *node; (node = root); free(node)) {
        root = node->next;
        release((void *)node->key);
    }
}
