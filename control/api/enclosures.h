/* What the calls have to know of enclosures and their local managers. */
#pragma once

#include "control/api/readiness.h"
#include "control/api/show.h"
#include "control/node/enclosures.h"
#include "control/node/managers.h"

static inline struct zf_steward zf_node_steward(const struct zf_node *node, uint32_t component)
{
    return zf_fabric_steward(zf_node_fabric(node), component);
}

/* Whether the component is hidden in an enclosure on another node, and so goes unlisted. */
bool zf_api_is_unlisted(const struct zf_node *node, uint32_t component);

/* Why the enclosure of the component has not merged with what it has met, or NULL. */
const char *zf_api_merge_refusal(const struct zf_node *node, uint32_t component);

/*
 * False if one of them is in an enclosure of this node that has not joined, and the other is not
 * in it. The CID of one then means nothing to the other, or means some third component.
 */
bool zf_api_check_joined(const struct zf_node *node, uint32_t one, uint32_t other,
                         struct zf_error *error);

/* Fails the call and returns true, if only a local manager on another node can reach it. */
struct zf_call;
bool zf_api_refuse_hidden(const struct zf_node *node, struct zf_call *call, uint32_t component);

/* The bridge of the manager in charge of it, as far as this node knows. */
const char *zf_api_steward_name(const struct zf_node *node, uint32_t component);

/*
 * The bridge from which `verify` looks at the fabric: the active manager's if that is here, or else
 * that of this node's only local manager while it is alone. Otherwise ZF_NONE.
 */
uint32_t zf_api_origin(const struct zf_node *node);

/* Who reads a component for that purpose. It has no `manager` if it is not in the picture. */
struct zf_steward zf_api_reader_of(const struct zf_node *node, uint32_t origin, uint32_t component);

/* The row of `show managers` for the file's Nth local manager. */
json_t *zf_local_manager_row(const struct zf_view *view, uint32_t number);

/* Adds the keys that every row of `show managers` has in a file with enclosures. */
void zf_manager_row_extend(json_t *row, const uint8_t mgr_uuid[16], const char *refusal);

/* Readiness. `wired` is by component: links lead to it from the fabric manager. */

/* Whether zf_enclosures_survey() answers for the component, in place of the fabric's survey. */
bool zf_enclosures_answer_for(const struct zf_node *node, uint32_t component);

/* Whether the link leaves an enclosure of this node for another node, and is down. */
bool zf_enclosure_is_unplugged_at(const struct zf_node *node, uint32_t link);
void zf_enclosures_survey(const struct zf_node *node, const bool *wired,
                          struct zf_readiness *readiness);
