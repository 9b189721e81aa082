/*
 * A member's Precision Time job. With an order it writes what is planned. Without, as when the
 * member begins, it reads what its structures hold, so that clocks which run are left running.
 */
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"
#include "control/manager/timekeeping.h"

enum {
    MOST_SETTINGS = 9
};

/* Those of one write, in the order of their fields. */
struct settings {
    struct zf_field_setting items[MOST_SETTINGS];
    size_t count;
};

#define SETTINGS(...)                                                             \
    (struct settings)                                                             \
    {                                                                             \
        {__VA_ARGS__}, ZF_COUNT(((const struct zf_field_setting[]){__VA_ARGS__})) \
    }

typedef struct settings settings_for(const struct zf_member *member,
                                     const struct zf_time_slot *slot);

/* One write, so that a running requester never sees one's CID with another's interface. */
static struct settings whom_to_ask(ZF_UNUSED const struct zf_member *member,
                                   const struct zf_time_slot *slot)
{
    const struct zf_time_duty *duty = &slot->duty;

    if (!duty->requests && !duty->has_source)
        return (struct settings){0};
    return SETTINGS({ZF_PT_GTCCID, zf_gcid_cid(duty->gtc)}, {ZF_PT_GTCSID, zf_gcid_sid(duty->gtc)},
                    {ZF_PT_PTRspCID, duty->primary.cid}, {ZF_PT_PTRspSID, duty->primary.sid},
                    {ZF_PT_AltPTRspCID, duty->alternate.cid},
                    {ZF_PT_AltPTRspSID, duty->alternate.sid}, {ZF_PT_PTDGranularity, 1},
                    {ZF_PT_PTDIface, duty->primary.iface},
                    {ZF_PT_AltPTDIface, duty->alternate.iface});
}

/* Revision 1.1e's structure ends before PTRT. */
static struct settings how_often(ZF_UNUSED const struct zf_member *member,
                                 const struct zf_time_slot *slot)
{
    if (!slot->duty.interval || zf_pointer_get(slot->bytes, ZF_HEADER_Size) < ZF_PT_BYTES)
        return (struct settings){0};
    return SETTINGS({ZF_PT_PTRT, slot->duty.interval});
}

static bool is_abroad(const struct zf_member *member, const struct zf_time_responder *responder)
{
    return responder->iface != ZF_PT_NO_IFACE && responder->sid != member->sid;
}

static struct settings enables(const struct zf_member *member, const struct zf_time_slot *slot)
{
    const struct zf_time_duty *duty = &slot->duty;

    if (!duty->requests && !duty->has_source)
        return (struct settings){0};
    return SETTINGS({ZF_PT_PTCTL_PTReqEnb, duty->requests}, {ZF_PT_PTCTL_PTRspEnb, duty->responds},
                    {ZF_PT_PTCTL_PTGTCEnb, duty->has_source},
                    {ZF_PT_PTCTL_PTDGranUnit, duty->picoseconds},
                    {ZF_PT_PTCTL_GTCSIDEnb, zf_has_subnets(member->manager)},
                    {ZF_PT_PTCTL_PTRspSIDEnb, is_abroad(member, &duty->primary)},
                    {ZF_PT_PTCTL_AltPTRspSIDEnb, is_abroad(member, &duty->alternate)});
}

static struct settings disables(ZF_UNUSED const struct zf_member *member,
                                const struct zf_time_slot *slot)
{
    if (!slot->forgets)
        return (struct settings){0};
    return SETTINGS({ZF_PT_PTCTL_PTReqEnb, 0}, {ZF_PT_PTCTL_PTRspEnb, 0},
                    {ZF_PT_PTCTL_PTGTCEnb, 0});
}

static bool passes_time(const struct zf_member_port *port)
{
    return zf_port_get(port, ZF_IFACE_ICAP1Control_PrecisionTimeEnb);
}

bool zf_time_needs_writing(const struct zf_member *member)
{
    static settings_for *const writes[] = {disables, whom_to_ask, how_often, enables};
    const struct zf_member_time *time = member->time;
    bool differs = time->doubted;

    for (size_t i = 0; i < member->iface_count; i++)
        differs |= member->ports[i]->carries_time != passes_time(member->ports[i]);
    for (const struct zf_time_slot *slot = time->slots; slot < time->slots + time->slot_count;
         slot++) {
        for (size_t i = 0; i < ZF_COUNT(writes); i++) {
            struct settings wanted = writes[i](member, slot);

            for (size_t j = 0; j < wanted.count; j++)
                differs |=
                    zf_field_get(slot->bytes, wanted.items[j].field) != wanted.items[j].value;
        }
    }
    return differs;
}

