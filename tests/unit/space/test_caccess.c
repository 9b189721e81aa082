/* C-Access and the further OpCode Sets, as an outside manager would use them: by the pointers. */
#include "control/layout/caccess.h"
#include "control/layout/dump.h"
#include "control/space/declared.h"
#include "tests/unit/space/rig.h"

enum {
    GUEST_CID = 9,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
    REFUSED = ZF_REASON_INV_ACC_PERM,
};

static uint64_t follow(uint64_t structure, zf_control_field pointer)
{
    return rig_get(SWITCH, structure, pointer) * ZF_POINTER_UNIT;
}

static struct zf_caccess_pages pages_of(uint64_t structure)
{
    uint8_t bytes[ZF_CACCESS_BYTES];

    zf_space_read(rig.parts[SWITCH].space, structure, bytes, sizeof(bytes));
    return zf_caccess_pages(bytes);
}

static void as_manager(uint64_t address, uint64_t value, unsigned size)
{
    ck_assert_int_eq(rig_execute(SWITCH, 0, rig_write(SWITCH_CID, address, value, size)), 0);
}

#define FOR_EACH_CACCESS                                                \
    for (uint64_t structure = follow(0, ZF_CORE_CAccessPTR); structure; \
         structure = follow(structure, ZF_CACCESS_NextCAccessPTR))

static uint64_t both(uint32_t ro_key, uint32_t rw_key)
{
    return (uint64_t)rw_key << 32 | ro_key;
}

static void set_keys(uint64_t address, uint32_t ro_key, uint32_t rw_key)
{
    FOR_EACH_CACCESS
    {
        struct zf_caccess_pages pages = pages_of(structure);
        uint64_t page = (address - pages.base) / pages.size;

        if (page < pages.count)
            as_manager(follow(structure, ZF_CACCESS_CAccessRKeyPTR) + 8 * page,
                       both(ro_key, rw_key), 8);
    }
}

/* As Zephyr does: every page gets the no-access key, and then the keys are enabled. */
static void start_guarded(void)
{
    rig_start(false);
    as_manager(ZF_FIELD_BYTE(ZF_CORE_CompNonce), 1, 8);
    rig_set(SWITCH, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, 1);
    FOR_EACH_CACCESS
    {
        for (uint64_t page = 0; page < pages_of(structure).count; page++)
            as_manager(follow(structure, ZF_CACCESS_CAccessRKeyPTR) + 8 * page,
                       both(ZF_RKEY_NO_ACCESS, ZF_RKEY_NO_ACCESS), 8);
        as_manager(structure + ZF_FIELD_BYTE(ZF_CACCESS_CAccessCTL), 1, 1);
    }
}

static int as_guest(struct zf_control_request request, uint32_t key)
{
    request.header.scid = GUEST_CID;
    request.rkey = key;
    request.has_rkey = key != ZF_RKEY_DEFAULT;
    memset(request.mgr_uuid, 0, sizeof(request.mgr_uuid));
    return rig_execute(SWITCH, 0, request);
}

static int guest_reads(uint64_t address, uint32_t key)
{
    return as_guest(rig_read(SWITCH_CID, address, 4), key);
}

static int guest_writes(uint64_t address, uint32_t key)
{
    return as_guest(rig_write(SWITCH_CID, address, 0x100, 4), key);
}

ZF_TEST(after_zephyrs_sequence_only_the_manager_has_access)
{
    uint64_t end = 0;

    start_guarded();
    FOR_EACH_CACCESS
    {
        ck_assert_uint_eq(pages_of(structure).base, end);
        ck_assert_int_eq(rig_execute(SWITCH, 0, rig_read(SWITCH_CID, end, 4)), 0);
        ck_assert_int_eq(guest_reads(end, ZF_RKEY_DEFAULT), REFUSED);
        ck_assert_int_eq(guest_reads(end, ZF_RKEY_NO_ACCESS), REFUSED);
        end += pages_of(structure).count * pages_of(structure).size;
    }
    ck_assert_uint_eq(end, rig_get(SWITCH, 0, ZF_CORE_MaxCTL));
    rig_stop();
}

static const struct {
    uint64_t address, size;
} samples[] = {{ZF_AT_DEST, 4 * ZF_KIB},
               {ZF_AT_SSDT, 64 * ZF_KIB},
               {ZF_AT_LPRT, ZF_MIB},
               {ZF_AT_MPRT, 32 * ZF_MIB}};

