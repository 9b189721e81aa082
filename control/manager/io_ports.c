/* The steps of a survey that read an IO unit's port GUIDs. */
#include <stdlib.h>

#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/registers.h"

static bool is_io(const struct zf_member *member)
{
    return zf_core_get(member, ZF_CORE_BaseCClass) == ZF_BASE_CLASS_IO;
}

static struct zf_structure *structure_of(const struct zf_member *member)
{
    return zf_optional_find(member, ZF_LAYOUT_IO_UNIT, zf_is_io_unit);
}

static unsigned port_count(const struct zf_member *member)
{
    const struct zf_structure *structure = is_io(member) ? structure_of(member) : NULL;

    return structure ? zf_io_unit_port_count(structure->bytes) : 0;
}

enum zf_outcome zf_io_ports_find(struct zf_member *member)
{
    if (!is_io(member))
        return ZF_NEXT;
    if (zf_optional_fetch(member, ZF_LAYOUT_IO_UNIT) == ZF_AGAIN)
        return ZF_AGAIN;
    if (structure_of(member))
        zf_structure_read(member, structure_of(member), ZF_IO_UNIT_PortPTR, ZF_IO_UNIT_PortCount);
    return ZF_NEXT;
}

enum zf_outcome zf_io_ports_read(struct zf_member *member)
{
    size_t size = (size_t)port_count(member) * ZF_IO_PORT_BYTES;

    if (size)
        zf_batch_read(&member->manager->channel, &member->work,
                      (struct zf_label){.table = "IOPorts"},
                      zf_pointer_get(structure_of(member)->bytes, ZF_IO_UNIT_PortPTR),
                      zf_member_buffer(member, size), size);
    return ZF_NEXT;
}

/* Only now, so that no query sees half a table. */
enum zf_outcome zf_io_ports_keep(struct zf_member *member)
{
    struct zf_io_ports *ports = &member->io_ports;

    free(ports->entries);
    *ports = (struct zf_io_ports){.count = port_count(member)};
    if (ports->count)
        ports->entries = memcpy(zf_alloc(ports->count, ZF_IO_PORT_BYTES), member->buffer,
                                (size_t)ports->count * ZF_IO_PORT_BYTES);
    return ZF_NEXT;
}
