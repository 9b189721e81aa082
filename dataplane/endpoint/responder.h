/* A memory as its worker sees it. */
#pragma once

#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/private.h"

struct zf_memory {
    struct zf_endpoint endpoint;
    uint8_t *media;
    uint64_t size;
    struct zf_duplicates *duplicates; /* by the requester's CID */
};

extern const struct zf_stage zf_responder_stage;
