/*
 * The fabric manager's side of a merge. It answers each message of a local manager from what it
 * knows now, and takes a component only for its sticky bit, so it has nothing to lose in a restart.
 */
#include "base/audit.h"
#include "base/random.h"
#include "control/manager/cids.h"
#include "control/manager/graph.h"
#include "control/manager/local.h"
#include "control/manager/member.h"
#include "dataplane/wire/write_msg.h"

/* What a local manager said holds for this long. */
#define TALK_LIFETIME (4 * ZF_CALL_INTERVAL)

static struct zf_member *member_of(const struct zf_manager *manager,
                                   const struct zf_policy_enclosure *enclosure, uint32_t number)
{
    return manager->members.items[enclosure->members[number]];
}

static uint64_t digest_member(uint64_t digest, const struct zf_member *member)
{
    digest = zf_mix64(digest + member->cid);
    if (member->phase != ZF_UP)
        return digest;
    digest = zf_mix64(digest + member->life);
    for (size_t i = 0; i < member->iface_count; i++)
        digest =
            zf_mix64(digest + 2ULL * member->ports[i]->border.findings + member->ports[i]->enabled);
    for (size_t i = 0; i < member->served.count; i++) {
        const struct zf_managed_region *region = zf_served_region(member, i);

        digest = zf_mix64(digest + ((uint64_t)region->ro_rkey << 32 | region->rw_rkey));
        digest = zf_mix64(digest + region->address + region->policy->size);
    }
    for (size_t i = 0; i < member->granted.count; i++)
        digest =
            zf_mix64(digest + member->granted.items[i].address + member->granted.items[i].size);
    return digest;
}

/* Whatever the local manager's share depends on, or may have been erased by, changes it. */
static void revise(struct zf_manager *manager, const struct zf_policy_enclosure *enclosure)
{
    struct zf_member *bridge = manager->members.items[enclosure->bridge];
    uint64_t digest = manager->channel.epoch;
    bool has_visible = false;
    bool has_any = false;

    for (uint32_t i = 0; i < enclosure->member_count; i++) {
        struct zf_member *member = member_of(manager, enclosure, i);

        digest = digest_member(digest, member);
        has_visible |= !zf_member_is_hidden(member);
        has_any |= member->phase == ZF_UP;
        if (member->phase == ZF_UP && zf_enclosed_lacks_guest(member))
            zf_member_schedule(member, ZF_JOB_SURVEY);
    }
    bridge->enclosed.talk.revision =
        zf_member_is_hidden(bridge) || bridge->phase == ZF_UP ? digest | 1 : 0;
    if (has_visible && !has_any)
        bridge->enclosed.talk.merged = false;
}

static bool is_current(const struct zf_member *bridge)
{
    const struct zf_talk *talk = &bridge->enclosed.talk;

    return talk->heard_at && bridge->manager->now - talk->heard_at < TALK_LIFETIME;
}

static bool is_merged(const struct zf_member *bridge)
{
    const struct zf_talk *talk = &bridge->enclosed.talk;

    return is_current(bridge) && talk->type == ZF_MERGE_JOINED && !talk->refusal &&
           talk->revision && talk->followed == talk->revision;
}

static bool is_urgent(const struct zf_member_port *port)
{
    const struct zf_member *bridge =
        zf_member_by_serial(port->owner->manager, port->border.speaker);

    return !port->border.refusal && !(bridge && is_merged(bridge));
}

static void say_hello(struct zf_member_port *port, void *manager)
{
    struct zf_address way = zf_port_address(port);

    zf_merge_send(manager, &way, &(struct zf_merge_message){.type = ZF_MERGE_HELLO}, NULL);
}

uint64_t zf_merging_run(struct zf_manager *manager)
{
    if (manager->policy.stance != ZF_STANCE_FABRIC || !manager->policy.enclosure_count)
        return ZF_NEVER;
    if (zf_ways_review(manager))
        for (uint32_t i = 0; i < manager->policy.enclosure_count; i++)
            revise(manager, &manager->policy.enclosures[i]);
    return zf_ways_call(manager, is_urgent, say_hello, manager);
}

