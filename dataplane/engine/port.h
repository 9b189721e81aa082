/* A device that carries links: the control thread's side. */
#pragma once

#include "dataplane/device/device.h"
#include "dataplane/engine/engine.h"
#include "dataplane/wire/message.h"
#include "dataplane/wire/seal.h"

struct zf_port_config {
    struct zf_device_config device;
    uint16_t fabric_id;
    unsigned home;     /* the worker that polls the first queue */
    bool spread_flows; /* share the work with all workers, if the device does not */
    /* Unless this is NULL, all frames between nodes are sealed. */
    const uint8_t *greeting_key;
};

struct zf_port;

/* Opens and starts the device, and has the workers poll it. Needs the EAL. */
struct zf_port *zf_port_open(struct zf_engine *engine, const struct zf_port_config *config,
                             struct zf_error *error);

/* Only once the workers have stopped. */
void zf_port_close(struct zf_port *port);

/* While they run, for a port whose links are all down. It is closed after a grace period. */
void zf_port_retire(struct zf_port *port);

/* The interface ID under which the port counts frames that reach no interface. */
uint32_t zf_port_iface(const struct zf_port *port);

const struct zf_device *zf_port_device(const struct zf_port *port);
const struct zf_framing *zf_port_framing(const struct zf_port *port);

/* Packets with this link ID arrive at `iface` from now on, or are dropped while it is down. */
void zf_port_bind(struct zf_port *port, uint16_t link_id, uint32_t iface);
void zf_port_unbind(struct zf_port *port, uint16_t link_id);

/* Brings up the link from `iface` to the external component, which has link ID 0. */
void zf_port_connect_external(struct zf_port *port, uint32_t iface);

/*
 * A path joins this port to one port of another node, and carries any number of links. The workers
 * send its keep-alives and watch for silence, so a busy control thread takes no link down.
 */
struct zf_path;

/* Paths are numbered from 1 as they are added: that is the link ID of messages that they get. */
struct zf_path *zf_port_add_path(struct zf_port *port);

struct zf_path_settings {
    struct zf_station peer;
    uint16_t peer_path_id;
    struct zf_message_session session; /* as this end sends it */
    uint64_t patience;                 /* how long it may be silent */
    uint64_t peer_patience;
};

/* Starts the keep-alives, or stops them if `settings` is NULL. */
void zf_path_configure(struct zf_path *path, const struct zf_path_settings *settings);

struct zf_path_keys {
    uint8_t sending[ZF_SEAL_KEY_SIZE];
    uint8_t receiving[ZF_SEAL_KEY_SIZE];
};

/* On a port that seals: the keys of the path's session, or NULL while it has none. */
void zf_path_set_keys(struct zf_path *path, const struct zf_path_keys *keys);

/* Why a greeting was lately dropped for its seal, or for having none; or ZF_DROP_NONE. */
enum zf_drop zf_port_seal_trouble(const struct zf_port *port);

/* Whether the path has fallen silent in the session `from`. The engine rings when it does. */
bool zf_path_is_silent(const struct zf_path *path, uint64_t from);

/* Brings up a link over a path that is configured. Bundles grow to `mtu`. */
void zf_path_connect(struct zf_path *path, uint32_t iface, uint16_t peer_link_id, unsigned mtu);

/* A link message or an ARP packet, on its way to the control thread. */
struct zf_port_message {
    struct zf_station source;
    uint16_t link_id;
    uint16_t size;
    bool is_arp;
    uint64_t counter; /* of its seal. The listener has to notice a greeting that is replayed */
    uint8_t bytes[ZF_MESSAGE_MAX]; /* any padding beyond is cut off */
};

/* Called from zf_engine_receive(). Returns why it dropped the message, if it did. */
typedef enum zf_drop zf_port_listener(void *context, const struct zf_port_message *message);
void zf_port_listen(struct zf_port *port, zf_port_listener *listener, void *context);

/* These queue a frame to leave ahead of data; zf_engine_flush() sends it. */

void zf_port_send_greeting(struct zf_port *port, const struct zf_station *to,
                           const struct zf_message *message);

/* With `mtu` not 0, the frame is padded to fill it. */
void zf_path_send_message(struct zf_path *path, const struct zf_station *to, uint16_t peer_path_id,
                          const struct zf_message *message, unsigned mtu);
void zf_port_send_arp(struct zf_port *port, const uint8_t *to, const uint8_t *packet, size_t size);

/* Whether the device has a carrier. Call it often: it also resets a NIC that asks for that. */
bool zf_port_follow_device(struct zf_port *port, uint64_t now);

/* Adds what the device dropped since the last call to the control thread's counters. */
void zf_port_collect_drops(struct zf_port *port);

struct zf_port_status {
    const char *driver;
    uint8_t mac[ZF_MAC_SIZE];
    bool carrier;
    unsigned mtu;
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t other_frames;   /* not ours, and left to the kernel; not part of rx_frames */
    unsigned buffers_in_use; /* by the device's rings and by frames on their way */
};

struct zf_port_status zf_port_status(const struct zf_port *port);