ZF_TEST_LOOP(a_key_opens_exactly_its_page_of_each_size, ZF_COUNT(samples))
{
    uint64_t start = samples[_i].address, end = start + samples[_i].size;

    start_guarded();
    set_keys(start, RO_KEY, RW_KEY);
    ck_assert_int_eq(guest_reads(start, RO_KEY), 0);
    ck_assert_int_eq(guest_reads(end - 4, RW_KEY), 0);
    ck_assert_int_eq(guest_writes(end - 4, RW_KEY), 0);
    ck_assert_int_eq(guest_writes(start, RO_KEY), REFUSED);
    ck_assert_int_eq(rig.drop, ZF_DROP_BAD_RKEY);
    ck_assert_int_eq(guest_reads(start, ZF_RKEY_DEFAULT), REFUSED);
    ck_assert_int_eq(guest_reads(start - 1, RW_KEY), REFUSED);
    ck_assert_int_eq(guest_writes(end - 3, RW_KEY), REFUSED);

    set_keys(start, ZF_RKEY_DEFAULT, RW_KEY);
    ck_assert_int_eq(guest_reads(start, ZF_RKEY_DEFAULT), 0);
    ck_assert_int_eq(guest_writes(start, ZF_RKEY_DEFAULT), REFUSED);
    set_keys(start, ZF_RKEY_NO_ACCESS, ZF_RKEY_DEFAULT);
    ck_assert_int_eq(guest_writes(start, 77), 0);

    FOR_EACH_CACCESS
    {
        as_manager(structure + ZF_FIELD_BYTE(ZF_CACCESS_CAccessCTL), 3, 1);
    }
    ck_assert_int_eq(guest_reads(start, ZF_RKEY_DEFAULT), REFUSED);
    rig_stop();
}

ZF_TEST(no_key_reaches_what_would_widen_its_rights)
{
    static const uint8_t zeros[ZF_UUID_BYTES];

    start_guarded();
    set_keys(0, RO_KEY, RW_KEY);
    set_keys(IFACE(0), RO_KEY, RW_KEY);
    set_keys(ZF_AT_CACCESS_KEYS, RO_KEY, RW_KEY);
    ck_assert_int_eq(guest_writes(ZF_FIELD_BYTE(ZF_CORE_PFMCID), RW_KEY), REFUSED);
    ck_assert_int_eq(guest_writes(ZF_AT_CACCESS + 12, RW_KEY), REFUSED);
    ck_assert_int_eq(guest_writes(ZF_AT_CACCESS_KEYS, RW_KEY), REFUSED);
    ck_assert_int_eq(guest_reads(ZF_AT_CACCESS_KEYS, RW_KEY), REFUSED);
    ck_assert_int_eq(as_guest(rig_read(SWITCH_CID, ZF_FIELD_BYTE(ZF_CORE_MGRUUID), 16), RO_KEY), 0);
    ck_assert_mem_eq(rig.response.payload, zeros, sizeof(zeros));
    ck_assert_int_eq(as_guest(rig_read(SWITCH_CID, IFACE(0), ZF_IFACE_BYTES), RO_KEY), 0);
    ck_assert_uint_eq(zf_field_get(rig.response.payload, ZF_HEADER_Type), ZF_IFACE_TYPE);
    ck_assert_uint_eq(zf_field_get(rig.response.payload, ZF_IFACE_IngressAKeyMask), 0);

    rig_set(SWITCH, ZF_AT_SSAP + 4 * GUEST_CID, ZF_SSAP_ENTRY_ACRSP, 0);
    ck_assert_int_eq(guest_reads(0, RO_KEY), REFUSED);
    ck_assert_int_eq(rig.drop, ZF_DROP_PEER_NOT_PERMITTED);
    rig_stop();
}

