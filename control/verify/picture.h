/* The copy of a fabric that the files of this folder share. Others use verify.h. */
#pragma once

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/layout/identity.h"
#include "control/layout/shape.h"
#include "control/layout/values.h"
#include "control/verify/verify.h"

/* What a table has a row for. */
enum zf_table_index {
    ZF_BY_CID,
    ZF_BY_SID,
    ZF_BY_GCID,
};

struct zf_table_copy {
    const char *name;
    uint64_t address; /* of row 0; 0 if the component has no such table */
    uint8_t *bytes;
    uint32_t rows; /* in `bytes`; all others are zero */
    unsigned columns;
    unsigned entry_bytes;
    enum zf_table_index index;
    uint32_t *chosen; /* if only some rows were read: which, in ascending order */
};

/* Or an MPRT's. */
struct zf_lprt_copy {
    struct zf_table_copy table;
    struct zf_seen *owner;
    uint32_t id; /* its index among its subnet's LPRTs, or among the picture's MPRTs */
};

struct zf_lprt_list {
    struct zf_lprt_copy **items;
    size_t count;
};

struct zf_grid_copy {
    uint64_t base;
    unsigned page_shift;
    struct zf_table_copy ptes; /* a row for each page */
};

struct zf_zmmu_copy {
    uint8_t *structure; /* NULL if there is none */
    struct zf_packed_layout pte;
    struct zf_table_copy entries;
    struct zf_grid_copy *grids; /* those that map something */
    size_t grid_count;
};

struct zf_seen_iface {
    struct zf_seen *owner;
    struct zf_seen_iface *peer; /* NULL if the link is down, or leads to something unknown */
    struct zf_lprt_copy *lprt;  /* equal tables of one component are one */
    struct zf_lprt_copy *mprt;  /* read only if there are several subnets */
    uint64_t ingress_akeys;
    uint64_t egress_akeys;
    uint32_t id;    /* its index in the picture */
    uint32_t alike; /* the ID of its component's first that relays alike, keys and filters apart */
    uint16_t number;
    uint8_t state;
    bool control_only;
    bool lprt_enabled;
    bool mprt_enabled;
    bool is_way_in; /* packets for its subnet were seen to come from another by it */
    bool between_relays;
    struct zf_table_copy vcat;
    uint64_t address;
    uint8_t bytes[ZF_IFACE_BYTES];
};

struct zf_seen_list {
    struct zf_seen **items;
    size_t count;
};

struct zf_seen_subnet {
    uint16_t sid;
    uint32_t lprt_rows; /* to read */
    struct zf_seen_list members;
    struct zf_lprt_list lprts;
    struct zf_finding *loop; /* on the way to it */
    struct zf_finding *loops[ZF_CID_COUNT];
    struct zf_seen *by_cid[ZF_CID_COUNT];
};

/* A component of the file, or a stranger. */
struct zf_seen {
    const char *name;
    const struct zf_component_spec *spec; /* NULL for a stranger */
    uint32_t index;
    uint32_t target; /* or ZF_NONE */
    bool read;       /* in full. Otherwise only its CID and the number of its interfaces hold */
    char *failure;   /* why not; NULL for an external that takes no control packets */
    bool has_cid;
    uint16_t cid;
    uint16_t sid;
    struct zf_seen_subnet *subnet;
    bool shares_cid;
    bool foreign;
    bool stranded; /* links lead to it only from outside its subnet, which is split */
    uint8_t state;
    bool is_switch;               /* as against an endpoint, which may relay too */
    bool can_relay;               /* it has a Switch structure */
    bool relays;                  /* and that is enabled */
    uint32_t island;              /* the same for relays that working links join */
    struct zf_seen_list partners; /* those that it shares a region with */
    struct zf_finding *absence;   /* why it is cut off or unread */

    uint8_t core[ZF_CORE_BYTES];
    uint8_t dest[ZF_DEST_BYTES];
    uint8_t opcodes[ZF_FIELD_BYTE(ZF_OPCODE_TABLE_SupportedControlOpCodeSet)];
    uint8_t opcode_set[ZF_OPCODE_SET_BYTES];
    uint8_t (*structures)[ZF_SWITCH_BYTES]; /* how those behind Core's free pointers begin */
    size_t structure_count;
    uint8_t *relay; /* these three point into `structures`, or are NULL */
    uint8_t *pa;
    uint8_t *directory;
    struct zf_seen_iface *ifaces;
    uint32_t iface_count;
    struct zf_table_copy ssdt, msdt, msap, rit, request_vcat, response_vcat, ssap, regions;
    struct zf_packed_layout *ssap_layout;
    struct zf_zmmu_copy *zmmus[2]; /* by enum zf_zmmu_type; NULL where absent */
    struct zf_lprt_list lprts, mprts;

