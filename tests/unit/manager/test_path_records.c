/* The path-record service, asked by real packets through a bridge. */
#include "base/io_names.h"
#include "control/node/path_queries.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

#define UNIT(ports, more) \
    "{kind: io, port_guids: [" ports "], controllers: {c: {services: [block]}}" more "}"
#define PORTS "'fe80::a', 'fe80::b'"
#define FABRIC(switches, links)                                         \
    "fabric: f\ncomponents: {boss: {kind: bridge, manager: primary},\n" \
    "  host: {kind: bridge}, a: {kind: switch}, " switches              \
    "\n  shelf: " UNIT(PORTS, "") "}\nlinks: [[boss.0, a.0], " links "]\n"

static const char twins[] = FABRIC("b: {kind: switch}, deputy: {kind: bridge},",
                                   "[boss.1, b.0], [host.0, a.1], [host.1, b.1], [shelf.0, b.2], "
                                   "[shelf.1, a.2], [deputy.0, a.3], [deputy.1, b.3]");

static bool pursue(const char *bridge, struct zf_path_errand *errand)
{
    while (!zf_fabric_pursue_paths(rig.fabric, rig_index(bridge), errand, rig.now))
        rig_run_for(ZF_MILLISECOND);
    return errand->answered;
}

static struct zf_path_errand errand_for(const char *port)
{
    struct zf_path_errand errand = {.query.type = ZF_PATH_GET_PATHS};
    struct zf_port_guid guid;
    struct zf_error error;

    ck_assert(zf_parse_port_guid(port, &guid, &error));
    memcpy(errand.query.guid, guid.bytes, sizeof(guid.bytes));
    return errand;
}

static struct zf_path_message ask(const char *bridge, const char *port)
{
    struct zf_path_errand errand = errand_for(port);

    ck_assert(pursue(bridge, &errand));
    return errand.answer;
}

/* As in "1-0 (2), 0-1 (2), sharing 0 and 0": interfaces, links, and links and switches. */
static void expect(const char *bridge, const char *port, const char *wanted)
{
    struct zf_path_message answer = ask(bridge, port);
    char text[128];
    int used = 0;

    for (uint32_t i = 0; i < answer.count; i++)
        used += sprintf(text + used, "%s%u-%u (%u)", i ? ", " : "", answer.records[i].host_iface,
                        answer.records[i].unit_iface, answer.records[i].links);
    if (answer.count > 1)
        sprintf(text + used, ", sharing %u and %u", answer.shared_links, answer.shared_switches);
    ck_assert_str_eq(answer.status ? zf_path_status_text(answer.status) : text, wanted);
}

/* The last byte of each port's GUID in hexadecimal, with a '!' if it is down. */
static void expect_ports(const char *bridge, const char *wanted)
{
    char text[256] = "";
    uint32_t cursor = 0;
    int used = 0;

    do {
        struct zf_path_errand errand = {.query = {.type = ZF_PATH_GET_PORTS, .cursor = cursor}};

        ck_assert(pursue(bridge, &errand));
        ck_assert_uint_eq(errand.answer.status, ZF_PATH_OK);
        for (uint32_t i = 0; i < errand.answer.count; i++)
            used += sprintf(text + used, "%x%s", errand.answer.records[i].guid[15],
                            errand.answer.records[i].up ? "" : "!");
        cursor = errand.answer.cursor;
    } while (cursor);
    ck_assert_str_eq(text, wanted);
}

