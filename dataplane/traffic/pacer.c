#include "dataplane/traffic/pacer.h"

#include "base/clock.h"

static uint64_t scheduled(const struct zf_pacer *pacer, uint64_t now)
{
    double elapsed = (double)(now - pacer->start);
    double ramp = (double)pacer->ramp;
    double at_full_rate = elapsed < ramp ? elapsed * elapsed / (2 * ramp) : elapsed - ramp / 2;

    return (uint64_t)(at_full_rate * (double)pacer->rate / ZF_SECOND);
}

unsigned zf_pacer_due(struct zf_pacer *pacer, uint64_t now)
{
    uint64_t total = scheduled(pacer, now);

    if (total > pacer->spent + ZF_PACER_BURST)
        pacer->spent = total - ZF_PACER_BURST;
    return total > pacer->spent ? total - pacer->spent : 0;
}
