#include "control/time/delays.h"

void zf_delays_add(struct zf_delays *delays, double delay)
{
    float sorted[ZF_DELAYS_KEPT] = {0};

    delays->recent[delays->next] = (float)delay;
    delays->next = (delays->next + 1) % ZF_DELAYS_KEPT;
    delays->count += delays->count < ZF_DELAYS_KEPT;
    for (unsigned i = 0; i < delays->count; i++) {
        unsigned at = i;

        for (; at > 0 && sorted[at - 1] > delays->recent[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = delays->recent[i];
    }
    delays->usual = sorted[delays->count / 4];
    delays->spread = delays->usual - sorted[0];
}