static const struct {
    const char *topology, *paths;
} shapes[] = {
    {twins, "1-0 (2), 0-1 (2), sharing 0 and 0"},
    /* Joined switches change nothing while each has its own link to both ends. */
    {FABRIC("b: {kind: switch},", "[a.3, b.3], [host.0, a.1], [host.1, b.1], [shelf.0, a.2], "
                                  "[shelf.1, b.2]"),
     "0-0 (2), 1-1 (2), sharing 0 and 0"},
    /* A switch chooses between the unit's links by itself. */
    {FABRIC("", "[host.0, a.1], [shelf.0, a.2], [shelf.1, a.3]"),
     "0-0 (2), 0-1 (2), sharing 3 and 1"},
    {FABRIC("", "[host.0, a.1], [host.1, a.2], [shelf.0, a.3]"),
     "0-0 (2), 1-0 (2), sharing 3 and 1"},
    {FABRIC("", "[host.0, a.1], [shelf.0, a.2]"), "0-0 (2)"},
    /* The alternate is longer. */
    {FABRIC("b: {kind: switch}, c: {kind: switch},",
            "[boss.1, b.0], [host.0, a.1], [shelf.0, a.2], [host.1, b.1], [b.2, c.0], "
            "[shelf.1, c.1]"),
     "0-0 (2), 1-1 (3), sharing 0 and 0"},
    {FABRIC("", "[host.0, a.1], [host.1, shelf.0], [host.2, shelf.1]"),
     "1-0 (1), 2-1 (1), sharing 0 and 0"},
};

ZF_TEST_LOOP(the_alternate_has_least_in_common_with_the_primary, ZF_COUNT(shapes))
{
    rig_bring_up(shapes[_i].topology);
    expect("host", "fe80::a", shapes[_i].paths);
}

ZF_TEST(a_path_to_an_interface_with_no_guid_has_the_one_that_was_asked_for)
{
    rig_bring_up(FABRIC("", "[host.0, a.1], [shelf.0, a.2], [host.1, shelf.2]"));

    struct zf_path_message answer = ask("host", "fe80::a");
    ck_assert_uint_eq(answer.records[0].unit_iface, 2);
    ck_assert_uint_eq(answer.records[0].guid[15], 0xa);
}

ZF_TEST(records_follow_the_port_and_the_links)
{
    rig_bring_up(twins);

    struct zf_path_message answer = ask("host", "fe80::b");
    ck_assert_uint_eq(answer.records[0].dcid, rig_status("shelf").cid);
    ck_assert_uint_eq(answer.records[0].unit_serial, rig_status("shelf").serial);
    ck_assert_uint_eq(answer.records[0].guid[15], 0xb);
    ck_assert_uint_eq(answer.records[1].guid[15], 0xa);
    expect("boss", "fe80::b", "0-1 (2), 1-0 (2), sharing 0 and 0");
    expect("host", "fe80::c", "no such port");

    rig_set_link("shelf.0", false);
    rig_settle();
    /* The longer way leads through the bridge of the manager, which joins the switches. */
    expect("host", "fe80::a", "0-1 (2), 1-1 (4), sharing 2 and 1");
    expect_ports("host", "a!b");
    rig_set_link("shelf.1", false);
    rig_settle();
    expect("host", "fe80::a", "no path");
    expect_ports("host", "a!b!");
    rig_set_link("shelf.0", true);
    rig_settle();
    expect("host", "fe80::b", "1-0 (2), 0-0 (4), sharing 2 and 1");
    rig_set_link("shelf.1", true);
    rig_reset(rig_index("shelf"));
    rig_settle();
    expect("host", "fe80::a", shapes[0].paths);
}

ZF_TEST(a_query_waits_for_discovery_and_outlasts_loss)
{
    rig_build(twins);
    rig_start_manager();
    expect("host", "fe80::a", shapes[0].paths);
    rig.loss = 30;
    rig.duplication = 20;
    for (unsigned i = 0; i < 20; i++)
        expect(i % 2 ? "host" : "boss", "fe80::a", shapes[0].paths);
}

ZF_TEST(a_standby_answers_once_it_has_taken_over)
{
    rig_bring_up(pair_edit(twins, "deputy: {", "deputy: {manager: secondary, "));
    rig_run_for(ZF_SECOND);
    expect("deputy", "fe80::a", shapes[0].paths);
    pair_set_power(PRIMARY, false);
    expect("host", "fe80::a", shapes[0].paths);
    expect("deputy", "fe80::a", shapes[0].paths);
    ck_assert(pair_names(rig_index("host"), SECONDARY));

    struct zf_path_errand errand = errand_for("fe80::a");
    pair_set_power(SECONDARY, false);
    ck_assert(!pursue("host", &errand));
}

