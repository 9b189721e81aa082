/*
 * Keepers joined by links, on a clock that the test owns. Packets go through the real codec. Every
 * call to a keeper is checked: once a clock has been set, it neither jumps nor runs backwards.
 */
#pragma once

#include "control/time/keeper.h"

enum {
    NET_CLOCKS = 8,
    NET_DOMAIN = 1, /* the CID of clock 0. Interface N of each clock leads to clock N */
    NOBODY = -1,
};

/* Chances are in percent, and spans in nanoseconds. */
struct net_link {
    bool down;
    bool mute; /* it is up, but carries nothing */
    unsigned delay;
    unsigned jitter;
    unsigned queue_chance, queue; /* a wait of up to so long, on the way to the higher clock only */
    unsigned loss, duplicates, missing_stamps;
};

struct net_clock {
    struct zf_oscillator oscillator;
    struct zf_time_settings settings;
    struct zf_keeper *keeper;
    int64_t source_ahead; /* of true time */
    bool source_fails;
    unsigned news[ZF_TIME_NEWS_RESTORED + 1];
    unsigned drops[ZF_DROP_COUNT];
    struct zf_time_packet last_sent;
    bool is_set;
    zf_picos last_time;
};

extern struct net {
    uint64_t now;
    uint64_t random;
    struct zf_granularity granularity;
    uint64_t period;
    uint64_t slowest_turnaround;
    struct net_link links[NET_CLOCKS][NET_CLOCKS]; /* use net_link() */
    struct net_clock clocks[NET_CLOCKS];
    int count;
} net;

/* Starts afresh, with every link like `link`. */
void net_start(uint64_t seed, struct net_link link);
void net_stop(void);

struct net_link *net_link(int a, int b);

/* Adds a clock that asks these two. Neighbours' oscillators are 2 s and 200 ppm apart. */
struct net_clock *net_add(int responder, int alternate, bool is_grandmaster);

/* A grandmaster, and `hops` clocks in a row behind it. */
void net_add_chain(int hops);

/* After a change of its `settings`. */
void net_configure(int clock);

void net_run(uint64_t span);

/* Fails unless all are locked within `limit`. */
void net_await_lock(uint64_t limit);

struct zf_time_status net_status(int clock);

/* The clock less true time. */
double net_error(int clock);

/* Runs for `span`, and returns the largest distance of any clock from `first` on from `ahead`. */
double net_worst_error(int first, int64_t ahead, uint64_t span);
