/* Interfaces that a running component has gained: Core.MaxInterface grows, and so does the list. */
#include "control/manager/growth.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

/* In the member's `cursor`. */
enum progress {
    NOTHING_ASKED,
    POINTER_READ,
    INTERFACE_READ,
    FREE_POINTERS_READ,
    HEADERS_READ,
    SWITCH_READ,
};

void zf_ports_recount(struct zf_member *member)
{
    member->cursor = NOTHING_ASKED;
    if (member->phase == ZF_UP && !member->external)
        zf_structure_read(member, member->parts[ZF_PART_CORE], ZF_CORE_MaxInterface,
                          ZF_CORE_MaxInterface);
}

static void read_pointer(struct zf_member *member, struct zf_member_port *last)
{
    zf_structure_read(member, &last->iface, ZF_IFACE_NextInterfacePTR, ZF_IFACE_NextInterfacePTR);
    if (member->parts[ZF_PART_DEST])
        zf_structure_read(member, member->parts[ZF_PART_DEST], ZF_DEST_RITSize, ZF_DEST_RITSize);
}

static void read_interface(struct zf_member *member, const struct zf_member_port *last)
{
    struct zf_structure *iface = &zf_member_port(member, member->iface_count)->iface;

    zf_structure_fetch(member, iface, &last->iface, ZF_IFACE_NextInterfacePTR,
                       zf_iface_bytes(member));
}

enum zf_outcome zf_ports_discover(struct zf_member *member)
{
    struct zf_member_port *last = member->ports[member->iface_count - 1];
    size_t stated = ZF_MIN(zf_core_get(member, ZF_CORE_MaxInterface),
                           UINT64_C(1) << ZF_FIELD_WIDTH(ZF_IFACE_InterfaceID));

    if (member->phase != ZF_UP || member->iface_count >= stated)
        return ZF_NEXT;
    if (member->cursor == NOTHING_ASKED) {
        read_pointer(member, last);
        member->cursor = POINTER_READ;
        return ZF_AGAIN;
    }
    if (member->cursor == POINTER_READ) {
        read_interface(member, last);
        member->cursor = INTERFACE_READ;
        return ZF_AGAIN;
    }

    const struct zf_member_port *port = member->ports[member->iface_count];
    if (zf_port_get(port, ZF_HEADER_Type) != ZF_IFACE_TYPE ||
        zf_port_get(port, ZF_IFACE_InterfaceID) != port->number)
        return zf_member_fail(
            member, "%s now, but the list ends with interface %u: %s",
            zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_MaxInterface).text, last->number,
            zf_register_text(&last->iface, ZF_IFACE_NextInterfacePTR).text);
    member->cursor = POINTER_READ;
    if (++member->iface_count == stated)
        zf_rit_write(member);
    return ZF_AGAIN;
}

/* False if it has none. Its interfaces have grown longer too, by the fields for relaying. */
static bool read_switch(struct zf_member *member)
{
    const struct zf_structure *core = member->parts[ZF_PART_CORE];
    size_t found = 0;

    while (zf_field_get(member->headers[found], ZF_HEADER_Type) != ZF_SWITCH_TYPE)
        if (++found == ZF_CORE_FREE_POINTERS)
            return false;
    if (!zf_structure_follow(member, core, zf_core_free_pointers[found], ZF_LAYOUT_SWITCH))
        return false;
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_structure *iface = &member->ports[i]->iface;

        zf_batch_read(&member->manager->channel, &member->work, iface->pointer, iface->address,
                      iface->bytes, ZF_IFACE_BYTES);
    }
    return true;
}

/* The interfaces that are in use stay enabled, so their traffic carries on. */
static void start_switch(struct zf_member *member)
{
    member->parts[ZF_PART_SWITCH] = member->structures[member->structure_count - 1];
    member->lprt_columns = zf_part_get(member, ZF_PART_SWITCH, ZF_SWITCH_MaxRoutes);
    for (size_t i = 0; i < member->iface_count; i++)
        if (member->ports[i]->enabled)
            zf_port_start_relay(member->ports[i]);
    zf_structure_update(member, member->parts[ZF_PART_SWITCH],
                        ZF_SETTINGS({ZF_SWITCH_SwitchOpCTL_PktRelayEnb, 1}));
    member->manager->scrub_due |= !member->pristine || member->exposed;
}

enum zf_outcome zf_switch_discover(struct zf_member *member)
{
    if (member->cursor == NOTHING_ASKED || member->parts[ZF_PART_SWITCH])
        return ZF_NEXT;
    switch (member->cursor) {
    case FREE_POINTERS_READ:
        zf_headers_read(member);
        member->cursor = HEADERS_READ;
        return ZF_AGAIN;
    case HEADERS_READ:
        member->cursor = SWITCH_READ;
        return read_switch(member) ? ZF_AGAIN : ZF_NEXT;
    case SWITCH_READ:
        start_switch(member);
        return ZF_NEXT;
    default:
        for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++)
            zf_structure_read(member, member->parts[ZF_PART_CORE], zf_core_free_pointers[i],
                              zf_core_free_pointers[i]);
        member->cursor = FREE_POINTERS_READ;
        return ZF_AGAIN;
    }
}
