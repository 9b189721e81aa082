/* For tests that change the file of one small fabric: host0, sw0 and mem0. */
#pragma once

#include <stdio.h>

#include "tests/unit/manager/verified.h"

static inline const char *file(const char *components, const char *links, const char *regions)
{
    static char text[8192];

    snprintf(text, sizeof(text),
             "fabric: f\ncomponents: {%s host0: {kind: bridge, manager: primary},\n"
             "  sw0: {kind: switch}, mem0: {kind: memory, size: 1MiB}}\n"
             "links: [%s [host0.0, sw0.0], [sw0.1, mem0.0]]\nregions: {%s}\n",
             components, links, regions);
    return text;
}

#define REGION(name, size) #name ": {memory: mem0, size: " #size ", read-write: [host0]}, "

static inline void apply(const char *topology)
{
    const char *refusal = rig_apply(topology);

    ck_assert_msg(!refusal, "%s", refusal);
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
    rig_check_verified();
}

static inline void put(const char *region, uint64_t offset, uint64_t value)
{
    ck_assert_int_eq(
        rig_transfer(rig_index("host0"), ZF_HOST_WRITE, region, offset, &value, 8).status,
        ZF_HOST_OK);
}

static inline uint64_t get(const char *region, uint64_t offset)
{
    uint64_t value = 0;

    ck_assert_int_eq(
        rig_transfer(rig_index("host0"), ZF_HOST_READ, region, offset, &value, 8).status,
        ZF_HOST_OK);
    return value;
}
