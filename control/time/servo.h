/* The clock that a component shows. It steps once, and after that only runs faster or slower. */
#pragma once

#include "control/time/filter.h"

/* It starts zeroed, and shows the oscillator's own time until it is first steered. */
struct zf_servo {
    zf_picos local;
    zf_picos time;
    double rate;
    double correction; /* ns, to be made up evenly from `local` on */
    double duration;   /* ns that this takes; 0 before the step */
};

static inline bool zf_servo_is_set(const struct zf_servo *servo)
{
    return servo->duration > 0;
}

/* Heads for the filter's estimate. Left alone, it gets there and keeps the estimate's frequency. */
void zf_servo_steer(struct zf_servo *servo, const struct zf_filter *filter, zf_picos local);

zf_picos zf_servo_read(const struct zf_servo *servo, zf_picos local);
