/* A link's recent propagation times, which tell a delayed sample from a prompt one. */
#pragma once

enum {
    ZF_DELAYS_KEPT = 16
};

/* In nanoseconds. It starts zeroed. */
struct zf_delays {
    float recent[ZF_DELAYS_KEPT];
    unsigned next;
    unsigned count;
    double usual;  /* the lower quartile, which stays put while most packets meet a queue */
    double spread; /* from the least to that */
};

void zf_delays_add(struct zf_delays *delays, double delay);
