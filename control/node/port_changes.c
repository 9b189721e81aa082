/* Opens and closes ports, and adds and removes the links that cross them, while the workers run. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/node/hot_plug.h"
#include "control/node/ports_private.h"

enum {
    LINK_IDS = UINT16_MAX + 1
};

static bool is_new_here(const struct zf_topology_changes *changes, uint32_t port, uint32_t node)
{
    return changes->to->ports[port].node == node && changes->ports.predecessor[port] == ZF_NONE;
}

/* A virtual device is known by what precedes its arguments. */
static bool is_same_device(const struct zf_device_config *a, const struct zf_device_config *b)
{
    size_t length = strcspn(a->name, ",");

    return length == strcspn(b->name, ",") && strncmp(a->name, b->name, length) == 0;
}

static bool check_port(const struct zf_ports *ports, const struct zf_topology *next, uint32_t port,
                       struct zf_error *error)
{
    unsigned workers = zf_engine_worker_count(ports->engine);
    struct zf_device_config config = zf_ports_device_config(next, port, workers);

    if (config.driver == ZF_DEVICE_PCI)
        return zf_fail(error, "DPDK takes PCI devices only as it starts; restart this node");
    for (uint32_t i = 0; i < ports->topology->port_count; i++) {
        struct zf_device_config open = zf_ports_device_config(ports->topology, i, workers);

        /* It takes frames of any VLAN, and may hold the device's XDP hook. */
        if (ports->outlets[i] && !open.has_siblings && is_same_device(&open, &config))
            return zf_fail(error,
                           "port %s has its device to itself; remove that port with an earlier "
                           "apply, or restart this node",
                           ports->topology->ports[i].name);
    }
    return zf_device_check(&config, error);
}

static bool check_key(const struct zf_ports *ports, const struct zf_topology *next,
                      struct zf_error *error)
{
    struct zf_link_key key = {0};

    if (next->key_file && !zf_link_key_load(next, &key, error))
        return false;
    return (ports->sealed == !!next->key_file && !memcmp(&key, &ports->key, sizeof(key))) ||
           zf_fail(error, "a node takes the key in 'key_file' only as it starts; restart every "
                          "node to add, change or remove it");
}

bool zf_ports_check_change(const struct zf_ports *ports, const struct zf_topology_changes *changes,
                           uint32_t node, struct zf_error *error)
{
    if (!check_key(ports, changes->to, error))
        return false;
    for (uint32_t i = 0; i < changes->to->port_count; i++) {
        if (is_new_here(changes, i, node) && !check_port(ports, changes->to, i, error)) {
            zf_error_prefix(error, "port %s", changes->to->ports[i].name);
            return false;
        }
    }
    return true;
}

bool zf_ports_prepare_change(struct zf_ports *ports, const struct zf_topology_changes *changes,
                             uint32_t node, struct zf_error *error)
{
    struct zf_outlet **opened = zf_alloc(changes->to->port_count, sizeof(struct zf_outlet *));

    for (uint32_t i = 0; i < changes->to->port_count; i++) {
        if (!is_new_here(changes, i, node))
            continue;
        opened[i] = zf_outlet_open(ports, changes->to, i, error);
        if (opened[i])
            continue;
        while (i-- > 0)
            zf_outlet_close(opened[i], zf_port_retire);
        free(opened);
        return false;
    }
    for (uint32_t i = 0; i < changes->to->port_count; i++)
        zf_outlet_log_driver(opened[i]);
    ports->next_outlets = opened;
    return true;
}

void zf_ports_begin_change(struct zf_ports *ports, const struct zf_topology_changes *changes)
{
    zf_fabric_watch_far_links(ports->fabric, (struct zf_far_link_watcher){0});
    for (uint32_t link = 0; link < changes->from->link_count; link++) {
        const struct zf_link_place *place = &ports->places[link];

        if (!place->outlet)
            continue;
        if (changes->links.successor[link] == ZF_NONE)
            zf_port_unbind(place->outlet->port, place->id);
        if (!place->neighbour)
            place->outlet->external_link = changes->links.successor[link];
    }
    for (uint32_t i = 0; i < ports->neighbour_count; i++)
        zf_peer_renumber_links(&ports->neighbours[i]->peer, changes->links.successor);
}

