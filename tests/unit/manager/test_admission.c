/* Who is let in, who is kept out, and when the challenge is repeated. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "control/space/security.h"
#include "tests/unit/manager/keyring.h"
#include "tests/unit/manager/pair.h"

static const char rack[] = "fabric: rack\n"
                           "components:\n"
                           "  host0: {kind: bridge, manager: primary}\n"
                           "  host1: {kind: bridge}\n"
                           "  sw0: {kind: switch}\n"
                           "  sw1: {kind: switch}\n"
                           "  mem0: {kind: memory, size: 1MiB}\n"
                           "links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, sw1.0], "
                           "[sw1.1, mem0.0]]\n"
                           "regions:\n"
                           "  r: {memory: mem0, size: 64KiB, read-write: [host0, host1]}\n";

static unsigned audited[ZF_AUDIT_KINDS];

static void count_audit(ZF_UNUSED void *context, const struct zf_audit_entry *entry,
                        ZF_UNUSED const char *detail)
{
    audited[entry->kind] += strcmp(entry->event, "admission") == 0;
}

static uint64_t security_of(const char *name)
{
    return keyring_structure(rig_index(name), ZF_SECURITY_TYPE);
}

static uint64_t responses(const char *name)
{
    return rig_get(rig_index(name), security_of(name), ZF_SECURITY_Responses);
}

static void start(const char *topology)
{
    zf_audit_set_sink(count_audit, NULL);
    rig_build(topology);
    rig_start_manager();
    rig_settle();
}

/* Through several of the manager's further tries. */
static void expect_out(const char *name, const char *why)
{
    uint32_t component = rig_index(name);

    rig_run_for(3 * ZF_SECOND);
    rig_settle();
    ck_assert_mentions(rig_status(name).error, why);
    ck_assert_int_eq(rig_status(name).step, ZF_STEP_AUTHENTICATE);
    ck_assert_int_eq(zf_space_state(rig_space(component)), ZF_CSTATE_CFG);
    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        if (i != component && i != rig.topology->primary && rig_status(name).has_cid &&
            zf_manager_component(rig.manager, i).step == ZF_STEP_READY)
            ck_assert(!zf_space_has_route(rig_space(i), rig_status(name).cid));
    }
}

ZF_TEST(each_is_challenged_once_and_again_after_a_reset_or_by_a_new_manager)
{
    start(keyring_equip(rack));
    rig_check_all_ready();
    rig_check_traffic();
    ck_assert_uint_eq(audited[ZF_AUDIT_GRANT], 5);
    ck_assert_uint_eq(responses("mem0"), 1);

    uint64_t challenge = security_of("mem0") + ZF_FIELD_BYTE(ZF_SECURITY_Challenge);
    uint64_t first = rig_get(rig_index("mem0"), challenge, ZF_CONTROL_FIELD(0, 64));
    rig_reset(rig_index("mem0"));
    rig_settle();
    ck_assert_uint_eq(audited[ZF_AUDIT_GRANT], 6);
    ck_assert_uint_ne(rig_get(rig_index("mem0"), challenge, ZF_CONTROL_FIELD(0, 64)), first);

    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
    ck_assert_uint_eq(responses("mem0"), 2);
    ck_assert_uint_eq(audited[ZF_AUDIT_REFUSAL], 0);
}

ZF_TEST_LOOP(one_with_no_key_or_a_wrong_one_gets_nothing, 5)
{
    static const char *const reasons[] = {"has no key", "no certificate", "not the authority's",
                                          "not the authority's", "not the authority's"};
    const char *topology = keyring_equip(rack);

    if (_i == 0)
        unlink("host1.id");
    else if (_i == 1)
        keyring_issue("host1", NULL, NULL, NULL);
    else
        keyring_issue("host1", _i == 2 ? &keyring.vendor : &keyring.authority,
                      _i == 3 ? "other" : "rack", _i == 4 ? "host0" : "host1");
    start(topology);
    expect_out("host1", reasons[_i]);
    ck_assert_int_eq(rig_status("mem0").step, ZF_STEP_READY);
    ck_assert(!zf_space_has_route(rig_space(rig_index("host1")), rig_status("host0").cid));
    ck_assert_uint_eq(rig_get(rig_index("host1"), rig_find(rig_index("host1"), ZF_DIRECTORY_TYPE),
                              ZF_DIRECTORY_Count),
                      0);
    ck_assert_uint_eq(audited[ZF_AUDIT_REFUSAL], 1);

    keyring_issue("host1", &keyring.authority, "rack", "host1");
    ck_assert_ptr_null(rig_apply(topology));
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
    ck_assert_uint_eq(responses("sw0"), 1);
}