/* Those of a local manager that has joined come first, so that its hidden members keep theirs. */
static bool set_cids_aside(struct zf_manager *manager, const struct zf_policy_enclosure *enclosure,
                           const struct zf_merge_message *heard, struct zf_merge_message *offer)
{
    for (uint32_t i = 0; i < heard->cid_count && i < enclosure->member_count; i++)
        if (heard->cids[i] && !member_of(manager, enclosure, i)->cid_fixed)
            zf_cids_assign(member_of(manager, enclosure, i), true, heard->cids[i]);
    for (uint32_t i = 0; i < enclosure->member_count; i++) {
        struct zf_member *member = member_of(manager, enclosure, i);

        if (!member->cid_fixed && !zf_cids_assign(member, false, 0))
            return false;
        offer->cids[offer->cid_count++] = member->cid;
        if (!member->cid)
            return false;
    }
    return true;
}

static enum zf_merge_reason judge(const struct zf_member *bridge,
                                  const struct zf_merge_message *heard)
{
    if (heard->version != ZF_MERGE_VERSION)
        return ZF_MERGE_OTHER_VERSION;
    if (!bridge)
        return ZF_MERGE_UNKNOWN_ENCLOSURE;

    const struct zf_policy_enclosure *enclosure = zf_member_enclosure(bridge);
    if (memcmp(heard->mgr_uuid, enclosure->mgr_uuid, ZF_UUID_BYTES) != 0)
        return ZF_MERGE_WRONG_LOCAL_UUID;
    if (!enclosure->admitted && heard->type != ZF_MERGE_JOINED)
        return ZF_MERGE_NOT_ADMITTED;
    return heard->roster == enclosure->roster ? ZF_MERGE_NO_REASON : ZF_MERGE_OTHER_MEMBERS;
}

static struct zf_member *find_bridge(const struct zf_manager *manager, uint64_t serial)
{
    struct zf_member *member = zf_member_by_serial(manager, serial);
    const struct zf_policy_enclosure *enclosure = member ? zf_member_enclosure(member) : NULL;

    return enclosure && enclosure->bridge == member->index ? member : NULL;
}

/* Of one that the file lacks, `show discovery` has only the interface to show. */
static void note_refusal(struct zf_member_port *port, const struct zf_member *bridge,
                         enum zf_merge_reason reason)
{
    if (!bridge && port->border.refusal != reason) {
        zf_text_replace(&port->trouble_name,
                        zf_format("peer of %s.%u", port->owner->name, port->number));
        zf_text_replace(&port->trouble, zf_strdup(zf_merge_refusal_text(reason)));
        port->owner->manager->stirred = true;
    }
    zf_merge_note_refusal(port, bridge ? bridge->name : NULL, reason);
}

static void note_acceptance(struct zf_member_port *port)
{
    if (port->border.refusal && port->trouble) {
        zf_text_replace(&port->trouble, NULL);
        port->owner->manager->stirred = true;
    }
    port->border.refusal = ZF_MERGE_NO_REASON;
}

/* A hidden member that refused a probe before it had its CID was fenced as a stranger. */
static void review_fences(struct zf_manager *manager, const struct zf_policy_enclosure *enclosure)
{
    for (uint32_t i = 0; i < enclosure->member_count; i++) {
        struct zf_member *member = member_of(manager, enclosure, i);

        for (size_t j = 0; member->phase == ZF_UP && j < member->iface_count; j++)
            if (member->ports[j]->border.kind == ZF_BORDER_OUTER)
                zf_member_schedule(member, ZF_JOB_SURVEY);
    }
}

static void note_talk(struct zf_member *bridge, const struct zf_merge_message *heard,
                      enum zf_merge_reason reason)
{
    struct zf_manager *manager = bridge->manager;
    struct zf_talk *talk = &bridge->enclosed.talk;

