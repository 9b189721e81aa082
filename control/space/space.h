/*
 * The Control Space of one switch, bridge or memory. It is the only truth about the component:
 * each write is compiled into the tables that the workers read. A write has taken full effect once
 * a grace period that starts after it is over, so hold its acknowledgement until then.
 *
 * All of this runs on the control thread, and never reads a clock.
 */
#pragma once

#include "control/layout/values.h"
#include "dataplane/engine/engine.h"
#include "dataplane/wire/gcid.h"

struct zf_bridge;
struct zf_memory;
struct zf_router;
struct zf_space;
struct zf_switch;

/* In place of an interface number: the manager that runs on this bridge's own host. */
#define ZF_SPACE_LOCAL 0xffffU

/* What one end of a link tells the other. Zeroed, it is a peer of which nothing is known. */
struct zf_peer_attributes {
    uint64_t nonce;
    uint32_t incarnation; /* changes when the component resets or is replaced; 0 if unknown */
    uint16_t cid;
    uint16_t sid;
    uint16_t iface;
    uint16_t base_class;
    uint8_t state; /* enum zf_cstate */
    bool fabric_manager;
    bool in_band_disabled;
    bool rfc_disabled; /* it does not send Ready for Configuration, even in C-CFG */

    bool state_valid; /* also covers the two flags above */
    bool cid_valid;
    bool sid_valid;
    bool iface_valid;
    bool base_class_valid;
    bool nonce_valid;
};

static inline bool zf_peer_is_off(const struct zf_peer_attributes *peer)
{
    return peer->state_valid && peer->state == ZF_CSTATE_DOWN;
}

/* A Control Write that was refused. */
struct zf_space_refusal {
    uint32_t source; /* a global ID */
    uint64_t address;
    char name[80]; /* of what lies there: "Core.CID0", "Interface2.IControl", "LPRT[3][0]" */
    enum zf_reason reason;
    const char *why; /* "the writer is not the component's manager" */
};

/* Any may be NULL. They may call into any space, this one too. None runs in zf_space_create(). */
struct zf_space_hooks {
    /*
     * zf_space_describe() now gives something else: pass it on to each link's other end. While it
     * says C-Down, the component's links must be down.
     */
    void (*attributes_changed)(void *context, uint64_t now);
    /* PeerCReset: return zf_space_reset_by_peer() of the link's other end, or false. */
    bool (*reset_peer)(void *context, unsigned iface, uint64_t now);
    /* zf_space_next_due() has become `due`, which is earlier than it was. */
    void (*timer_armed)(void *context, uint64_t due);
    /* An Unsolicited Event is to leave by `iface`, or go to ZF_SPACE_LOCAL. Only from a tick. */
    void (*send_event)(void *context, unsigned iface, const uint8_t *packet, size_t size);
    void (*write_refused)(void *context, const struct zf_space_refusal *refusal);
    /* The board's strap: whether the interface comes up guarded, before a manager can act. */
    bool (*faces_tenant)(void *context, unsigned iface);
    /*
     * A Precision Time structure was written or reset. `master_time` is what was written to that
     * register, or 0. This one may use only precision_time.h and what the registers say.
     */
    void (*time_changed)(void *context, unsigned index, uint64_t master_time);
    /* One is being read: put the running clock's values into this copy of it. */
    void (*read_time)(void *context, unsigned index, uint8_t *registers);
};

/* One side of a transparent router. */
struct zf_space_side {
    struct zf_router *router;
    bool far;
    unsigned inner_iface; /* leads to the other side, and never passes data */
    uint64_t other_serial;
};

struct zf_space_config {
    struct zf_engine *engine;
    /* The stage that the space programs: exactly one is set, and it outlives the space. */
    struct zf_switch *sw;
    struct zf_bridge *bridge;
    struct zf_memory *memory;
    struct zf_space_side side;
    unsigned iface_count;
    bool lprt_per_iface; /* otherwise a switch's interfaces all point at one LPRT */
    uint64_t serial_number;
    uint64_t max_data; /* a memory's size */
    struct zf_space_hooks hooks;
    void *context;
};

/* The component starts in C-CFG, with every link down. */
struct zf_space *zf_space_create(const struct zf_space_config *config);

/* Only once no worker can reach its stage. `space` may be NULL. */
void zf_space_destroy(struct zf_space *space);

/* Replaces what the hooks are given. */
void zf_space_set_context(struct zf_space *space, void *context);

/* Gives it and its stage more interfaces, which are down. Nothing else about it changes. */
void zf_space_grow(struct zf_space *space, unsigned iface_count);

/*
 * Without power it is C-Down and answers no packet, and has lost its registers and any volatile
 * media. With power again it starts in reset.
 */
