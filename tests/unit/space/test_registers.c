/* Control Space as bytes: access rules, pointers, and resets. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "control/layout/dump.h"
#include "tests/unit/space/rig.h"

ZF_TEST(bits_obey_their_access)
{
    rig_start(false);
    rig_write32(MEMORY, 0, UINT32_MAX);
    rig_write32(MEMORY, 4, UINT32_MAX);
    ck_assert_uint_eq(rig_get(MEMORY, 0, ZF_CONTROL_FIELD(0, 64)), 0x201000);

    rig_write32(SWITCH, ZF_AT_LPRT, UINT32_MAX);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_LPRT, ZF_CONTROL_FIELD(0, 32)), 0xffffff3f);

    rig_set(SWITCH, IFACE(0), ZF_IFACE_IControl_PathTimeReq, 1);
    ck_assert_uint_eq(rig_get(SWITCH, IFACE(0), ZF_IFACE_IControl), 0);
    rig_write32(SWITCH, IFACE(0) + ZF_FIELD_BYTE(ZF_IFACE_IStatus), 0);
    ck_assert_uint_eq(rig_get(SWITCH, IFACE(0), ZF_IFACE_IStatus_LinkCTLCompleted), 1);
    rig_write32(SWITCH, IFACE(0) + ZF_FIELD_BYTE(ZF_IFACE_IStatus), UINT32_MAX);
    ck_assert_uint_eq(rig_get(SWITCH, IFACE(0), ZF_IFACE_IStatus_LinkCTLCompleted), 0);
    ck_assert_uint_eq(rig_get(SWITCH, IFACE(0), ZF_IFACE_IStatus_IState), ZF_ISTATE_CFG);

    rig_set(MEMORY, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet, UINT64_MAX);
    ck_assert_uint_eq(
        rig_get(MEMORY, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet),
        rig_get(MEMORY, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_SupportedCore64OpCodeSet));

    rig_set(MEMORY, 0, ZF_CORE_DeadlineTick, 1024);
    rig_set(MEMORY, 0, ZF_CORE_CControl_ComponentEnb, 1);
    rig_set(MEMORY, 0, ZF_CORE_DeadlineTick, 5);
    ck_assert_uint_eq(rig_get(MEMORY, 0, ZF_CORE_DeadlineTick), 1024);
    rig_stop();
}

ZF_TEST_LOOP(holes_are_zero_and_the_end_is_refused, PARTS)
{
    uint8_t bytes[2] = {0};

    rig_start(true);

    struct zf_space *space = rig.parts[_i].space;
    uint64_t end = rig_get(_i, 0, ZF_CORE_MaxCTL);

    rig_write32(_i, IFACE(4), UINT32_MAX);
    ck_assert_uint_eq(rig_get(_i, IFACE(4), ZF_CONTROL_FIELD(0, 32)), 0);
    ck_assert_int_eq(zf_space_write(space, end - 2, bytes, 2, 0), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(zf_space_read(space, end - 1, bytes, 2), ZF_REASON_UNSUP_SERV_ADDR_RES);
    ck_assert_int_eq(zf_space_write(space, UINT64_MAX, bytes, 2, 0), ZF_REASON_UNSUP_SERV_ADDR_RES);
    rig_set(_i, 0, ZF_CORE_CAP1Control_OOBMgmtDisable, 1);
    ck_assert_int_eq(zf_space_read(space, 0, bytes, 2), ZF_REASON_INV_ACC_PERM);
    rig_stop();
}

ZF_TEST(a_table_keeps_writes_of_any_length_and_alignment)
{
    enum {
        SIZE = 40000
    };
    uint8_t *model = zf_alloc(SIZE, 1), *seen = zf_alloc(SIZE, 1);
    uint64_t seed = 3;

    rig_start(false);
    for (int round = 0; round < 60; round++) {
        size_t size = zf_random_below(&seed, 1500), at = zf_random_below(&seed, SIZE - size);

        zf_random_fill(&seed, model + at, size);
        zf_space_write(rig.parts[BRIDGE].space, ZF_AT_SSDT + at, model + at, size, 0);
    }
    for (size_t i = 0; i < SIZE; i += ZF_ROUTE_ENTRY_BYTES)
        model[i] &= 0x3f;
    zf_space_read(rig.parts[BRIDGE].space, ZF_AT_SSDT, seen, SIZE);
    ck_assert(memcmp(seen, model, SIZE) == 0);
    free(model);
    free(seen);
    rig_stop();
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return zf_space_read(space, address, bytes, size) == ZF_REASON_NO_ERROR ||
           zf_fail(error, "refused");
}

static json_t *dump_of(enum part part)
{
    struct zf_error error;

    return zf_control_dump(&(struct zf_control_reader){read_space, rig.parts[part].space}, &error);
}

static unsigned count_named(const json_t *dump, const char *name)
{
    unsigned count = 0;
    size_t i;
    json_t *item;

    json_array_foreach (json_object_get(dump, "structures"), i, item) {
        const char *found = json_string_value(json_object_get(item, "name"));

        ck_assert_int_eq(json_array_size(json_object_get(item, "entries")) > 0,
                         strcmp(found, "GroupRanges") == 0);
        count += strcmp(found, name) == 0;
    }
    return count;
}

ZF_TEST_LOOP(pointers_lead_to_everything, 2)
{
    const struct {
        const char *name;
        unsigned count[PARTS];
    } expected[] = {
        {"OpCodeSetTable", {1, 1, 1}}, {"ComponentErrorSignal", {1, 1, 1}},
        {"InterfacePHY", {2, 4, 1}},   {"InterfaceStatistics", {2, 4, 1}},
        {"SSDT", {1, 1, 1}},           {"SSAP", {1, 1, 1}},
        {"RSP-VCAT", {1, 1, 1}},       {"VCAT", {2, 4, 0}},
        {"LPRT", {1, _i ? 4 : 1, 0}},  {"PTEs", {1, 0, 1}},
        {"Regions", {1, 0, 1}},        {"Unknown", {0, 0, 0}},
    };

    rig_start(_i);
    for (enum part part = BRIDGE; part < PARTS; part++) {
        json_t *dump = dump_of(part);

        ck_assert_uint_eq(json_array_size(json_object_get(dump, "problems")), 0);
        for (size_t i = 0; i < ZF_COUNT(expected); i++)
            ck_assert_msg(count_named(dump, expected[i].name) == expected[i].count[part], "%s",
                          expected[i].name);
        json_decref(dump);
    }
    rig_stop();
}

static void scribble(enum part part, uint64_t *seed)
{
    static const uint32_t starts[] = {0,
                                      0x200,
                                      0x400,
                                      ZF_AT_RIT,
                                      ZF_AT_DEST,
                                      ZF_AT_PA,
                                      ZF_AT_PAGE_GRID,
                                      ZF_AT_EVENTS,
                                      ZF_AT_CSTATS,
                                      IFACE(0),
                                      IFACE(1),
                                      ZF_AT_SSAP,
                                      ZF_AT_SSDT,
                                      ZF_AT_REGIONS,
                                      ZF_AT_LPRT,
                                      ZF_AT_EXTENSION};
    uint64_t address = starts[zf_random_below(seed, ZF_COUNT(starts))] + zf_random_below(seed, 600);
    size_t size = zf_random_below(seed, 300);
    uint8_t bytes[300];

    zf_random_fill(seed, bytes, size);
    if (!zf_field_overlaps(ZF_CORE_CAP1Control_OOBMgmtDisable, address, size))
        zf_space_write(rig.parts[part].space, address, bytes, size, rig.now);
    zf_space_set_power(rig.parts[part].space, true, rig.now);
}

static void set_sticky_bits(enum part part, uint8_t bits)
{
    zf_space_write(rig.parts[part].space, ZF_FIELD_BYTE(ZF_CORE_CAP1Control_SWMgmt0), &bits, 1,
                   rig.now);
    for (unsigned i = 0; i < 3; i++)
        zf_space_write(rig.parts[part].space, IFACE(i) + ZF_FIELD_BYTE(ZF_IFACE_ICAP2Control),
                       &bits, 1, rig.now);
    rig_set(part, ZF_AT_DIRECTORY, ZF_DIRECTORY_Keep, 0);
}

ZF_TEST_LOOP(sticky_bits_outlast_resets_and_a_loss_of_power, PARTS)
{
    rig_start(true);
    set_sticky_bits(_i, 0x82);
    rig_set(_i, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);
    zf_space_set_power(rig.parts[_i].space, false, rig.now);
    zf_space_set_power(rig.parts[_i].space, true, rig.now);
    ck_assert(!rig_get(_i, 0, ZF_CORE_CAP1Control_SWMgmt0));
    ck_assert(rig_get(_i, 0, ZF_CORE_CAP1Control_SWMgmt1));
    ck_assert(rig_get(_i, 0, ZF_CORE_CAP1Control_SWMgmt7));
    ck_assert(rig_get(_i, IFACE(0), ZF_IFACE_ICAP2Control_SWMgmtI1));
    rig_stop();
}

ZF_TEST_LOOP(a_reset_undoes_any_writes, PARTS)
{
    uint64_t seed = _i;

    rig_start(true);
    rig_set(_i, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);

    json_t *before = dump_of(_i);

    for (int round = 0; round < 1500; round++) {
        scribble(_i, &seed);
        if (round % 16 == 0) {
            rig_wait(ZF_SECOND);
            rig_run();
        }
    }

    uint32_t incarnation = zf_space_describe(rig.parts[_i].space, 0).incarnation;

    set_sticky_bits(_i, 0);
    rig_set(_i, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);

    json_t *after = dump_of(_i);

    ck_assert(json_equal(before, after));
    ck_assert_uint_ne(zf_space_describe(rig.parts[_i].space, 0).incarnation, incarnation);
    json_decref(before);
    json_decref(after);
    rig_stop();
}
