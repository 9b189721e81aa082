/* The multicast part of the picture. It is read once the wiring is known, and then judged. */
#pragma once

#include "control/layout/extension.h"
#include "control/layout/groups.h"
#include "control/verify/picture.h"

/* One component's tables. */
struct zf_groups_copy {
    uint8_t *mcprt; /* NULL unless it is enabled */
    uint8_t *entries;
    unsigned entry_count;
    uint8_t roles[ZF_FIELD_SPAN(ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet)];

    /* While it is being read. */
    uint8_t extension[ZF_EXTENSION_BYTES];
    uint8_t candidates[ZF_EXTENSION_FREE_POINTERS][ZF_MULTICAST_BYTES];
    uint8_t opcode_set[ZF_OPCODE_SET_BYTES];
    uint64_t table;
};

/* gather_groups.c. By component; release it with zf_groups_copies_free(). */
struct zf_groups_copy *zf_groups_gather(struct zf_picture *picture);
void zf_groups_copies_free(struct zf_groups_copy *copies, uint32_t count);

/* groups.c: that each group's links are a tree, which has all its members and no one else. */
void zf_groups_prove(struct zf_picture *picture);
