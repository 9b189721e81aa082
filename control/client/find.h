/* Finds the node to talk to. */
#pragma once

#include "base/error.h"

struct zf_found {
    int fd;
    char *path;  /* for free() */
    bool absent; /* on failure: nothing is running, though something may yet start */
};

/*
 * Connects to the socket `chosen`. If that is NULL, it connects to the one live socket of this
 * user, or among several to the only one whose node is in this network namespace.
 */
bool zf_find_node(const char *chosen, struct zf_found *found, struct zf_error *error);