static void move_outlets(struct zf_ports *ports, const struct zf_topology_changes *changes)
{
    const uint32_t *successor = changes->ports.successor;

    for (uint32_t i = ports->neighbour_count; i-- > 0;) {
        const struct zf_neighbour *neighbour = ports->neighbours[i];

        if (successor[neighbour->spec - changes->from->ports] == ZF_NONE ||
            successor[neighbour->outlet->spec - changes->from->ports] == ZF_NONE)
            zf_neighbour_dismiss(ports->neighbours[i]);
    }
    for (uint32_t i = 0; i < changes->from->port_count; i++) {
        if (successor[i] == ZF_NONE) {
            zf_outlet_close(ports->outlets[i], zf_port_retire);
        } else if (ports->outlets[i]) {
            ports->outlets[i]->spec = &changes->to->ports[successor[i]];
            ports->next_outlets[successor[i]] = ports->outlets[i];
        }
    }
    free(ports->outlets);
    ports->outlets = ports->next_outlets;
    ports->next_outlets = NULL;
    for (uint32_t i = 0; i < ports->neighbour_count; i++) {
        struct zf_neighbour *neighbour = ports->neighbours[i];

        zf_neighbour_name(neighbour,
                          &changes->to->ports[successor[neighbour->spec - changes->from->ports]]);
    }
}

/* In turn, so that frames for a link that has gone do not reach a new one. */
static uint16_t take_link_id(struct zf_ports *ports, bool taken[LINK_IDS])
{
    do
        ports->last_link_id++;
    while (!ports->last_link_id || taken[ports->last_link_id]);
    taken[ports->last_link_id] = true;
    return ports->last_link_id;
}

/* A link keeps its ID, since the other node sends with it. */
static void move_places(struct zf_ports *ports, const struct zf_topology_changes *changes)
{
    struct zf_link_place *places = zf_alloc(changes->to->link_count, sizeof(*places));
    bool *taken = zf_alloc(LINK_IDS, sizeof(bool));

    for (uint32_t link = 0; link < changes->to->link_count; link++) {
        if (changes->links.predecessor[link] != ZF_NONE)
            places[link] = ports->places[changes->links.predecessor[link]];
        taken[places[link].id] = true;
    }
    for (uint32_t i = 0; i < ports->neighbour_count; i++)
        for (uint32_t at = 0; at < ports->neighbours[i]->peer.link_count; at++)
            places[ports->neighbours[i]->peer.links[at].index].at = at;
    free(ports->places);
    ports->places = places;

    for (uint32_t link = 0; link < changes->to->link_count; link++) {
        bool far = changes->to->links[link].kind == ZF_LINK_BETWEEN_NODES;

        if (places[link].neighbour)
            zf_far_link_describe(ports, link);
        if (!places[link].outlet && zf_ports_carry(ports, link))
            zf_ports_bind(ports, link, far ? take_link_id(ports, taken) : 0);
    }
    free(taken);
}

void zf_ports_commit_change(struct zf_ports *ports, const struct zf_topology_changes *changes,
                            uint32_t node)
{
    ports->topology = changes->to;
    ports->self.node = changes->to->nodes[node].name;
    ports->self.keepalive = changes->to->keepalive;
    move_outlets(ports, changes);
    move_places(ports, changes);
    for (uint32_t i = ports->neighbour_count; i-- > 0;)
        if (!ports->neighbours[i]->peer.link_count)
            zf_neighbour_dismiss(ports->neighbours[i]);
    ports->self.file_version++;
    zf_neighbours_read_file(ports);
    zf_ports_watch_links(ports);
    ports->carriers_due = 0;
}
