/* P2P-Core through daisy chains, beside a fabric whose manager must leave them alone. */
#include <stdio.h>

#include "base/random.h"
#include "control/layout/banks.h"
#include "control/node/fabric_private.h"
#include "control/space/map.h"
#include "dataplane/endpoint/memory.h"
#include "tests/unit/manager/rig.h"

enum {
    SIZE = 8192
};

#define BAD "loss: 2%, duplicate: 10%, corrupt: 1%, delay: 20ms, jitter: 20ms"
#define BOTH "read-write: [host0], read-only: [host1]"

/* host0 - d0 - d1 - d2 - `tail`. Valid until the next call. */
static const char *chain(const char *impairments, const char *tail, const char *last_region)
{
    static char text[2048];

    snprintf(text, sizeof(text),
             "fabric: chain\ncomponents:\n"
             "  host0: {kind: bridge, manager: primary}\n  host1: {kind: bridge, interfaces: 2}\n"
             "  host2: {kind: bridge, interfaces: 2}\n  sw0: {kind: switch}\n"
             "  mem0: {kind: memory, size: 1MiB}\n  d0: {kind: memory, size: 1MiB}\n"
             "  d1: {kind: memory, size: 1MiB, read_latency: 1ms, write_latency: 1ms}\n"
             "  d2: {kind: memory, size: 1MiB}\n"
             "links:\n  - [host0.0, sw0.0]\n  - [host1.0, sw0.1]\n  - [host2.0, sw0.2]\n"
             "  - [mem0.0, sw0.3]\n  - {ends: [host0.1, d0.0], opclass: p2p64, %s}\n"
             "  - {ends: [d0.1, d1.0], opclass: p2p64, %s}\n"
             "  - {ends: [d1.1, d2.0], opclass: p2p64, %s}\n"
             "  - {ends: [d2.1, %s.1], opclass: p2p64}\n"
             "regions:\n  pool: {memory: mem0, size: 8KiB, read-write: [host0]}\n"
             "  r0: {memory: d0, size: 8KiB, read-write: [host0, %s]}\n"
             "  r1: {memory: d1, size: 8KiB, read-write: [host0, %s]}\n"
             "  r2: {memory: d2, size: 8KiB, read-write: [host0, %s]}\n  %s\n",
             impairments, impairments, impairments, tail, tail, tail, tail, last_region);
    return text;
}

static void bring_up(const char *impairments, const char *last_region)
{
    rig_build(chain(impairments, "host1", last_region));
    rig_start_manager();
    rig_settle();
}

static struct zf_host_completion try_word(const char *bridge, enum zf_host_op op,
                                          const char *region, uint64_t word)
{
    return rig_transfer(rig_index(bridge), op, region, 0, &word, sizeof(word));
}

static void put_word(const char *bridge, const char *region, uint64_t word)
{
    ck_assert_uint_eq(try_word(bridge, ZF_HOST_WRITE, region, word).status, ZF_HOST_OK);
}

static uint64_t word_in(const char *bridge, const char *region)
{
    uint64_t word = UINT64_MAX;

    ck_assert_uint_eq(
        rig_transfer(rig_index(bridge), ZF_HOST_READ, region, 0, &word, sizeof(word)).status,
        ZF_HOST_OK);
    return word;
}

static uint64_t drops_at(const char *name, unsigned number, enum zf_drop reason)
{
    uint32_t first = zf_fabric_hosted(rig.fabric, rig_index(name))->first_iface;

    return zf_engine_drops(rig.engine, first + number).count[reason];
}

