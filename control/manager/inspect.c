/* Reads a member's structures by following pointers from Core, and believes none too readily. */
#include <inttypes.h>

#include "control/layout/directory.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"

enum {
    STRUCTURES_MAX = 64,
    IFACES_MAX = 4096,
    VERSION_MAX = 1, /* of a structure; a later one may be laid out otherwise */
};

struct zf_structure *zf_structure_add(struct zf_member *member, enum zf_layout_id layout,
                                      uint64_t address)
{
    struct zf_structure *structure = zf_alloc(1, sizeof(*structure));

    structure->address = address;
    structure->layout = layout;
    structure->bytes = zf_alloc(1, zf_layouts[layout].bytes);
    *ZF_APPEND(member->structures, member->structure_count) = structure;
    return structure;
}

void zf_structure_fetch(struct zf_member *member, struct zf_structure *structure,
                        const struct zf_structure *owner, zf_control_field pointer, size_t size)
{
    structure->address = zf_pointer_get(owner->bytes, pointer);
    structure->pointer = zf_pointer_label(owner, pointer);
    zf_batch_read(&member->manager->channel, &member->work, structure->pointer, structure->address,
                  structure->bytes, size);
}

struct zf_structure *zf_structure_follow(struct zf_member *member, const struct zf_structure *owner,
                                         zf_control_field pointer, enum zf_layout_id layout)
{
    if (!owner || !zf_pointer_get(owner->bytes, pointer))
        return NULL;

    struct zf_structure *structure = zf_structure_add(member, layout, 0);
    zf_structure_fetch(member, structure, owner, pointer,
                       layout == ZF_LAYOUT_OPCODE_TABLE ? ZF_OPCODE_TABLE_HEAD_BYTES
                                                        : zf_layouts[layout].bytes);
    return structure;
}

/* Either the register is wrong or the pointer that led to it, so both are named. */
static bool disbelieve(struct zf_member *member, const struct zf_structure *structure,
                       zf_control_field field, const char *relation, unsigned expected)
{
    struct zf_label_text found = zf_register_text(structure, field);

    if (structure->pointer.pointer)
        zf_member_fail(member, "%s, but should be %s%u; %s, which leads to 0x%" PRIx64, found.text,
                       relation, expected, zf_pointer_text(structure->pointer).text,
                       structure->address);
    else
        zf_member_fail(member, "%s, but should be %s%u", found.text, relation, expected);
    return false;
}

static bool check_header(struct zf_member *member, const struct zf_structure *structure,
                         unsigned least_bytes)
{
    unsigned type = zf_layouts[structure->layout].type;
    unsigned least_size = ZF_ROUND_UP(least_bytes, ZF_POINTER_UNIT) / ZF_POINTER_UNIT;

    if (type == ZF_NO_TYPE)
        return true;
    if (zf_field_get(structure->bytes, ZF_HEADER_Type) != type)
        return disbelieve(member, structure, ZF_HEADER_Type, "", type);
    if (zf_field_get(structure->bytes, ZF_HEADER_Vers) > VERSION_MAX)
        return disbelieve(member, structure, ZF_HEADER_Vers, "at most ", VERSION_MAX);
    return zf_field_get(structure->bytes, ZF_HEADER_Size) >= least_size ||
           disbelieve(member, structure, ZF_HEADER_Size, "at least ", least_size);
}

static enum zf_outcome read_core(struct zf_member *member)
{
    if (member->unread)
        zf_batch_read(&member->manager->channel, &member->work, (struct zf_label){.table = "Core"},
                      0, member->parts[ZF_PART_CORE]->bytes, ZF_CORE_BYTES);
    return ZF_NEXT;
}

void zf_headers_read(struct zf_member *member)
{
    const struct zf_structure *core = member->parts[ZF_PART_CORE];

    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++) {
        struct zf_label label = zf_pointer_label(core, zf_core_free_pointers[i]);
        uint64_t address = zf_pointer_get(core->bytes, label.field);

        if (address)
            zf_batch_read(&member->manager->channel, &member->work, label, address,
                          member->headers[i], ZF_HEADER_BYTES);
    }
}

static enum zf_outcome follow_core(struct zf_member *member)
{
    const struct zf_structure *core = member->parts[ZF_PART_CORE];

