/*
 * The clock behind one Precision Time structure: a grandmaster's, a boundary's or a leaf's. It is a
 * state machine that is handed packets, stamps and the host's time. docs/time.md has its rules.
 */
#pragma once

#include "control/time/filter.h"
#include "control/time/settings.h"
#include "dataplane/device/stamp.h"
#include "dataplane/engine/drop.h"

struct zf_keeper;

enum zf_time_state {
    ZF_TIME_UNLOCKED, /* it has never had Master Time, and shows its oscillator's */
    ZF_TIME_LOCKED,
    ZF_TIME_SLEWING,  /* it knows Master Time, and its clock is still on the way there */
    ZF_TIME_HOLDOVER, /* it has lost its source, and keeps the last frequency */
};

enum zf_time_news {
    ZF_TIME_NEWS_LOCKED,
    ZF_TIME_NEWS_HOLDOVER,
    ZF_TIME_NEWS_FAILOVER, /* time now comes by the second choice, or from the alternate GTC */
    ZF_TIME_NEWS_RESTORED, /* and now no longer */
};

/* A grandmaster's source and the host's clock, at one instant. */
struct zf_source_reading {
    uint64_t host;
    zf_picos time;
    uint64_t uncertainty; /* ns */
};

/* One finished exchange, or one reading of a grandmaster's source. Spans are in nanoseconds. */
struct zf_time_sample {
    uint64_t host;
    zf_picos clock; /* what the component's clock showed then, before this sample corrected it */
    double offset;  /* that, less Master Time by this sample alone */
    double delay;   /* by this sample alone */
    unsigned iface; /* ZF_PT_NO_IFACE for a source */
    enum zf_stamp_kind stamps;
    enum zf_time_verdict verdict;
};

/* What a keeper needs of its component. None of these may call the keeper, but to read it. */
struct zf_keeper_hooks {
    /* Whether the interface may carry the packets of an enum zf_opcode_role now. */
    bool (*passes)(void *context, unsigned iface, unsigned role);
    /* Adds the source IDs and the VC, and sends it. zf_keeper_departed() may follow later. */
    void (*send)(void *context, unsigned iface, struct zf_time_packet *packet);
    bool (*read_source)(void *context, uint64_t now, struct zf_source_reading *reading);
    void (*announce)(void *context, enum zf_time_news news);
    void (*sampled)(void *context, const struct zf_time_sample *sample);
};

/* The oscillator and the hooks outlive it. `seed` should differ from one keeper to the next. */
struct zf_keeper *zf_keeper_create(const struct zf_oscillator *oscillator,
                                   const struct zf_keeper_hooks *hooks, void *context,
                                   uint64_t seed);

/* `keeper` may be NULL. */
void zf_keeper_destroy(struct zf_keeper *keeper);

/* First, and after each change. The clock runs on, unless the settings ask for none. */
void zf_keeper_configure(struct zf_keeper *keeper, const struct zf_time_settings *settings,
                         uint64_t now);

const struct zf_time_settings *zf_keeper_settings(const struct zf_keeper *keeper);

/* Ask again after each call that changes the keeper. Running early is harmless. */
uint64_t zf_keeper_due(const struct zf_keeper *keeper);
void zf_keeper_run(struct zf_keeper *keeper, uint64_t now);

/* Whether a packet that is addressed to the component is for this structure. */
bool zf_keeper_wants(const struct zf_keeper *keeper, unsigned iface,
                     const struct zf_time_packet *packet);

/* For one that it wants. Returns why it was dropped, or ZF_DROP_NONE. */
enum zf_drop zf_keeper_receive(struct zf_keeper *keeper, unsigned iface,
                               const struct zf_time_packet *packet, struct zf_stamp stamp,
                               uint64_t now);

void zf_keeper_departed(struct zf_keeper *keeper, unsigned iface, unsigned opcode, unsigned tag,
                        struct zf_stamp stamp);

/* The component's Master Time at a time on the host's clock that is near now. */
zf_picos zf_keeper_time(const struct zf_keeper *keeper, uint64_t host);

struct zf_time_counts {
    uint64_t used;
    uint64_t rejected;
    uint64_t unstamped; /* exchanges that lacked a stamp */
    uint64_t lost;      /* requests that had no response in time */
    uint64_t served;    /* requests that it answered */
};

struct zf_time_status {
    enum zf_time_state state;
    enum zf_time_feed feed;
    unsigned iface;      /* of that feed, or ZF_PT_NO_IFACE */
    unsigned hops;       /* from the grandmaster, if there is a feed */
    bool from_alternate; /* that is the alternate one */
    bool has_sample;     /* from that feed, without which the next three mean nothing */
    double offset;       /* ns, of the last that was used */
    double path_delay;   /* ns */
    enum zf_stamp_kind stamps;
    double frequency; /* parts per billion that the oscillator gains on Master Time */
    struct zf_time_counts counts;
};

struct zf_time_status zf_keeper_status(const struct zf_keeper *keeper);

/* "gtc", "btc" or "stc". An alternate is a grandmaster only while it uses its own source. */
const char *zf_keeper_role(const struct zf_keeper *keeper);
const char *zf_time_state_name(enum zf_time_state state);