ZF_TEST(every_bank_holds_what_was_last_written_whatever_the_links_do)
{
    static const char *const regions[] = {"pool", "r0", "r1", "r2", "second"};
    static uint8_t model[ZF_COUNT(regions)][SIZE];
    uint8_t bytes[SIZE];
    uint64_t seed = 11;

    memset(model, 0, sizeof(model));
    bring_up(BAD, "second: {memory: d2, size: 8KiB, read-write: [host0, host1]}");
    for (unsigned round = 0; round < 500; round++) {
        unsigned which = zf_mix64(seed++) % ZF_COUNT(regions);
        uint32_t bridge = rig_index(which && zf_mix64(seed++) % 3 == 0 ? "host1" : "host0");
        size_t size = 1 + zf_mix64(seed++) % 1500, at = zf_mix64(seed++) % (SIZE - size + 1);
        bool writes = zf_mix64(seed++) % 2;

        for (size_t i = 0; writes && i < size; i++)
            model[which][at + i] = bytes[i] = zf_mix64(seed++);
        ck_assert_uint_eq(rig_transfer(bridge, writes ? ZF_HOST_WRITE : ZF_HOST_READ,
                                       regions[which], at, bytes, size)
                              .status,
                          ZF_HOST_OK);
        ck_assert_mem_eq(bytes, model[which] + at, size);
    }
    rig_run_for(ZF_SECOND);
    ck_assert_uint_gt(drops_at("d2", 0, ZF_DROP_DUPLICATE_REQUEST), 0);

    struct zf_totals totals = zf_engine_totals(rig.engine);
    ck_assert_uint_eq(totals.received + totals.originated,
                      totals.sent + totals.consumed + totals.dropped);
}

ZF_TEST(a_late_copy_never_lands_on_a_later_write)
{
    bring_up("duplicate: 90%, delay: 100ms, jitter: 100ms", "");
    for (uint64_t word = 1; word < 600; word += 2) {
        put_word("host0", "r0", word);
        put_word("host0", "r0", word + 1);
        rig_run_for(200 * ZF_MILLISECOND);
        ck_assert_uint_eq(word_in("host0", "r0"), word + 1);
    }
    ck_assert_uint_gt(drops_at("d0", 0, ZF_DROP_STALE_REQUEST), 0);
}

ZF_TEST(the_manager_sends_nothing_down_a_chain)
{
    bring_up("", "");
    rig_reset(rig_index("host1"));
    rig_set_link("host0.1", false);
    rig_settle();
    rig_set_link("host0.1", true);
    rig_settle();
    for (unsigned i = 0; i < 2; i++) {
        const struct zf_hosted *end = zf_fabric_hosted(rig.fabric, rig_index(i ? "d2" : "d0"));

        ck_assert_uint_eq(zf_engine_traffic(rig.engine, end->first_iface + i).rx[true].packets, 0);
        ck_assert_uint_eq(zf_space_cid(end->space), ZF_CID_NONE);
    }
    put_word("host1", "r0", 7);
    ck_assert_uint_eq(word_in("host0", "r0"), 7);
}

