/*
 * What a local manager says. Each message carries its whole state, so one that is lost, repeated
 * or late costs only time. It answers a hello and never an offer, or the two would talk for ever.
 */
#include "control/manager/graph.h"
#include "control/manager/local_private.h"
#include "control/manager/member.h"
#include "dataplane/wire/write_msg.h"

static uint64_t serial_at(const struct zf_local *local, uint32_t number)
{
    return local->given.components[zf_local_enclosure(local)->members[number]].serial;
}

static struct zf_merge_message describe(const struct zf_local *local, enum zf_merge_reason refusal)
{
    const struct zf_policy_enclosure *enclosure = zf_local_enclosure(local);
    struct zf_merge_message message = {
        .type = local->state == ZF_LOCAL_ALONE ? ZF_MERGE_REQUEST : ZF_MERGE_JOINED,
        .reason = refusal,
        .serial = local->manager->self->serial,
        .roster = enclosure->roster,
        .revision = local->followed,
    };

    if (refusal)
        message.type = ZF_MERGE_REFUSE;
    for (uint32_t i = 0; local->terms.count && i < enclosure->member_count; i++)
        message.cids[message.cid_count++] = zf_terms_cid(&local->terms, serial_at(local, i));
    return message;
}

static bool is_unrefused(const struct zf_member_port *port)
{
    return !port->border.refusal;
}

static void announce_over(struct zf_member_port *port, void *context)
{
    struct zf_local *local = context;

    if (port->border.calls >= ZF_URGENT_CALLS)
        zf_border_reclaim(port);

    bool refuses = port->border.refusal == ZF_MERGE_WRONG_FABRIC_UUID ||
                   port->border.refusal == ZF_MERGE_HIDDEN_IN_THE_WAY;
    struct zf_merge_message message = describe(local, refuses ? port->border.refusal : 0);
    struct zf_address way = zf_port_address(port);
    zf_merge_send(local->manager, &way, &message, NULL);
}

uint64_t zf_local_announce(struct zf_local *local)
{
    return zf_ways_call(local->manager, is_unrefused, announce_over, local);
}

/*
 * Whether a fabric manager that came in at `entry` would reach all that it must: a visible bridge.
 */
static bool is_open_from(const struct zf_member *entry)
{
    const struct zf_member *self = entry->manager->self;
    const struct zf_member *queue[ZF_POLICY_ENCLOSED_MAX] = {entry};
    uint64_t seen = UINT64_C(1) << entry->index % ZF_POLICY_ENCLOSED_MAX;

    if (zf_member_is_hidden(entry) || zf_member_is_hidden(self))
        return !zf_member_is_hidden(entry);
    for (size_t next = 0, count = 1; next < count; next++) {
        for (size_t i = 0; i < queue[next]->iface_count; i++) {
            const struct zf_member_port *far = queue[next]->ports[i]->peer;

            if (!far || !zf_member_enclosure(far->owner) || zf_member_is_hidden(far->owner) ||
                (seen >> far->owner->index & 1))
                continue;
            seen |= UINT64_C(1) << far->owner->index;
            queue[count++] = far->owner;
        }
    }
    return seen >> self->index & 1;
}

static enum zf_merge_reason judge(const struct zf_local *local, const struct zf_member_port *port,
                                  const struct zf_merge_message *heard)
{
    if (heard->version != ZF_MERGE_VERSION)
        return ZF_MERGE_OTHER_VERSION;
    if (heard->from_local)
        return ZF_MERGE_TWO_LOCALS;
    if (memcmp(heard->mgr_uuid, zf_local_enclosure(local)->fabric_uuid, ZF_UUID_BYTES) != 0)
        return ZF_MERGE_WRONG_FABRIC_UUID;
    if (port && !zf_border_faces_member(port) && !is_open_from(port->owner))
        return ZF_MERGE_HIDDEN_IN_THE_WAY;
    return ZF_MERGE_NO_REASON;
}

static bool is_fresh_answer(const struct zf_local *local, const struct zf_merge_message *heard)
{
    return heard->echo_life == local->manager->channel.epoch &&
           heard->echo_number > local->answered;
}

static void consider_offer(struct zf_local *local, const struct zf_merge_message *offer)
{
    const struct zf_policy_enclosure *enclosure = zf_local_enclosure(local);
    struct zf_terms terms = {offer->cid_count, .revision = offer->revision};

    if (!is_fresh_answer(local, offer) || offer->serial != local->manager->self->serial ||
        offer->roster != enclosure->roster || offer->cid_count != enclosure->member_count)
        return;
    for (uint32_t i = 0; i < terms.count; i++) {
        if (!offer->cids[i])
            return;
        terms.serials[i] = serial_at(local, i);
        terms.cids[i] = offer->cids[i];
    }
    local->answered = offer->echo_number;
    zf_local_take_offer(local, &terms);
}

/* Only a manager that is alone has the whole picture that this needs, or a use for it. */
static struct zf_member_port *border_of(const struct zf_local *local,
                                        const struct zf_write_msg *envelope)
{
    struct zf_member_port *port = zf_merge_arrival(local->manager, envelope);

    return local->state == ZF_LOCAL_ALONE && port && port->border.kind == ZF_BORDER_OUTER ? port
                                                                                          : NULL;
}

/* `port` may be NULL. */
static void note_verdict(struct zf_local *local, struct zf_member_port *port,
                         enum zf_merge_reason reason)
{
    if (!port)
        return;
    local->manager->ways.due = 0;
    port->border.calls = 0;
    if (reason)
        zf_merge_note_refusal(port, local->manager->self->name, reason);
    else
        port->border.refusal = ZF_MERGE_NO_REASON;
}

static bool is_listening(const struct zf_local *local, const struct zf_merge_message *heard)
{
    if (memcmp(heard->mgr_uuid, local->given.mgr_uuid, ZF_UUID_BYTES) == 0)
        return false;
    return local->state == ZF_LOCAL_ALONE ||
           (!heard->from_local &&
            (local->state == ZF_LOCAL_WAITING || local->state == ZF_LOCAL_JOINED));
}

bool zf_local_hear(struct zf_local *local, uint32_t iface, const uint8_t *packet, size_t size,
                   uint64_t now)
{
    struct zf_write_msg envelope;
    struct zf_merge_message heard;

    if (!zf_write_msg_parse(packet, size, &envelope) ||
        !zf_merge_decode(envelope.payload, envelope.size, &heard) || !is_listening(local, &heard))
        return false;

    struct zf_member_port *port = border_of(local, &envelope);
    enum zf_merge_reason reason = judge(local, port, &heard);
    struct zf_address back = {iface, envelope.header.scid, .dr_iface = envelope.iface,
                              .deadline = ZF_DEADLINE_MAX, .directed = true};
    local->manager->now = now;
    if (!reason)
        local->heard_at = now;
    if (heard.type == ZF_MERGE_REFUSE) {
        if (is_fresh_answer(local, &heard) && heard.reason)
            note_verdict(local, port, heard.reason);
        return true;
    }
    if (reason || heard.type == ZF_MERGE_OFFER)
        note_verdict(local, port, reason);
    if (reason || heard.type == ZF_MERGE_HELLO) {
        struct zf_merge_message answer = describe(local, reason);

        zf_merge_send(local->manager, &back, &answer, &heard);
    } else if (heard.type == ZF_MERGE_OFFER && (port || local->state != ZF_LOCAL_ALONE)) {
        consider_offer(local, &heard);
    }
    return true;
}
