/* Interfaces that a running component has gained: Core.MaxInterface grows, and so does the list. */
#include "control/manager/model.h"

/* In the member's `cursor`. */
enum progress {
    NOTHING_ASKED,
    POINTER_READ,
    INTERFACE_READ,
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

    iface->address = zf_pointer_get(last->iface.bytes, ZF_IFACE_NextInterfacePTR);
    iface->pointer = zf_pointer_label(&last->iface, ZF_IFACE_NextInterfacePTR);
    zf_batch_read(&member->manager->channel, &member->work, iface->pointer, iface->address,
                  iface->bytes,
                  member->parts[ZF_PART_SWITCH] ? ZF_IFACE_BYTES : ZF_IFACE_SHORT_BYTES);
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
