/* What the files behind ports.h share. */
#pragma once

#include "base/log.h"
#include "control/link/host_ip.h"
#include "control/link/key.h"
#include "control/node/ports.h"

/* One of this node's ports. */
struct zf_outlet {
    struct zf_ports *ports;
    const struct zf_port_spec *spec;
    struct zf_port *port;
    bool carrier;
    uint32_t external_link;           /* or ZF_NONE */
    struct zf_neighbour **neighbours; /* by path ID less one */
    uint32_t neighbour_count;
    struct zf_host_ip host;
    struct event *arp_event; /* NULL unless `host` is open */
};

/* A port of another node, as one outlet sees it. */
struct zf_neighbour {
    struct zf_outlet *outlet;
    const struct zf_port_spec *spec; /* NULL once it is dismissed, until its path is used again */
    struct zf_peer peer;
    struct zf_path *path;
    struct zf_station station;
    bool mac_known;
    uint32_t next_hop; /* for UDP: the address whose MAC `station` holds; 0 if there is no route */
    uint64_t arp_due;
    bool was_usable;
    bool mtu_reported;
    bool files_reported;
    uint64_t last_greeting; /* the counter in the seal of `peer.hello` */
};

struct zf_ports {
    const struct zf_topology *topology;
    struct zf_engine *engine;
    struct zf_fabric *fabric;
    struct event *wake;
    struct zf_self self;
    bool sealed;
    struct zf_link_key key;
    struct zf_outlet **outlets;      /* by index in the topology; NULL for another node's */
    struct zf_outlet **next_outlets; /* likewise, in the topology that is being applied */
    struct zf_neighbour **neighbours;
    uint32_t neighbour_count;
    struct zf_link_place {
        struct zf_outlet *outlet;       /* NULL unless the link crosses one of ours */
        struct zf_neighbour *neighbour; /* NULL unless it leads to another node */
        uint32_t at;                    /* in its peer's links */
        uint16_t id;                    /* on packets to us */
    } * places;                         /* by link */
    uint16_t last_link_id;
    uint64_t last_session; /* of any neighbour that was dismissed */
    uint64_t now;
    uint64_t carriers_due;
    bool touched_fabric;
    struct zf_error usurped;
    struct zf_log_limit strangers;
};

/* ports.c */
struct zf_outlet *zf_outlet_open(struct zf_ports *ports, const struct zf_topology *topology,
                                 uint32_t index, struct zf_error *error);

/* `outlet` may be NULL for these two. It is closed with zf_port_close() or zf_port_retire(). */
void zf_outlet_log_driver(const struct zf_outlet *outlet);
void zf_outlet_close(struct zf_outlet *outlet, void (*close_port)(struct zf_port *port));

/* Whether a link crosses one of this node's ports. If so, it has to be bound to it. */
bool zf_ports_carry(const struct zf_ports *ports, uint32_t link);
void zf_ports_bind(struct zf_ports *ports, uint32_t link, uint16_t id);
void zf_ports_watch_links(struct zf_ports *ports);

/* neighbours.c */

/* Made if it is new. */
struct zf_neighbour *zf_neighbour_at(struct zf_outlet *outlet, const struct zf_port_spec *spec);

/* Takes the names of both ends from a new topology. */
void zf_neighbour_name(struct zf_neighbour *neighbour, const struct zf_port_spec *spec);

/* Ends the protocol with it, and takes it out of the `neighbours` of its ports. */
void zf_neighbour_dismiss(struct zf_neighbour *neighbour);

/* Brings `self` up to date with the topology, and tells the neighbours. */
void zf_neighbours_read_file(struct zf_ports *ports);
uint64_t zf_neighbour_run(struct zf_neighbour *neighbour);

/* After anything that may have changed either end's session number. */
void zf_neighbour_follow_session(struct zf_neighbour *neighbour);
void zf_neighbour_set_mac(struct zf_neighbour *neighbour, const uint8_t *mac);

/* greetings.c: a zf_port_listener whose context is an outlet */
enum zf_drop zf_outlet_listen(void *context, const struct zf_port_message *message);

/* Tells a station that has this port's address to leave. False if this node is as new as that. */
bool zf_outlet_refuse_rival(struct zf_outlet *outlet, const struct zf_station *rival);

/* far_links.c */
void zf_far_link_add(struct zf_neighbour *neighbour, uint32_t link);
void zf_far_link_describe(struct zf_ports *ports, uint32_t link);
bool zf_far_link_reset_peer(void *context, uint32_t link);
void zf_far_link_follow(struct zf_neighbour *neighbour, struct zf_peer_link *link);

/* next_hop.c */
bool zf_outlet_open_ip(struct zf_outlet *outlet, struct zf_error *error);
void zf_outlet_close_ip(struct zf_outlet *outlet);
void zf_outlet_take_arp(struct zf_outlet *outlet, const uint8_t *packet, size_t size);
uint64_t zf_neighbour_resolve(struct zf_neighbour *neighbour);

extern const uint8_t zf_broadcast_mac[ZF_MAC_SIZE];
