/* Each fault is made behind the manager's back, so only reading the tables can show it. */
#include <stdlib.h>

#include "base/random.h"
#include "control/generate/generate.h"
#include "tests/unit/manager/verified.h"

/* Where in a component of rig_diamond a fault lies. */
enum place {
    CORE,
    SWITCH,
    IFACE,
    VCAT,
    LPRT, /* the row for `peer`, in the table of interface `index` */
    SSDT,
    RIT,
    REQUEST_VCAT,
    RESPONSE_VCAT,
    PA,
    SSAP,
    OPCODES,
    GRID,
    PTE,
    DIRECTORY,
};

struct edit {
    const char *component;
    enum place place;
    unsigned index;
    const char *peer;
    zf_control_field field;
    uint64_t value;
};

#define IN_COLUMN(column, field) ((field) + ZF_CONTROL_FIELD(32 * (column), 0))
#define ROUTE_BY(egress) ZF_CONTROL_FIELD(0, 32), (1U << 8 | (egress) << 20)

/* These are as docs/control-space.md gives them. */
#define PTE_V ZF_CONTROL_FIELD(0, 1)
#define PTE_DESTINATION ZF_CONTROL_FIELD(9, 12)
#define PTE_KEY ZF_CONTROL_FIELD(37, 32)
#define PTE_REMOTE_PAGE ZF_CONTROL_FIELD(69, 52)
#define PTE_RO_KEY ZF_CONTROL_FIELD(1, 32)
#define PTE_RW_KEY ZF_CONTROL_FIELD(33, 32)
#define PTE_MEDIA ZF_CONTROL_FIELD(65, 64)

