/* Sends a flow out of one port and checks what arrives at another. For one thread. */
#pragma once

#include "dataplane/device/device.h"
#include "dataplane/traffic/checker.h"

enum {
    ZF_TESTER_BURST = 32
};

/*
 * Offers the port the next frames of the checker's flow, at most `frames` and at most a burst.
 * Returns how many it took; only those count as sent.
 */
unsigned zf_tester_send(struct zf_device *port, struct zf_checker *checker, unsigned frames);

/*
 * Hands the checker what has arrived, and returns how many frames. A flood cannot keep it for long.
 * With a NULL checker the frames are thrown away.
 */
unsigned zf_tester_receive(struct zf_device *port, struct zf_checker *checker);
