/* IO units. */
#include <string.h>

#include "control/topology/changes.h"
#include "tests/unit/topology/samples.h"

#define WITH(keys) "components: {fm: {kind: bridge, manager: primary}, io: {kind: io, " keys "}}\n"
#define CONTROLLER(keys) WITH("controllers: {c: {" keys "}}")

static const struct {
    const char *text;
    const char *cause;
} cases[] = {
    {WITH(""), "has no 'controllers'"},
    {WITH("controllers: [a]"), "a mapping from names"},
    {WITH("controllers: {c: disk.img}"), "a controller is written like"},
    {WITH("controllers: {c: {guid: 5}, d: {guid: 0x5}}"), "the GUID 0x0000000000000005 already"},
    {WITH("controllers: {}, port_guids: []"), "from 1 to 32"},
    {WITH("controllers: {}, port_guids: [12]"), "like an IPv6 address"},
    {WITH("controllers: {}, port_guids: ['::1', '0::1']"), "the port GUID ::1 already"},
    {CONTROLLER("guid: 0"), "not a controller's GUID"},
    {CONTROLLER("guid: [1]"), "a single value"},
    {CONTROLLER("unit: [a]"), "'units'"},
    {CONTROLLER("services: [a/b]"), "cannot be called 'a/b'"},
    {CONTROLLER("services: [aaaaaaaaaabbbbbbbbbbccccccccccdddddddddde]"), "may have 40 bytes"},
    {CONTROLLER("services: [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a]"), "16 services"},
    {CONTROLLER("units: [{size: 1MiB}]"), "has no 'file'"},
    {CONTROLLER("units: [{file: a, size: 0}]"), "size"},
    {CONTROLLER("units: [{file: a, readonly: yes}]"), "'read_only'"},
    {"components: {m: {kind: bridge, controllers: {}}}", "applies only to an IO unit"},
    {WITH("controllers: {}") "contexts: {c: {receivers: io, senders: fm}}", "has no contexts"},
    {WITH("controllers: {}") "multicast: {g: [fm, io]}", "'io' is an IO unit, which"},
};

ZF_TEST(a_wrong_unit_is_refused_with_the_cause)
{
    for (size_t i = 0; i < ZF_COUNT(cases); i++)
        assert_refused(cases[i].text, cases[i].cause);
}

ZF_TEST(a_unit_prints_as_a_file_that_means_the_same)
{
    struct zf_topology *example = sample_load("config/io.yaml");
    struct zf_topology *bare = sample_parse(
        WITH("interfaces: 2, controllers: {c: {units: [a, {file: b, read_only: yes}]}}"));
    const struct zf_io_spec *io = &bare->components[1].io;

    ck_assert(io->port_count == 2 && !zf_port_guid_equals(&io->ports[0], &io->ports[1]));
    ck_assert(io->controllers[0].guid && io->controllers[0].units[1].read_only);
    ck_assert_str_eq(io->controllers[0].services[0], "block");
    assert_round_trips(example);
    assert_round_trips(bare);
    zf_topology_free(example);
    zf_topology_free(bare);
}

ZF_TEST(the_spelling_of_a_guid_makes_no_difference_but_the_order_of_units_does)
{
    assert_same_fabric(sample_parse(CONTROLLER("guid: 0x2c90300000001")),
                       sample_parse(CONTROLLER("guid: '00:02:C9:03:00:00:00:01'")));
    ck_assert_str_eq(sample_difference(sample_parse(CONTROLLER("units: [a, b]")),
                                       sample_parse(CONTROLLER("units: [b, a]")))
                         .text,
                     "component io;");
}

ZF_TEST(port_guids_cannot_change_places_while_the_unit_runs)
{
    struct zf_topology *from = sample_parse(WITH("controllers: {}, port_guids: ['::1', '::2']"));
    struct zf_topology *to = sample_parse(WITH("controllers: {}, port_guids: ['::2', '::1']"));
    struct zf_topology_changes changes = zf_topology_compare(from, to);
    struct zf_error error;

    ck_assert_uint_eq(zf_topology_check_live(&changes, 0, &error), ZF_NONE);
    ck_assert_ptr_nonnull(strstr(error.text, "the 'port_guids' of io cannot change"));
    zf_topology_changes_release(&changes);
    zf_topology_free(from);
    zf_topology_free(to);
}
