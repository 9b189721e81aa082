/* A Gen-Z switch: the control thread's side. Every setter publishes at once. */
#pragma once

#include "dataplane/engine/engine.h"
#include "dataplane/engine/routes.h"
#include "dataplane/relay/guard.h"
#include "dataplane/relay/replicate.h"

/* All that the relay decision needs to know about one interface and about its switch. */
struct zf_switch_iface {
    /* May be shared by interfaces, and NULL while empty. Free it through zf_engine_retire(). */
    const struct zf_routes *lprt;
    const struct zf_mprt *mprt;   /* likewise */
    const struct zf_mcprt *mcprt; /* NULL while it is empty or not enabled */
    /* Bit N permits Access Key N: all ones while validation is off. */
    uint64_t ingress_akeys;
    uint64_t egress_akeys;
    uint16_t cid;      /* the switch's, or ZF_CID_NONE */
    uint16_t sid;      /* the switch's */
    uint16_t peer_cid; /* of the component at the link's other end, or ZF_CID_NONE */
    uint16_t peer_sid; /* likewise, if `border` */
    bool border;       /* that component is known to be in another subnet */
    bool component_up; /* C-Up; before that, every control packet is for the switch itself */
    bool asleep;       /* C-LP or C-DLP, with `component_up`: it relays only control packets */
    bool up;           /* I-Up */
    bool relay;        /* PktRelayEnb and LPRTEnb */
    bool global_relay; /* PktRelayEnb and MPRTEnb */
    bool directed_relay;
    bool control_only;          /* only the Control and DR OpClasses may enter or leave */
    bool filter_unreliable_msg; /* Unreliable Control Write MSG may not enter */
    struct zf_guard guard;
    /* The VCAT: for an arriving VC and a route's VC action, the VCs on which it may leave. */
    uint8_t vc_masks[ZF_VCS][ZF_VC_ACTIONS];
};

struct zf_switch;

/* The switch starts as in reset: it relays nothing and sends control packets up. */
struct zf_switch *zf_switch_create(struct zf_engine *engine, unsigned iface_count);

/*
 * Raises the number of interfaces. Packets can leave by the new ones once the others are set again.
 */
void zf_switch_grow(struct zf_switch *sw, unsigned iface_count);

/* Only once no worker can reach it. */
void zf_switch_destroy(struct zf_switch *sw);

/* The engine's ID of interface 0; the others follow it. */
uint32_t zf_switch_first_iface(const struct zf_switch *sw);

/* Cheap when nothing has changed. */
void zf_switch_set_iface(struct zf_switch *sw, unsigned number,
                         const struct zf_switch_iface *settings);

/* For a switch that is part of an endpoint, and shares its interfaces. */

void zf_relay_publish(struct zf_engine *engine, uint32_t first_iface, unsigned iface_count,
                      unsigned number, const struct zf_switch_iface *settings);

struct zf_packet;

struct zf_iface;

/* Why the guard of the interface at which a packet has arrived refuses it, if it does. */
enum zf_drop zf_relay_screen(const struct zf_iface *ifaces, const struct zf_packet *packet);

/* Forwards or drops a packet whose CRCs are good. False if it is for the component itself. */
bool zf_relay_pass_on(struct zf_worker *worker, const struct zf_packet *packet);
