/* The interfaces over which a manager calls others, and what both kinds do with messages. */
#include "base/audit.h"
#include "base/log.h"
#include "control/manager/local.h"
#include "control/manager/member.h"
#include "dataplane/wire/write_msg.h"

#define URGENT_INTERVAL (20 * ZF_MILLISECOND)

/* A fabric manager reaches a visible bridge itself, so it needs no way through hidden members. */
static bool is_way(const struct zf_member_port *port)
{
    const struct zf_member *owner = port->owner;
    const struct zf_member *peer = port->peer ? port->peer->owner : NULL;
    const struct zf_policy_enclosure *enclosure = zf_member_enclosure(peer ? peer : owner);
    const struct zf_member *bridge =
        enclosure ? owner->manager->members.items[enclosure->bridge] : NULL;

    if (owner->manager->policy.stance != ZF_STANCE_FABRIC)
        return port->border.kind == ZF_BORDER_OUTER;
    if (peer)
        return peer == bridge && bridge->phase == ZF_UP && bridge->uplink == port->peer;
    if (port->border.kind == ZF_BORDER_INNER)
        return bridge && zf_member_is_hidden(bridge);
    return port->border.kind == ZF_BORDER_OUTER;
}

static void review_port(struct zf_member_port *port)
{
    struct zf_ways *ways = &port->owner->manager->ways;

    if (port->border.fenced && port->peer && port->peer->owner->phase == ZF_UP) {
        port->border.fenced = false;
        zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    }
    if (is_way(port))
        *ZF_APPEND(ways->items, ways->count) = (struct zf_way){port->owner->serial, port->number};
}

bool zf_ways_review(struct zf_manager *manager)
{
    uint64_t work = manager->stamps + manager->channel.counts.writes;

    if (!zf_manager_settled(manager) || manager->ways.reviewed == work)
        return false;
    manager->ways.reviewed = work;
    manager->ways.count = 0;
    manager->ways.due = 0;
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        for (size_t j = 0; member->phase == ZF_UP && j < member->iface_count; j++)
            review_port(member->ports[j]);
    }
    return true;
}

struct zf_member_port *zf_way_port(const struct zf_manager *manager, size_t index)
{
    const struct zf_way *way = &manager->ways.items[index];
    const struct zf_member *member = zf_member_by_serial(manager, way->serial);

    if (!member || !zf_member_explores(member) || way->number >= member->iface_count ||
        !is_way(member->ports[way->number]))
        return NULL;
    return member->ports[way->number];
}

/* Sets the time of the next call too, and notes it in the ways. */
static bool call_is_due(struct zf_member_port *port, bool urgent)
{
    struct zf_manager *manager = port->owner->manager;
    struct zf_border *border = &port->border;

    urgent &= border->calls < ZF_URGENT_CALLS;

    uint64_t interval = urgent ? URGENT_INTERVAL : ZF_CALL_INTERVAL;
    bool due = !border->call_at || border->call_at + interval <= manager->now;
    if (due) {
        border->call_at = manager->now;
        border->calls++;
    }
    manager->ways.calling |= urgent;
    manager->ways.due = ZF_MIN(manager->ways.due, border->call_at + interval);
    return due;
}

uint64_t zf_ways_call(struct zf_manager *manager, bool (*is_urgent)(const struct zf_member_port *),
                      void (*call)(struct zf_member_port *, void *context), void *context)
{
    struct zf_ways *ways = &manager->ways;

    if (manager->now < ways->due)
        return ways->due;
    ways->due = ZF_NEVER;
    ways->calling = false;
    for (size_t i = 0; i < ways->count; i++) {
        struct zf_member_port *port = zf_way_port(manager, i);

        if (port && call_is_due(port, is_urgent(port)))
            call(port, context);
    }
    return ways->due;
}

void zf_merge_send(struct zf_manager *manager, const struct zf_address *way,
                   struct zf_merge_message *message, const struct zf_merge_message *answered)
{
    const struct zf_channel *channel = &manager->channel;
    uint8_t payload[ZF_PAYLOAD_MAX];
    uint8_t packet[ZF_PACKET_MAX];