    if ((member->unread && !zf_member_admit(member)) || !check_header(member, core, ZF_CORE_BYTES))
        return ZF_STOPPED;
    member->step = ZF_STEP_INSPECT;
    member->parts[ZF_PART_DEST] =
        zf_structure_follow(member, core, ZF_CORE_CompDestPTR, ZF_LAYOUT_DEST);
    member->parts[ZF_PART_SIGNAL] =
        zf_structure_follow(member, core, ZF_CORE_CompErrSigPTR, ZF_LAYOUT_SIGNAL);
    member->parts[ZF_PART_OPCODE_SET] =
        zf_structure_follow(member, core, ZF_CORE_OpcodeSetPTR, ZF_LAYOUT_OPCODE_SET);

    memset(member->headers, 0, sizeof(member->headers));
    zf_headers_read(member);
    return ZF_NEXT;
}

static enum zf_outcome follow_free_pointers(struct zf_member *member)
{
    static const enum zf_layout_id wanted[] = {ZF_LAYOUT_SWITCH, ZF_LAYOUT_PA, ZF_LAYOUT_PAGE_GRID,
                                               ZF_LAYOUT_DIRECTORY};

    for (size_t i = 0; i < member->structure_count; i++)
        if (!check_header(member, member->structures[i],
                          zf_layouts[member->structures[i]->layout].bytes))
            return ZF_STOPPED;
    member->cursor = member->structure_count;
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        for (size_t j = 0; j < ZF_COUNT(wanted); j++)
            if (zf_field_get(member->headers[i], ZF_HEADER_Type) == zf_layouts[wanted[j]].type)
                zf_structure_follow(member, member->parts[ZF_PART_CORE], zf_core_free_pointers[i],
                                    wanted[j]);
    member->parts[ZF_PART_OPCODE_TABLE] =
        zf_structure_follow(member, member->parts[ZF_PART_OPCODE_SET], ZF_OPCODE_SET_OpCodeSetPTR,
                            ZF_LAYOUT_OPCODE_TABLE);
    return ZF_NEXT;
}

/* ZF_PART_COUNT for one that plays no part. */
static enum zf_part part_of(const struct zf_structure *structure)
{
    switch (structure->layout) {
    case ZF_LAYOUT_SWITCH:
        return ZF_PART_SWITCH;
    case ZF_LAYOUT_PA:
        return ZF_PART_PA;
    case ZF_LAYOUT_PAGE_GRID:
        return zf_field_get(structure->bytes, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType) ==
                       ZF_ZMMU_TYPE_REQUESTER
                   ? ZF_PART_REQUESTER_GRID
                   : ZF_PART_RESPONDER_GRID;
    case ZF_LAYOUT_DIRECTORY:
        return zf_is_directory(structure->bytes) ? ZF_PART_DIRECTORY : ZF_PART_COUNT;
    default:
        return ZF_PART_COUNT;
    }
}

/* Sorts the structures that were last read, and follows the chain of page grids from them. */
static enum zf_outcome sort_structures(struct zf_member *member)
{
    size_t end = member->structure_count;

    if (end > STRUCTURES_MAX)
        return zf_member_fail(member, "the chain of page grids never ends: %s",
                              zf_pointer_text(member->structures[end - 1]->pointer).text);
    for (; member->cursor < end; member->cursor++) {
        struct zf_structure *structure = member->structures[member->cursor];
        enum zf_part part = part_of(structure);

        if (part == ZF_PART_COUNT)
            continue;
        if (!check_header(member, structure, zf_layouts[structure->layout].bytes))
            return ZF_STOPPED;
        if (!member->parts[part])
            member->parts[part] = structure;
        if (structure->layout == ZF_LAYOUT_PAGE_GRID)
            zf_structure_follow(member, structure, ZF_PAGE_GRID_NextCompPGPTR, ZF_LAYOUT_PAGE_GRID);
    }
    return member->structure_count > end ? ZF_AGAIN : ZF_NEXT;
}

unsigned zf_iface_bytes(const struct zf_member *member)
{
    return member->parts[ZF_PART_SWITCH] ? ZF_IFACE_BYTES : ZF_IFACE_SHORT_BYTES;
}

static bool check_interface(struct zf_member *member, const struct zf_member_port *port)
{
    return check_header(member, &port->iface, zf_iface_bytes(member)) &&
           (zf_port_get(port, ZF_IFACE_InterfaceID) == port->number ||
            disbelieve(member, &port->iface, ZF_IFACE_InterfaceID, "", port->number));
}

static struct zf_label_text stated_interfaces(const struct zf_member *member)
{
    return zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_MaxInterface);
}

