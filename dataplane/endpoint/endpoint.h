/*
 * What bridges and memories have in common: the control thread's side. Every setter publishes at
 * once. An endpoint sends all Control and DR OpClass packets up to the control thread.
 */
#pragma once

#include "dataplane/endpoint/groups.h"
#include "dataplane/endpoint/key_rules.h"
#include "dataplane/endpoint/peer_id.h"
#include "dataplane/endpoint/permits.h"
#include "dataplane/endpoint/zmmu.h"
#include "dataplane/engine/drop.h"
#include "dataplane/engine/engine.h"
#include "dataplane/engine/routes.h"
#include "dataplane/wire/repertoire.h"

enum {
    ZF_ENDPOINT_IFACES_MAX = 32,
    ZF_OPCODE_SET_IDS = 8,
};

struct zf_iface;
struct zf_packet;

struct zf_endpoint_settings {
    /* Its integrated switch, or NULL while that is off. False if the packet is to stay. */
    bool (*relay)(struct zf_worker *worker, const struct zf_packet *packet);
    /* The guards of that switch's interfaces, or NULL while it has none. */
    enum zf_drop (*guard)(const struct zf_iface *ifaces, const struct zf_packet *packet);
    bool up;          /* C-Up, with a valid CID */
    bool check_akey;  /* AKeyEnb */
    bool next_header; /* NextHdrEnb */
    uint16_t cid;
    uint16_t sid;
    uint16_t deadline;         /* put in each packet that it originates; 0 for none */
    uint32_t incarnation;      /* not 0; a responder sends it in the Next Header */
    uint32_t max_requests;     /* a requester's packets in flight to one peer; 0 for the most */
    uint32_t data_ifaces;      /* bit N: interface N is I-Up and does not filter Core 64 */
    uint32_t filtering_ifaces; /* bit N: interface N is I-Up but passes only Control */
    uint32_t border_ifaces;    /* bit N: interface N is known to lead to another subnet */
    uint32_t direct_ifaces;    /* bit N: interface N is I-Up and carries P2P64, and nothing else */
    uint32_t direct_requests;  /* bit N: P2P64 opcode N is enabled in the first OpCode Set */
    uint32_t direct_serves;
    /* By OpCode Set. Bit N: Core 64 request opcode N is enabled, in the endpoint's role. */
    uint32_t opcodes[ZF_OPCODE_SET_IDS];
    uint32_t rit[ZF_ENDPOINT_IFACES_MAX]; /* for an SSDT entry's EI, a mask of interfaces */
    /* A requester uses row 0 (of REQ-VCAT); a responder the request's VC's row (of RSP-VCAT). */
    uint8_t vc_masks[ZF_VCS][ZF_VC_ACTIONS];
    uint8_t request_vcs; /* a mask from the REQ-VCAT, for the requests that a memory makes */
    struct zf_group_settings groups;
    uint32_t control_opcodes[ZF_OPCODE_SET_IDS]; /* as `opcodes`, for a bridge's control pages */
    /* By OpCode Set: all that is enabled, for what is not a plain read or write. */
    struct zf_repertoire requests[ZF_OPCODE_SET_IDS];
    struct zf_repertoire serves[ZF_OPCODE_SET_IDS];
};

/* Zero is the reset value of each member. */
enum zf_peer_access {
    ZF_ACCESS_FULL, /* no restriction beyond the R-Keys in PTEs */
    ZF_ACCESS_RKEY_REQUIRED,
    ZF_ACCESS_NONE,
};

/* One peer's SSAP entry and the PA entry that it names. */
struct zf_peer_policy {
    uint8_t akey : 6;
    uint8_t next_header : 1;
    uint8_t reserved : 1;
    uint8_t access : 5; /* a requester's ACREQ, a responder's ACRSP */
    uint8_t opcode_set : 3;
};

struct zf_endpoint;

/* The engine's ID of interface 0; the others follow it. */
uint32_t zf_endpoint_first_iface(const struct zf_endpoint *endpoint);

/* Raises the number of interfaces. */
void zf_endpoint_grow(struct zf_endpoint *endpoint, unsigned iface_count);

void zf_endpoint_configure(struct zf_endpoint *endpoint,
                           const struct zf_endpoint_settings *settings);

/* `peer` is as in peer_id.h. One whose subnet has not been added is ignored. */
void zf_endpoint_set_peer(struct zf_endpoint *endpoint, uint32_t peer,
                          struct zf_peer_policy policy);

/* Makes room for the peers of another subnet, for good. False if it has that already. */
bool zf_endpoint_add_subnet(struct zf_endpoint *endpoint, unsigned sid);

/* Those that have been added, in that order. */
size_t zf_endpoint_subnet_count(const struct zf_endpoint *endpoint);
unsigned zf_endpoint_subnet_at(const struct zf_endpoint *endpoint, size_t index);

/* `row` is from zf_routes_compile(). A subnet that has not been added is ignored. */
void zf_endpoint_set_msdt(struct zf_endpoint *endpoint, unsigned sid, uint64_t row);
void zf_endpoint_set_key_rules(struct zf_endpoint *endpoint, const struct zf_key_rules *rules);
void zf_endpoint_set_permits(struct zf_endpoint *endpoint, const struct zf_permit *permits,
                             size_t count);
struct zf_routes *zf_endpoint_ssdt(struct zf_endpoint *endpoint);
struct zf_zmmu *zf_endpoint_zmmu(struct zf_endpoint *endpoint);

/* Back to how it was created: down, with no routes, peers or pages. */
void zf_endpoint_reset(struct zf_endpoint *endpoint);
