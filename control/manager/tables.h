/*
 * The tables that follow the routes. For a global ID in another subnet, the MPRT, MSDT and MSAP
 * take the places of the LPRT, SSDT and SSAP.
 */
#pragma once

#include "control/manager/model.h"

enum {
    ZF_HOPS_MAX = 16,    /* equal routes in one row, however many columns it has */
    ZF_STANDBY_SLOT = 3, /* the event path that leads to the Secondary Fabric Manager */
    ZF_PA_SEQUENCED = 1, /* the PA entry that enables the Next Header; entry 0 does not */
    ZF_PA_PER_SET = 2,   /* each OpCode Set has such a pair of entries */
};

/* Routes to one destination, the shortest first. */
struct zf_hops {
    unsigned count;
    uint32_t switches_ahead;
    uint16_t egress[ZF_HOPS_MAX];
    uint8_t detour[ZF_HOPS_MAX]; /* switches beyond `switches_ahead` */
};

/* The routes that were last set in a row, in any of a member's tables of one kind. */
struct zf_held_row {
    bool absent;    /* the tables are too short to have it */
    bool known;     /* otherwise it holds whatever an earlier manager left */
    bool confirmed; /* the component has acknowledged it */
    bool uniform;   /* it is the same in every table */
    unsigned count;
    uint16_t egress[2 * ZF_HOPS_MAX];
};

void zf_lprt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row);
void zf_ssdt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row);

/* As zf_lprt_set(), but leaves alone a row that has routes: changing those takes care. */
bool zf_lprt_fill(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);

/* False if the table has no row for it. */
bool zf_lprt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
bool zf_lprt_set_planned(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
bool zf_ssdt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
void zf_ssap_set(struct zf_member *member, uint32_t gcid, bool sequenced);
void zf_ssap_set_partner(struct zf_member *member, const struct zf_member *partner);

/* Takes away the Access Key and all access. */
void zf_ssap_close(struct zf_member *member, uint32_t gcid);
void zf_event_path_set(struct zf_member *member);
void zf_standby_path_set(struct zf_member *member, const struct zf_hops *hops);
void zf_deadlines_set(struct zf_member *member);
uint16_t zf_deadline_for(uint32_t links);

/* Starts to keep the LPRT and MPRT that the interface points at. */
void zf_lprt_track(struct zf_member_port *port);
void zf_tables_flush(struct zf_member *member);
void zf_tables_confirm(struct zf_member *member);
void zf_tables_scrub(struct zf_member *member);
void zf_tables_distrust(struct zf_member *member);
void zf_tables_release(struct zf_member *member);