/* Interfaces are a linked list, which ends at MaxInterface or, where that is 0, by itself. */
static enum zf_outcome follow_interfaces(struct zf_member *member)
{
    const struct zf_member_port *last =
        member->iface_count ? member->ports[member->iface_count - 1] : NULL;
    const struct zf_structure *owner = last ? &last->iface : member->parts[ZF_PART_CORE];
    zf_control_field pointer = last ? ZF_IFACE_NextInterfacePTR : ZF_CORE_Interface0PTR;
    size_t stated = zf_core_get(member, ZF_CORE_MaxInterface);

    if (last && !check_interface(member, last))
        return ZF_STOPPED;
    if (member->iface_count == (stated ? stated : IFACES_MAX))
        return ZF_NEXT;
    if (zf_pointer_get(owner->bytes, pointer)) {
        zf_structure_fetch(member, &zf_member_port(member, member->iface_count++)->iface, owner,
                           pointer, zf_iface_bytes(member));
        return ZF_AGAIN;
    }
    if (!last)
        return zf_member_fail(member, "%s, so it has no interface",
                              zf_register_text(owner, pointer).text);
    if (stated)
        return zf_member_fail(member, "%s, but the list ends with interface %u: %s",
                              stated_interfaces(member).text, last->number,
                              zf_register_text(owner, pointer).text);
    return ZF_NEXT;
}

/* The interface that best fits the far end of a link, going by what its own Peer State says. */
static struct zf_member_port *likeliest_end(const struct zf_member *member,
                                            const struct zf_member_port *far)
{
    struct zf_member_port *best = member->ports[0];
    int best_score = -1;

    for (size_t i = 0; i < member->iface_count; i++) {
        const struct zf_member_port *port = member->ports[i];
        int score = zf_port_get(port, ZF_IFACE_IStatus_IState) != ZF_ISTATE_DOWN;

        if (zf_port_get(port, ZF_IFACE_PeerState_PeerCIDValid) &&
            zf_port_get(port, ZF_IFACE_PeerCID) == far->owner->cid)
            score += 2 + (zf_port_get(port, ZF_IFACE_PeerInterfaceID) == far->number);
        if (score > best_score) {
            best = member->ports[i];
            best_score = score;
        }
    }
    return best;
}

static enum zf_outcome settle_interfaces(struct zf_member *member)
{
    struct zf_member_port *far = member->uplink ? member->uplink->peer : NULL;

    member->highest_vc = 0;
    for (size_t i = 0; i < member->iface_count; i++) {
        unsigned vc = zf_port_get(member->ports[i], ZF_IFACE_HVS);

        member->highest_vc = ZF_MAX(member->highest_vc, vc);
    }
    if (far && member->port_guessed)
        zf_link_make(far, likeliest_end(member, far));
    member->port_guessed = false;
    for (size_t i = member->iface_count; i < member->port_count; i++)
        if (member->ports[i]->peer)
            return zf_member_fail(member,
                                  "%s is linked to its interface %zu, but it has only %zu: %s",
                                  member->ports[i]->peer->owner->name, i, member->iface_count,
                                  stated_interfaces(member).text);
    return ZF_NEXT;
}

static bool check_table(struct zf_member *member, const struct zf_structure *owner,
                        zf_control_field pointer, const char *sizes)
{
    uint64_t limit = zf_core_get(member, ZF_CORE_MaxCTL);
    struct zf_table_shape shape;

    if (!owner || !zf_pointer_get(owner->bytes, pointer))
        return true;

    uint64_t address = zf_table_find(member, owner, pointer, &shape);
    if (!address || shape.entry_bytes % 4 != 0) {
        zf_member_fail(member, "%s, and the table there has an impossible size: see %s",
                       zf_register_text(owner, pointer).text, sizes);
        return false;
    }
    /* MaxCTL may be the size of Control Space or its last address. */
    if (limit && address + shape.rows * shape.columns * shape.entry_bytes > limit + 1) {
        zf_member_fail(member,
                       "%s, and by %s the table there has %" PRIu64
                       " bytes, which pass the end of Control Space: %s",
                       zf_register_text(owner, pointer).text, sizes,
                       (uint64_t)shape.rows * shape.columns * shape.entry_bytes,
                       zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_MaxCTL).text);
        return false;
    }
    return true;
}

