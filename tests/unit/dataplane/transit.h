/* Packets on a wire that a test plays, each until its time comes. */
#pragma once

#include "base/alloc.h"
#include "tests/unit/dataplane/rig.h"

struct transit {
    struct in_transit {
        uint64_t due;
        struct captured packet;
    } * packets; /* for free() */
    size_t count;
};

static inline void transit_add(struct transit *transit, const struct captured *packet, uint64_t due)
{
    *ZF_APPEND(transit->packets, transit->count) = (struct in_transit){due, *packet};
}

/* Hands over and forgets those that are due, in the order in which they were added. */
static inline void transit_deliver(struct transit *transit, uint64_t now,
                                   void (*deliver)(struct captured *packet))
{
    size_t kept = 0;

    for (size_t i = 0; i < transit->count; i++) {
        if (transit->packets[i].due <= now)
            deliver(&transit->packets[i].packet);
        else if (kept++ != i)
            transit->packets[kept - 1] = transit->packets[i];
    }
    transit->count = kept;
}