/* clang-format off */
static const struct {
    struct edit edits[2];
    enum zf_finding_kind kind;
    const char *words;
} faults[] = {
    {{{"sw3", LPRT, 0, "mem0", ZF_ROUTE_ENTRY_V, 0}},
     ZF_FINDING_ROUTE, "the LPRT row of sw3 for mem0"},
    {{{"sw2", LPRT, 1, "host1", ZF_ROUTE_ENTRY_V, 0}},
     ZF_FINDING_ROUTE, "the LPRT row of sw2 for host1 (CID 2, at 0x310020) has no valid route"},
    {{{"sw0", LPRT, 0, "mem0", IN_COLUMN(1, ZF_ROUTE_ENTRY_EI), 4}},
     ZF_FINDING_ROUTE, "leads by sw0.4 to mem1, which does not relay"},
    {{{"sw3", LPRT, 0, "host1", ZF_ROUTE_ENTRY_EI, 99}},
     ZF_FINDING_DEAD_ROUTE, "sw3 has no interface 99"},
    {{{"sw1", LPRT, 0, "host1", IN_COLUMN(3, ZF_ROUTE_ENTRY_V), 1},
      {"sw1", LPRT, 0, "host1", IN_COLUMN(3, ZF_ROUTE_ENTRY_EI), 1}},
     ZF_FINDING_LOOP, "sw1.1 -> sw3.0 -> back to sw1"},
    {{{"sw0", LPRT, 0, NULL, ROUTE_BY(3)}, {"sw2", LPRT, 0, NULL, ROUTE_BY(0)}},
     ZF_FINDING_LOOP, "for CID 4095"},
    {{{"sw2", LPRT, 1, "mem1", ZF_ROUTE_ENTRY_V, 0}},
     ZF_FINDING_GAP, "the LPRT row of sw2 for mem1"},
    {{{"host1", SSDT, 0, "mem0", ZF_ROUTE_ENTRY_V, 0}},
     ZF_FINDING_ROUTE, "the SSDT row of host1 for mem0"},
    {{{"sw3", SSDT, 0, "host0", IN_COLUMN(1, ZF_ROUTE_ENTRY_EI), 2}},
     ZF_FINDING_ROUTE, "leads by sw3.2 to mem0"},
    {{{"mem0", RIT, 0, NULL, ZF_RIT_ENTRY_EIM, 0}},
     ZF_FINDING_ROUTE, "row 0 of the RIT of mem0"},
    {{{"host1", REQUEST_VCAT, 0, NULL, ZF_VCAT_ENTRY_VCM, 0}},
     ZF_FINDING_ROUTE, "row 0 of the REQ-VCAT of host1"},
    {{{"mem0", RESPONSE_VCAT, 0, NULL, IN_COLUMN(4, ZF_VCAT_ENTRY_VCM), 0}},
     ZF_FINDING_ROUTE, "row 1 of the RSP-VCAT of mem0"},
    {{{"sw3", VCAT, 1, NULL, IN_COLUMN(4, ZF_VCAT_ENTRY_VCM), 0}},
     ZF_FINDING_ROUTE, "row 1 of the VCAT of sw3"},
    {{{"sw0", IFACE, 1, NULL, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1},
      {"sw0", IFACE, 1, NULL, ZF_IFACE_IngressAKeyMask, 2}},
     ZF_FINDING_REGISTER, "the IngressAKeyMask of sw0.1 bars Access Key 0"},
    {{{"sw3", IFACE, 2, NULL, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1},
      {"sw3", IFACE, 2, NULL, ZF_IFACE_EgressAKeyMask, 2}},
     ZF_FINDING_ROUTE, "the EgressAKeyMask of sw3.2 bars Access Key 0"},
    {{{"sw0", IFACE, 2, NULL, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1},
      {"sw0", IFACE, 2, NULL, ZF_IFACE_EgressAKeyMask, 2}},
     ZF_FINDING_DEAD_ROUTE, "the EgressAKeyMask of sw0.2"},
    {{{"sw0", IFACE, 1, NULL, ZF_IFACE_ICAP1Control_LPRTEnb, 0}},
     ZF_FINDING_REGISTER, "sw0.1 does not relay"},
    {{{"sw1", SWITCH, 0, NULL, ZF_SWITCH_SwitchOpCTL_PktRelayEnb, 0}},
     ZF_FINDING_REGISTER, "sw1 does not relay"},
    {{{"mem0", IFACE, 0, NULL, ZF_IFACE_IControl_IfaceEnb, 0}},
     ZF_FINDING_REGISTER, "mem0.0 is I-CFG, with IControl.IfaceEnb 0"},
    {{{"mem0", IFACE, 0, NULL, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb, 1}},
     ZF_FINDING_REGISTER, "mem0.0 passes only control packets"},
    {{{"mem1", CORE, 0, NULL, ZF_CORE_CControl_ComponentEnb, 0}},
     ZF_FINDING_REGISTER, "mem1 is C-CFG"},
    {{{"mem1", CORE, 0, NULL, ZF_CORE_CID0, 99}},
     ZF_FINDING_UNREAD, "sw0.4 sees CID 99 there"},
    {{{"mem1", CORE, 0, NULL, ZF_CORE_CAP1Control_InbandMgmtDisable, 1}},
     ZF_FINDING_UNREAD, "InbandMgmtDisable"},
    {{{"host1", CORE, 0, NULL, ZF_CORE_LLReqDeadline, 3}},
     ZF_FINDING_REGISTER, "LLReqDeadline of host1 is 3, but its packets need 4"},
    {{{"mem0", SSAP, 0, "host1", ZF_SSAP_ENTRY_ACRSP, 0}},
     ZF_FINDING_REGISTER, "no access in ACRSP"},
    {{{"host1", SSAP, 0, "mem0", ZF_SSAP_ENTRY_ACREQ, 0}},
     ZF_FINDING_REGISTER, "no access in ACREQ"},
    {{{"host1", SSAP, 0, "mem0", ZF_SSAP_ENTRY_AKey, 5},
      {"mem0", PA, 0, NULL, ZF_PA_PACAP1Control_AKeyEnb, 1}},
     ZF_FINDING_REGISTER, "has Access Key 0, but host1 sends 5"},
    {{{"mem0", OPCODES, 0, NULL, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet_Write, 0}},
     ZF_FINDING_REGISTER, "of mem0 lacks Write"},
    {{{"host1", PTE, 2, NULL, PTE_V, 0}}, ZF_FINDING_REGION, "does not map 0x200000"},
    {{{"host1", PTE, 1, NULL, PTE_DESTINATION, 3}}, ZF_FINDING_REGION, "has 3 in LclDest"},
    {{{"host1", PTE, 1, NULL, PTE_KEY, 7}}, ZF_FINDING_REGION, "is not the RWRKey"},
    {{{"host1", PTE, 2, NULL, PTE_REMOTE_PAGE, 0}}, ZF_FINDING_REGION, "to byte 0x0 of the media"},
    {{{"mem0", PTE, 1, NULL, PTE_MEDIA, 4096}}, ZF_FINDING_REGION, "to byte 0x1000 of the media"},
    {{{"mem1", PTE, 0, NULL, PTE_RO_KEY, 7}}, ZF_FINDING_REGION, "is not the RORKey"},
    {{{"mem0", PTE, 0, NULL, PTE_RO_KEY, 0}}, ZF_FINDING_REGION, "opens its page to all"},
    {{{"mem1", PTE, 0, NULL, PTE_RW_KEY, 7}, {"host1", PTE, 3, NULL, PTE_KEY, 7}},
     ZF_FINDING_REGION, "allows writes, though the grant is read-only"},
    {{{"mem0", GRID, 0, NULL, ZF_GRID_ENTRY_PageCount, 2}},
     ZF_FINDING_REGION, "no page grid of mem0 covers 0x200000"},
    {{{"host1", DIRECTORY, 0, NULL, ZF_DIRECTORY_Count, 1}},
     ZF_FINDING_REGION, "the directory of host1 does not list it"},
};
/* clang-format on */

