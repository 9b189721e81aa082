/* Runs the link protocol with each port of another node that a link leads to. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "control/node/ports_private.h"
#include "control/topology/address.h"

static const char *node_name(const struct zf_neighbour *neighbour)
{
    return neighbour->outlet->ports->topology->nodes[neighbour->spec->node].name;
}

static void send_message(void *context, uint16_t link_id, const struct zf_message *message,
                         unsigned mtu)
{
    const struct zf_neighbour *neighbour = context;
    const struct zf_port_spec *ours = neighbour->outlet->spec;
    struct zf_station to = neighbour->station;

    /* The node may have come back on another server, so it is looked for everywhere. */
    if (!ours->udp && !ours->has_peer_mac && !neighbour->peer.established)
        memcpy(to.mac, zf_broadcast_mac, ZF_MAC_SIZE);
    else if (!neighbour->mac_known)
        return;
    if (link_id)
        zf_path_send_message(neighbour->path, &to, link_id, message, mtu);
    else
        zf_port_send_greeting(neighbour->outlet->port, &to, message);
}

void zf_neighbour_name(struct zf_neighbour *neighbour, const struct zf_port_spec *spec)
{
    neighbour->spec = spec;
    neighbour->peer.config.port = neighbour->outlet->spec->name;
    neighbour->peer.config.node = node_name(neighbour);
    neighbour->peer.config.node_port = spec->name;
}

/* A port never loses a path, so that of a neighbour which was dismissed is used again. */
static uint32_t free_path(struct zf_outlet *outlet)
{
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        if (!outlet->neighbours[i]->spec)
            return i;
    }

    struct zf_neighbour neighbour = {outlet, .path = zf_port_add_path(outlet->port)};
    *ZF_APPEND(outlet->neighbours, outlet->neighbour_count) =
        zf_copy(&neighbour, sizeof(neighbour));
    return outlet->neighbour_count - 1;
}

static struct zf_neighbour *create_neighbour(struct zf_outlet *outlet,
                                             const struct zf_port_spec *spec)
{
    struct zf_ports *ports = outlet->ports;
    uint32_t index = free_path(outlet);
    struct zf_neighbour *neighbour = outlet->neighbours[index];

    neighbour->station = (struct zf_station){{0}, spec->udp_port, spec->address.address};
    *ZF_APPEND(ports->neighbours, ports->neighbour_count) = neighbour;
    zf_peer_init(&neighbour->peer,
                 &(struct zf_peer_config){.self = &ports->self,
                                          .path_id = index + 1,
                                          .mtu = zf_port_device(outlet->port)->mtu,
                                          .send = send_message,
                                          .context = neighbour});
    /* The peer may remember an earlier session with this node, and takes only a later one. */
    neighbour->peer.session = ZF_MAX(neighbour->peer.session, ports->last_session + 1);
    zf_neighbour_name(neighbour, spec);
    if (outlet->spec->has_peer_mac)
        zf_neighbour_set_mac(neighbour, outlet->spec->peer_mac);
    return neighbour;
}

struct zf_neighbour *zf_neighbour_at(struct zf_outlet *outlet, const struct zf_port_spec *spec)
{
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        if (outlet->neighbours[i]->spec == spec)
            return outlet->neighbours[i];
    }
    return create_neighbour(outlet, spec);
}

void zf_neighbour_dismiss(struct zf_neighbour *neighbour)
{
    struct zf_ports *ports = neighbour->outlet->ports;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < ports->neighbour_count; i++) {
        if (ports->neighbours[i] != neighbour)
            ports->neighbours[kept++] = ports->neighbours[i];
    }
    ports->neighbour_count = kept;
    ports->last_session = ZF_MAX(ports->last_session, neighbour->peer.session);
    zf_path_configure(neighbour->path, NULL);
    zf_path_set_keys(neighbour->path, NULL);
    zf_peer_release(&neighbour->peer);
    *neighbour = (struct zf_neighbour){neighbour->outlet, .path = neighbour->path};
}

void zf_neighbours_read_file(struct zf_ports *ports)
{
    struct zf_self *self = &ports->self;

    free((void *)self->items);
    self->items = NULL;
    self->file_digest = self->item_count = 0;
    if (ports->topology->node_count > 1)
        self->items = zf_topology_digests(ports->topology, &self->item_count);
    for (size_t i = 0; i < self->item_count; i++) {
        for (const char *letter = self->items[i].name; *letter; letter++)
            self->file_digest = zf_mix64(self->file_digest + (uint8_t)*letter);
        self->file_digest = zf_mix64(self->file_digest + self->items[i].digest);
    }
    for (uint32_t i = 0; i < ports->neighbour_count; i++)
        zf_peer_announce_file(&ports->neighbours[i]->peer);
}

/* Keys are set before the path is established, since the peer may be the first to know of that. */
void zf_neighbour_follow_session(struct zf_neighbour *neighbour)
{
    const struct zf_ports *ports = neighbour->outlet->ports;
    struct zf_path_keys keys;

    if (!ports->sealed)
        return;
    zf_link_keys_for_session(&ports->key, &neighbour->peer, keys.sending, keys.receiving);
    zf_path_set_keys(neighbour->path, neighbour->peer.hello.session ? &keys : NULL);
}

void zf_neighbour_set_mac(struct zf_neighbour *neighbour, const uint8_t *mac)
{
    if (neighbour->mac_known && memcmp(neighbour->station.mac, mac, ZF_MAC_SIZE) == 0)
        return;
    memcpy(neighbour->station.mac, mac, ZF_MAC_SIZE);
    neighbour->mac_known = true;
    neighbour->peer.changed = true;
}

