/* What a tenant can and cannot do, whatever it puts on its link, and what verify makes of it. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/layout/packed.h"
#include "control/space/map.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

static const uint64_t value = 0x1122334455667788;

static bool uses_memory(uint32_t user, uint32_t memory)
{
    for (uint32_t i = 0; i < rig.topology->region_count; i++)
        for (uint32_t j = 0; j < rig.topology->regions[i].grant_count; j++)
            if (rig.topology->regions[i].memory == memory &&
                rig.topology->regions[i].grants[j].component == user)
                return true;
    return false;
}

/* With the right R-Key in hand, under each source CID and each Access Key. */
static void try_every_header(const char *host, const struct zf_region_spec *region)
{
    const struct zf_request honest = tenants_write_of(host, region->name, &value);
    struct zf_request request = honest;

    for (unsigned scid = 0; scid <= rig.topology->component_count; scid++) {
        for (unsigned akey = 0; akey < 6; akey++) {
            request.header.scid = scid;
            request.header.akey = akey;
            ck_assert_msg(tenants_inject(host, &request) ==
                              (uses_memory(rig_index(host), region->memory) &&
                               scid == honest.header.scid && akey == honest.header.akey),
                          "%s to %s as CID %u with key %u", host, region->name, scid, akey);
        }
    }
}

ZF_TEST(a_host_reaches_only_its_own_memories_and_only_as_itself)
{
    static const char *const hosts[] = {"red", "blue", "green", "deputy"};

    rig_bring_up(tenants_file);
    rig_check_traffic();
    rig_check_verified();
    for (size_t i = 0; i < ZF_COUNT(hosts); i++)
        for (uint32_t j = 0; j < rig.topology->region_count; j++)
            try_every_header(hosts[i], &rig.topology->regions[j]);
}

ZF_TEST(a_forgery_dies_at_the_first_switch_and_is_reported)
{
    rig_bring_up(tenants_file);

    struct zf_request stolen = tenants_write_of("red", "red-data", &value);
    struct zf_request own = tenants_write_of("blue", "blue-data", &value);
    ck_assert(!tenants_inject("blue", &stolen));
    ck_assert_uint_eq(tenants_drops("sw0.3", ZF_DROP_FORGED_SOURCE), 1);
    stolen.header.scid = own.header.scid;
    ck_assert(!tenants_inject("blue", &stolen));
    own.header.akey = 0;
    ck_assert(!tenants_inject("blue", &own));
    ck_assert_uint_eq(tenants_drops("sw0.3", ZF_DROP_BAD_AKEY), 2);
    own.header.akey = tenants_akey("blues");
    own.header.gc = true;
    own.header.ssid = 1;
    ck_assert(!tenants_inject("blue", &own));
    ck_assert_uint_eq(tenants_drops("sw0.3", ZF_DROP_FORGED_SOURCE), 2);

    rig_run_for(100 * ZF_MILLISECOND);
    ck_assert(rig_logged("sw0", "forged-packet"));
    ck_assert(rig_logged("sw0", "access-key-violation"));
    ck_assert(!rig_logged("red-mem", "access-key-violation"));
}

static struct zf_control_request capture_of(const char *target, const char *source)
{
    static const uint8_t cid[8] = {1, 77};
    struct zf_control_request request = {
        .header = {rig_status(target).cid, rig_status(source).cid, .ocl = ZF_OCL_CONTROL,
                   .opcode = ZF_OP_WRITE},
        .address = ZF_FIELD_BYTE(ZF_CORE_CV),
        .size = sizeof(cid),
        .payload = cid,
    };

    memcpy(request.mgr_uuid, rig.topology->mgr_uuid, sizeof(request.mgr_uuid));
    return request;
}

ZF_TEST(a_tenant_cannot_act_as_a_manager)
{
    rig_bring_up(tenants_file);

    struct zf_control_request request = capture_of("sw0", "boss");
    tenants_inject_control("red", &request);
    ck_assert_uint_eq(tenants_drops("sw0.2", ZF_DROP_FORGED_SOURCE), 1);

    request = capture_of("sw3", "red");
    tenants_inject_control("red", &request);
    request.dr = request.has_rkey = true;
    request.rkey = request.dr_iface = 1;
    request.header.akey = tenants_akey("reds");
    tenants_inject_control("red", &request);
    ck_assert_uint_eq(tenants_drops("sw0.2", ZF_DROP_FORGED_CONTROL), 2);
    ck_assert_uint_eq(zf_space_cid(rig_space(rig_index("sw0"))), rig_status("sw0").cid);

    rig_set(rig_index("red"), rig_interface(rig_index("red"), 0), ZF_IFACE_IControl_PeerCReset, 1);
    ck_assert_int_eq(zf_space_state(rig_space(rig_index("sw0"))), ZF_CSTATE_UP);
}