/* Reading */

/* An earlier manager's file may have had domains, where this one's has none. */
static bool is_concerned(const struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;
    bool concerned = policy->time_domain_count || member->time;

    for (size_t i = 0; !concerned && i < member->iface_count; i++)
        concerned = passes_time(member->ports[i]);
    return concerned && member->managed && policy->stance == ZF_STANCE_FABRIC;
}

static enum zf_outcome begin(struct zf_member *member)
{
    if (!is_concerned(member))
        return zf_job_end(member);
    if (!member->time)
        member->time = zf_alloc(1, sizeof(*member->time));

    struct zf_member_time *time = member->time;
    member->manager->has_time = true;
    time->ordered &= zf_time_of(member) != NULL;
    if (time->ordered)
        return ZF_NEXT;
    time->doubted = zf_time_of(member) != NULL;
    time->known = false;
    time->slot_count = 0;
    return ZF_NEXT;
}

static enum zf_outcome find_first(struct zf_member *member)
{
    return member->time->ordered || !zf_core_get(member, ZF_CORE_CAP1_PrecisionTimeSup)
               ? ZF_NEXT
               : zf_optional_fetch(member, ZF_LAYOUT_PT);
}

/* Its address is 0 at the end of the chain. */
static struct zf_structure next_in_chain(const struct zf_member *member)
{
    const struct zf_member_time *time = member->time;
    const struct zf_structure *first = zf_optional(member, ZF_LAYOUT_PT, 0);

    if (!time->slot_count)
        return first ? *first : (struct zf_structure){0};

    const struct zf_structure *last = &time->slots[time->slot_count - 1].structure;
    struct zf_structure next = {zf_pointer_get(last->bytes, ZF_PT_NextPTPTR), NULL, ZF_LAYOUT_PT,
                                zf_pointer_label(last, ZF_PT_NextPTPTR)};
    for (unsigned i = 0; i < time->slot_count; i++)
        if (time->slots[i].structure.address == next.address)
            next.address = 0;
    return next;
}

static bool ends_astray(const struct zf_member_time *time)
{
    return time->slot_count && zf_field_get(time->slots[time->slot_count - 1].bytes,
                                            ZF_HEADER_Type) != zf_layouts[ZF_LAYOUT_PT].type;
}

static enum zf_outcome read_chain(struct zf_member *member)
{
    struct zf_member_time *time = member->time;

    if (time->ordered)
        return ZF_NEXT;

    struct zf_structure next = next_in_chain(member);
    if (next.address && time->slot_count < ZF_PT_STRUCTURES && !ends_astray(time)) {
        struct zf_time_slot *slot = &time->slots[time->slot_count++];

        slot->structure = next;
        slot->structure.bytes = slot->bytes;
        zf_batch_read(&member->manager->channel, &member->work, next.pointer, next.address,
                      slot->bytes, ZF_PT_BYTES);
        return ZF_AGAIN;
    }
    time->slot_count -= ends_astray(time);
    time->known = true;
    time->life = member->life;
    zf_time_touch(member->manager);
    return zf_job_end(member);
}

/* Writing. MasterTime is left alone: a grandmaster has a source of its own. */

static enum zf_outcome write_each(struct zf_member *member, settings_for *choose)
{
    struct zf_member_time *time = member->time;

    for (unsigned i = 0; i < time->slot_count; i++) {
        struct settings settings = choose(member, &time->slots[i]);

        zf_structure_update(member, &time->slots[i].structure, settings.items, settings.count);
    }
    return ZF_NEXT;
}

static enum zf_outcome stop_clocks(struct zf_member *member)
{
    return write_each(member, disables);
}

static enum zf_outcome set_interfaces(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];
        struct zf_field_setting enable = {ZF_IFACE_ICAP1Control_PrecisionTimeEnb,
                                          port->carries_time};

        if (member->time->doubted && port->up && port->carries_time == passes_time(port))
            zf_structure_write(member, &port->iface, &enable, 1);
        zf_structure_update(member, &port->iface, &enable, 1);
    }
    return ZF_NEXT;
}

static enum zf_outcome point(struct zf_member *member)
{
    write_each(member, whom_to_ask);
    return write_each(member, how_often);
}

static enum zf_outcome start_clocks(struct zf_member *member)
{
    return write_each(member, enables);
}

static enum zf_outcome conclude(struct zf_member *member)
{
    member->time->ordered = member->time->doubted = false;
    return ZF_NEXT;
}

zf_step *const zf_time_steps[] = {
    begin, find_first, read_chain, stop_clocks, set_interfaces, point, start_clocks, conclude, NULL,
};
