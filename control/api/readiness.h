/* How far the fabric is from being up, as far as this node can tell. */
#pragma once

#include <jansson.h>

#include "control/node/node.h"

struct zf_readiness {
    /* Set by the caller. Each gets {name, state, why} objects, unless it is NULL. */
    json_t *missing_list;
    json_t *unreachable_list;

    unsigned missing;    /* components and regions */
    unsigned links_down; /* from here to other nodes, other than by command */
    bool awaits_outside; /* something that is missing depends on more than this node */
    bool doubtful;       /* something looks amiss that may be meant, or may be about to change */
};

void zf_readiness_survey(const struct zf_node *node, struct zf_readiness *readiness);

/* True, with the cause, if a peer has a fault that no waiting will cure. */
bool zf_readiness_is_hopeless(const struct zf_node *node, struct zf_error *cause);

/* Adds a row to one of its lists, which may be NULL. */
void zf_readiness_note(json_t *list, const char *name, const char *state, const char *why);
void zf_readiness_miss(struct zf_readiness *readiness, const char *name, const char *state,
                       const char *why);
