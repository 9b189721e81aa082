#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/doorbell.h"
#include "base/host_messages.h"
#include "dataplane/endpoint/requester.h"
#include "dataplane/engine/fan_out.h"

_Static_assert(ZF_MESSAGE_PIECE == ZF_PAYLOAD_MAX, "a piece is one packet's payload");

static struct zf_membership membership_of(const struct zf_endpoint_settings *settings,
                                          uint64_t mgid)
{
    if (!settings->groups.memberships || mgid >= ZF_MGID_COUNT)
        return (struct zf_membership){0};
    return atomic_load_explicit(&settings->groups.memberships->by_mgid[mgid], memory_order_relaxed);
}

/* Receiving */

static bool put_piece(struct zf_session_state *listener, const struct zf_group_packet *packet)
{
    size_t trailer = listener->timed ? sizeof(uint64_t) : 0;
    struct zf_host_piece *piece =
        zf_ring_reserve(&listener->heard, sizeof(*piece) + packet->size + trailer);

    if (!piece)
        return false;
    *piece =
        (struct zf_host_piece){packet->message_id, packet->header.scid,       packet->header.ssid,
                               packet->piece,      ZF_MAX(packet->pieces, 1), packet->size};
    memcpy(piece->bytes, packet->payload, packet->size);
    if (listener->timed)
        zf_store64(piece->bytes + packet->size, zf_now());
    zf_ring_commit(&listener->heard);
    if (zf_doorbell_claim(&listener->session.queue->program_asleep))
        syscall(SYS_futex, &listener->heard.ring->committed, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    return true;
}

/* A listener that has no room misses the piece, and is counted though others got it. */
static enum zf_drop tell_listeners(struct zf_worker *worker, struct zf_bridge *bridge,
                                   uint32_t iface, const struct zf_group_packet *packet)
{
    unsigned listeners = 0;

    zf_operations_follow_sessions(bridge);
    for (uint64_t seats = bridge->seating->occupied; seats; seats &= seats - 1) {
        struct zf_session_state *listener = bridge->seating->seats[__builtin_ctzll(seats)];

        if (!listener->heard.ring || listener->mgid != packet->header.dcid)
            continue;
        listeners++;
        if (!put_piece(listener, packet))
            zf_originate_dropped(worker, iface, ZF_DROP_LISTENER_FULL);
    }
    return listeners ? ZF_DROP_NONE : ZF_DROP_NO_LISTENER;
}

static bool fits_a_message(const struct zf_group_packet *packet)
{
    unsigned pieces = ZF_MAX(packet->pieces, 1);

    return pieces <= ZF_MESSAGE_PIECES_MAX && packet->piece < pieces &&
           (packet->piece + 1U == pieces || packet->size == ZF_MESSAGE_PIECE);
}

static enum zf_drop deliver(struct zf_worker *worker, struct zf_endpoint *endpoint,
                            const struct zf_endpoint_settings *settings,
                            const struct zf_packet *packet)
{
    struct zf_membership membership = membership_of(settings, zf_packet_dcid(packet->bytes));
    unsigned number = worker->ifaces[packet->iface].number;
    enum zf_drop drop = zf_endpoint_screen_iface(settings, number);
    struct zf_group_packet parsed;

    if (drop)
        return drop;
    if (!zf_packet_gc(packet->bytes) && settings->border_ifaces >> number & 1)
        return ZF_DROP_FOREIGN_SUBNET;
    if (!membership.member || !(membership.ifaces >> number & 1) || zf_packet_dsid(packet->bytes))
        return ZF_DROP_NOT_IN_GROUP;
    if (settings->check_akey && zf_packet_akey(packet->bytes) != membership.akey)
        return ZF_DROP_BAD_AKEY;
    if (!settings->groups.receives || zf_packet_opcode(packet->bytes) != ZF_OP_UNREL_WRITE_MSG)
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (!zf_group_packet_parse(packet->bytes, packet->size, &parsed) || !fits_a_message(&parsed))
        return ZF_DROP_MALFORMED;
    if (!parsed.header.gc)
        parsed.header.ssid = settings->sid;
    return tell_listeners(worker, ZF_CONTAINER(endpoint, struct zf_bridge, endpoint), packet->iface,
                          &parsed);
}

void zf_endpoint_take_multicast(struct zf_worker *worker, const struct zf_packet *packet)
{
    struct zf_endpoint *endpoint = worker->ifaces[packet->iface].component;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    unsigned mgid = zf_packet_dcid(packet->bytes);
    bool passed_on = settings->groups.replicate && !settings->groups.replicate(worker, packet);
    bool only_in_transit = passed_on && !membership_of(settings, mgid).member;
    enum zf_drop drop =
        only_in_transit ? ZF_DROP_NONE : deliver(worker, endpoint, settings, packet);
    if (drop)
        zf_drop(worker, packet, drop);
    else
        zf_consume(worker);
}

/* Sending, and starting to listen */

static enum zf_host_status check_role(const struct zf_endpoint_settings *settings,
                                      const struct zf_operation *operation)
{
    bool sending = operation->opcode == ZF_OPERATION_SEND;

    if (!settings->up)
        return ZF_HOST_BRIDGE_DOWN;
    if (!membership_of(settings, operation->address).member)
        return ZF_HOST_NOT_IN_GROUP;
    if (!(sending ? settings->groups.sends : settings->groups.receives))
        return ZF_HOST_OPCODE_OFF;
    return sending && operation->size > ZF_GROUP_MESSAGE_MAX ? ZF_HOST_INVALID : ZF_HOST_OK;
}

static enum zf_host_status start_listening(struct zf_bridge *bridge, struct zf_operation *operation)
{
    struct zf_session_state *listener = bridge->seating->seats[operation->seat];
    uint32_t capacity = operation->size;

    if (listener->heard.ring || capacity & (capacity - 1) || capacity < ZF_RING_RECORD_MAX ||
        zf_ring_size(capacity) > listener->session.data_size)
        return ZF_HOST_INVALID;
    listener->heard = (struct zf_ring_end){(struct zf_ring *)listener->session.data, capacity};
    listener->mgid = operation->address;
    listener->timed = operation->opcode == ZF_OPERATION_LISTEN_TIMED;
    operation->sent = operation->size;
    return ZF_HOST_OK;
}

static size_t build_piece(uint8_t *out, const struct zf_endpoint_settings *settings,
                          const struct zf_operation *operation, struct zf_membership membership)
{
    unsigned vcs = settings->vc_masks[0][0];
    struct zf_group_packet packet = {
        .header = {.dcid = operation->address,
                   .scid = settings->cid,
                   .ssid = settings->sid,
                   .gc = membership.global,
                   .deadline = ZF_DEADLINE_MAX, /* a tree's ways are longer than routes are */
                   .vc = vcs ? zf_vc_choose(vcs, 0) : 0,
                   .akey = membership.akey},
        .message_id = operation->message_id,
        .pieces = (operation->size + ZF_MESSAGE_PIECE - 1) / ZF_MESSAGE_PIECE,
        .piece = operation->sent / ZF_MESSAGE_PIECE,
        .size = ZF_MIN(operation->size - operation->sent, (uint32_t)ZF_MESSAGE_PIECE),
        .payload = operation->data + operation->sent,
    };

    return zf_group_packet_build(out, &packet);
}

static void send_piece(struct zf_worker *worker, struct zf_bridge *bridge,
                       const struct zf_endpoint_settings *settings, struct zf_operation *operation)
{
    struct zf_membership membership = membership_of(settings, operation->address);
    uint32_t egresses[ZF_ENDPOINT_IFACES_MAX];
    uint8_t packet[ZF_PACKET_MAX];
    unsigned count = 0;

    for (uint32_t bits = membership.ifaces & settings->data_ifaces; bits; bits &= bits - 1)
        egresses[count++] = bridge->endpoint.first_iface + __builtin_ctz(bits);
    if (!count) {
        zf_originate_dropped(worker, bridge->endpoint.first_iface, ZF_DROP_NO_ROUTE);
        zf_operation_fail(operation, ZF_HOST_NO_ROUTE, operation->sent);
        return;
    }
    /* From the epoch, so that a bridge that starts again is unlikely to repeat a recent one. */
    if (!operation->sent)
        operation->message_id = bridge->epoch + bridge->messages_sent++;
    zf_fan_out(worker, packet, build_piece(packet, settings, operation, membership), egresses,
               count);
    operation->sent = ZF_MIN(operation->sent + ZF_MESSAGE_PIECE, operation->size);
}

bool zf_group_operation_advance(struct zf_worker *worker, struct zf_bridge *bridge,
                                struct zf_operation *operation)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(&bridge->endpoint);
    enum zf_host_status status = check_role(settings, operation);

    if (status == ZF_HOST_OK && operation->opcode != ZF_OPERATION_SEND)
        status = start_listening(bridge, operation);
    else if (status == ZF_HOST_OK && zf_fan_out_is_behind(worker))
        return false;
    else if (status == ZF_HOST_OK)
        send_piece(worker, bridge, settings, operation);
    if (status != ZF_HOST_OK)
        zf_operation_fail(operation, status, operation->sent);
    return true;
}