    message->version = ZF_MERGE_VERSION;
    message->from_local = manager->policy.stance != ZF_STANCE_FABRIC;
    memcpy(message->mgr_uuid, manager->policy.mgr_uuid, sizeof(message->mgr_uuid));
    message->life = channel->epoch;
    message->number = ++manager->ways.number;
    message->echo_life = answered ? answered->life : 0;
    message->echo_number = answered ? answered->number : 0;

    struct zf_write_msg directed = {
        .header = {.dcid = way->dcid,
                   .scid = channel->scid,
                   .deadline = way->deadline,
                   .gc = way->global,
                   .dsid = way->dsid,
                   .ssid = channel->ssid,
                   .ocl = ZF_OCL_CONTROL},
        .id = message->number,
        .iface = way->dr_iface,
        .payload = payload,
        .size = zf_merge_encode(payload, message),
    };
    channel->transport.send(channel->transport.context, way->iface, packet,
                            zf_write_msg_build(packet, &directed));
}

struct zf_member_port *zf_merge_arrival(const struct zf_manager *manager,
                                        const struct zf_write_msg *envelope)
{
    const struct zf_member *carrier =
        zf_member_at(manager, zf_gcid(envelope->carrier_sid, envelope->header.scid));

    if (!carrier || !zf_member_explores(carrier) || envelope->iface >= carrier->iface_count)
        return NULL;
    return carrier->ports[envelope->iface];
}

const char *zf_merge_refusal_text(unsigned reason)
{
    static const char *const texts[] = {
        [ZF_MERGE_UNKNOWN_ENCLOSURE] =
            "the fabric manager's file does not have this enclosure; apply one that does",
        [ZF_MERGE_NOT_ADMITTED] =
            "the fabric manager does not admit this enclosure; remove its 'admit: false'",
        [ZF_MERGE_WRONG_LOCAL_UUID] = "the local manager's MGR-UUID is not the one that the fabric "
                                      "manager expects; run both from one file",
        [ZF_MERGE_WRONG_FABRIC_UUID] = "the fabric manager's MGR-UUID is not the one that the "
                                       "local manager yields to; correct or remove its 'joins'",
        [ZF_MERGE_OTHER_MEMBERS] = "the managers' files differ in what is in the enclosure, or "
                                   "what is hidden; apply one file on both nodes",
        [ZF_MERGE_TWO_LOCALS] = "two local managers have met, and neither yields; link each "
                                "enclosure to a fabric that has 'manager: primary'",
        [ZF_MERGE_OTHER_VERSION] =
            "the managers speak different versions of the protocol; run one release on both nodes",
        [ZF_MERGE_NO_CIDS] =
            "the fabric has too few CIDs left for the enclosure; move it to another subnet",
        [ZF_MERGE_HIDDEN_IN_THE_WAY] = "a hidden member stands between the fabric and the visible "
                                       "ones; make it visible, or link the fabric to one of those",
    };

    return reason < ZF_COUNT(texts) && texts[reason]
               ? texts[reason]
               : "the other manager refuses, for a reason that this release does not know";
}

void zf_merge_note_refusal(struct zf_member_port *port, const char *bridge,
                           enum zf_merge_reason reason)
{
    struct zf_manager *manager = port->owner->manager;
    const char *text = zf_merge_refusal_text(reason);

    if (port->border.refusal == reason)
        return;
    port->border.refusal = reason;
    zf_log(ZF_LOG_WARNING, "manager: %s.%u: %s", port->owner->name, port->number, text);
    zf_journal_add(manager,
                   &(struct zf_journal_entry){manager->now, port->owner->name, port->number,
                                              "merge-refused", "manager", text},
                   false);
    zf_audit(ZF_AUDIT(REFUSAL, "merge", .component = port->owner->name, .peer = bridge,
                      .actor = manager->self->name),
             "at interface %u: %s", port->number, text);
}