    /* While it is being read. */
    unsigned step;
    uint32_t cursor;
};

struct zf_picture {
    const struct zf_verify_job *job;
    const struct zf_topology *topology;
    struct zf_verify_report *report;
    void *texts; /* the findings, in a tree of tsearch() */

    struct zf_seen *components; /* the file's, under their indices, and then the strangers */
    uint32_t count;
    struct zf_seen *origin; /* NULL with no manager */
    struct zf_seen_list managers;
    struct zf_isolation *isolation;
    struct zf_seen_subnet *subnets;
    uint32_t *sids; /* theirs, in ascending order */
    uint32_t subnet_count;

    struct zf_seen_iface **ifaces;
    uint32_t iface_count;
    struct zf_lprt_list mprts;
    unsigned vcs; /* the most that an interface has */

    struct zf_verify_read reads[ZF_VERIFY_ROUND_READS];
    struct zf_read_purpose {
        struct zf_seen *component;
        const char *what;
    } purposes[ZF_VERIFY_ROUND_READS];
    size_t read_count;
    size_t read_bytes;
    bool abandoned;
    struct zf_error *error;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that they declare. */
#define ZF_EACH_SEEN(component, picture)                    \
    for (struct zf_seen *component = (picture)->components; \
         (component) < (picture)->components + (picture)->count; (component)++)

#define ZF_EACH_IFACE(iface, component)                     \
    for (struct zf_seen_iface *iface = (component)->ifaces; \
         (iface) && (iface) < (component)->ifaces + (component)->iface_count; (iface)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool zf_seen_is_external(const struct zf_seen *component)
{
    return component->spec && component->spec->kind == ZF_KIND_EXTERNAL;
}

static inline uint32_t zf_seen_gcid(const struct zf_seen *component)
{
    return zf_gcid(component->sid, component->cid);
}

/* Whether its link leads to another subnet. */
static inline bool zf_iface_is_border(const struct zf_seen_iface *iface)
{
    return iface->peer && iface->peer->owner->sid != iface->owner->sid;
}

/* An external that the manager routes to, but never reads. */
static inline bool zf_seen_is_opaque(const struct zf_seen *component)
{
    return component->spec && !component->spec->managed;
}

/* Data wakes a component in C-LP, and is sent again. One in C-DLP handles only control packets. */
static inline bool zf_seen_handles(const struct zf_seen *component, bool control)
{
    return component->state == ZF_CSTATE_UP || component->state == ZF_CSTATE_LP ||
           (component->state == ZF_CSTATE_DLP && control);
}

/* rounds.c: queues reads, and looks into the tables that they fill. */

/* `bytes` must be zeros. They are filled by zf_reads_finish() at the latest, unless it fails. */
void zf_read_later(struct zf_picture *picture, struct zf_seen *component, const char *what,
                   uint64_t address, void *bytes, size_t size);
void zf_reads_finish(struct zf_picture *picture);
void zf_seen_fail(struct zf_seen *component, const char *format, ...) ZF_PRINTF(2);

/* Describes the table behind a pointer, without reading it. False if it is absent or absurd. */
bool zf_table_locate(struct zf_seen *component, enum zf_layout_id layout, const uint8_t *owner,
                     zf_control_field pointer, struct zf_table_copy *table);

/* These read a table that has been located: all its rows, those for `peers`, or sorted `rows`. */
void zf_table_read(struct zf_picture *picture, struct zf_seen *component,
                   struct zf_table_copy *table);
void zf_table_read_for(struct zf_picture *picture, struct zf_seen *component,
                       struct zf_table_copy *table, const struct zf_seen_list *peers,
                       const struct zf_seen_list *more_peers);
void zf_table_read_rows(struct zf_picture *picture, struct zf_seen *component,
                        struct zf_table_copy *table, const uint32_t *rows, size_t count);
void zf_table_release(struct zf_table_copy *table);

/* Sorts them, drops repeats, and returns how many are left. */
size_t zf_rows_sort(uint32_t *rows, size_t count);

/* Where in `bytes` a row is, or ZF_NONE. */
uint32_t zf_table_position(const struct zf_table_copy *table, uint32_t row);

static inline uint32_t zf_row_for(const struct zf_table_copy *table, const struct zf_seen *peer)
{
    if (table->index == ZF_BY_CID)
        return peer->cid;
    return table->index == ZF_BY_SID ? peer->sid : zf_seen_gcid(peer);
}

/* The tables that are used for a peer: an SSDT or MSDT, an SSAP or MSAP, an LPRT or MPRT. */

static inline const struct zf_table_copy *zf_own_routes(const struct zf_seen *owner,
                                                        const struct zf_seen *peer)
{
    return owner->sid == peer->sid ? &owner->ssdt : &owner->msdt;
}

static inline const struct zf_table_copy *zf_peer_attributes(const struct zf_seen *owner,
                                                             const struct zf_seen *peer)
{
    return owner->sid == peer->sid ? &owner->ssap : &owner->msap;
}

static inline const struct zf_lprt_copy *zf_relay_routes(const struct zf_seen_iface *ingress,
                                                         const struct zf_seen *peer)
{
    return ingress->owner->sid == peer->sid ? ingress->lprt : ingress->mprt;
}

static inline const uint8_t *zf_table_entry(const struct zf_table_copy *table, uint32_t row,
                                            unsigned column)
{
    static const uint8_t zeros[ZF_LAYOUT_MAX_BYTES];

    if (table->chosen)
        row = zf_table_position(table, row);
    if (row >= table->rows || column >= table->columns)
        return zeros;
    return table->bytes + ((size_t)row * table->columns + column) * table->entry_bytes;
}

static inline uint64_t zf_table_row_address(const struct zf_table_copy *table, uint32_t row)
{
    return table->address + (uint64_t)row * table->columns * table->entry_bytes;
}

/* The interface's LPRT or MPRT under its own address, though `copy` may be of an equal table. */
static inline struct zf_table_copy zf_lprt_of(const struct zf_seen_iface *iface,
                                              const struct zf_lprt_copy *copy)
{
    struct zf_table_copy table = copy->table;

    table.address = zf_pointer_get(iface->bytes,
                                   table.index == ZF_BY_SID ? ZF_IFACE_MPRTPTR : ZF_IFACE_LPRTPTR);
    return table;
}

/* subnets.c */

/* Once the Cores have been read. */
void zf_subnets_list(struct zf_picture *picture);
void zf_subnets_free(struct zf_picture *picture);

/* The component with a global ID, or NULL. Only after zf_wiring_deduce(). */
struct zf_seen *zf_seen_at(const struct zf_picture *picture, uint32_t gcid);

/* gather.c */

/* False if the reader failed. */
bool zf_picture_gather(struct zf_picture *picture);

/* Frees what was read of it. */
void zf_seen_forget(struct zf_seen *component);

/* lprts.c */

bool zf_iface_has_lprt_in_use(const struct zf_seen_iface *iface);

/* A step of gathering: reads the next table that `pointer` leads to. True if none is left. */
bool zf_lprts_read_next(struct zf_picture *picture, struct zf_seen *component,
                        struct zf_lprt_list *copies, zf_control_field pointer);
void zf_lprts_free(struct zf_lprt_list *copies);

/* zmmu.c */

/* These two are steps of gathering, in this order. */
void zf_zmmus_read_grids(struct zf_picture *picture, struct zf_seen *component);
void zf_zmmus_read_ptes(struct zf_picture *picture, struct zf_seen *component);
void zf_zmmu_copy_free(struct zf_zmmu_copy *zmmu);

struct zf_page {
    const uint8_t *pte;   /* NULL if the address is not mapped */
    uint64_t pte_address; /* 0 if no grid covers it */
    uint64_t address;     /* that it translates to */
    uint64_t span;        /* mapped bytes from there to the page's end */
};

struct zf_page zf_zmmu_look_up(const struct zf_zmmu_copy *zmmu, uint64_t address);

/* findings.c */

/* Adds a finding, or returns the one with the same words. `component` may be NULL. */
struct zf_finding *zf_find(struct zf_picture *picture, enum zf_finding_kind kind,
                           const struct zf_seen *component, const char *format, ...) ZF_PRINTF(4);

/* The same for "`lead`: a.1 -> b.2 -> back to a". `vcs` may be NULL. Takes `lead`. */
struct zf_finding *zf_find_circle(struct zf_picture *picture, enum zf_finding_kind kind, char *lead,
                                  struct zf_seen_iface *const *egresses, const unsigned *vcs,
                                  uint32_t length);

/* Notes that it keeps `from` from reaching `to`, unless it has such a pair already. */
void zf_finding_separates(struct zf_finding *finding, const struct zf_seen *from,
                          const struct zf_seen *to);

struct zf_words {
    char text[400];
};

struct zf_words zf_words(const char *format, ...) ZF_PRINTF(1);

/* "sw0.1" */
struct zf_words zf_iface_words(const struct zf_seen_iface *iface);

/* "the LPRT row of sw0 for mem0 (CID 4, at 0x300040)" */
struct zf_words zf_row_words(const struct zf_picture *picture, const struct zf_seen *owner,
                             const struct zf_table_copy *table, uint32_t row);

/* "sw0.1 is I-CFG, with IControl.IfaceEnb 0" */
struct zf_words zf_iface_state_words(const struct zf_seen_iface *iface);

/* "mem0 is C-CFG, with CControl.ComponentEnb 0" */
struct zf_words zf_state_words(const struct zf_seen *component);
const char *zf_cstate_words(unsigned state);

/* wiring.c */

void zf_wiring_deduce(struct zf_picture *picture);
void zf_wiring_compare(struct zf_picture *picture);

/* The file's end of a link, or NULL if the component has no such interface. */
struct zf_seen_iface *zf_iface_at(const struct zf_picture *picture, const struct zf_link_end *end);

/* Whether working links lead from the component into the island. */
bool zf_touches_island(const struct zf_seen *component, uint32_t island);

/* Whether routes could be found between them. */
bool zf_can_meet(const struct zf_seen *a, const struct zf_seen *b);

/* absence.c: sets each component's `absence`. */
void zf_absences_explain(struct zf_picture *picture);

/* After all checks, some of which read more: of those that were `read`, and have failed since. */
void zf_late_failures_report(struct zf_picture *picture);

/* cycle.c */

struct zf_graph {
    uint32_t node_count;
    /* The end of the first edge of `node` from `*edge` on, which it sets; or ZF_NONE. */
    uint32_t (*follow)(const void *context, uint32_t node, uint32_t *edge);
    const void *context;
};

struct zf_hop {
    uint32_t node;
    uint32_t edge;
};

/* A short cycle that can be reached from every `stride`th node from `first`, or NULL. */
struct zf_hop *zf_cycle_find(const struct zf_graph *graph, uint32_t first, uint32_t stride,
                             uint32_t *length);

/* loops.c: looks at every row of every LPRT, and at each subnet's in every MPRT. */
void zf_loops_find(struct zf_picture *picture);

/* walk.c: follows packets for one destination along every route. */

struct zf_walker;

struct zf_flow_kind {
    struct zf_seen *destination;
    unsigned akey;
    bool control;
    bool imagined; /* no permitted pair sends it, so keys do not matter and faults are gaps */
};

struct zf_fate {
    struct zf_finding *fault; /* of the first route that fails; NULL if all arrive */
    uint32_t vcs;             /* on which they arrive */
    uint32_t relays;          /* on the longest way */
};

struct zf_walker *zf_walker_create(struct zf_picture *picture);
void zf_walker_destroy(struct zf_walker *walker);

/* What was learnt is kept for as long as the flow stays the same. */
void zf_walker_aim(struct zf_walker *walker, struct zf_flow_kind flow);

/* Of a packet that `source` sends by its own table, and by row `vc` of `vcat` if not NULL. */
struct zf_fate zf_walk_from(struct zf_walker *walker, struct zf_seen *source,
                            const struct zf_table_copy *vcat, unsigned vc);

/* Of a packet that arrives at `ingress`. */
struct zf_fate zf_walk_into(struct zf_walker *walker, struct zf_seen_iface *ingress, unsigned vc);

/* The VCs on which zf_walk_from() has seen packets leave. */
uint32_t zf_walker_vcs(const struct zf_walker *walker);

/*
 * A channel is an interface's ID times `vcs`, plus a VC on which packets arrive there. Returns NULL
 * or a bit for each interface and VC of the same component, set if such packets were seen to leave
 * by it for another relay.
 */
const uint64_t *zf_walker_turns(const struct zf_walker *walker, uint32_t channel);

/* The checks: pairs.c, dependencies.c and regions.c. Dependencies come after pairs. */
void zf_pairs_prove(struct zf_picture *picture, struct zf_walker *walker);
void zf_dependencies_check(struct zf_picture *picture, struct zf_walker *walker);
void zf_regions_check(struct zf_picture *picture);
void zf_caccess_check(struct zf_picture *picture);
void zf_chains_warn(struct zf_picture *picture);
void zf_routers_check(struct zf_picture *picture);
void zf_time_prove(struct zf_picture *picture);

/* Finds a region in the component's directory. */
struct zf_directory_entry;
bool zf_seen_lists(const struct zf_seen *bridge, const char *name,
                   struct zf_directory_entry *entry);