ZF_TEST(a_peers_pa_entry_chooses_its_opcode_set)
{
    start_guarded();
    set_keys(ZF_AT_SSDT, RO_KEY, RW_KEY);

    uint64_t table = follow(follow(0, ZF_CORE_OpcodeSetPTR), ZF_OPCODE_SET_OpCodeSetPTR);
    while (rig_get(SWITCH, table, ZF_OPCODE_TABLE_SetID) != 3)
        table = follow(table, ZF_OPCODE_TABLE_NextOpcodeSetPtr);
    rig_set(SWITCH, table, ZF_OPCODE_TABLE_EnabledControlOpCodeSet_Read, ZF_OPCODE_ROLE_BOTH);
    ck_assert_uint_eq(rig_get(SWITCH, table, ZF_OPCODE_TABLE_EnabledControlOpCodeSet_Read),
                      ZF_OPCODE_ROLE_RESPONDER);
    ck_assert_int_eq(guest_writes(ZF_AT_SSDT, RW_KEY), 0);

    rig_set(SWITCH, ZF_AT_PA_TABLE, ZF_PA_ENTRY_OpCodeSetTableID, 3);
    ck_assert_int_eq(guest_reads(ZF_AT_SSDT, RW_KEY), ZF_REASON_UNSUPPORTED_REQ);
    rig_set(SWITCH, table, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, 1);
    ck_assert_int_eq(guest_reads(ZF_AT_SSDT, RW_KEY), 0);
    ck_assert_int_eq(guest_writes(ZF_AT_SSDT, RW_KEY), ZF_REASON_UNSUPPORTED_REQ);
    as_manager(ZF_AT_SSDT, 0, 4);
    rig_set(SWITCH, ZF_AT_PA_TABLE, ZF_PA_ENTRY_OpCodeSetTableID, 7);
    ck_assert_int_eq(guest_reads(ZF_AT_SSDT, RW_KEY), ZF_REASON_UNSUPPORTED_REQ);
    rig_stop();
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return !zf_space_read(space, address, bytes, size) || zf_fail(error, "refused");
}

static bool is_listed(const char *list, const char *name)
{
    char word[80];

    snprintf(word, sizeof(word), " %s ", name);
    return strstr(list, word);
}

/* A structure that this does not name must be in no group, so a new one starts out protected. */
static enum zf_control_group expected_group(enum part part, const char *name)
{
    static const char *const members[ZF_CONTROL_GROUP_COUNT] = {
        (" Core OpCodeSet OpCodeSetTable ComponentCAccess ControlGroups GroupRanges "
         "ComponentErrorSignal ComponentExtension Interface InterfacePHY InterfaceStatistics "
         "ComponentMechanical "),
        (" ComponentDestinationTable ComponentSwitch CongestionManagement "
         "ComponentMulticast SSDT MSDT LPRT MPRT MCPRT VCAT REQ-VCAT RSP-VCAT RIT "),
        " ComponentPageGrid PageGrids PTEs RegionDirectory Regions ComponentMedia ",
        " VendorDefined VendorDefinedUUID ",
        " ServiceUUID ServiceClasses Services ",
        " ComponentStatistics ComponentPM ",
    };
    enum zf_control_group group = 0;

    while (group < ZF_CONTROL_GROUP_COUNT && !is_listed(members[group], name))
        group++;
    return group == ZF_CONTROL_MEDIA && part != MEMORY ? ZF_CONTROL_GROUP_COUNT : group;
}

ZF_TEST_LOOP(each_structure_lies_wholly_in_its_group, PARTS)
{
    struct zf_declarations declared = {.service_count = ZF_SERVICES_MAX,
                                       .vendor_count = ZF_VENDOR_STRUCTURES_MAX,
                                       .vendors = {{.has_uuid = true}}};
    struct zf_control_group_ranges ranges;
    struct zf_error error;
    unsigned vendors = 0;
    size_t i;
    json_t *item;

    rig_start(true);
    zf_space_declare(rig.parts[_i].space, &declared);
    ranges.count = rig_get(_i, ZF_AT_CONTROL_GROUPS, ZF_CONTROL_GROUPS_RangeCount);
    zf_space_read(rig.parts[_i].space, ZF_AT_GROUP_RANGES, ranges.entries, sizeof(ranges.entries));

    json_t *dump =
        zf_control_dump(&(struct zf_control_reader){read_space, rig.parts[_i].space}, &error);
    ck_assert_uint_eq(json_array_size(json_object_get(dump, "problems")), 0);
    json_array_foreach (json_object_get(dump, "structures"), i, item) {
        const char *name = json_string_value(json_object_get(item, "name"));
        uint64_t address = json_integer_value(json_object_get(item, "address"));
        uint64_t size = json_integer_value(json_object_get(item, "size"));

        for (enum zf_control_group group = 0; size && group < ZF_CONTROL_GROUP_COUNT; group++)
            ck_assert_msg(group == expected_group(_i, name)
                              ? zf_control_group_of(&ranges, address, size) == group
                              : !zf_control_group_touches(&ranges, group, address, size),
                          "%s and the %s group", name, zf_control_group_name(group).text);
        vendors += expected_group(_i, name) == ZF_CONTROL_VENDOR;
    }
    /* They take more pointers than one Extension structure has. */
    ck_assert_uint_eq(vendors, ZF_VENDOR_STRUCTURES_MAX);
    json_decref(dump);
    rig_stop();
}
