#include "control/time/source.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "dataplane/device/phc.h"

struct device {
    char *name;
    struct zf_phc *phc;
    bool failing;
};

static bool read_host(void *clock, uint64_t now, struct zf_source_reading *reading)
{
    *reading =
        (struct zf_source_reading){now, zf_picos_of((zf_picos)now + zf_host_clock_offset(clock))};
    return true;
}

struct zf_time_source zf_source_of_host(struct zf_host_clock *clock)
{
    return (struct zf_time_source){read_host, NULL, clock};
}

static bool read_oscillator(void *oscillator, uint64_t now, struct zf_source_reading *reading)
{
    *reading = (struct zf_source_reading){now, zf_oscillator_read(oscillator, now)};
    return true;
}

struct zf_time_source zf_source_of_oscillator(struct zf_oscillator *oscillator)
{
    return (struct zf_time_source){read_oscillator, NULL, oscillator};
}

static bool read_device(void *state, ZF_UNUSED uint64_t now, struct zf_source_reading *reading)
{
    struct device *device = state;
    struct zf_phc_reading got;
    struct zf_error error;

    if (!device->phc)
        device->phc = zf_phc_open(device->name, &error);
    if (device->phc && zf_phc_read(device->phc, &got, &error)) {
        *reading = (struct zf_source_reading){got.host, zf_picos_of(got.time), got.uncertainty};
        device->failing = false;
        return true;
    }
    if (!device->failing)
        zf_log(ZF_LOG_WARNING, "a grandmaster has lost its source: %s", error.text);
    device->failing = true;
    zf_phc_close(device->phc);
    device->phc = NULL;
    return false;
}

static void close_device(void *state)
{
    struct device *device = state;

    zf_phc_close(device->phc);
    free(device->name);
    free(device);
}

struct zf_time_source zf_source_of_device(const char *name)
{
    struct device device = {zf_strdup(name)};

    return (struct zf_time_source){read_device, close_device, zf_copy(&device, sizeof(device))};
}

void zf_time_source_close(struct zf_time_source *source)
{
    if (source->close)
        source->close(source->state);
    *source = (struct zf_time_source){0};
}
