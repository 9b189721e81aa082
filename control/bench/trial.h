/* One trial: a load is offered to a device, which then drains, and what came out is counted. */
#pragma once

#include "base/clock.h"
#include "dataplane/traffic/checker.h"

enum zf_test {
    ZF_TEST_THROUGHPUT,
    ZF_TEST_LATENCY,
    ZF_TEST_LOSS,
    ZF_TEST_BACK_TO_BACK,
    ZF_TESTS
};

struct zf_trial_request {
    enum zf_test test; /* only a latency trial times its packets */
    struct zf_mix mix;
    uint64_t rate;     /* frames a second */
    uint64_t duration; /* 0 for a burst */
    uint64_t ramp;     /* before `duration`, and not counted */
    uint64_t burst;    /* frames */
    uint64_t drain;    /* what has not come after this much silence is lost */
};

struct zf_latency {
    uint64_t samples;
    uint64_t min, p50, p90, p99, p999, max;
};

struct zf_trial {
    struct zf_trial_request request;
    uint64_t frames, bytes; /* that the port took, with their FCS */
    uint64_t time;          /* that sending them took */
    uint64_t refused_time;  /* the part of it in which the port had no room */
    uint64_t preempted;     /* the part of it in which the generator had no CPU */
    uint64_t rx_overflows;  /* frames that came back, but that our own port had no room for */
    uint64_t tx_errors;     /* frames that our own port took, and then did not send */
    bool held_back; /* our own port was full, which left the device to drop what came next */
    struct zf_tally tally;
    struct zf_latency latency;
};

/* How much of `time` this thread had no CPU, given its CPU clock from before that time. */
static inline uint64_t zf_preempted_time(uint64_t time, uint64_t cpu_before)
{
    uint64_t ran = zf_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;

    return time > ran ? time - ran : 0;
}

/* The generator never sleeps, so then it had to share its core, perhaps with the device. */
static inline bool zf_was_crowded(uint64_t preempted, uint64_t time)
{
    return preempted > time / 4;
}

/* Only a packet that came back right makes up for one that was sent. */
static inline uint64_t zf_trial_lost(const struct zf_trial *trial)
{
    return trial->tally.sent - trial->tally.verified;
}

/* From 0 to 1. A device that took nothing has carried nothing. */
static inline double zf_trial_loss(const struct zf_trial *trial)
{
    return trial->tally.sent ? (double)zf_trial_lost(trial) / (double)trial->tally.sent : 1;
}

/* `count` for each second of sending. */
static inline double zf_trial_rate(const struct zf_trial *trial, uint64_t count)
{
    return trial->time ? (double)count * ZF_SECOND / (double)trial->time : 0;
}
