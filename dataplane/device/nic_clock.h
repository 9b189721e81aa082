/*
 * Turns a NIC's ticks into the host's time, by a line through the last readings of both clocks. The
 * NIC's may tick at any rate, and another program may steer or step it.
 */
#pragma once

#include "dataplane/device/phc.h"

enum {
    ZF_NIC_CLOCK_READINGS = 16
};

/* Zeroed memory has had no reading. */
struct zf_nic_clock {
    struct zf_phc_reading readings[ZF_NIC_CLOCK_READINGS]; /* the latest first */
    unsigned count;
    double tick; /* in nanoseconds; 0 until there is a line */
    double bias; /* the line's host time at the latest reading, less that reading's */
};

bool zf_nic_clock_wants_reading(const struct zf_nic_clock *clock, uint64_t now);
void zf_nic_clock_add(struct zf_nic_clock *clock, const struct zf_phc_reading *reading);

/* 0 while that cannot be told. */
uint64_t zf_nic_clock_to_host(const struct zf_nic_clock *clock, uint64_t ticks);
