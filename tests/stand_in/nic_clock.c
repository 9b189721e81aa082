#include <stdlib.h>
#include <string.h>

#include "tests/stand_in/stand_in.h"

static _Atomic uint64_t started;
static double drift;
static const char *model;

static __attribute__((constructor)) void power_on(void)
{
    const char *ppm = getenv("STAND_IN_PPM");

    model = getenv("STAND_IN_NIC");
    drift = ppm ? strtod(ppm, NULL) / 1e6 : 0;
    nic_clock_restart();
}

bool model_is(const char *name)
{
    return model && strcmp(model, name) == 0;
}

void nic_clock_restart(void)
{
    started = zf_now() - ZF_SECOND;
}

uint64_t nic_time(uint64_t host)
{
    int64_t since = (int64_t)(host - started);

    return since + (int64_t)((double)since * drift);
}

static unsigned number_at(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

bool is_ptp_event(const uint8_t *frame, size_t size)
{
    enum {
        ETHERNET = 14,
        IPV4 = 20,
        UDP = 8,
        SYNC = 44
    };

    if (size < ETHERNET + IPV4 + UDP)
        return false;

    bool udp = number_at(frame + 12) == 0x0800 && frame[ETHERNET + 9] == 17 &&
               number_at(frame + ETHERNET + IPV4 + 2) == PTP_EVENT_PORT;
    size_t at = udp ? ETHERNET + IPV4 + UDP : ETHERNET;
    return (udp || number_at(frame + 12) == PTP_ETHERTYPE) && size >= at + SYNC &&
           (frame[at] & 0xf) == 0 && (frame[at + 1] & 0xf) == 2 &&
           number_at(frame + at + 2) <= size - at;
}