/* clang-format off */
static const char tenants[] =
    "fabric: f\ncomponents: {boss: {kind: bridge, manager: primary}, sw: {kind: switch},\n"
    "  red: {kind: bridge}, blue: {kind: bridge},\n"
    "  reds: " UNIT("'::1', '::2', '::3', '::4'", "") ",\n"
    "  blues: " UNIT("'::5'", "") ",\n"
    "  both: " UNIT("'::6', '::7', '::8', '::9', '::a', '::b', '::c'", "") "}\n"
    "links: [[boss.0, sw.0], [red.0, sw.1], [blue.0, sw.2], [reds.0, sw.3], [blues.0, sw.4],\n"
    "  [both.0, sw.5]]\n"
    "partitions: {r: [red, reds, both], b: [blue, blues, both]}\n";

static const char subnets[] =
    "fabric: f\ncomponents: {boss: {kind: bridge, manager: primary}, sw0: {kind: switch},\n"
    "  sw1: {kind: switch, subnet: 1}, host: {kind: bridge, subnet: 1},\n"
    "  sw2: {kind: switch, subnet: 2}, shelf: " UNIT(PORTS, ", subnet: 2") "}\n"
    "links: [[boss.0, sw0.0], [sw0.1, sw1.0], [sw0.2, sw2.0], [host.0, sw1.1], [shelf.0, sw2.1]]\n";
/* clang-format on */

ZF_TEST(a_bridge_learns_only_of_its_own_partitions)
{
    rig_bring_up(tenants);
    expect_ports("red", "12346789abc");
    expect_ports("blue", "56789abc");
    expect_ports("boss", "");
    expect("red", "::4", "0-0 (2)");
    expect("blue", "::4", "no such port");
    ck_assert_uint_eq(ask("red", "::6").records[0].akey, tenants_akey("r"));
    ck_assert_uint_eq(ask("blue", "::6").records[0].akey, tenants_akey("b"));

    tenants_order(ZF_ORDER_QUARANTINE, NULL, "reds");
    expect("red", "::4", "no such port");
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "blue");
    expect("blue", "::5", "refused");

    ck_assert_ptr_null(rig_apply(pair_edit(tenants, "[red, reds, both]", "[red, reds, blues]")));
    rig_settle();
    expect_ports("red", "5");
}

ZF_TEST(queries_and_paths_cross_subnets)
{
    rig_bring_up(subnets);
    expect("host", "fe80::b", "0-0 (4)");
    ck_assert_uint_eq(ask("host", "fe80::b").records[0].dsid, 2);
}

ZF_TEST(a_bridge_believes_only_its_manager)
{
    rig_bring_up(twins);
    zf_fabric_stop_manager_on(rig.fabric, PRIMARY);

    struct zf_path_errand errand = errand_for("fe80::a");
    ck_assert(!zf_fabric_pursue_paths(rig.fabric, rig_index("host"), &errand, rig.now));
    for (unsigned genuine = 0; genuine < 2; genuine++) {
        uint32_t sender = rig_index(genuine ? "boss" : "deputy");
        struct zf_path_packet answer = {
            {.dcid = zf_space_cid(rig_space(rig_index("host"))),
             .scid = zf_space_cid(rig_space(sender))},
            errand.id,
            {ZF_PATH_VERSION, ZF_PATH_GET_PATHS | ZF_PATH_ANSWER, ZF_PATH_NO_PATH}};
        uint8_t bytes[ZF_PACKET_MAX];

        zf_engine_transmit(rig.engine, zf_fabric_hosted(rig.fabric, sender)->first_iface, bytes,
                           zf_path_packet_build(bytes, &answer));
        rig_run_for(ZF_MILLISECOND);
        ck_assert_int_eq(zf_fabric_pursue_paths(rig.fabric, rig_index("host"), &errand, rig.now),
                         genuine);
    }
}
