#include "control/node/board.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/layout/banks.h"
#include "control/space/banks.h"
#include "control/space/map.h"
#include "dataplane/endpoint/banks.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/engine/purge.h"
#include "dataplane/wire/p2p.h"

/* Only a bridge that is cut off from a home needs so long. */
#define LINES_PATIENCE ZF_SECOND

_Static_assert(ZF_TOPOLOGY_MAX_CHAIN == ZF_P2P_RESPONDERS &&
                   ZF_TOPOLOGY_MAX_MEMORY_BANKS == ZF_P2P_BANKS &&
                   ZF_TOPOLOGY_MAX_BRIDGE_BANKS == ZF_REQUESTER_BANKS_MAX,
               "a component has room for all that the file may give it");

struct board {
    const struct zf_topology *topology;
    const struct zf_component_spec *spec;
    struct zf_space *space;
    uint32_t index;
    uint64_t now;
};

/* Writes back only the bytes that hold the field, and only if it differs. */
static void set_field(const struct board *board, uint64_t structure, zf_control_field field,
                      uint64_t value)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES] = {0};
    unsigned at = ZF_FIELD_BYTE(field);
    unsigned size = ZF_FIELD_SPAN(field);

    zf_space_read(board->space, structure + at, bytes + at, size);
    if (zf_field_get(bytes, field) == value)
        return;
    zf_field_set(bytes, field, value);
    zf_space_write(board->space, structure + at, bytes + at, size, board->now);
}

static uint64_t get_field(const struct board *board, uint64_t structure, zf_control_field field)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES] = {0};

    zf_space_read(board->space, structure, bytes, ZF_FIELD_BYTE(field) + sizeof(uint64_t));
    return zf_field_get(bytes, field);
}

static bool has_direct_link(const struct board *board, uint32_t interface)
{
    uint32_t link = zf_topology_link_at(board->topology, board->index, interface);

    return link != ZF_NONE && zf_link_is_direct(&board->topology->links[link]);
}

/* One that the file no longer has on such a link is left for a manager to find. */
static void set_up_iface(const struct board *board, uint32_t number)
{
    uint64_t iface = ZF_AT_IFACE + (uint64_t)number * ZF_IFACE_STRIDE;
    bool direct = has_direct_link(board, number);

    if (!direct &&
        get_field(board, iface, ZF_IFACE_ICAP1Control_OpClassSelect) != ZF_OPCLASS_SELECT_P2P64)
        return;
    set_field(board, iface, ZF_IFACE_ICAP1Control_OpClassSelect,
              direct ? ZF_OPCLASS_SELECT_P2P64 : 0);
    set_field(board, iface, ZF_IFACE_ICAP1Control_PeerNonceValidationEnb, 0);
    set_field(board, iface, ZF_IFACE_IControl_AutoStop, 0);
    set_field(board, iface, ZF_IFACE_IControl_IfaceEnb, direct);
    set_field(board, ZF_AT_ISTATS + (uint64_t)number * ZF_IFACE_STRIDE,
              ZF_ISTATS_IStatControl_StatsEnb, 1);
}

static unsigned protocol_of(const struct zf_bank_spec *bank)
{
    return bank->region->coherent ? ZF_PROTOCOL_P2P_COHERENCY : ZF_PROTOCOL_P2P_CORE;
}

static void describe_range(const struct board *board, const struct zf_bank_spec *bank,
                           bool writable, uint8_t *entry)
{
    const struct zf_region_spec *region = bank->region;
    const struct zf_component_spec *memory = &board->topology->components[region->memory];
    struct zf_direct_way way = {0};

    zf_topology_direct_way(board->topology, board->index, region->memory, &way);
    zf_field_set(entry, ZF_REQUESTER_BANK_Protocol, protocol_of(bank));
    zf_field_set(entry, ZF_REQUESTER_BANK_Writable, writable);
    zf_field_set(entry, ZF_REQUESTER_BANK_Persistent, memory->file != NULL);
    zf_field_set(entry, ZF_REQUESTER_BANK_Iface, way.bridge_interface);
    zf_field_set(entry, ZF_REQUESTER_BANK_Responder, memory->responder);
    zf_field_set(entry, ZF_REQUESTER_BANK_Bank, bank->number);
    zf_field_set(entry, ZF_REQUESTER_BANK_Address, bank->address);
    zf_field_set(entry, ZF_REQUESTER_BANK_Length, region->size);
    memcpy(entry + ZF_FIELD_BYTE(ZF_REQUESTER_BANK_Name), region->name, strlen(region->name));
    memcpy(entry + ZF_FIELD_BYTE(ZF_REQUESTER_BANK_Memory), memory->name, strlen(memory->name));
}