ZF_TEST(the_memory_enforces_rights_and_bounds_whatever_the_bridge_maps)
{
    uint64_t entry = ZF_AT_BANK_TABLE + 3 * ZF_REQUESTER_BANK_BYTES, word = 9;
    uint32_t host1;

    bring_up("", "second: {memory: d2, size: 100, " BOTH "}");
    host1 = rig_index("host1");
    put_word("host0", "second", 5);
    ck_assert_uint_eq(try_word("host1", ZF_HOST_WRITE, "second", 6).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(drops_at("d2", 1, ZF_DROP_BANK_DENIED), 1);
    ck_assert_uint_eq(word_in("host1", "second"), 5);

    ck_assert_uint_eq(rig_transfer(host1, ZF_HOST_READ, "second", 96, &word, 8).status,
                      ZF_HOST_UNMAPPED);
    rig_set(host1, entry, ZF_REQUESTER_BANK_Length, SIZE);
    ck_assert_uint_eq(rig_transfer(host1, ZF_HOST_READ, "second", 96, &word, 8).reason,
                      ZF_REASON_UNSUP_SERV_ADDR_RES);
    rig_set(host1, entry, ZF_REQUESTER_BANK_Bank, 9);
    ck_assert_uint_eq(try_word("host1", ZF_HOST_READ, "second", 0).reason,
                      ZF_REASON_UNSUP_SERV_ADDR_RES);
    rig_set(host1, entry, ZF_REQUESTER_BANK_Responder, 9);
    ck_assert_uint_eq(try_word("host1", ZF_HOST_READ, "second", 0).status, ZF_HOST_TIMED_OUT);
}

ZF_TEST(the_registers_decide)
{
    bring_up("", "");

    uint32_t d1 = rig_index("d1");
    ck_assert_uint_eq(try_word("host0", ZF_HOST_ATOMIC, "r1", 0).status, ZF_HOST_OPCODE_OFF);
    rig_set(d1, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledP2P64OpCodeSet_Write, 0);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_WRITE, "r1", 1).reason, ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_uint_eq(word_in("host0", "r1"), 0);
    rig_set(rig_index("host0"), ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledP2P64OpCodeSet_Write, 0);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_WRITE, "r0", 1).status, ZF_HOST_OPCODE_OFF);

    rig_set(d1, ZF_AT_BANK_TABLE, ZF_RESPONDER_BANK_Protocol, ZF_PROTOCOL_P2P_COHERENCY);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_READ, "r1", 0).reason, ZF_REASON_UNSUPPORTED_REQ);
    rig_set(rig_index("d0"), ZF_AT_BANK_TABLE, ZF_RESPONDER_BANK_MediaOffset, ZF_MIB);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_READ, "r0", 0).reason,
                      ZF_REASON_UNSUP_SERV_ADDR_RES);
    rig_set(d1, rig_interface(d1, 0), ZF_IFACE_ICAP1Control_OpClassSelect, 1);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_READ, "r2", 0).status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_gt(drops_at("d1", 0, ZF_DROP_OPCLASS_FILTERED), 0);
}

