/* What the files behind ports.h share. */
#pragma once

#include "base/log.h"
#include "control/link/host_ip.h"
#include "control/link/peer.h"
#include "control/node/ports.h"

/* One of this node's ports. */
struct zf_outlet {
    struct zf_ports *ports;
    const struct zf_port_spec *spec;
    struct zf_port *port; /* NULL for a port of another node */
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
    const struct zf_port_spec *spec;
    struct zf_peer peer;
    struct zf_path *path;
    struct zf_station station;
    bool mac_known;
    uint32_t next_hop; /* for UDP: the address whose MAC `station` holds; 0 if there is no route */
    uint64_t arp_due;
    bool was_usable;
    bool mtu_reported;
    bool files_reported;
};

struct zf_ports {
    const struct zf_topology *topology;
    struct zf_engine *engine;
    struct zf_fabric *fabric;
    struct event *wake;
    struct zf_self self;
    struct zf_outlet *outlets; /* by index in the topology */
    struct zf_neighbour **neighbours;
    uint32_t neighbour_count;
    struct zf_link_place {
        struct zf_neighbour *neighbour; /* NULL unless the link leads to another node */
        uint32_t at;                    /* in its peer's links */
    } * places;                         /* by link */
    uint64_t now;
    uint64_t carriers_due;
    bool touched_fabric;
    struct zf_error usurped;
    struct zf_log_limit strangers;
};

/* neighbours.c */
void zf_neighbours_create(struct zf_ports *ports);
void zf_neighbours_destroy(struct zf_ports *ports);
uint64_t zf_neighbour_run(struct zf_neighbour *neighbour);
void zf_neighbour_set_mac(struct zf_neighbour *neighbour, const uint8_t *mac);

/* greetings.c: a zf_port_listener whose context is an outlet */
bool zf_outlet_listen(void *context, const struct zf_port_message *message);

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
