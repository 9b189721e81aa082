/* The tags of the control channel's requests, by which their answers find them. */
#pragma once

#include "dataplane/wire/header.h"

struct zf_transaction;

struct zf_tags {
    struct zf_transaction *holders[ZF_TAG_COUNT]; /* NULL where free */
    uint64_t rests_until[ZF_TAG_COUNT];           /* an answer to its last holder may still come */
    unsigned next;
};

/* Gives `holder` a tag. There must be a free one. */
unsigned zf_tags_take(struct zf_tags *tags, struct zf_transaction *holder, uint64_t now);
