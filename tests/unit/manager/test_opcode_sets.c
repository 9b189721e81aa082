/* Which operations the manager enables between two components. */
#include "control/space/map.h"
#include "dataplane/wire/atomic.h"
#include "tests/unit/manager/rig.h"

static const char *file(const char *rules)
{
    static char text[2048];

    snprintf(text, sizeof(text),
             "fabric: f\ncomponents: {fm: {kind: bridge, manager: primary}, a: {kind: bridge},\n"
             "  sw: {kind: switch, interfaces: 8}, full: {kind: memory, size: 1MiB},\n"
             "  odd: {kind: memory, size: 1MiB}}\n"
             "links: [[fm.0, sw.0], [a.0, sw.1], [full.0, sw.2], [odd.0, sw.3]]\n"
             "regions: {on-full: {memory: full, size: 64KiB, read-write: [fm, a]},\n"
             "  on-odd: {memory: odd, size: 64KiB, read-write: [fm, a]}}\n%s",
             rules);
    return text;
}

static struct zf_host_completion atomic(const char *bridge, const char *region, unsigned opcode)
{
    uint64_t unused = 0;

    return rig_submit_one(rig_index(bridge),
                          (struct zf_host_submission){
                              .op = ZF_HOST_ATOMIC,
                              .address = rig_region_address(rig_index(bridge), region),
                              .size = sizeof(unused),
                              .argument = opcode,
                          },
                          &unused);
}

static void check_lacks_swap(const char *bridge)
{
    ck_assert_uint_eq(atomic(bridge, "on-odd", ZF_OP_ATOMIC_SWAP).status, ZF_HOST_OPCODE_OFF);
    ck_assert_uint_eq(atomic(bridge, "on-odd", ZF_OP_ATOMIC_ADD).status, ZF_HOST_OK);
    ck_assert_uint_eq(atomic(bridge, "on-full", ZF_OP_ATOMIC_SWAP).status, ZF_HOST_OK);
    rig_check_traffic();
}

static void bring_up_with(const char *component, zf_control_field unsupported)
{
    rig_build(file(""));
    rig.odd = (struct misbehaviour){rig_space(rig_index(component)),
                                    {{ZF_AT_OPCODE_TABLE, unsupported, 0}}};
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
}

static void change(const char *rules)
{
    ck_assert_pstr_eq(rig_apply(file(rules)), NULL);
    rig_settle();
}

ZF_TEST(what_a_memory_lacks_is_off_towards_that_memory_alone)
{
    bring_up_with("odd", ZF_OPCODE_TABLE_SupportedAtomic1OpCodeSet_Swap);
    check_lacks_swap("a");
    check_lacks_swap("fm");
    rig_reset(rig_index("a"));
    rig_settle();
    check_lacks_swap("a");
    change("opcode_sets: {s: {components: [a], peers: [full], opcodes: [read, write, atomic]}}");
    check_lacks_swap("a");

    rig.odd = (struct misbehaviour){0};
    rig_reset(rig_index("odd"));
    rig_settle();
    ck_assert_uint_eq(atomic("a", "on-odd", ZF_OP_ATOMIC_SWAP).status, ZF_HOST_OK);
}

ZF_TEST(a_memory_does_not_serve_what_a_bridge_does_not_advertise)
{
    bring_up_with("a", ZF_OPCODE_TABLE_SupportedAtomic1OpCodeSet_Swap);
    rig_set(rig_index("a"), ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledAtomic1OpCodeSet_Swap,
            ZF_OPCODE_ROLE_REQUESTER);
    ck_assert_uint_eq(atomic("a", "on-full", ZF_OP_ATOMIC_SWAP).reason, ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_uint_eq(atomic("a", "on-full", ZF_OP_ATOMIC_ADD).status, ZF_HOST_OK);
    ck_assert_uint_eq(atomic("fm", "on-full", ZF_OP_ATOMIC_SWAP).status, ZF_HOST_OK);
}

ZF_TEST(a_rule_allows_atomics_only_if_it_lists_them)
{
    rig_bring_up(file("opcode_sets: {s: {components: [full], peers: [a], opcodes: [write]}}"));
    ck_assert_uint_eq(atomic("a", "on-full", ZF_OP_ATOMIC_ADD).reason, ZF_REASON_UNSUPPORTED_REQ);
    change("opcode_sets: {s: {components: [full], peers: [a], opcodes: [atomic]}}");
    ck_assert_uint_eq(atomic("a", "on-full", ZF_OP_ATOMIC_ADD).status, ZF_HOST_OK);
}