ZF_TEST(a_break_cuts_off_only_what_lies_behind_it)
{
    bring_up("", "");
    put_word("host0", "r1", 1);
    put_word("host0", "r2", 2);
    zf_space_set_power(rig_space(rig_index("d1")), false, rig.now);
    ck_assert_uint_eq(try_word("host0", ZF_HOST_READ, "r2", 0).status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_gt(drops_at("d0", 0, ZF_DROP_EGRESS_DOWN), 0);
    ck_assert_uint_eq(word_in("host0", "r0"), 0);
    ck_assert_uint_eq(word_in("host1", "r2"), 2);

    zf_space_set_power(rig_space(rig_index("d1")), true, rig.now);
    rig_reset(rig_index("d2"));
    ck_assert_uint_eq(word_in("host0", "r1"), 0);
    ck_assert_uint_eq(word_in("host0", "r2"), 2);
}

ZF_TEST(poison_lasts_until_the_line_is_written)
{
    uint8_t line[64] = {0};

    bring_up("", "");

    uint32_t host0 = rig_index("host0");
    ck_assert(!rig_transfer(host0, ZF_HOST_POISON, "r2", 0, line, sizeof(line)).status);
    ck_assert_uint_eq(try_word("host1", ZF_HOST_READ, "r2", 0).reason, ZF_REASON_POISON_DATA_DET);
    ck_assert(!rig_transfer(host0, ZF_HOST_WRITE, "r2", 0, line, sizeof(line)).status);
    ck_assert_uint_eq(word_in("host1", "r2"), 0);
}

ZF_TEST(a_new_region_has_neither_the_bytes_nor_the_address_of_the_last)
{
    uint64_t word = 0;

    bring_up("", "old: {memory: d2, size: 8KiB, " BOTH "}");
    put_word("host0", "old", 5);

    uint64_t address = rig_region_address(rig_index("host0"), "old");
    ck_assert_pstr_eq(rig_apply(chain("", "host1", "")), NULL);
    ck_assert_pstr_eq(rig_apply(chain("", "host1", "new: {memory: d2, size: 8KiB, " BOTH "}")),
                      NULL);
    rig_settle();
    ck_assert_uint_eq(word_in("host0", "new"), 0);
    ck_assert_uint_eq(rig_transfer_at(rig_index("host0"), ZF_HOST_READ, address, &word, 8).status,
                      ZF_HOST_UNMAPPED);
}

/* rig_run_for() would leap over the moments at which delayed packets move on. */
static void run_milliseconds(unsigned count)
{
    while (count-- > 0)
        rig_run_for(ZF_MILLISECOND);
}

static void begin_write(const char *region, uint64_t word)
{
    uint32_t host0 = rig_index("host0");
    struct zf_host_submission write = {
        .op = ZF_HOST_WRITE, .address = rig_region_address(host0, region), .size = sizeof(word)};

    rig_submit(host0, write, &word);
}

ZF_TEST(a_write_to_a_former_region_is_not_repeated_into_its_successor)
{
    bring_up("", "old: {memory: d2, size: 8KiB, " BOTH "}");
    rig_set_link("d1.1", false);
    begin_write("old", 5);
    rig_run_for(100 * ZF_MILLISECOND);
    ck_assert_pstr_eq(rig_apply(chain("", "host1", "")), NULL);
    ck_assert_pstr_eq(rig_apply(chain("", "host1", "new: {memory: d2, size: 8KiB, " BOTH "}")),
                      NULL);
    rig_set_link("d1.1", true);

    struct zf_host_completion completion = rig_await(rig_index("host0"));
    ck_assert_uint_eq(word_in("host0", "new"), 0);
    ck_assert_uint_eq(completion.status, ZF_HOST_REFUSED);
}

ZF_TEST(a_write_that_a_restarted_memory_may_have_executed_twice_says_so)
{
    bring_up("delay: 10ms", "");

    uint32_t host0 = rig_index("host0"), d2 = rig_index("d2");
    put_word("host0", "r2", 1);
    begin_write("r2", 2);
    run_milliseconds(35);
    rig_set_link("host0.1", false);
    ck_assert_uint_eq(word_in("host1", "r2"), 2);
    run_milliseconds(200);
    rig_reset(d2);
    zf_memory_forget_neighbour(rig.fabric->residents[d2].memory, 0);
    rig_set_link("host0.1", true);
    ck_assert_uint_eq(rig_await(host0).status, ZF_HOST_MEMORY_RESET);
    put_word("host0", "r2", 3);

    /* A reset between two writes is no reason to fail, though a copy is lost. */
    put_word("host0", "r0", 4);
    rig_reset(rig_index("d0"));
    rig_set_link("host0.1", false);
    begin_write("r0", 5);
    rig_run_for(ZF_MILLISECOND);
    rig_set_link("host0.1", true);
    ck_assert_uint_eq(rig_await(host0).status, ZF_HOST_OK);
}

/* Both have one epoch, and both number their first request alike. */
ZF_TEST(a_bridge_that_takes_anothers_place_is_not_taken_for_it)
{
    bring_up("", "");
    put_word("host1", "r1", 1);
    ck_assert_pstr_eq(rig_apply(chain("", "host2", "")), NULL);
    rig_settle();
    put_word("host2", "r1", 2);
    ck_assert_uint_eq(word_in("host0", "r1"), 2);
    ck_assert_uint_eq(rig_get(rig_index("host1"), rig_interface(rig_index("host1"), 1),
                              ZF_IFACE_ICAP1Control_OpClassSelect),
                      0);
}

/* In turn: a link's delay holds the former bridge's write, and the memory's latency does. */
ZF_TEST_LOOP(a_write_that_is_on_its_way_does_not_pass_for_the_next_bridges, 2)
{
    const char *impairments = _i ? "" : "delay: 10ms";
    uint64_t word = 1;

    bring_up(impairments, "");

    uint32_t host1 = rig_index("host1");
    struct zf_host_submission write = {
        .op = ZF_HOST_WRITE, .address = rig_region_address(host1, "r1"), .size = sizeof(word)};
    rig_submit(host1, write, &word);
    rig_run_for(100 * ZF_MICROSECOND);
    ck_assert_pstr_eq(rig_apply(chain(impairments, "host2", "")), NULL);
    run_milliseconds(30);
    ck_assert_uint_eq(word_in("host0", "r1"), 0);
    put_word("host2", "r1", 2);
    ck_assert_uint_eq(word_in("host0", "r1"), 2);
}
