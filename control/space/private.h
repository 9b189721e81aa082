/* What the files of this folder share. */
#pragma once

#include "base/clock.h"
#include "control/layout/identity.h"
#include "control/layout/incidents.h"
#include "control/layout/packed.h"
#include "control/space/feature.h"
#include "control/space/space.h"
#include "control/space/store.h"
#include "dataplane/endpoint/duplicates.h"
#include "dataplane/relay/guard.h"

/* Core.UERT, in milliseconds, after a reset and while it is 0. */
#define ZF_DEFAULT_UERT 200

/* The registers and status bits that follow the engine's drop counters. */
#define ZF_DROP_TALLIES 14

struct zf_space_iface {
    uint8_t bytes[ZF_IFACE_BYTES];
    uint8_t phy[ZF_PHY_BYTES];
    uint8_t stats[ZF_ISTATS_BYTES];
    uint8_t mechanical[ZF_MECHANICAL_BYTES];

    bool link_up;
    bool occupied; /* something is plugged in, working or not */
    struct zf_peer_attributes peer;
    struct zf_routes *lprt; /* NULL while empty; interface 0 holds a shared one */
    struct zf_mprt *mprt;   /* likewise */

    /* In each, bit N stands for enum zf_incident N. */
    uint32_t noticed;  /* in the counters, and yet to be signalled */
    uint32_t pending;  /* waits to be sent */
    uint32_t reported; /* is not to be sent again before `quiet_until` */
    uint32_t damaged;  /* packets, since TETE was last exceeded */
    uint64_t quiet_until;

    /* The engine's counters when the registers were last brought up to date. */
    struct zf_traffic seen_traffic;
    uint64_t seen_drops[ZF_DROP_TALLIES];
};

/* One event is outstanding at a time; the others wait as bits of their interfaces. */
struct zf_event_sender {
    uint64_t due;
    bool outstanding;
    enum zf_incident incident;
    unsigned iface;
    unsigned attempts;
    uint16_t id;
    uint32_t subject;  /* the global ID that the outstanding event names, or ZF_GCID_NONE */
    uint32_t intruder; /* the source of the last control request that had no authority */
};

/* What the next record in the PM structure has gathered so far. */
struct zf_interval {
    uint64_t time;
    struct zf_volume rx, tx;
};

struct zf_requester_record {
    uint32_t gcid;
    bool by_key; /* programs on a manager's host number their requests apart from it */
    struct zf_duplicates duplicates;
};

struct zf_space {
    struct zf_space_config config;
    enum zf_space_kind kind;
    struct zf_endpoint *endpoint; /* NULL for a switch */
    uint32_t first_iface;
    uint32_t incarnation;

    uint8_t core[ZF_CORE_BYTES];
    uint8_t opcode_set[ZF_OPCODE_SET_BYTES];
    uint8_t opcodes[ZF_OPCODE_TABLE_BYTES];
    uint8_t dest[ZF_DEST_BYTES];
    uint8_t pa[ZF_PA_BYTES];
    uint8_t relay[ZF_SWITCH_BYTES];
    uint8_t congestion[ZF_CONGESTION_BYTES];
    uint8_t page_grid[ZF_PAGE_GRID_BYTES];
    uint8_t directory[ZF_DIRECTORY_BYTES];
    uint8_t signal[ZF_SIGNAL_BYTES];
    uint8_t extensions[ZF_EXTENSIONS_MAX][ZF_EXTENSION_BYTES];
    unsigned extension_count;
    uint8_t event[ZF_EVENTS_BYTES];
    uint8_t statistics[ZF_CSTATS_BYTES];
    uint8_t pm[ZF_PM_BYTES];
    struct zf_space_iface *ifaces;
    void *features[ZF_FEATURE_END + 1]; /* the state of each that it has, or NULL */
    struct zf_store tables;
    struct zf_packed_layout pte;

    /* What matters of each PA entry, as the endpoint's peers were last compiled. */
    struct zf_peer_attribute_row {
        uint8_t next_header : 1;
        uint8_t opcode_set : 3;
    } pa_rows[ZF_PA_ROWS];
    struct zf_requester_record *requesters;
    size_t requester_count;

    struct zf_event_sender events;
    uint64_t captured_at; /* ZF_NEVER unless CCTO is running */

    struct zf_interval interval;
    uint64_t counted_until; /* in microseconds: the PM structure has the time up to this */
    bool demanded;          /* data has reached it in C-LP */

    /* What zf_space_settle() has still to do, and what it last told the hooks. */
    bool wanted_off;
    bool link_news; /* one interface has something new to say, which `announced` cannot show */
    enum zf_component_reset wanted_reset;
    struct zf_peer_attributes announced;
    uint64_t announced_due;
};

