/* docs/opcodes.md, against the reference list and against what components advertise and serve. */
#include <stdlib.h>

#include "dataplane/endpoint/service.h"
#include "dataplane/wire/kinds.h"
#include "tests/unit/space/rig.h"

enum {
    OPCODES = 155
};

struct entry {
    char name[48], class[16], number[8], implemented[8], layout[8];
    unsigned ocl, opcode;
};

static struct entry entries[OPCODES];

static void read_table(void)
{
    FILE *file = fopen(zf_test_source_path("docs/opcodes.md"), "r");
    unsigned count = 0;

    ck_assert_ptr_nonnull(file);
    for (char line[512]; fgets(line, sizeof(line), file);) {
        struct entry entry;
        char reason[16];

        if (strncmp(line, "| `", 3) != 0)
            continue;
        ck_assert_msg(sscanf(line, "| `%47[^`]` | %15s | %7s | %7s | %7s | %15[^|]", entry.name,
                             entry.class, entry.number, entry.implemented, entry.layout,
                             reason) == 6,
                      "a column is missing in %s", line);
        entry.ocl =
            strcmp(entry.class, "implicit") == 0 ? ZF_OCL_P2P64 : strtoul(entry.class, NULL, 0);
        entry.opcode = strtoul(entry.number, NULL, 0);
        ck_assert_uint_lt(count, OPCODES);
        entries[count++] = entry;
    }
    ck_assert_uint_eq(count, OPCODES);
    fclose(file);
}

ZF_TEST(the_table_has_the_rows_of_the_reference)
{
    FILE *file = zf_test_open_shared("genz/opcodes.tsv");
    char line[128], ours[128];

    if (!file)
        return;
    read_table();
    ck_assert(fgets(line, sizeof(line), file));
    for (unsigned i = 0; i < OPCODES; i++) {
        const struct entry *entry = &entries[i];

        snprintf(ours, sizeof(ours), "%s\t%s\t%s\t%s\n", entry->name, entry->class, entry->number,
                 strcmp(entry->layout, "public") == 0 ? "public" : "none");
        ck_assert_pstr_eq(ours, fgets(line, sizeof(line), file));
    }
    ck_assert(!fgets(line, sizeof(line), file));
    fclose(file);
}

static bool is_in_repertoire(const struct entry *entry, unsigned actors, bool responder)
{
    return zf_repertoire_of(actors, entry->ocl, responder) >> entry->opcode & 1;
}

static bool bridge_supports(zf_control_field field, unsigned opcode)
{
    return rig_get(BRIDGE, ZF_AT_OPCODE_TABLE, field) >> 2 * opcode & ZF_OPCODE_ROLE_BOTH;
}

static bool is_implemented(const struct entry *entry, const uint8_t *packet)
{
    const unsigned anyone = ZF_BY_BRIDGE | ZF_BY_MEMORY | ZF_BY_ROUTER_NEAR | ZF_BY_ROUTER_FAR;

    switch (entry->ocl) {
    case ZF_OCL_CONTROL:
        /* A manager's messages are its software's affair, so no component advertises them. */
        return entry->opcode == ZF_OP_UNREL_WRITE_MSG ||
               bridge_supports(ZF_OPCODE_TABLE_SupportedControlOpCodeSet, entry->opcode);
    case ZF_OCL_DR:
        return bridge_supports(ZF_OPCODE_TABLE_SupportedDROpCodeSet, entry->opcode);
    case ZF_OCL_MULTICAST:
        return bridge_supports(ZF_OPCODE_TABLE_SupportedMulticastOpCodeSet, entry->opcode);
    default:
        return zf_packet_is_timed(packet) || is_in_repertoire(entry, anyone, true);
    }
}

static void check_services(const struct entry *entry, const uint8_t *packet)
{
    bool plain = entry->ocl == ZF_OCL_CORE64 && zf_opcode_is_access(entry->opcode);

    ck_assert_msg(is_in_repertoire(entry, ZF_BY_MEMORY, true) ==
                      (plain || zf_memory_service_for(packet)),
                  "a memory must serve %s if, and only if, it advertises it", entry->name);
    ck_assert_msg(is_in_repertoire(entry, ZF_BY_BRIDGE, true) == !!zf_bridge_service_for(packet),
                  "a bridge must serve %s if, and only if, it advertises it", entry->name);
}

ZF_TEST(the_table_says_what_is_advertised_served_and_decoded)
{
    read_table();
    rig_start(false);
    for (const struct entry *entry = entries; entry < entries + OPCODES; entry++) {
        const struct zf_wire_kind *kind = zf_wire_kind_find(entry->ocl, entry->opcode);
        const char *layout = kind && kind->project_defined ? "own" : "public";
        uint8_t packet[ZF_PACKET_MIN] = {0};

        zf_header_store(packet, sizeof(packet),
                        &(struct zf_header){.ocl = entry->ocl, .opcode = entry->opcode}, 0);

        bool implemented = is_implemented(entry, packet);
        ck_assert_pstr_eq(entry->name, zf_opcode_name(entry->ocl, entry->opcode));
        ck_assert_msg(strcmp(entry->implemented, implemented ? "yes" : "no") == 0 &&
                          strcmp(entry->layout, kind ? layout : "none") == 0,
                      "the row of %s in docs/opcodes.md is out of date", entry->name);
        ck_assert_msg(kind || !implemented, "%s has no layout in wire/kinds.c", entry->name);
        if (zf_packet_is_request(packet))
            check_services(entry, packet);
    }
    rig_stop();
}