    talk->type = heard->type;
    talk->refusal = reason;
    talk->life = heard->life;
    talk->number = heard->number;
    talk->heard_at = manager->now;
    if (heard->revision && heard->revision != talk->followed)
        review_fences(manager, zf_member_enclosure(bridge));
    talk->followed = heard->revision;
    talk->merged &= heard->type == ZF_MERGE_JOINED;
    if (talk->merged || !is_merged(bridge))
        return;
    talk->merged = true;
    zf_manager_record(manager, manager->now, bridge->name, "merged",
                      "the visible members of its enclosure are in the fabric");
    zf_audit(ZF_AUDIT(OWNERSHIP, "merge", .component = bridge->name, .actor = manager->self->name),
             "the visible members of its enclosure are in the fabric");
}

static void answer(struct zf_member_port *port, struct zf_member *bridge,
                   const struct zf_merge_message *heard)
{
    struct zf_manager *manager = port->owner->manager;
    struct zf_merge_message reply = {.type = ZF_MERGE_OFFER, .serial = heard->serial};
    struct zf_address way = zf_port_address(port);
    bool refused = heard->type == ZF_MERGE_REFUSE;

    reply.reason = refused ? heard->reason : judge(bridge, heard);
    if (!reply.reason && !set_cids_aside(manager, zf_member_enclosure(bridge), heard, &reply))
        reply.reason = ZF_MERGE_NO_CIDS;
    if (reply.reason) {
        reply.type = ZF_MERGE_REFUSE;
        reply.cid_count = 0;
        note_refusal(port, bridge, reply.reason);
    } else {
        reply.roster = heard->roster;
        reply.revision = zf_manager_settled(manager) ? bridge->enclosed.talk.revision : 0;
        note_acceptance(port);
    }
    if (bridge)
        note_talk(bridge, heard, reply.reason);
    /* No event says that a hidden neighbour has taken its new CID without a reset. */
    if (!reply.reason && heard->type == ZF_MERGE_JOINED && port->border.kind == ZF_BORDER_OUTER &&
        zf_member_enclosure(port->owner) == zf_member_enclosure(bridge))
        zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    if (!refused)
        zf_merge_send(manager, &way, &reply, heard);
}

static bool is_meant(const struct zf_merge_message *heard)
{
    return heard->from_local &&
           (heard->type == ZF_MERGE_REFUSE
                ? heard->reason != ZF_MERGE_NO_REASON
                : heard->type == ZF_MERGE_REQUEST || heard->type == ZF_MERGE_JOINED ||
                      heard->version != ZF_MERGE_VERSION);
}

bool zf_manager_hear(struct zf_manager *manager, const uint8_t *packet, size_t size, uint64_t now)
{
    struct zf_write_msg envelope;
    struct zf_merge_message heard;

    if (!zf_write_msg_parse(packet, size, &envelope) ||
        !zf_merge_decode(envelope.payload, envelope.size, &heard) || !is_meant(&heard))
        return false;

    struct zf_member_port *port = zf_merge_arrival(manager, &envelope);
    struct zf_member *bridge = find_bridge(manager, heard.serial);
    /* No member of the fabric speaks for an enclosure, but for the local manager's own bridge. */
    if (!port || (port->peer ? port->peer->owner != bridge : !port->border.kind && !port->trouble))
        return false;
    if (bridge && heard.life == bridge->enclosed.talk.life &&
        heard.number <= bridge->enclosed.talk.number)
        return false;
    manager->now = now;
    manager->ways.due = 0;
    port->border.speaker = heard.serial;
    port->border.calls = 0;
    answer(port, bridge, &heard);
    return true;
}

bool zf_manager_is_merging(const struct zf_manager *manager)
{
    return manager->policy.enclosure_count && manager->ways.calling;
}

struct zf_merge_status zf_manager_merge_status(const struct zf_manager *manager, uint32_t bridge)
{
    const struct zf_member *member = manager->members.items[bridge];
    unsigned refusal = is_current(member) ? member->enclosed.talk.refusal : ZF_MERGE_NO_REASON;

    return (struct zf_merge_status){is_merged(member),
                                    refusal ? zf_merge_refusal_text(refusal) : NULL};
}