/* The way to it is opened by hand, as the manager opens it before it has taken the component. */
ZF_TEST(a_tenant_cannot_capture_a_component_in_reset)
{
    rig_bring_up(tenants_file);

    uint32_t sw3 = rig_index("sw3");
    struct zf_control_request request = capture_of("red-mem", "red");
    request.header.akey = tenants_akey("reds");
    zf_fabric_stop_manager_on(rig.fabric, rig_index("boss"));
    rig_reset(rig_index("red-mem"));
    rig_set(sw3, rig_interface(sw3, 2), ZF_IFACE_IControl_IfaceEnb, 1);
    for (unsigned with_key = 0; with_key < 2; with_key++) {
        request.has_rkey = with_key;
        request.rkey = with_key;
        tenants_inject_control("red", &request);
        rig_step(4);
        ck_assert(!rig_get(rig_index("red-mem"), 0, ZF_CORE_CAP2Control_PMCIDValid));
    }
    ck_assert_uint_eq(tenants_drops("sw0.2", ZF_DROP_FORGED_CONTROL), 1);
    ck_assert_uint_eq(tenants_drops("red-mem.0", ZF_DROP_NOT_THE_MANAGER), 1);
}

ZF_TEST(an_endpoint_with_a_switch_within_guards_its_neighbour)
{
    rig_bring_up("fabric: chain\ncomponents: {boss: {kind: bridge, manager: primary},\n"
                 "  near: {kind: memory, size: 1MiB}, tenant: {kind: bridge}}\n"
                 "links: [[boss.0, near.0], [near.1, tenant.0]]\n"
                 "regions: {r: {memory: near, size: 4KiB, read-write: [boss]},\n"
                 "  s: {memory: near, size: 4KiB, read-write: [tenant]}}\n"
                 "partitions: {a: [boss, near], b: [tenant, near]}\n");
    rig_check_traffic();
    rig_check_verified();

    struct zf_request stolen = tenants_write_of("boss", "r", &value);
    struct zf_control_request request = capture_of("near", "boss");
    ck_assert(!tenants_inject("tenant", &stolen));
    tenants_inject_control("tenant", &request);
    ck_assert_uint_eq(tenants_drops("near.1", ZF_DROP_FORGED_SOURCE), 2);
}

static unsigned domain_of(const char *region)
{
    struct zf_region_status status = rig_region(region);

    ck_assert_uint_eq(status.ro_rkey >> ZF_RKD_SHIFT, status.rw_rkey >> ZF_RKD_SHIFT);
    return status.rw_rkey >> ZF_RKD_SHIFT;
}

/* Replaces a key in one field of the first PTEs. */
static void set_ptes(const char *owner, uint32_t old_key, enum zf_packed_name name,
                     uint64_t setting)
{
    uint32_t index = rig_index(owner);
    uint8_t grid[ZF_PAGE_GRID_BYTES];
    struct zf_packed_layout layout;

    ck_assert(!zf_space_read(rig_space(index), ZF_AT_PAGE_GRID, grid, sizeof(grid)));
    ck_assert(zf_pte_layout(grid, &layout));
    for (uint64_t at = ZF_AT_PTES; at < ZF_AT_PTES + 8 * layout.bytes; at += layout.bytes)
        if (rig_get(index, at, layout.fields[name]) == old_key)
            rig_set(index, at, layout.fields[name], setting);
}

ZF_TEST(a_bridge_sends_no_key_of_another_tenants_domain)
{
    rig_bring_up(tenants_file);
    ck_assert_uint_eq(domain_of("red-data"), domain_of("spill"));
    ck_assert_uint_ne(domain_of("red-data"), domain_of("blue-data"));
    ck_assert_uint_ne(domain_of("bulletin"), domain_of("blue-data"));
    ck_assert_uint_ne(domain_of("bulletin"), domain_of("spill"));

    set_ptes("blue", rig_region("bulletin").rw_rkey, ZF_PACKED_RKey, rig_region("spill").rw_rkey);
    ck_assert_int_eq(tenants_read("blue", "bulletin"), ZF_HOST_FOREIGN_DOMAIN);
    ck_assert_uint_eq(tenants_drops("blue.0", ZF_DROP_BAD_RKD), 1);
    ck_assert_uint_eq(tenants_drops("pool.0", ZF_DROP_BAD_RKEY), 0);
}

