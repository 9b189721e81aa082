/* More components than CIDs, and registers that hold anything at all. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/unit/manager/rig.h"

/* Memories with no link take up CIDs, and cost the test little. */
static void build_with_idlers(unsigned idlers)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fputs("fabric: f\ncomponents:\n  host0: {kind: bridge, manager: primary}\n", out);
    for (unsigned i = 0; i < idlers; i++)
        fprintf(out, "  idle%u: {kind: memory, size: 4KiB}\n", i);
    fputs("  early: {kind: memory, size: 1MiB}\n  late: {kind: memory, size: 1MiB}\n"
          "  sw0: {kind: switch}\n  sw1: {kind: switch}\n"
          "links: [[host0.0, sw0.0], [sw0.1, late.0], [sw0.2, sw1.0], [sw1.1, early.0]]\n"
          "regions:\n  a: {memory: early, size: 4KiB, read-write: [host0]}\n"
          "  b: {memory: late, size: 4KiB, read-write: [host0]}\n",
          out);
    fclose(out);
    rig_build(text);
    free(text);
}

ZF_TEST(a_full_subnet_uses_cid_0_too)
{
    build_with_idlers(ZF_CID_COUNT - 5);
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
    ck_assert_uint_eq(zf_space_cid(rig_space(rig_index("sw1"))), 0);
    rig_reset(rig_index("sw1"));
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
}

ZF_TEST(it_is_the_last_endpoints_that_go_without_a_cid)
{
    char word[] = "word";

    build_with_idlers(ZF_CID_COUNT - 4);
    rig_start_manager();
    rig_settle();
    ck_assert_mentions(rig_status("late").error, "no CID is left for it");
    ck_assert_uint_eq(zf_space_cid(rig_space(rig_index("late"))), ZF_CID_NONE);
    ck_assert(!zf_manager_region(rig.manager, 1).mapped);
    ck_assert_int_eq(rig_status("early").step, ZF_STEP_READY);
    ck_assert(!rig_transfer(0, ZF_HOST_WRITE, "a", 0, word, sizeof(word)).status);
}

ZF_TEST(a_reset_bit_that_reads_as_1_is_not_written_back)
{
    rig_build(rig_diamond);
    rig.odd.space = rig_space(rig_index("mem0"));
    rig.odd.lies[0] = (struct lie){0, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL};
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
}

static uint64_t random_value(uint64_t *seed)
{
    const uint64_t values[] = {0, UINT64_MAX, zf_random_below(seed, 4),
                               zf_random_below(seed, 0x130), zf_random_next(seed)};

    return values[zf_random_below(seed, ZF_COUNT(values))];
}

/* A wrong value in any register of any structure that the manager reads. */
static struct lie random_lie(uint32_t component, bool relays, uint64_t *seed)
{
    const struct {
        enum zf_layout_id layout;
        uint64_t address;
    } structures[] = {
        {ZF_LAYOUT_CORE, 0},
        {ZF_LAYOUT_IFACE, rig_interface(component, 0)},
        {ZF_LAYOUT_IFACE, rig_interface(component, relays)},
        {ZF_LAYOUT_DEST, rig_follow(component, 0, ZF_CORE_CompDestPTR)},
        {ZF_LAYOUT_SIGNAL, rig_follow(component, 0, ZF_CORE_CompErrSigPTR)},
        {ZF_LAYOUT_OPCODE_SET, rig_follow(component, 0, ZF_CORE_OpcodeSetPTR)},
        {ZF_LAYOUT_PA, rig_find(component, ZF_PA_TYPE)},
        {relays ? ZF_LAYOUT_SWITCH : ZF_LAYOUT_PAGE_GRID,
         rig_find(component, relays ? ZF_SWITCH_TYPE : ZF_PAGE_GRID_TYPE)},
    };
    size_t which = zf_random_below(seed, ZF_COUNT(structures));
    const struct zf_layout *layout = &zf_layouts[structures[which].layout];
    const struct zf_layout_row *row;

    do
        row = &layout->rows[zf_random_below(seed, layout->row_count)];
    while (row->kind == ZF_ROW_BITS || ZF_FIELD_WIDTH(row->field) > 64);
    return (struct lie){structures[which].address, row->field, random_value(seed)};
}

ZF_TEST_LOOP(random_nonsense_ends_in_a_report_and_spares_the_rest, 64)
{
    bool relays = _i % 2;
    const char *liar = relays ? "sw3" : "mem0";
    uint64_t seed = _i;
    char word[] = "word";

    rig_build(rig_diamond);
    rig.odd.space = rig_space(rig_index(liar));
    for (size_t i = 0; i < 1 + (size_t)_i / 2 % (ZF_COUNT(rig.odd.lies) - 1); i++)
        rig.odd.lies[i] = random_lie(rig_index(liar), relays, &seed);
    rig_start_manager();
    rig_settle();
    for (uint32_t i = 0; i < zf_manager_component_count(rig.manager); i++) {
        struct zf_component_status status = zf_manager_component(rig.manager, i);
        bool may_fail =
            i >= rig.topology->component_count || i == rig_index(liar) || i == rig_index("mem0");

        ck_assert_msg(status.step == ZF_STEP_READY || (may_fail && status.error), "%s: %s",
                      status.name, status.error ? status.error : "no error");
    }
    ck_assert(!rig_transfer(0, ZF_HOST_WRITE, "near", 0, word, sizeof(word)).status);
}
