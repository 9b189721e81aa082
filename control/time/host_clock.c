#include "control/time/host_clock.h"

#include "base/clock.h"
#include "base/macros.h"

enum {
    READINGS = 3 /* so that an interruption just after a step leaves no wide guess */
};

int64_t zf_host_clock_narrow(struct zf_host_clock *clock, int64_t least, int64_t most)
{
    if (least > clock->most || most < clock->least)
        *clock = (struct zf_host_clock){least, most};
    clock->least = ZF_MAX(clock->least, least);
    clock->most = ZF_MIN(clock->most, most);
    return clock->least + (clock->most - clock->least) / 2;
}

int64_t zf_host_clock_offset(struct zf_host_clock *clock)
{
    uint64_t before = zf_now();
    int64_t offset = 0;

    for (unsigned i = 0; i < READINGS; i++) {
        uint64_t real = zf_clock_read(CLOCK_REALTIME);
        uint64_t after = zf_now();

        offset = zf_host_clock_narrow(clock, (int64_t)(real - after), (int64_t)(real - before));
        before = after;
    }
    return offset;
}
