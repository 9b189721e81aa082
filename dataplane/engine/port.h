/* A DPDK ethdev that carries links: the control thread's side. */
#pragma once

#include "dataplane/engine/engine.h"

enum {
    ZF_MAC_SIZE = 6
};

struct zf_port_config {
    const char *device; /* a kernel interface, or NULL */
    const char *vdev;   /* a DPDK virtual device string, or NULL */
    uint16_t ethertype;
    uint16_t fabric_id;
};

struct zf_port;

/* Opens and starts the device, and has the workers poll it. Needs the EAL. */
struct zf_port *zf_port_open(struct zf_engine *engine, const struct zf_port_config *config,
                             struct zf_error *error);

/* Only once the workers have stopped. */
void zf_port_close(struct zf_port *port);

/* The interface ID under which the port counts frames that reach no interface. */
uint32_t zf_port_iface(const struct zf_port *port);

uint16_t zf_port_ethdev(const struct zf_port *port);
bool zf_port_carrier(const struct zf_port *port);

/* Frames with link ID 0 arrive at `iface` from now on, or are dropped while its link is down. */
void zf_port_bind_external(struct zf_port *port, uint32_t iface);

/* Brings up the link from `iface` to the external component. */
void zf_port_connect_external(struct zf_port *port, uint32_t iface);

/* Adds what the device dropped since the last call to the control thread's counters. */
void zf_port_collect_drops(struct zf_port *port);

struct zf_port_status {
    const char *driver; /* "af_packet", or the DPDK driver of a vdev, such as "net_ring" */
    uint8_t mac[ZF_MAC_SIZE];
    bool carrier;
    unsigned mtu;
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t other_frames; /* not ours, and left to the kernel; not part of rx_frames */
};

struct zf_port_status zf_port_status(const struct zf_port *port);