/* Rows move when one is added, so all are in force while they are written: none is ever absent. */
static void set_up_bridge(const struct board *board)
{
    uint8_t table[ZF_REQUESTER_BANKS_MAX][ZF_REQUESTER_BANK_BYTES] = {0};
    unsigned former = get_field(board, ZF_AT_BANKS, ZF_REQUESTER_BANKS_Count), count = 0;

    for (uint32_t i = 0; i < board->topology->bank_count; i++) {
        const struct zf_bank_spec *bank = &board->topology->banks[i];
        const struct zf_grant_spec *grant = zf_region_grant(bank->region, board->index);

        if (grant)
            describe_range(board, bank, grant->writable, table[count++]);
    }

    unsigned rows = ZF_MIN(ZF_MAX(former, count), (unsigned)ZF_REQUESTER_BANKS_MAX);
    set_field(board, ZF_AT_BANKS, ZF_REQUESTER_BANKS_Count, rows);
    zf_space_write(board->space, ZF_AT_BANK_TABLE, table, ZF_MAX(rows, 1U) * sizeof(*table),
                   board->now);
    set_field(board, ZF_AT_BANKS, ZF_REQUESTER_BANKS_Count, count);
}

static void describe_bank(const struct board *board, const struct zf_bank_spec *bank,
                          uint8_t *entry)
{
    const struct zf_region_spec *region = bank->region;
    uint32_t users[2] = {0}; /* by `writable` */

    for (uint32_t i = 0; i < region->grant_count; i++) {
        struct zf_direct_way way;

        if (zf_topology_direct_way(board->topology, region->grants[i].component, board->index,
                                   &way))
            users[region->grants[i].writable] |= 1U << way.memory_interface;
    }
    zf_field_set(entry, ZF_RESPONDER_BANK_Protocol, protocol_of(bank));
    zf_field_set(entry, ZF_RESPONDER_BANK_Readers, users[false]);
    zf_field_set(entry, ZF_RESPONDER_BANK_Writers, users[true]);
    zf_field_set(entry, ZF_RESPONDER_BANK_MediaOffset, bank->media_offset);
    zf_field_set(entry, ZF_RESPONDER_BANK_Length, region->size);
}

static void set_up_memory(const struct board *board)
{
    uint8_t table[ZF_P2P_BANKS][ZF_RESPONDER_BANK_BYTES] = {0};

    for (uint32_t i = 0; i < board->topology->bank_count; i++) {
        const struct zf_bank_spec *bank = &board->topology->banks[i];

        if (bank->region->memory == board->index)
            describe_bank(board, bank, table[bank->number]);
    }
    set_field(board, ZF_AT_BANKS, ZF_RESPONDER_BANKS_Responder, board->spec->responder);
    zf_space_write(board->space, ZF_AT_BANK_TABLE, table, sizeof(table), board->now);
    set_field(board, ZF_AT_CORE, ZF_CORE_CAP1Control_InbandMgmtDisable, 1);
    set_field(board, ZF_AT_CORE, ZF_CORE_CAP1Control_NextHdrEnb, 1);
    set_field(board, ZF_AT_CORE, ZF_CORE_CControl_ComponentEnb, 1);
}

static void set_up(struct zf_resident *resident, uint64_t now)
{
    const struct zf_topology *topology = resident->fabric->topology;
    struct board board = {topology, &topology->components[resident->index], resident->hosted.space,
                          resident->index, now};

    for (uint32_t i = 0; i < board.spec->interfaces; i++)
        if (has_direct_link(&board, i))
            zf_space_fit_banks(board.space);
    if (!zf_space_has_banks(board.space) || zf_space_state(board.space) == ZF_CSTATE_DOWN)
        return;
    resident->board_incarnation = zf_space_describe(board.space, 0).incarnation;
    set_field(&board, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledP2P64OpCodeSet,
              get_field(&board, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_SupportedP2P64OpCodeSet));
    if (board.spec->direct)
        set_up_memory(&board);
    else
        set_up_bridge(&board);
    for (uint32_t i = 0; i < resident->iface_count; i++)
        set_up_iface(&board, i);
}