static void report(struct zf_neighbour *neighbour)
{
    const struct zf_peer *peer = &neighbour->peer;
    struct zf_error problem;

    if (zf_peer_is_usable(peer) != neighbour->was_usable)
        zf_log(neighbour->was_usable ? ZF_LOG_WARNING : ZF_LOG_INFO, "node %s %s port %s",
               node_name(neighbour), neighbour->was_usable ? "was lost on" : "is up on",
               neighbour->outlet->spec->name);
    neighbour->was_usable = zf_peer_is_usable(peer);

    bool narrow = zf_peer_mtu_problem(peer, &problem);
    if (narrow && !neighbour->mtu_reported)
        zf_log(ZF_LOG_WARNING, "%s", problem.text);
    neighbour->mtu_reported = narrow;

    bool differs = zf_peer_file_problem(peer, &problem);
    if (differs && !neighbour->files_reported)
        zf_log(ZF_LOG_WARNING, "%s", problem.text);
    neighbour->files_reported = differs;
}

static void follow_peer(struct zf_neighbour *neighbour)
{
    struct zf_peer *peer = &neighbour->peer;
    struct zf_path_settings settings = {
        .peer = neighbour->station,
        .peer_path_id = peer->hello.path_id,
        .session = {peer->session, peer->hello.session},
        /* While the files differ in `keepalive`, either end may have heard of either value. */
        .patience = ZF_MAX(peer->config.self->keepalive, peer->file.keepalive),
        .peer_patience = ZF_MIN(peer->config.self->keepalive, peer->file.keepalive),
    };

    peer->changed = false;
    zf_path_configure(neighbour->path, peer->established ? &settings : NULL);
    report(neighbour);
    for (uint32_t i = 0; i < peer->link_count; i++)
        zf_far_link_follow(neighbour, &peer->links[i]);
    neighbour->outlet->ports->touched_fabric = true;
}

uint64_t zf_neighbour_run(struct zf_neighbour *neighbour)
{
    struct zf_peer *peer = &neighbour->peer;

    if (peer->established &&
        (!neighbour->outlet->carrier || zf_path_is_silent(neighbour->path, peer->session))) {
        zf_peer_lose(peer);
        zf_neighbour_follow_session(neighbour);
        neighbour->arp_due = 0;
    }

    uint64_t arp_due = zf_neighbour_resolve(neighbour);
    uint64_t peer_due =
        neighbour->outlet->carrier ? zf_peer_run(peer, neighbour->outlet->ports->now) : ZF_NEVER;
    if (peer->changed)
        follow_peer(neighbour);
    return ZF_MIN(arp_due, peer_due);
}

uint32_t zf_ports_peer_count(const struct zf_ports *ports)
{
    return ports->neighbour_count;
}

static const char *seal_advice(enum zf_drop trouble)
{
    if (trouble == ZF_DROP_UNSEALED_FRAME)
        return "have no seal; give every node's file the same `key_file`";
    if (trouble == ZF_DROP_UNEXPECTED_SEAL)
        return "are sealed; give this node's file the same `key_file`";
    return "are sealed with another key; copy one `key_file` to every node";
}

static void explain_silence(const struct zf_neighbour *neighbour, struct zf_error *problem)
{
    const struct zf_port_spec *ours = neighbour->outlet->spec;
    enum zf_drop trouble = zf_port_seal_trouble(neighbour->outlet->port);

    if (!neighbour->outlet->carrier)
        zf_error_set(problem, "port %s has no carrier; check its cable and the other end",
                     ours->name);
    else if (ours->udp && !neighbour->mac_known && !neighbour->next_hop)
        zf_error_set(problem, "port %s has no route to node %s at %s; give the port a `gateway`",
                     ours->name, node_name(neighbour),
                     zf_ipv4_text(neighbour->station.address).text);
    else if (ours->udp && !neighbour->mac_known)
        zf_error_set(problem, "%s, the next hop to node %s, does not answer ARP on port %s",
                     zf_ipv4_text(neighbour->next_hop).text, node_name(neighbour), ours->name);
    else if (trouble)
        zf_error_set(problem, "node %s is not heard on port %s, where greetings arrive that %s",
                     node_name(neighbour), ours->name, seal_advice(trouble));
    else if (neighbour->peer.hello.session)
        zf_error_set(problem, "node %s is heard on port %s, but does not hear this node",
                     node_name(neighbour), ours->name);
    else
        zf_error_set(problem,
                     "node %s is not heard on port %s; start it with `zfab run FILE --node %s`, or "
                     "check the network",
                     node_name(neighbour), ours->name, node_name(neighbour));
}

struct zf_peer_status zf_ports_peer(const struct zf_ports *ports, uint32_t index)
{
    const struct zf_neighbour *neighbour = ports->neighbours[index];
    const struct zf_peer *peer = &neighbour->peer;
    struct zf_peer_status status = {
        .port = neighbour->outlet->spec - ports->topology->ports,
        .peer_port = neighbour->spec - ports->topology->ports,
        .up = zf_peer_is_usable(peer),
        .mac_known = neighbour->mac_known,
        .mtu = peer->probing.mtu,
    };

    memcpy(status.mac, neighbour->station.mac, ZF_MAC_SIZE);
    status.files_differ = zf_peer_file_problem(peer, &status.problem);
    if (!peer->established)
        explain_silence(neighbour, &status.problem);
    else if (!status.files_differ)
        status.too_narrow = zf_peer_mtu_problem(peer, &status.problem) && !status.up;
    return status;
}