static uint64_t address_of(const struct edit *edit)
{
    uint32_t at = rig_index(edit->component);
    uint64_t dest = rig_follow(at, 0, ZF_CORE_CompDestPTR);
    unsigned cid = edit->peer ? rig_status(edit->peer).cid : ZF_CID_COUNT - 1;

    switch (edit->place) {
    case SWITCH:
        return rig_find(at, ZF_SWITCH_TYPE);
    case IFACE:
        return rig_interface(at, edit->index);
    case VCAT:
        return rig_follow(at, rig_interface(at, edit->index), ZF_IFACE_VCATPTR);
    case LPRT:
        return rig_lprt_row(at, edit->index, cid);
    case SSDT:
        return rig_follow(at, dest, ZF_DEST_SSDTPTR) + cid * 16UL;
    case RIT:
        return rig_follow(at, dest, ZF_DEST_RITPTR);
    case REQUEST_VCAT:
        return rig_follow(at, dest, ZF_DEST_REQVCATPTR);
    case RESPONSE_VCAT:
        return rig_follow(at, dest, ZF_DEST_RSPVCATPTR);
    case PA:
        return rig_find(at, ZF_PA_TYPE);
    case SSAP:
        return rig_follow(at, rig_find(at, ZF_PA_TYPE), ZF_PA_SSAPPTR) + cid * 4UL;
    case OPCODES:
        return rig_follow(at, rig_follow(at, 0, ZF_CORE_OpcodeSetPTR), ZF_OPCODE_SET_OpCodeSetPTR);
    case GRID:
        return rig_follow(at, rig_find(at, ZF_PAGE_GRID_TYPE), ZF_PAGE_GRID_PGBasePTR);
    case PTE:
        return rig_follow(at, rig_find(at, ZF_PAGE_GRID_TYPE), ZF_PAGE_GRID_PTEBasePTR) +
               edit->index * rig_get(at, rig_find(at, ZF_PAGE_GRID_TYPE), ZF_PAGE_GRID_PTESz) / 8;
    case DIRECTORY:
        return rig_find(at, ZF_DIRECTORY_TYPE);
    default:
        return 0;
    }
}

static void apply(const struct edit *edit)
{
    rig_set(rig_index(edit->component), address_of(edit), edit->field, edit->value);
}

static void expect(const struct zf_verify_report *report, enum zf_finding_kind kind,
                   const char *words)
{
    for (uint32_t i = 0; i < report->findings[kind].count; i++)
        if (strstr(report->findings[kind].items[i]->text, words))
            return;
    for (enum zf_finding_kind other = 0; other < ZF_FINDING_KIND_COUNT; other++)
        for (uint32_t i = 0; i < report->findings[other].count; i++)
            printf("%s: %s\n", zf_finding_kind_name(other), report->findings[other].items[i]->text);
    fflush(stdout);
    ck_abort_msg("no %s says '%s'", zf_finding_kind_name(kind), words);
}

