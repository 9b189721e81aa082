/* Sorts the link messages that reach a port, and settles which of two processes is a node. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "control/node/ports_private.h"

/* In a refusal: whichever incarnation gets it. */
#define ANY_INCARNATION 0

static bool has_established_peer(const struct zf_ports *ports)
{
    for (uint32_t i = 0; i < ports->neighbour_count; i++) {
        if (ports->neighbours[i]->peer.established)
            return true;
    }
    return false;
}

static void refuse_impostor(struct zf_outlet *outlet, const struct zf_station *source,
                            const char *node, uint64_t incarnation)
{
    struct zf_message_record record = {ZF_MESSAGE_DUPLICATE, .duplicate = {incarnation}};
    struct zf_message message = {0};
    struct zf_station to = *source;

    to.udp_port = outlet->spec->udp_port;
    snprintf(record.duplicate.node, sizeof(record.duplicate.node), "%s", node);
    zf_message_add(&message, &record);
    zf_port_send_greeting(outlet->port, &to, &message);
    if (zf_log_allowed(&outlet->ports->strangers, outlet->ports->now))
        zf_log(ZF_LOG_WARNING, "refused a second process that claims %s node %s, on port %s",
               incarnation == ANY_INCARNATION ? "the address of" : "to be", node,
               outlet->spec->name);
}

bool zf_outlet_refuse_rival(struct zf_outlet *outlet, const struct zf_station *rival)
{
    if (!has_established_peer(outlet->ports))
        return false;
    /* With a seal it could be replayed to stop any later start of this node. */
    if (!outlet->ports->sealed)
        refuse_impostor(outlet, rival, outlet->ports->self.node, ANY_INCARNATION);
    return true;
}

/* A node that is already part of a lab is never the one to leave. */
static void take_refusal(struct zf_outlet *outlet, const struct zf_message_duplicate *duplicate)
{
    struct zf_ports *ports = outlet->ports;

    if ((duplicate->incarnation == ports->self.incarnation ||
         duplicate->incarnation == ANY_INCARNATION) &&
        strcmp(duplicate->node, ports->self.node) == 0 && !has_established_peer(ports))
        zf_error_set(&ports->usurped,
                     "node %s of fabric %s is already running on another server, as heard on port "
                     "%s; stop that one, or say which node this is with --node",
                     ports->self.node, ports->topology->fabric, outlet->spec->name);
}

static struct zf_neighbour *find_sender(const struct zf_outlet *outlet,
                                        const struct zf_message_hello *hello)
{
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        const struct zf_peer_config *config = &outlet->neighbours[i]->peer.config;

        if (config->node && strcmp(config->node, hello->node) == 0 &&
            strcmp(config->node_port, hello->port) == 0)
            return outlet->neighbours[i];
    }
    return NULL;
}

/* Hellos of another incarnation cannot be ordered, but they cannot establish a path either. */
static bool is_replayed(const struct zf_neighbour *neighbour, const struct zf_port_message *message,
                        const struct zf_message_hello *hello)
{
    return neighbour->outlet->ports->sealed &&
           hello->incarnation == neighbour->peer.hello.incarnation &&
           message->counter <= neighbour->last_greeting;
}

static void greet(struct zf_neighbour *neighbour, const struct zf_port_message *message,
                  const struct zf_message_hello *hello)
{
    struct zf_outlet *outlet = neighbour->outlet;
    enum zf_greeting greeting = zf_peer_take_hello(&neighbour->peer, hello, outlet->ports->now);

    if (greeting == ZF_GREETING_IMPOSTOR)
        refuse_impostor(outlet, &message->source, hello->node, hello->incarnation);
    if (greeting != ZF_GREETING_ACCEPTED)
        return;
    neighbour->last_greeting = message->counter;
    zf_neighbour_follow_session(neighbour);
    /* Over UDP the frame came from a router, which will do until ARP names a better one. */
    if (!neighbour->mac_known || (!outlet->spec->udp && !outlet->spec->has_peer_mac))
        zf_neighbour_set_mac(neighbour, message->source.mac);
}

static enum zf_drop take_hello_for_us(struct zf_outlet *outlet,
                                      const struct zf_port_message *message,
                                      const struct zf_message_hello *hello)
{
    struct zf_ports *ports = outlet->ports;
    bool to_this_port = strcmp(hello->to_port, outlet->spec->name) == 0;
    struct zf_neighbour *neighbour = to_this_port ? find_sender(outlet, hello) : NULL;

    if (!neighbour) {
        /* With equal files, this is a broadcast for another of our ports on the same network. */
        if (hello->file_digest != ports->self.file_digest &&
            (to_this_port ||
             zf_topology_find_port(ports->topology, hello->to_port, NULL) == ZF_NONE) &&
            zf_log_allowed(&ports->strangers, ports->now))
            zf_log(ZF_LOG_WARNING,
                   "the topology files of nodes %s and %s differ: only that of %s has a link from "
                   "its port %s to port %s; run the same file on both",
                   ports->self.node, hello->node, hello->node, hello->port, hello->to_port);
        return ZF_DROP_NONE;
    }
    if (is_replayed(neighbour, message, hello))
        return ZF_DROP_REPLAYED_FRAME;
    greet(neighbour, message, hello);
    return ZF_DROP_NONE;
}

static enum zf_drop take_hello(struct zf_outlet *outlet, const struct zf_port_message *message,
                               const struct zf_message_hello *hello)
{
    const struct zf_self *self = &outlet->ports->self;

    if (strcmp(hello->to_node, self->node) == 0)
        return take_hello_for_us(outlet, message, hello);
    if (strcmp(hello->node, self->node) == 0 && hello->incarnation != self->incarnation &&
        (hello->incarnation > self->incarnation || has_established_peer(outlet->ports)))
        refuse_impostor(outlet, &message->source, hello->node, hello->incarnation);
    return ZF_DROP_NONE;
}

enum zf_drop zf_outlet_listen(void *context, const struct zf_port_message *message)
{
    struct zf_outlet *outlet = context;
    struct zf_message_reader reader = {message->bytes, message->size};
    struct zf_message_record record;
    enum zf_drop drop = ZF_DROP_NONE;

    outlet->ports->now = zf_now();
    if (message->is_arp) {
        zf_outlet_take_arp(outlet, message->bytes, message->size);
    } else if (message->link_id == 0) {
        while (zf_message_next(&reader, &record)) {
            if (record.type == ZF_MESSAGE_HELLO)
                drop = take_hello(outlet, message, &record.hello);
            else if (record.type == ZF_MESSAGE_DUPLICATE)
                take_refusal(outlet, &record.duplicate);
        }
    } else if (message->link_id <= outlet->neighbour_count) {
        zf_peer_take_message(&outlet->neighbours[message->link_id - 1]->peer, &reader);
    } else {
        return ZF_DROP_BAD_LINK_MESSAGE;
    }
    return reader.malformed ? ZF_DROP_BAD_LINK_MESSAGE : drop;
}
