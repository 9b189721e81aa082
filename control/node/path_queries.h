/* Carries a bridge's queries for path records to its manager, and the answers back. */
#pragma once

#include "control/node/fabric.h"
#include "dataplane/engine/drop.h"
#include "dataplane/wire/path_record.h"

struct zf_resident;

/* Set `query`, and zero the rest. It may be abandoned at any time. */
struct zf_path_errand {
    struct zf_path_message query;
    struct zf_path_message answer;
    bool answered;

    uint32_t id; /* 0 between an answer and the next query */
    unsigned attempts;
    uint64_t began;
    uint64_t ask_at;
};

/*
 * To be called about every millisecond, each time followed by zf_fabric_run(), until it returns
 * true. If `answered` is false then, no manager has answered.
 */
bool zf_fabric_pursue_paths(const struct zf_fabric *fabric, uint32_t bridge,
                            struct zf_path_errand *errand, uint64_t now);

/* The latest answers that a node's bridges have had. One that is pushed out is asked for again. */
struct zf_path_answers {
    struct zf_path_answer {
        uint32_t bridge;
        uint32_t id;
        struct zf_path_message message;
    } items[64];
    unsigned next;
};

/* False unless the packet, which came in by interface `number`, is a query or an answer. */
bool zf_resident_hear_paths(const struct zf_resident *resident, unsigned number,
                            const uint8_t *packet, size_t size, enum zf_drop *drop);