/* An endpoint with several interfaces has an integrated switch, so that it can be daisy-chained. */
static inline bool zf_space_integrates_switch(const struct zf_space *space)
{
    return space->endpoint && space->config.iface_count > 1;
}

static inline bool zf_space_relays(const struct zf_space *space)
{
    return !space->endpoint || zf_space_integrates_switch(space);
}

static inline uint64_t zf_space_lprt_address(const struct zf_space *space, unsigned index)
{
    return space->endpoint ? ZF_AT_INTEGRATED_LPRT
                           : ZF_AT_LPRT + (uint64_t)index * ZF_ROUTE_TABLE_BYTES;
}

static inline uint64_t zf_space_mprt_address(unsigned index)
{
    return ZF_AT_MPRT + (uint64_t)index * ZF_MPRT_BYTES;
}

/* Whether the interface is known to lead to another subnet. */
static inline bool zf_space_is_border(const struct zf_space *space, unsigned iface)
{
    const struct zf_peer_attributes *peer = &space->ifaces[iface].peer;

    return peer->sid_valid && peer->sid != zf_core_sid(space->core);
}

/* Also that of its MPRTs. */
static inline unsigned zf_space_lprt_count(const struct zf_space *space)
{
    return space->config.lprt_per_iface ? space->config.iface_count : 1;
}

/* For the counters of the Component Statistics and PM structures, which each have a word. */
static inline void zf_tally(uint8_t *structure, zf_control_field counter, uint64_t amount)
{
    uint8_t *at = structure + ZF_FIELD_BYTE(counter);

    zf_store64(at, zf_load64(at) + amount);
}

/* space.c */

/* Ends every call that changes the space: resets it if asked to, then runs the hooks. */
void zf_space_settle(struct zf_space *space, uint64_t now);
bool zf_space_has_manager(const struct zf_space *space);
void zf_space_core_changed(struct zf_space *space, const struct zf_change *change);

/* access.c */

bool zf_space_contains(const struct zf_space *space, uint64_t address, uint64_t size);

/* These take a range that the space contains. Bit N % 64 of `mask` selects byte N. */
void zf_space_get(struct zf_space *space, uint64_t address, uint8_t *bytes, size_t size);
void zf_space_put(struct zf_space *space, uint64_t address, const uint8_t *bytes, size_t size,
                  uint64_t mask, uint64_t now);

/* Reads from one table, which is quicker than zf_space_get(). */
void zf_space_load(const struct zf_space *space, uint64_t address, void *bytes, size_t size);

/* defaults.c: the values after a reset */

/* Zeroes a structure, and gives it its header. */
void zf_structure_start(uint8_t *bytes, enum zf_layout_id id);
void zf_structure_point(uint8_t *bytes, zf_control_field pointer, uint64_t address);
/* Core.BaseCClass, and the CUUID that follows from it. */
void zf_core_set_class(uint8_t *core, enum zf_base_class base_class);

/* The roles in which it supports each opcode of a data OpClass, as an OpCode Set has them. */
uint64_t zf_space_supported_opcodes(const struct zf_space *space, unsigned ocl);

void zf_space_default_structures(struct zf_space *space);
void zf_space_default_iface(struct zf_space *space, unsigned iface);

/* For the interfaces from `former` on, and the registers that count them. */
void zf_space_show_growth(struct zf_space *space, unsigned former);

/* link.c */

/* Sets the registers that tell the state of the link and of its peer. */
void zf_space_show_link(struct zf_space *space, unsigned iface);
void zf_space_iface_changed(struct zf_space *space, const struct zf_change *change);

/* guard.c */

struct zf_guard zf_space_guard(const struct zf_space *space, unsigned iface);

/* When an interface is reset, and when its link comes up. It publishes nothing. */
void zf_space_follow_strap(struct zf_space *space, unsigned iface);

/* statistics.c */

/* Brings the statistics and status bits up to date with the engine's counters. */
void zf_space_collect(struct zf_space *space, unsigned iface);
void zf_space_collect_all(struct zf_space *space);
void zf_space_statistics_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_totals_changed(struct zf_space *space, const struct zf_change *change);

/* power.c */

enum zf_cstate zf_space_wanted_state(const struct zf_space *space, const uint8_t *actions);

/* For any state but C-Down. It publishes nothing. */
void zf_space_enter(struct zf_space *space, enum zf_cstate state, uint64_t now);
void zf_space_count_time(struct zf_space *space, uint64_t now);
void zf_space_pm_changed(struct zf_space *space, const struct zf_change *change);

/* precision_time.c */