void zf_space_set_power(struct zf_space *space, bool on, uint64_t now);

/* A full reset, as by a reset pin. It does nothing in C-Down. */
void zf_space_reset(struct zf_space *space, uint64_t now);

/* Someone has work for it, which wakes it from C-LP. */
void zf_space_demand(struct zf_space *space, uint64_t now);

/* Out-of-band access, of any length and alignment. It needs no authority and captures nothing. */
enum zf_reason zf_space_read(struct zf_space *space, uint64_t address, void *bytes, size_t size);
enum zf_reason zf_space_write(struct zf_space *space, uint64_t address, const void *bytes,
                              size_t size, uint64_t now);

/* In-band access */

struct zf_space_response {
    size_t size;    /* 0 if there is nothing to send */
    unsigned iface; /* the number of the interface to send it by, or ZF_SPACE_LOCAL */
    bool wrote;     /* it acknowledges a write, and must wait for a grace period */
    uint8_t packet[ZF_PACKET_MAX];
};

/*
 * Executes a Control or DR request with good CRCs that arrived on interface number `iface` or from
 * ZF_SPACE_LOCAL. Returns ZF_DROP_NONE if it was executed, or else why not; a request that is
 * refused or repeated has a response all the same. Responses are the manager's: give them to the
 * space only to have them dropped. A bridge records an event, as below.
 *
 * The local manager needs no CID, route or Access Key, but its writes capture like any other and
 * it needs the MGR-UUID once that is enabled.
 */
enum zf_drop zf_space_execute(struct zf_space *space, unsigned iface, const uint8_t *packet,
                              size_t size, uint64_t now, struct zf_space_response *response);

/* Events */

/* Packets were dropped at `iface`. It reports those that are errors or violations. */
void zf_space_notice_drops(struct zf_space *space, unsigned iface, uint64_t now);

/* Records an Unsolicited Event in a bridge's Event structure. False if it is not for that. */
bool zf_space_take_event(struct zf_space *space, const uint8_t *packet, size_t size, uint64_t now);

#define ZF_EVENT_RECORDS 256

/* Records are numbered from 0 at a reset. False for one that is not kept, or is yet to come. */
uint32_t zf_space_records_end(const struct zf_space *space);
bool zf_space_record(const struct zf_space *space, uint32_t number, uint8_t *record);

/* Links */

struct zf_peer_attributes zf_space_describe(const struct zf_space *space, unsigned iface);

/*
 * The link at `iface` is up and has this at its other end, or is down if `peer` is NULL. Peer
 * State follows at once. With IControl.AutoStop, losing the link or the peer clears IfaceEnb.
 * The link is also down if `peer` is known to be C-Down, which zf_space_peer() then tells.
 */
void zf_space_set_peer(struct zf_space *space, unsigned iface,
                       const struct zf_peer_attributes *peer, uint64_t now);

/*
 * Hot-plug: something was plugged into `iface` of this running component, or pulled out for good.
 * Its Mechanical structure records that and sends an event. Links are a separate matter: call this
 * before bringing the new one up, or after taking the old one down.
 */
void zf_space_plug(struct zf_space *space, unsigned iface, bool inserted, uint64_t now);

/* The peer at `iface` asks for a reset. False if LinkCTLControl forbids it. */
bool zf_space_reset_by_peer(struct zf_space *space, unsigned iface, uint64_t now);

/* Timers: Unsolicited Events and CCTO. Ticking early is harmless. */

/* ZF_NEVER while nothing is scheduled. Ask again after each tick. */
uint64_t zf_space_next_due(const struct zf_space *space);
void zf_space_tick(struct zf_space *space, uint64_t now);

/* What the registers say, for the node's own use */

enum zf_cstate zf_space_state(const struct zf_space *space);
enum zf_istate zf_space_iface_state(const struct zf_space *space, unsigned iface);

/* ZF_CID_NONE while it has none. */
unsigned zf_space_cid(const struct zf_space *space);

/* Its global ID, or ZF_GCID_NONE. */
uint32_t zf_space_gcid(const struct zf_space *space);

/* What the other end of the link at `iface` last said of itself. */
const struct zf_peer_attributes *zf_space_peer(const struct zf_space *space, unsigned iface);

/* Whether the SSDT or MSDT has a way there. */
bool zf_space_has_route(const struct zf_space *space, uint32_t gcid);

/* The global ID to which a bridge's ZMMU sends `address`, or ZF_GCID_NONE. */
uint32_t zf_space_destination(const struct zf_space *space, uint64_t address);

/* How many bytes a memory's ZMMU maps. */
uint64_t zf_space_mapped_bytes(const struct zf_space *space);
