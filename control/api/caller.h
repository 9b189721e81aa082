/* Who is at the other end of a connection, as the kernel saw them when they connected. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

struct zf_caller {
    uid_t user;
    gid_t *groups; /* the effective one, and the supplementary ones */
    size_t group_count;
    bool is_owner; /* of the node, or root; any other is a guest */
    char name[16]; /* "uid:1001", since finding a real name may block */

    /* Of a guest. All are objects with the names of bridges as keys. */
    json_t *bridges; /* that it may act as */
    json_t *trusted; /* those that were not in quarantine at its last look at a topic */
    json_t *used;    /* that this connection has attached to or captures on */
    bool captures;
};

struct zf_caller zf_caller_identify(int fd);
void zf_caller_release(struct zf_caller *caller);

bool zf_caller_is_in_group(const struct zf_caller *caller, gid_t group);

/* Whether a guest may act as the bridge. `name` may be NULL. */
bool zf_caller_has_bridge(const struct zf_caller *caller, const char *name);