ZF_TEST_LOOP(each_fault_is_found_and_named, ZF_COUNT(faults))
{
    rig_bring_up(rig_diamond);
    for (size_t i = 0; i < 2 && faults[_i].edits[i].component; i++)
        apply(&faults[_i].edits[i]);

    struct zf_verify_report *report = rig_verify(NULL, faults[_i].kind == ZF_FINDING_LOOP);
    expect(report, faults[_i].kind, faults[_i].words);
    if (faults[_i].kind != ZF_FINDING_DEAD_ROUTE)
        ck_assert(zf_verify_passed(report) != zf_finding_is_error(faults[_i].kind));
    zf_verify_report_free(report);
}

ZF_TEST(a_sound_fabric_passes_despite_loss_and_is_not_written_to)
{
    rig_bring_up(rig_diamond);

    uint64_t writes = rig.writes;
    rig.loss = rig.duplication = 5;

    struct zf_verify_report *report = rig_verify(NULL, true);
    for (enum zf_finding_kind kind = 0; kind < ZF_FINDING_KIND_COUNT; kind++)
        ck_assert_msg(!report->findings[kind].count, "%s", report->findings[kind].items[0]->text);
    ck_assert_uint_eq(report->components, 8);
    ck_assert_uint_eq(report->links, 8);
    ck_assert_uint_eq(report->pairs, 7 + 2);
    ck_assert_uint_eq(report->grants, 4);
    ck_assert_uint_eq(rig.writes, writes);
    zf_verify_report_free(report);
}

ZF_TEST(a_link_that_is_down_fails_only_what_it_cuts_off)
{
    rig_bring_up(rig_diamond);
    rig_set_link("sw1.1", false);
    rig_settle();

    struct zf_verify_report *report = rig_verify(NULL, false);
    expect(report, ZF_FINDING_MISSING_LINK, "sw1.1 to sw3.0 is down");
    ck_assert(zf_verify_passed(report));
    zf_verify_report_free(report);

    rig_set_link("sw2.1", false);
    rig_settle();
    report = rig_verify(NULL, false);
    expect(report, ZF_FINDING_CUT_OFF, "mem0 is cut off: it lies behind sw3, and the link from");
    ck_assert_uint_eq(report->unreachable_pairs, 3);
    zf_verify_report_free(report);
    rig_check_verified();
}

ZF_TEST_LOOP(random_graphs_pass, 12)
{
    rig_bring_up(rig_random_topology(_i, 30));
    rig_check_verified();
}

ZF_TEST_LOOP(shortest_paths_have_dependency_cycles_only_where_links_form_rings, 4)
{
    const char *shapes[] = {"leaf-spine", "fat-tree", "ring", "torus"};
    struct zf_error error;
    char *text = zf_generate(&(struct zf_recipe){shapes[_i], .components = 64}, &error);

    rig_bring_up(text);
    free(text);
    ck_assert_int_eq(rig_check_verified(), _i >= 2);
}

ZF_TEST_LOOP(up_down_has_no_dependency_cycle, 6)
{
    const char *shapes[] = {"ring", "torus", "random"};
    struct zf_error error;
    char *text = zf_generate(
        &(struct zf_recipe){shapes[_i / 2], "up-down", .components = 48, .dual_homed = _i % 2},
        &error);

    rig_bring_up(text);
    free(text);
    ck_assert(!rig_check_verified());
}

ZF_TEST(endpoints_in_a_daisy_chain_are_relays)
{
    rig_bring_up("components:\n"
                 "  host0: {kind: bridge, manager: primary}\n"
                 "  mem0: {kind: memory, size: 1MiB}\n"
                 "  mem1: {kind: memory, size: 1MiB}\n"
                 "links: [[host0.0, mem0.0], [mem0.1, mem1.0]]\n"
                 "regions: {far: {memory: mem1, size: 4KiB, read-write: [host0]}}\n");
    rig_check_verified();
    apply(&(struct edit){"mem0", LPRT, 0, "mem1", ZF_ROUTE_ENTRY_V, 0});

    struct zf_verify_report *report = rig_verify(NULL, false);
    expect(report, ZF_FINDING_ROUTE, "the LPRT row of mem0 for mem1");
    zf_verify_report_free(report);
}