ZF_TEST(a_pinned_key_keeps_its_domain_and_others_keep_out_of_it)
{
    rig_bring_up(tenants_file);

    unsigned wanted = domain_of("red-data");
    char *pins = zf_format("blue-data: {ro_rkey: 7, rw_rkey: %u, ", wanted << ZF_RKD_SHIFT);
    ck_assert_ptr_null(rig_apply(pair_edit(tenants_file, "blue-data: {", pins)));
    free(pins);
    rig_settle();
    tenants_order(ZF_ORDER_REVOKE_REGION, "red-data", NULL);
    ck_assert_uint_ne(domain_of("red-data"), wanted);
    ck_assert_mentions(tenants_try(ZF_ORDER_ROTATE_REGION, "blue-data", NULL), "pins the R-Keys");
    rig_check_traffic();
    rig_check_verified();
}

static void expect_finding(const char *words)
{
    struct zf_verify_report *report = rig_verify(NULL, false);
    const struct zf_findings *found = &report->findings[ZF_FINDING_ISOLATION];

    ck_assert_msg(found->count == 1, "%u findings for '%s'", found->count, words);
    ck_assert_mentions(found->items[0]->text, words);
    ck_assert(!zf_verify_passed(report));
    zf_verify_report_free(report);
}

#define RED_EDGE "sw0", ZF_AT_IFACE + 2 * ZF_IFACE_STRIDE

static const struct hole {
    const char *component;
    uint64_t structure;
    zf_control_field field;
    uint64_t value;
    const char *words;
} holes[] = {
    {RED_EDGE, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb, 0, "red can send in another's name"},
    {RED_EDGE, ZF_IFACE_ICAP1Control_SrcSIDPktValidationEnb, 0, "SrcSIDPktValidationEnb"},
    {RED_EDGE, ZF_IFACE_ICAP1Control_PeerSIDConfigured, 0, "takes its word"},
    {RED_EDGE, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 0, "any Access Key"},
    {RED_EDGE, ZF_IFACE_IngressAKeyMask, 0xf, "IngressAKeyMask"},
    {RED_EDGE, ZF_IFACE_EgressAKeyMask, 0xf, "EgressAKeyMask"},
    {RED_EDGE, ZF_IFACE_IControl_IngressDREnb, 1, "a manager's requests"},
    {RED_EDGE, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, 1, "reset its neighbour"},
    {"pool", ZF_AT_PA, ZF_PA_PACAP1Control_AKeyEnb, 0, "pool takes any Access Key"},
    {"pool", ZF_AT_TENANCY, ZF_TENANCY_FormerRWRKey, 5, "former R-Keys"},
    {"red", ZF_AT_RKD, ZF_RKD_RKDControl1_RKDValidationEnb, 0, "red can send any R-Key"},
    {"red", ZF_AT_RKD, ZF_RKD_RKDAuth0, 1, "a domain in which it has no region"},
};

ZF_TEST(verify_finds_a_hole_in_any_register)
{
    rig_bring_up(tenants_file);
    for (const struct hole *hole = holes; hole < holes + ZF_COUNT(holes); hole++) {
        uint32_t index = rig_index(hole->component);
        uint64_t before = rig_get(index, hole->structure, hole->field);

        rig_set(index, hole->structure, hole->field, hole->value);
        expect_finding(hole->words);
        rig_set(index, hole->structure, hole->field, before);
    }
    rig_check_verified();
}

ZF_TEST(verify_finds_a_memory_that_would_answer_a_stranger)
{
    rig_bring_up(tenants_file);

    uint32_t pool = rig_index("pool");
    unsigned cid = rig_status("green").cid;
    rig_set(pool, ZF_AT_SSAP + cid * ZF_SSAP_ENTRY_BYTES, ZF_SSAP_ENTRY_AKey,
            tenants_akey("greens"));
    rig_check_verified();
    rig_set(pool, ZF_AT_SSDT + cid * ZF_ROUTE_ROW_BYTES, ZF_ROUTE_ENTRY_V, 1);
    expect_finding("pool has an Access Key and a route for green");
}

ZF_TEST(verify_finds_two_regions_under_one_key)
{
    rig_bring_up(tenants_file);
    set_ptes("pool", rig_region("spill").ro_rkey, ZF_PACKED_RORKey, rig_region("bulletin").rw_rkey);
    expect_finding("hold 3 different R-Keys");
}
