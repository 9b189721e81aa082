/* A bridge's translation requests, and the cache that answers them when it can. */
#pragma once

#include "dataplane/endpoint/atp_control.h"
#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/wire/atp.h"

struct zf_atc_entry {
    struct zf_atp_page page;
    uint64_t expiry; /* 0 while it is empty */
    uint32_t peer;
    uint32_t rkey;
    uint32_t incarnation;
    uint32_t flushes;
};

/* Zeroed memory is a valid start. */
struct zf_atc {
    struct zf_atp_registers registers;
    unsigned filled; /* entries are replaced in turn */
    struct zf_atc_entry entries[ZF_ATC_ENTRIES];
};

extern const struct zf_request_kind zf_translate_kind;
extern const struct zf_service zf_invalidate_service;