ZF_TEST_LOOP(a_region_must_have_media_of_its_own, 2)
{
    rig_bring_up("components:\n"
                 "  host0: {kind: bridge, manager: primary}\n"
                 "  mem0: {kind: memory, size: 1MiB}\n"
                 "links: [[host0.0, mem0.0]]\n"
                 "regions:\n"
                 "  a: {memory: mem0, size: 4KiB, read-write: [host0]}\n"
                 "  b: {memory: mem0, size: 4KiB, read-write: [host0]}\n");
    apply(&(struct edit){"mem0", PTE, 1, NULL, PTE_MEDIA, _i ? ZF_MIB : 100});

    struct zf_verify_report *report = rig_verify(NULL, false);
    expect(report, ZF_FINDING_REGION, _i ? "beyond the media of mem0" : "regions a and b overlap");
    zf_verify_report_free(report);
}

ZF_TEST_LOOP(a_component_that_lies_is_reported, 4)
{
    rig_bring_up(rig_diamond);

    uint32_t liar = rig_index("sw3");
    const struct lie lies[] = {
        {rig_interface(liar, 0), ZF_IFACE_NextInterfacePTR, rig_interface(liar, 0) / 16},
        {0, ZF_CORE_Interface0PTR, 1},
        {rig_find(liar, ZF_SWITCH_TYPE), ZF_SWITCH_MaxRoutes, 4095},
        {rig_interface(liar, 0), ZF_IFACE_LPRTPTR, UINT32_MAX},
    };
    rig.odd = (struct misbehaviour){rig_space(liar), {lies[_i]}};

    struct zf_verify_report *report = rig_verify(NULL, false);
    expect(report, ZF_FINDING_UNREAD, "cannot read sw3");
    zf_verify_report_free(report);
}

static bool data_flows(void)
{
    uint8_t bytes[8] = {0};
    bool flows = true;

    for (uint32_t i = 0; flows && i < rig.topology->region_count; i++) {
        const struct zf_region_spec *region = &rig.topology->regions[i];

        for (uint32_t j = 0; flows && j < region->grant_count; j++)
            flows = rig_transfer(region->grants[j].component,
                                 region->grants[j].writable ? ZF_HOST_WRITE : ZF_HOST_READ,
                                 region->name, 0, bytes, sizeof(bytes))
                        .status == ZF_HOST_OK;
    }
    return flows;
}

/* The workers are the judge: whenever verify passes, real transfers must succeed. */
ZF_TEST(what_passes_carries_data)
{
    static const char *const names[] = {"host1", "mem0", "mem1", "sw0", "sw1", "sw2", "sw3"};
    unsigned passed = 0, failed = 0;
    uint64_t seed = 6;

    rig_bring_up(rig_diamond);
    while (passed + failed < 150) {
        const char *name = names[zf_random_below(&seed, ZF_COUNT(names))];
        enum place place =
            name[0] == 's' ? VCAT + zf_random_below(&seed, 3) : SSDT + zf_random_below(&seed, 4);
        struct edit edit = {name, place, zf_random_below(&seed, 2),
                            names[zf_random_below(&seed, 3)]};
        static const unsigned bits[] = {0, 1, 8, 15, 20, 21, 22};
        unsigned column = place == VCAT || place == RESPONSE_VCAT ? 4 : 1;

        edit.field = IN_COLUMN(column * zf_random_below(&seed, 2),
                               ZF_CONTROL_FIELD(bits[zf_random_below(&seed, ZF_COUNT(bits))], 1));
        edit.value = !rig_get(rig_index(name), address_of(&edit), edit.field);
        apply(&edit);

        struct zf_verify_report *report = rig_verify(NULL, false);
        if (zf_verify_passed(report)) {
            passed++;
            ck_assert_msg(data_flows(), "round %u passed, but a transfer failed", passed + failed);
        } else {
            failed++;
            edit.value = !edit.value;
            apply(&edit);
        }
        zf_verify_report_free(report);
    }
    ck_assert_uint_gt(passed, 10);
    ck_assert_uint_gt(failed, 10);
}
