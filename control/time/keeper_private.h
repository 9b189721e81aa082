/* What keeper.c and choice.c share. */
#pragma once

#include "control/time/keeper.h"
#include "control/time/responder.h"
#include "control/time/servo.h"

struct zf_keeper {
    const struct zf_oscillator *oscillator;
    const struct zf_keeper_hooks *hooks;
    void *context;
    uint64_t random;
    struct zf_time_settings settings;

    struct zf_filter filter;
    struct zf_servo servo;
    enum zf_time_state state;

    struct zf_requester requesters[ZF_TIME_PATHS];
    struct zf_responder *responders; /* by interface, up to the highest that has asked */
    unsigned responder_count;

    struct zf_delays source_delays;
    unsigned source_failures; /* in a row */
    uint64_t polled_at;       /* when it last read its source, or would have */

    enum zf_time_feed feed;
    bool fed;          /* a sample from that feed has been used */
    bool fell_back;    /* as it last announced */
    unsigned distance; /* its own, by the feed that it has or last had */
    uint64_t lost_at;  /* when it last had a feed, or was enabled */

    struct zf_time_sample last_used;
    struct zf_time_counts counts;
};

/* choice.c */

/* Keeps or changes the feed, after anything that may bear on it. */
void zf_keeper_choose(struct zf_keeper *keeper, uint64_t now);
void zf_keeper_lose_feed(struct zf_keeper *keeper, uint64_t now);
