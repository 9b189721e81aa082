/*
 * A local manager lets go of its whole enclosure, to hand it over or to take it back: it sets the
 * sticky bits of each member and has it reset, the deepest first and its own bridge last. A reset
 * keeps the media and the directory of regions, and leaves no row or key with a former CID.
 */
#pragma once

#include "control/manager/model.h"

struct zf_release {
    bool yields; /* else it takes back */
    struct zf_member_list left;
    bool marked; /* the last of those has its bits, and its reset is next */
    struct zf_batch batch;
};

enum zf_release_state {
    ZF_RELEASE_GOING,
    ZF_RELEASE_DONE,
    ZF_RELEASE_FAILED,
};

/* The manager must not run or be updated from now on, and has to restart afterwards. */
void zf_release_begin(struct zf_release *release, struct zf_manager *manager, bool yields);

/* Queues the next request, if the last is over. */
enum zf_release_state zf_release_advance(struct zf_release *release, struct zf_manager *manager);

/* Also for one that never began. */
void zf_release_end(struct zf_release *release, struct zf_manager *manager);
