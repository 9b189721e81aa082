/* The top of sys/: which components can be reached, and the folders and links that lead to them. */
#pragma once

#include "base/text.h"
#include "control/mount/sys_reach.h"

struct zf_sys_roster {
    json_t *top;                /* in the form of sys_node.h */
    json_t *unconfigured_peers; /* as in struct zf_sys_scope */
    unsigned sid_count;
};

/*
 * `bridge` is that of --as, or NULL. Unless it runs a manager, this makes it the `holder` of
 * `reach`, and lists only what it is granted.
 */
bool zf_sys_roster_fetch(struct zf_sys_roster *roster, struct zf_sys_reach *reach,
                         const char *bridge, struct zf_error *error);

void zf_sys_roster_release(struct zf_sys_roster *roster);

/* As Linux writes it: 0000:002. */
struct zf_text zf_sys_gcid_text(uint32_t gcid);