ZF_TEST(nothing_is_found_through_a_switch_that_was_refused)
{
    const char *topology = keyring_equip(rack);

    unlink("sw1.id");
    start(topology);
    expect_out("sw1", "has no key");
    ck_assert(!rig_status("mem0").found);
    ck_assert_mentions(rig_status("mem0").error, "behind sw1");
}

/* Has mem0 show these bytes as its Response, whatever it has signed. */
static void show_response(const uint8_t *response)
{
    rig.odd.space = rig_space(rig_index("mem0"));
    for (unsigned i = 0; i < 8; i++)
        rig.odd.lies[i] =
            (struct lie){security_of("mem0"),
                         ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_SECURITY_Response) + 64 * i, 64),
                         zf_load64(response + 8 * i)};
}

ZF_TEST(an_answer_that_was_right_once_is_not_right_again)
{
    uint8_t response[ZF_SIGNATURE_BYTES];

    start(keyring_equip(rack));
    ck_assert(!zf_space_read(rig_space(rig_index("mem0")),
                             security_of("mem0") + ZF_FIELD_BYTE(ZF_SECURITY_Response), response,
                             sizeof(response)));
    show_response(response);
    rig_reset(rig_index("mem0"));
    expect_out("mem0", "another exchange");
}

ZF_TEST(an_answer_holds_only_for_its_own_manager_component_and_key)
{
    uint8_t nonce[2][ZF_CHALLENGE_BYTES] = {{1}, {2}}, uuid[2][16] = {{1}, {2}};
    const struct zf_challenge asked = {nonce[0], uuid[0], 7, 3};
    const struct zf_challenge others[] = {{nonce[1], uuid[0], 7, 3},
                                          {nonce[0], uuid[1], 7, 3},
                                          {nonce[0], uuid[0], 8, 3},
                                          {nonce[0], uuid[0], 7, 4}};
    uint8_t response[ZF_SIGNATURE_BYTES];
    struct zf_key_pair pair, other;

    zf_key_pair_make(&pair);
    zf_key_pair_make(&other);
    zf_challenge_sign(&pair, &asked, response);
    ck_assert(zf_challenge_is_met(pair.public_key.bytes, &asked, response));
    ck_assert(!zf_challenge_is_met(other.public_key.bytes, &asked, response));
    for (size_t i = 0; i < ZF_COUNT(others); i++)
        ck_assert(!zf_challenge_is_met(pair.public_key.bytes, &others[i], response));
}

ZF_TEST(a_certificate_is_of_no_use_without_its_key)
{
    const char *topology = keyring_equip(rack);
    struct zf_identity copied = keyring_issue("mem0", &keyring.authority, "rack", "mem0");

    rig_build(topology);
    copied.pair.seed[0] ^= 1;
    zf_space_set_identity(rig_space(rig_index("mem0")), &copied);
    rig_start_manager();
    expect_out("mem0", "not signed by the key that it shows");
}

ZF_TEST(one_that_never_keeps_the_challenge_is_given_up)
{
    rig_build(keyring_equip(rack));
    rig.odd = (struct misbehaviour){rig_space(rig_index("mem0")),
                                    {{security_of("mem0"), ZF_CONTROL_FIELD(256, 64), 0}}};
    rig_start_manager();
    expect_out("mem0", "does not keep the Challenge");
}

ZF_TEST(one_that_the_file_does_not_name_stays_out)
{
    start(keyring_equip(rack));
    rig.odd = (struct misbehaviour){rig_space(rig_index("host1")), {{0, ZF_CORE_SerialNumber, 77}}};
    rig_reset(rig_index("host1"));
    rig_settle();
    ck_assert_mentions(zf_manager_component(rig.manager, 5).error, "does not name it");
    ck_assert_int_eq(zf_space_state(rig.odd.space), ZF_CSTATE_CFG);
}

