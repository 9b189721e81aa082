/* Seeds with one of each operation that a bridge has. */
#pragma once

#include "tests/fuzz/wire/play.h"

/* Who does them, and where. */
struct venue {
    const struct scene *scene;
    const char *bridge;
    const char *region;
    const char *second_region; /* for moves */
    uint32_t ops;              /* a bit for each enum zf_host_op */
    uint16_t offset;
    bool may_fail; /* otherwise each must succeed */
};

#define OP(name) (1U << ZF_HOST_##name)
#define PLAIN_OPS (OP(READ) | OP(WRITE))

void seed_operations(const struct venue *venue);

/* Messages and interrupts in context 7, and multicast to group 1. */
void seed_signals(const struct scene *scene, const char *sender, const char *receiver);
