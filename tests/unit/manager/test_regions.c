#include "tests/unit/manager/rig.h"

static const char mixed_sizes[] =
    "fabric: f\ncomponents:\n"
    "  host0: {kind: bridge, manager: primary}\n  host1: {kind: bridge}\n"
    "  sw: {kind: switch}\n  mem0: {kind: memory, size: 1TiB}\n"
    "links: [[host0.0, sw.0], [host1.0, sw.1], [sw.2, mem0.0]]\n"
    "regions:\n"
    "  tiny: {memory: mem0, size: 1000, read-write: [host0], read-only: [host1]}\n"
    "  odd: {memory: mem0, size: 1100000, read-write: [host0, host1]}\n"
    "  huge: {memory: mem0, size: 100GiB, read-write: [host0, host1]}\n"
    "  pinned: {memory: mem0, size: 64KiB, read-write: [host1], ro_rkey: 0x11, rw_rkey: 0x22}\n";

enum {
    TINY,
    ODD,
    HUGE,
    PINNED
};

static struct zf_host_completion write_byte(const char *bridge, const char *region, uint64_t offset)
{
    uint8_t byte = 0x5a;

    return rig_transfer(rig_index(bridge), ZF_HOST_WRITE, region, offset, &byte, 1);
}

ZF_TEST(grids_start_at_zero_in_descending_page_size)
{
    rig_bring_up(mixed_sizes);
    ck_assert_uint_eq(zf_manager_region(rig.manager, HUGE).address, 0);
    ck_assert_uint_eq(zf_manager_region(rig.manager, ODD).address, 100 * ZF_GIB);
    ck_assert_uint_eq(zf_manager_region(rig.manager, PINNED).address, 100 * ZF_GIB + 2 * ZF_MIB);
    ck_assert_uint_eq(zf_manager_region(rig.manager, TINY).address,
                      100 * ZF_GIB + 2 * ZF_MIB + 64 * ZF_KIB);
    rig_check_traffic();
}

ZF_TEST(a_region_ends_at_its_last_byte)
{
    rig_bring_up(mixed_sizes);
    ck_assert_int_eq(write_byte("host0", "odd", 1099999).status, ZF_HOST_OK);
    ck_assert_int_eq(write_byte("host0", "odd", 1100000).status, ZF_HOST_REFUSED);
    ck_assert_int_eq(write_byte("host0", "tiny", 1000).status, ZF_HOST_REFUSED);
}

ZF_TEST(it_is_the_memory_that_refuses_a_reader_its_write)
{
    rig_bring_up(mixed_sizes);

    struct zf_host_completion completion = write_byte("host1", "tiny", 0);
    ck_assert_int_eq(completion.status, ZF_HOST_REFUSED);
    ck_assert_int_eq(completion.reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(completion.responder, rig_status("mem0").cid);
    ck_assert_uint_ne(write_byte("host1", "odd", 0).incarnation, 0);
}

ZF_TEST(keys_are_distinct_and_pinned_ones_survive_a_reset)
{
    uint32_t keys[16];
    size_t count = 0;

    rig_bring_up(mixed_sizes);
    for (unsigned life = 0; life < 2; life++) {
        for (uint32_t i = TINY; i < PINNED; i++) {
            keys[count++] = zf_manager_region(rig.manager, i).ro_rkey;
            keys[count++] = zf_manager_region(rig.manager, i).rw_rkey;
        }
        ck_assert_uint_eq(zf_manager_region(rig.manager, PINNED).ro_rkey, 0x11);
        ck_assert_uint_eq(zf_manager_region(rig.manager, PINNED).rw_rkey, 0x22);
        rig_reset(rig_index("mem0"));
        rig_settle();
    }
    for (size_t i = 0; i < count; i++) {
        ck_assert(keys[i] != ZF_RKEY_DEFAULT && keys[i] != ZF_RKEY_NO_ACCESS);
        for (size_t j = 0; j < i; j++)
            ck_assert_uint_ne(keys[i], keys[j]);
    }
}

static void build_with_smaller_zmmu(const char *name, zf_control_field field, uint64_t value)
{
    rig_build(mixed_sizes);
    rig.odd.space = rig_space(rig_index(name));
    rig.odd.lies[0] = (struct lie){rig_find(rig_index(name), ZF_PAGE_GRID_TYPE), field, value};
    rig_start_manager();
    rig_settle();
}

ZF_TEST(a_region_without_room_in_its_memory_is_reported_and_the_rest_are_mapped)
{
    build_with_smaller_zmmu("mem0", ZF_PAGE_GRID_PTETableSz, 100);
    ck_assert_mentions(zf_manager_region(rig.manager, HUGE).error, "PTETableSz");
    ck_assert_int_eq(write_byte("host0", "huge", 0).status, ZF_HOST_UNMAPPED);
    ck_assert_int_eq(write_byte("host1", "pinned", 0).status, ZF_HOST_OK);
}

ZF_TEST(a_bridge_without_room_for_a_region_says_so)
{
    build_with_smaller_zmmu("host1", ZF_PAGE_GRID_PTETableSz, 100);
    ck_assert_mentions(rig_status("host1").error, "no room for region huge");
    ck_assert_int_eq(write_byte("host1", "pinned", 0).status, ZF_HOST_OK);
}

ZF_TEST(fewer_grids_than_page_sizes_still_map_everything)
{
    build_with_smaller_zmmu("mem0", ZF_PAGE_GRID_PGTableSz, 3);
    rig_check_all_ready();
    rig_check_traffic();
}
