/*
 * What the stand-in NICs share. STAND_IN_NIC in the environment names the model, and STAND_IN_PPM
 * how fast its clock drifts.
 */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"

/* The function that ours of the same name hides. */
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
    PTP_ETHERTYPE = 0x88f7,
    PTP_EVENT_PORT = 319,
};

bool model_is(const char *name);

/* The NIC's time when zf_now() was `host`. */
uint64_t nic_time(uint64_t host);

/* Sets it back to nearly zero, as drivers do when they turn stamps on. */
void nic_clock_restart(void);

/* Whether a frame is a PTPv2 Sync, by Ethernet or UDP. It shares no code with the product. */
bool is_ptp_event(const uint8_t *frame, size_t size);

/* True for every `period`th call with this counter. */
static inline bool now_and_then(unsigned *counter, unsigned period)
{
    return ++*counter % period == 0;
}