void zf_boards_set_up(struct zf_fabric *fabric, uint64_t now)
{
    for (uint32_t i = 0; i < fabric->topology->component_count; i++) {
        struct zf_resident *resident = &fabric->residents[i];

        if (resident->hosted.bridge || resident->memory)
            set_up(resident, now);
    }
}

void zf_board_notice_reset(struct zf_resident *resident, uint64_t now)
{
    const struct zf_space *space = resident->hosted.space;

    if (zf_space_has_banks(space) &&
        resident->board_incarnation != zf_space_describe(space, 0).incarnation)
        set_up(resident, now);
}

static bool has_new_neighbour(const struct zf_topology_changes *changes, uint32_t memory,
                              uint32_t interface)
{
    uint32_t former = changes->components.predecessor[memory];
    if (former == ZF_NONE)
        return false;

    const struct zf_link_end *before = zf_topology_chain_head(changes->from, former, interface);
    const struct zf_link_end *after = zf_topology_chain_head(changes->to, memory, interface);
    return after && (!before || before->interface != after->interface ||
                     changes->components.successor[before->component] != after->component);
}

/*
 * A memory knows a requester by its interface, so another's requests would look like repeats. Those
 * of the former that are on their way go first, or its worker would remember them anew.
 */
static void forget_former_neighbours(const struct zf_fabric *fabric,
                                     const struct zf_topology_changes *changes)
{
    struct zf_link_end *ends = NULL;
    size_t count = 0;

    for (uint32_t memory = 0; memory < changes->to->component_count; memory++) {
        const struct zf_component_spec *spec = &changes->to->components[memory];

        for (uint32_t i = 0; spec->direct && i < spec->interfaces; i++)
            if (fabric->residents[memory].memory && has_new_neighbour(changes, memory, i))
                *ZF_APPEND(ends, count) = (struct zf_link_end){.component = memory, .interface = i};
    }
    if (!count)
        return;

    uint32_t *ifaces = zf_alloc(count, sizeof(*ifaces));
    for (size_t i = 0; i < count; i++)
        ifaces[i] = zf_fabric_iface(fabric, &ends[i]);

    struct zf_purge *purge = zf_purge_begin(fabric->engine, ifaces, count);
    for (size_t i = 0; i < count; i++)
        zf_memory_forget_neighbour(fabric->residents[ends[i].component].memory, ends[i].interface);
    zf_purge_end(purge);
    free(ifaces);
    free(ends);
}

void zf_boards_follow_change(const struct zf_fabric *fabric,
                             const struct zf_topology_changes *changes)
{
    forget_former_neighbours(fabric, changes);
    /* What a media file holds is erased when its region is discarded. */
    for (uint32_t i = 0; i < changes->to->bank_count; i++) {
        const struct zf_bank_spec *bank = &changes->to->banks[i];
        struct zf_memory *memory = fabric->residents[bank->region->memory].memory;

        if (memory && !zf_memory_disk(memory) &&
            !zf_topology_find_bank(changes->from, bank->region->name))
            zf_memory_erase_part(memory, bank->media_offset,
                                 ZF_ROUND_UP(bank->region->size, ZF_REGION_UNIT));
    }
}

void zf_boards_list_stored(const struct zf_fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->topology->bank_count; i++) {
        const struct zf_region_spec *region = fabric->topology->banks[i].region;
        const struct zf_resident *resident = &fabric->residents[region->memory];
        struct board board = {.space = resident->hosted.space, .now = fabric->now};
        struct zf_directory_entry entry = {.size = region->size, .persistent = true};
        uint8_t bytes[ZF_REGION_ENTRY_BYTES];

        if (!resident->memory || !zf_memory_disk(resident->memory))
            continue;
        memcpy(entry.name, region->name, strlen(region->name));
        zf_directory_entry_encode(&entry, bytes);
        zf_space_write(board.space, ZF_AT_REGIONS, bytes, sizeof(bytes), board.now);
        set_field(&board, ZF_AT_DIRECTORY, ZF_DIRECTORY_Count, 1);
    }
}

void zf_fabric_await_lines(const struct zf_fabric *fabric)
{
    uint64_t deadline = zf_now() + LINES_PATIENCE;

    for (uint32_t i = 0; i < fabric->topology->component_count; i++) {
        const struct zf_bridge *bridge = fabric->residents[i].hosted.bridge;

        while (bridge && zf_bridge_owes_lines(bridge) && zf_now() < deadline)
            zf_sleep(ZF_MILLISECOND);
    }
}