/* Part of a Precision Time structure, with the running clock in it. */
void zf_space_read_time(struct zf_space *space, unsigned index, uint64_t offset, uint8_t *bytes,
                        size_t size);

/* signals.c. What concerns the whole component counts as interface 0's. */

/* Both set its status bit. The second also queues an event, if the registers ask for one. */
void zf_space_flag(struct zf_space *space, enum zf_incident incident, unsigned iface);
void zf_space_raise(struct zf_space *space, enum zf_incident incident, unsigned iface,
                    uint64_t now);

/* Raises those of one class whose injection bits were written. */
void zf_space_inject(struct zf_space *space, enum zf_signal_class class,
                     const struct zf_change *change);
void zf_space_signal_changed(struct zf_space *space, const struct zf_change *change);

/* events.c */

/* The manager that is to halt the outstanding event, or ZF_GCID_NONE. */
uint32_t zf_space_event_recipient(const struct zf_space *space);
void zf_space_halt_event(struct zf_space *space, uint64_t now);
void zf_space_send_event(struct zf_space *space, uint64_t now);

/* egress.c: where the component's own control packets leave */

struct zf_space_egress {
    unsigned iface;
    unsigned vc;
};

/* The VCs that the VCAT row at `vcat_row` offers for a VC action. */
unsigned zf_space_vc_mask(const struct zf_space *space, uint64_t vcat_row, unsigned action);

/* Follows the SSDT or MSDT. `*egress` is preferred among equals, and stays if there is none. */
bool zf_space_route(const struct zf_space *space, uint32_t gcid, uint64_t vcat_row,
                    struct zf_space_egress *egress);

/* opcode_sets.c */

uint8_t *zf_space_opcode_table(const struct zf_space *space, unsigned set);

/* The roles (enum zf_opcode_role) in which an opcode is enabled. */
unsigned zf_space_roles_in_set(const struct zf_space *space, unsigned set, unsigned ocl,
                               unsigned opcode);

/* A bit for each request opcode that is enabled in `role`. */
uint32_t zf_space_requests_in_set(const struct zf_space *space, unsigned set, unsigned ocl,
                                  unsigned role);

/* In the first set, which applies to managers and to what has no one peer. */
static inline unsigned zf_space_enabled_roles(const struct zf_space *space, unsigned ocl,
                                              unsigned opcode)
{
    return zf_space_roles_in_set(space, 0, ocl, opcode);
}

/* settings.c: registers, compiled into the stage's settings */

void zf_space_publish(struct zf_space *space);
void zf_space_publish_iface(struct zf_space *space, unsigned iface);
void zf_space_settings_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_vcat_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_relay_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_congestion_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_opcodes_changed(struct zf_space *space, const struct zf_change *change);

/* tables.c: table rows, compiled into the stage's tables */

struct zf_rows {
    unsigned first;
    unsigned end;
};

struct zf_rows zf_rows_touched(const struct zf_change *change, unsigned row_bytes);

/* Publishes the interfaces that use the LPRT or MPRT which interface `holder` has. */
void zf_space_publish_users(struct zf_space *space, unsigned holder);

/* One peer, as in peer_id.h; or for the first time, all of the subnet that `first` begins. */
void zf_space_compile_peer(struct zf_space *space, uint32_t peer);
void zf_space_compile_peers(struct zf_space *space, uint32_t first);
void zf_space_load_routes(const struct zf_space *space, uint64_t row,
                          struct zf_route routes[ZF_ROUTES_MAX]);
struct zf_peer_policy zf_space_peer_policy(const struct zf_space *space, uint32_t gcid);

/* By ACRSP, even on a bridge: an enum zf_peer_access. */
unsigned zf_space_peer_access(const struct zf_space *space, uint32_t gcid);
void zf_space_lprt_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_ssdt_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_ssap_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_pa_table_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_grids_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_ptes_changed(struct zf_space *space, const struct zf_change *change);
void zf_space_directory_changed(struct zf_space *space, const struct zf_change *change);

/* media.c */

/* Brings the Media structure up to date with the media. */
void zf_space_collect_media(struct zf_space *space);

/* And RegionDirectory.Storing. */
void zf_space_collect_directory(struct zf_space *space);

/* Gives a media file the directory, if Count or one of these slots has changed. */
void zf_space_store_regions(struct zf_space *space, struct zf_rows slots);
void zf_space_regions_changed(struct zf_space *space, const struct zf_change *change);

/* subnets.c: the addresses of a peer's SSDT or MSDT row, and of its SSAP or MSAP entry */

uint64_t zf_space_route_row(const struct zf_space *space, uint32_t gcid);
uint64_t zf_space_peer_entry(const struct zf_space *space, uint32_t gcid);
