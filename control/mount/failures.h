/* The mount's side of the failures that subtrees report through tree.h. */
#pragma once

#include "base/error.h"

/* From now on, zf_tree_lose_node() rings this eventfd. */
void zf_failures_set_bell(int fd);

/* Whether a subtree has lost the node, and if so why. */
bool zf_failures_node_lost(struct zf_error *cause);
