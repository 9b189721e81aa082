/* Sends a flow out of one ethdev port and checks what arrives at another. For one thread. */
#pragma once

#include "base/error.h"
#include "dataplane/traffic/checker.h"

enum {
    ZF_TESTER_BURST = 32
};

struct zf_tester;

/* Configures and starts two ports that DPDK has probed. They may be one and the same. */
struct zf_tester *zf_tester_open(uint16_t tx_ethdev, uint16_t rx_ethdev, struct zf_error *error);

/* Stops and closes both ports. `tester` may be NULL. */
void zf_tester_close(struct zf_tester *tester);

/*
 * Offers the port the next frames of the checker's flow, at most `frames` and at most a burst.
 * Returns how many it took; only those count as sent.
 */
unsigned zf_tester_send(struct zf_tester *tester, struct zf_checker *checker, unsigned frames);

/* Hands the checker at most a burst of frames, and returns how many. */
unsigned zf_tester_receive(struct zf_tester *tester, struct zf_checker *checker);
