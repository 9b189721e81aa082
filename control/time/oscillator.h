/* A component's own clock, emulated over the host's: it starts wrong and runs fast or slow. */
#pragma once

#include <math.h>
#include <stdint.h>

/* An instant in picoseconds, which 64 bits would count for only 213 days. */
typedef __int128 zf_picos;

#define ZF_PICOS_PER_NS 1000

static inline zf_picos zf_picos_of(zf_picos nanoseconds)
{
    return nanoseconds * ZF_PICOS_PER_NS;
}

/* For differences, which a double holds to the picosecond while they are under two hours. */
static inline double zf_picos_to_ns(zf_picos span)
{
    return (double)span / ZF_PICOS_PER_NS;
}

static inline zf_picos zf_picos_from_ns(double span)
{
    return (zf_picos)nearbyint(span * ZF_PICOS_PER_NS);
}

/* What a clock that gains `rate` seconds a second counts during `span`. */
static inline zf_picos zf_picos_scale(zf_picos span, double rate)
{
    return span + (zf_picos)nearbyint((double)span * rate);
}

struct zf_oscillator {
    uint64_t host; /* at this time on the clock of zf_now() and of all stamps */
    zf_picos time; /* it read this */
    double drift;
};

static inline zf_picos zf_oscillator_read(const struct zf_oscillator *oscillator, uint64_t host)
{
    zf_picos span = zf_picos_of((int64_t)(host - oscillator->host));

    return oscillator->time + zf_picos_scale(span, oscillator->drift);
}

/* Changes its speed without a jump. */
static inline void zf_oscillator_retune(struct zf_oscillator *oscillator, double drift,
                                        uint64_t now)
{
    *oscillator = (struct zf_oscillator){now, zf_oscillator_read(oscillator, now), drift};
}