static const struct kept_table {
    enum zf_table_id id;
    enum zf_part owner;
    zf_control_field pointer;
    bool resets_to_zero;
    const char *sizes;
} kept_tables[] = {
    {ZF_TABLE_SSDT, ZF_PART_DEST, ZF_DEST_SSDTPTR, true, "SSDTSize and MaxRoutes"},
    {ZF_TABLE_MSDT, ZF_PART_DEST, ZF_DEST_MSDTPTR, true, "MSDTSize and MaxRoutes"},
    {ZF_TABLE_MSAP, ZF_PART_PA, ZF_PA_MSAPPTR, false, "MSAPSz and PACAP1"},
    {ZF_TABLE_SSAP, ZF_PART_PA, ZF_PA_SSAPPTR, false, "SSAPSz and PACAP1"},
    {ZF_TABLE_RESPONDER_PTES, ZF_PART_RESPONDER_GRID, ZF_PAGE_GRID_PTEBasePTR, true,
     "PTETableSz, PTESz and PTEATTRl"},
    {ZF_TABLE_RESPONDER_GRIDS, ZF_PART_RESPONDER_GRID, ZF_PAGE_GRID_PGBasePTR, true, "PGTableSz"},
    {ZF_TABLE_REQUESTER_PTES, ZF_PART_REQUESTER_GRID, ZF_PAGE_GRID_PTEBasePTR, true,
     "PTETableSz, PTESz and PTEATTRl"},
    {ZF_TABLE_REQUESTER_GRIDS, ZF_PART_REQUESTER_GRID, ZF_PAGE_GRID_PGBasePTR, true, "PGTableSz"},
    {ZF_TABLE_DIRECTORY, ZF_PART_DIRECTORY, ZF_DIRECTORY_TablePTR, true, "Capacity and EntrySize"},
};

static void bind_table(struct zf_member *member, const struct kept_table *table)
{
    struct zf_table_shape shape = {0};
    uint64_t address = zf_table_find(member, member->parts[table->owner], table->pointer, &shape);

    bool kept = table->id == ZF_TABLE_DIRECTORY &&
                zf_part_get(member, ZF_PART_DIRECTORY, ZF_DIRECTORY_Count);

    zf_shadow_bind(&member->tables[table->id], shape.name, address,
                   shape.rows * shape.columns * shape.entry_bytes,
                   member->pristine && table->resets_to_zero && !kept);
    if (table->id == ZF_TABLE_SSDT)
        member->ssdt_columns = shape.columns;
    if (table->id == ZF_TABLE_SSAP)
        member->ssap = shape.packed;
}

static enum zf_outcome bind_tables(struct zf_member *member)
{
    const struct zf_structure *signal = member->parts[ZF_PART_SIGNAL];

    for (size_t i = 0; i < ZF_COUNT(kept_tables); i++) {
        if (!check_table(member, member->parts[kept_tables[i].owner], kept_tables[i].pointer,
                         kept_tables[i].sizes))
            return ZF_STOPPED;
        bind_table(member, &kept_tables[i]);
    }
    for (size_t i = 0; member->parts[ZF_PART_SWITCH] && i < member->iface_count; i++)
        if (!check_table(member, &member->ports[i]->iface, ZF_IFACE_LPRTPTR,
                         "ComponentSwitch.LPRTSize and MaxRoutes") ||
            !check_table(member, &member->ports[i]->iface, ZF_IFACE_MPRTPTR,
                         "ComponentSwitch.MPRTSize and MaxRoutes"))
            return ZF_STOPPED;
    if (member->sid != member->manager->self->sid && !zf_core_get(member, ZF_CORE_CAP1_SubnetSup))
        return zf_member_fail(
            member, "%s, so it cannot be managed from another subnet; give it 'subnet: %u'",
            zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_CAP1_SubnetSup).text,
            member->manager->self->sid);
    member->lprt_columns = zf_part_get(member, ZF_PART_SWITCH, ZF_SWITCH_MaxRoutes);
    zf_shadow_bind(&member->tables[ZF_TABLE_DEADLINES], "the deadlines in Core", 0, ZF_CORE_BYTES,
                   false);
    zf_shadow_bind(&member->tables[ZF_TABLE_EVENT_PATH], "ComponentErrorSignal.MgmtIface0",
                   signal ? signal->address : 0, signal ? ZF_SIGNAL_BYTES : 0, false);
    return ZF_NEXT;
}

zf_step *const zf_inspect_steps[] = {
    read_core,       follow_core,       follow_free_pointers,
    sort_structures, follow_interfaces, settle_interfaces,
    bind_tables,     zf_router_inspect, NULL,
};