ZF_TEST(a_pin_overrides_a_certificate_and_expels_one_that_runs)
{
    char *topology = zf_strdup(keyring_equip(rack));
    const char *pinned = pair_edit(topology, "host1: {", "host1: {public_key: pin.pub, ");
    struct zf_error error;

    start(topology);
    ck_assert_mentions(rig_apply(pinned), "pin.pub: there is no such");

    struct zf_identity next = keyring_issue("next", NULL, NULL, NULL);
    ck_assert(zf_key_file_write("pin.pub", &zf_identity_public_format, next.pair.public_key.bytes,
                                &error));
    ck_assert_ptr_null(rig_apply(pinned));
    expect_out("host1", "not its 'public_key'");

    ck_assert_int_eq(rename("next.id", "host1.id"), 0);
    ck_assert_ptr_null(rig_apply(pinned));
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
    free(topology);
}

ZF_TEST(an_authority_can_be_added_and_replaced_with_data_kept)
{
    char written[] = "kept", read[sizeof(written)] = "";
    char *plain =
        zf_strdup(pair_edit(keyring_equip(rack), "authority: authority.pub\nidentities: .\n", ""));

    start(plain);
    ck_assert_uint_eq(security_of("mem0"), 0);
    rig_transfer(rig_index("host1"), ZF_HOST_WRITE, "r", 0, written, sizeof(written));

    struct zf_region_status before = zf_manager_region(rig.manager, 0);
    for (unsigned round = 1; round <= 2; round++) {
        ck_assert_ptr_null(rig_apply(keyring_equip(rack)));
        rig_settle();
        rig_check_all_ready();
        ck_assert_uint_eq(audited[ZF_AUDIT_GRANT], 5 * round);
    }
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).rw_rkey, before.rw_rkey);
    rig_transfer(rig_index("host0"), ZF_HOST_READ, "r", 0, read, sizeof(read));
    ck_assert_str_eq(read, written);
    free(plain);
}

ZF_TEST(a_secondary_that_takes_over_challenges_all_again)
{
    pair_bring_up(keyring_equip(pair_edit(rack, "host1: {", "host1: {manager: secondary, ")));
    ck_assert_uint_eq(responses("mem0"), 1);
    pair_set_power(PRIMARY, false);
    rig_run_for(2 * ZF_SECOND);
    pair_check_in_charge(SECONDARY);
    ck_assert_uint_eq(responses("mem0"), 2);

    zf_space_set_identity(rig_space(rig_index("mem0")), NULL);
    pair_set_power(PRIMARY, true);
    rig_run_for(2 * ZF_SECOND);
    rig.manager = pair_manager(PRIMARY);
    rig_settle();
    ck_assert_mentions(rig_status("mem0").error, "has no key");
    ck_assert_int_eq(zf_space_state(rig_space(rig_index("mem0"))), ZF_CSTATE_CFG);
}

ZF_TEST_LOOP(lost_and_late_packets_keep_no_one_out, 3)
{
    rig.loss = rig.duplication = 10;
    rig.random = 70 + _i;
    start(keyring_equip(rig_random_topology(70 + _i, 12)));
    rig_check_all_ready();
    ck_assert_uint_eq(audited[ZF_AUDIT_REFUSAL], 0);
}

ZF_TEST(one_run_of_the_manager_checks_only_a_few)
{
    unsigned most = 0;

    zf_audit_set_sink(count_audit, NULL);
    rig_build(keyring_equip(rig_leaf_spine_topology(1, 1, 60)));
    rig_start_manager();
    while (!zf_manager_settled(rig.manager)) {
        unsigned before = audited[ZF_AUDIT_GRANT];

        rig_step(1);
        most = ZF_MAX(most, audited[ZF_AUDIT_GRANT] - before);
    }
    ck_assert_uint_eq(most, 16);
    ck_assert_uint_eq(audited[ZF_AUDIT_GRANT], rig.topology->component_count);
}

ZF_TEST(a_demand_that_no_one_could_meet_is_a_fault_of_the_file)
{
    static const char *const cases[][2] = {
        {"components: {a: {kind: bridge, manager: primary, authenticate: true}}",
         "no key to check"},
        {"authority: a.pub\ncomponents: {a: {kind: bridge}}", "no manager is there"},
        {"authority: a.pub\nports: {p: {device: eth0}}\nlinks: [[a.0, x.0]]\n"
         "components: {a: {kind: bridge, manager: primary}, x: {kind: external, port: p}}",
         "'authenticate: false'"},
    };
    struct zf_error error;

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        ck_assert_ptr_null(zf_topology_parse(cases[i][0], strlen(cases[i][0]), "test", &error));
        ck_assert_ptr_nonnull(strstr(error.text, cases[i][1]));
    }
}
