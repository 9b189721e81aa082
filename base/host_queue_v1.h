/*
 * Version 1 of host_queue.h, which a node still serves to a program that asks for it. Submissions
 * end after `op`, so the completions start earlier. All else is where version 2 has it.
 */
#pragma once

#include <stddef.h>

#include "base/host_queue.h"

struct zf_host_submission_v1 {
    uint64_t user;
    uint64_t address;
    uint64_t offset;
    uint32_t size;
    uint32_t op;
};

struct zf_host_queue_v1 {
    uint8_t counts_and_doorbells[offsetof(struct zf_host_queue, submissions)];
    struct zf_host_submission_v1 submissions[ZF_HOST_QUEUE_DEPTH];
    struct zf_host_completion completions[ZF_HOST_QUEUE_DEPTH];
};
