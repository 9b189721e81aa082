/* What one Precision Time structure asks for. */
#pragma once

#include "control/layout/precision_time.h"
#include "control/time/packets.h"

/* Where a clock may get Master Time. The first two are responders. */
enum zf_time_feed {
    ZF_FEED_PRIMARY,
    ZF_FEED_ALTERNATE,
    ZF_FEED_SOURCE, /* a grandmaster's own */
    ZF_FEED_NONE,
    ZF_TIME_PATHS = ZF_FEED_SOURCE,
};

struct zf_time_path {
    uint16_t iface; /* ZF_PT_NO_IFACE if there is no such responder */
    uint16_t cid;
    uint16_t sid; /* 0 unless `has_sid` */
    bool has_sid;
};

struct zf_time_settings {
    bool requests;
    bool responds;
    bool is_grandmaster;
    enum zf_time_feed preferred;
    struct zf_time_domain_id domain;
    struct zf_time_path paths[ZF_TIME_PATHS];
    struct zf_granularity granularity;
    unsigned traffic_class;
    uint64_t period;
    int64_t local_offset; /* ns that a grandmaster adds to its source */
};

struct zf_time_settings zf_time_settings_read(const uint8_t *registers);

static inline bool zf_time_path_equal(struct zf_time_path a, struct zf_time_path b)
{
    return a.iface == b.iface && a.cid == b.cid && a.sid == b.sid && a.has_sid == b.has_sid;
}

/* Whether the structure keeps a clock. */
static inline bool zf_time_settings_run(const struct zf_time_settings *settings)
{
    return settings->requests || settings->is_grandmaster;
}
