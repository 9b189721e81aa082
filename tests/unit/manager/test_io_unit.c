/* An IO unit as a host sees it, below the library. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/random.h"
#include "control/io/unit.h"
#include "dataplane/media/file.h"
#include "tests/unit/manager/initiator.h"
#include "tests/unit/manager/verified.h"

enum {
    DISK_SIZE = 1 << 20
};

static char folder[] = "/tmp/zfab-io-XXXXXX";
static _Atomic bool syncs_wait, sync_is_waiting, next_sync_fails;
static struct initiator host;

int __real_fdatasync(int fd); /* NOLINT */
int __wrap_fdatasync(int fd); /* NOLINT */

int __wrap_fdatasync(int fd) /* NOLINT */
{
    for (; syncs_wait; usleep(100))
        sync_is_waiting = true;
    errno = EIO;
    return atomic_exchange(&next_sync_fails, false) ? -1 : __real_fdatasync(fd);
}

static void clean_up(void)
{
    unlink("d0");
    unlink("d1");
    rmdir(folder);
}

#define UNIT                                               \
    "io0: {kind: io, controllers: {empty: {services: []}," \
    "  disks: {guid: 7, services: [a, b, c, d, a], units: [{file: d0, size: 1MiB}]}}}"
#define PLAIN_UNIT(units) "io0: {kind: io, controllers: {disks: {units: [" units "]}}}"
#define DISK PLAIN_UNIT("{file: d0, size: 1MiB}")

/* host0 and io0 are on both switches, and host1 on one. */
static const char *twin(const char *unit, const char *impairments, const char *rest)
{
    static char text[2048];

    snprintf(text, sizeof(text),
             "components: {host0: {kind: bridge, manager: primary}, host1: {kind: bridge},\n"
             "  sw0: {kind: switch}, sw1: {kind: switch}, %s}\n"
             "links: [[host0.0, sw0.0], [host0.1, sw1.0], [host1.0, sw0.1], %s%s%s]\n%s",
             unit, *unit ? "[io0.1, sw1.2], {ends: [io0.0, sw0.2], " : "", impairments,
             *unit ? "}" : "", rest);
    return text;
}

static void bring_up(const char *topology)
{
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    atexit(clean_up);
    rig_bring_up(topology);
}

static void connect_to_disk(const char *impairments)
{
    bring_up(twin(DISK, impairments, ""));
    initiator_open(&host, "host0", "io0");
    initiator_connect(&host);
}

static const uint8_t *on_disk(void)
{
    static uint8_t bytes[DISK_SIZE + 1];
    int fd = open("d0", O_RDONLY | O_CLOEXEC);

    ck_assert_int_eq(read(fd, bytes, sizeof(bytes)), DISK_SIZE);
    close(fd);
    return bytes;
}

static bool disk_is_blank(void)
{
    static const uint8_t zeros[DISK_SIZE];

    return memcmp(on_disk(), zeros, DISK_SIZE) == 0;
}

static unsigned order(enum zf_io_op op, uint64_t offset, uint32_t size, uint32_t at)
{
    return initiator_ask(&host, initiator_command(&host, op, offset, size, at)).status;
}

static uint64_t tally(enum zf_io_unit_tally which)
{
    return zf_io_unit_tally(zf_fabric_hosted(rig.fabric, rig_index("io0"))->io, which);
}

static void move_to(unsigned interface)
{
    host.by = zf_io_by(interface);
    initiator_expose(&host);
    initiator_connect(&host);
}

ZF_TEST(the_agent_lists_controllers_and_services)
{
    bring_up(twin(UNIT, "", ""));
    rig_check_verified();
    initiator_open(&host, "host1", "io0");
    ck_assert_uint_eq(
        initiator_ask(&host, (struct zf_io_message){ZF_IO_GET_UNIT_INFO}).unit_info.slots, 3);

    struct zf_io_message answer =
        initiator_ask(&host, (struct zf_io_message){ZF_IO_GET_PROFILE, .tag = 9, .profile = {1}});
    ck_assert(answer.tag == 9 && answer.profile.guid == 7 && answer.profile.service_count == 5 &&
              answer.profile.unit_count == 1);
    ck_assert_str_eq(answer.profile.name, "disks");

    struct zf_io_message first =
        initiator_ask(&host, (struct zf_io_message){ZF_IO_GET_SERVICES, .services = {1, 0}});
    answer = initiator_ask(&host, (struct zf_io_message){ZF_IO_GET_SERVICES, .services = {1, 4}});
    ck_assert(first.services.count == 4 && answer.services.count == 1);
    ck_assert_str_eq(answer.services.entries[0].name, first.services.entries[0].name);
    ck_assert_uint_ne(answer.services.entries[0].id, first.services.entries[0].id);
    answer = initiator_ask(&host, (struct zf_io_message){ZF_IO_GET_PROFILE, .profile = {2}});
    ck_assert_int_eq(answer.status, ZF_IO_NO_CONTROLLER);
}

static void assert_rejected(struct zf_io_request request, enum zf_io_status status)
{
    struct zf_io_message answer =
        initiator_ask(&host, (struct zf_io_message){ZF_IO_REQUEST, .request = request});

    ck_assert_int_eq(answer.type, ZF_IO_REJECT);
    ck_assert_int_eq(answer.status, status);
}

#define ASSERT_REJECTED(member, status)              \
    do {                                             \
        struct zf_io_request request = host.request; \
        request.generation++;                        \
        request.member--;                            \
        assert_rejected(request, status);            \
    } while (0)

ZF_TEST(bad_requests_and_commands_change_nothing)
{
    connect_to_disk("");
    ASSERT_REJECTED(port.bytes[15], ZF_IO_NO_PORT);
    ASSERT_REJECTED(controller, ZF_IO_NO_CONTROLLER);
    ASSERT_REJECTED(service_id, ZF_IO_NO_SERVICE);
    ASSERT_REJECTED(version, ZF_IO_BAD_VERSION);
    ASSERT_REJECTED(generation, ZF_IO_STALE);

    memset(host.window, 0xee, WINDOW_SIZE);
    ck_assert_int_eq(order(ZF_IO_WRITE, DISK_SIZE - 511, 512, 0), ZF_IO_OUT_OF_RANGE);
    ck_assert_int_eq(order(ZF_IO_WRITE, UINT64_MAX, 2, 0), ZF_IO_OUT_OF_RANGE);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, 0, 0), ZF_IO_INVALID);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, ZF_IO_TRANSFER_MAX + 1, 0), ZF_IO_INVALID);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, 512, WINDOW_SIZE - 511), ZF_IO_INVALID);

    struct zf_io_message other = initiator_command(&host, ZF_IO_WRITE, 0, 512, 0);
    other.command.unit = 1;
    ck_assert_int_eq(initiator_ask(&host, other).status, ZF_IO_NO_UNIT);

    /* The bridge holds a host to its window, whatever the host has told the unit. */
    host.request.size *= 2;
    initiator_connect(&host);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, 4096, WINDOW_SIZE - 4095), ZF_IO_BUFFER_REFUSED);
    ck_assert(disk_is_blank());
}

ZF_TEST(many_commands_in_flight_land_intact_on_a_bad_link)
{
    enum {
        SHARE = 3001
    };
    uint64_t random = 11, answered = 0;

    connect_to_disk("loss: 3%, duplicate: 3%, jitter: 200us");
    zf_random_fill(&random, host.window, WINDOW_SIZE / 2);
    for (enum zf_io_op op = ZF_IO_WRITE; op >= ZF_IO_READ; op--, answered = 0) {
        for (uint32_t i = 0; i < ZF_IO_DEPTH_MAX; i++) {
            uint32_t at = i * SHARE + (op == ZF_IO_READ ? WINDOW_SIZE / 2 : 0);
            struct zf_io_message command = initiator_command(&host, op, 5 + i * SHARE, SHARE, at);

            command.tag = i;
            ck_assert_int_eq(initiator_send(&host, command), ZF_HOST_OK);
        }
        while (answered != UINT64_MAX) {
            struct zf_io_message response = initiator_next(&host);

            ck_assert(response.status == ZF_IO_OK && !(answered >> response.tag & 1));
            answered |= UINT64_C(1) << response.tag;
        }
    }
    ck_assert(memcmp(on_disk() + 5, host.window, (size_t)SHARE * ZF_IO_DEPTH_MAX) == 0);
    ck_assert(memcmp(host.window + WINDOW_SIZE / 2, host.window, (size_t)SHARE * ZF_IO_DEPTH_MAX) ==
              0);
}

ZF_TEST(a_connection_is_its_own_programs_and_its_key_dies_with_it)
{
    struct initiator other;

    connect_to_disk("");
    initiator_open(&other, "host0", "io0");
    other.connection = host.connection;
    ck_assert_int_eq(initiator_ask(&other, initiator_command(&host, ZF_IO_READ, 0, 1, 0)).status,
                     ZF_IO_NO_CONNECTION);

    struct zf_host_submission listen = {
        .size = 1, .op = ZF_HOST_RECEIVE, .argument = zf_io_context(host.channel)};
    ck_assert_int_eq(rig_submit_one(rig_index("host0"), listen, (char[1]){0}).status,
                     ZF_HOST_IN_USE);

    struct zf_host_submission write = {
        .address = host.request.address,
        .size = 1,
        .op = ZF_HOST_PEER_WRITE,
        .operands = {rig.topology->components[rig_index("host0")].serial, host.request.rkey}};
    ck_assert_int_eq(rig_submit_one(rig_index("host1"), write, (char[]){1}).status,
                     ZF_HOST_NOT_IN_GROUP);
    ck_assert_int_eq(rig_submit_one(rig_index("io0"), write, (char[]){2}).status, ZF_HOST_OK);
    ck_assert_int_eq(initiator_ask(&host, (struct zf_io_message){ZF_IO_DISCONNECT}).status,
                     ZF_IO_OK);
    ck_assert_int_eq(order(ZF_IO_READ, 0, 1, 0), ZF_IO_NO_CONNECTION);
    initiator_expose(&host);
    ck_assert_int_eq(rig_submit_one(rig_index("io0"), write, (char[]){3}).status, ZF_HOST_REFUSED);
    ck_assert_int_eq(host.window[0], 2);
    ck_assert(tally(ZF_IO_TALLY_CLOSED) == 1 && tally(ZF_IO_TALLY_CONNECTIONS) == 0);
}

ZF_TEST(a_connection_ends_when_its_program_has_gone)
{
    struct initiator other;

    connect_to_disk("");
    initiator_open(&other, "host0", "io0");
    initiator_connect(&other);
    initiator_close(&other);
    for (; !tally(ZF_IO_TALLY_LOST); usleep(10000))
        initiator_pause();
    ck_assert_int_eq(order(ZF_IO_FLUSH, 0, 0, 0), ZF_IO_OK);
    ck_assert_uint_eq(tally(ZF_IO_TALLY_CONNECTIONS), 1);
}

static void begin_endless_flush(void)
{
    syncs_wait = true;
    initiator_send(&host, initiator_command(&host, ZF_IO_FLUSH, 0, 0, 0));
    while (!sync_is_waiting)
        initiator_pause();
}

ZF_TEST(the_reply_to_a_new_connection_waits_for_the_old_ones_disk_work)
{
    connect_to_disk("");
    begin_endless_flush();
    host.request.generation++;
    initiator_send(&host, (struct zf_io_message){ZF_IO_REQUEST, .request = host.request});

    /* The unit takes messages in turn, so a reply would have come before the second of these. */
    for (unsigned i = 0; i < 2; i++)
        ck_assert_int_eq(initiator_ask(&host, (struct zf_io_message){ZF_IO_PING}).status,
                         ZF_IO_NO_CONNECTION);
    ck_assert_uint_eq(host.arrived_count, 0);
    syncs_wait = false;
    ck_assert_int_eq(initiator_next(&host).type, ZF_IO_REPLY);
}

ZF_TEST(a_sync_that_has_failed_is_never_forgotten)
{
    connect_to_disk("");

    struct zf_io_message write = initiator_command(&host, ZF_IO_WRITE, 0, 1, 0);
    next_sync_fails = true;
    ck_assert_int_eq(initiator_ask(&host, write).status, ZF_IO_OK);
    write.command.flags = ZF_IO_DURABLE;
    ck_assert_int_eq(initiator_ask(&host, write).status, ZF_IO_MEDIA_FAILED);
    ck_assert_int_eq(order(ZF_IO_FLUSH, 0, 0, 0), ZF_IO_MEDIA_FAILED);
    ck_assert_int_eq(truncate("d0", 10), 0);
    ck_assert_int_eq(order(ZF_IO_READ, 0, 11, 0), ZF_IO_MEDIA_FAILED);
    ck_assert_int_eq(order(ZF_IO_WRITE, 100, 1, 0), ZF_IO_MEDIA_FAILED);
}

static void silence(const char *end)
{
    uint32_t component, interface;

    ck_assert(zf_topology_find_interface(rig.topology, end, &component, &interface, NULL));
    zf_fabric_change_link(rig.fabric, zf_topology_link_at(rig.topology, component, interface),
                          &(struct zf_link_settings){1, .impairments.loss = 1}, rig.now);
}

ZF_TEST(a_connection_uses_only_its_own_path)
{
    connect_to_disk("");
    silence("io0.1");

    uint64_t repeats = zf_engine_totals(rig.engine).retransmitted;
    memset(host.window, 1, ZF_IO_TRANSFER_MAX);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, ZF_IO_TRANSFER_MAX, 0), ZF_IO_OK);
    ck_assert_int_eq(order(ZF_IO_READ, 0, ZF_IO_TRANSFER_MAX, 0), ZF_IO_OK);
    ck_assert_uint_eq(zf_engine_totals(rig.engine).retransmitted, repeats);
}

ZF_TEST_LOOP(a_failed_path_is_reported_and_the_other_works, 2)
{
    connect_to_disk("");
    memset(host.window, 1, WINDOW_SIZE);
    if (_i == 0) {
        rig_set_link("io0.0", false);
        rig_settle();
        ck_assert_int_eq(initiator_send(&host, (struct zf_io_message){ZF_IO_PING}),
                         ZF_HOST_NO_ROUTE);
    } else {
        silence("io0.0");
    }
    /* The command comes by the other interface, but its data has to take the connection's path. */
    host.by = zf_io_by(1);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, ZF_IO_TRANSFER_MAX, 0), ZF_IO_PATH_FAILED);
    ck_assert(disk_is_blank());
    move_to(1);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, ZF_IO_TRANSFER_MAX, 0), ZF_IO_OK);
    ck_assert(memcmp(on_disk(), host.window, ZF_IO_TRANSFER_MAX) == 0);
}

ZF_TEST(a_host_outside_the_partition_reaches_nothing)
{
    bring_up(twin(DISK, "", "partitions: {red: [host1, io0], blue: [host0]}"));
    rig_check_verified();
    initiator_open(&host, "host0", "io0");
    ck_assert_int_eq(initiator_send(&host, (struct zf_io_message){ZF_IO_GET_UNIT_INFO}),
                     ZF_HOST_NOT_IN_GROUP);
    initiator_open(&host, "host1", "io0");
    initiator_connect(&host);
    ck_assert_int_eq(order(ZF_IO_READ, 0, 4096, 0), ZF_IO_OK);

    ck_assert_ptr_null(rig_apply(twin(DISK, "", "partitions: {red: [host0, io0], blue: [host1]}")));
    rig_settle();
    rig_check_verified();
    memset(host.window, 1, 4096);
    ck_assert_int_eq(initiator_send(&host, initiator_command(&host, ZF_IO_WRITE, 0, 4096, 0)),
                     ZF_HOST_NOT_IN_GROUP);
    ck_assert(disk_is_blank());
}

ZF_TEST(apply_adds_and_removes_a_unit_and_never_damages_a_file)
{
    connect_to_disk("");
    host.window[0] = 42;
    ck_assert_int_eq(order(ZF_IO_WRITE, 7, 1, 0), ZF_IO_OK);
    ck_assert_ptr_null(rig_apply(twin("", "", "")));
    rig_settle();
    rig_check_verified();

    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0, d1"), "", "")), "d1 does not exist");
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0, d0"), "", "")), "d0 is in use");
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("{file: d0, size: 4KiB}"), "", "")),
                       "has 1MiB, not 4KiB");
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("/dev/null"), "", "")), "not a regular file");
    ck_assert_ptr_null(rig_apply(twin(PLAIN_UNIT("{file: d0, read_only: yes}"), "", "")));
    rig_settle();
    ck_assert_int_eq(order(ZF_IO_READ, 7, 1, 1), ZF_IO_NO_CONNECTION);
    move_to(0);
    ck_assert_int_eq(order(ZF_IO_WRITE, 7, 1, 1), ZF_IO_READ_ONLY);
    ck_assert_int_eq(order(ZF_IO_READ, 7, 1, 1), ZF_IO_OK);
    ck_assert_int_eq(host.window[1], 42);
}

ZF_TEST(apply_adds_a_logical_unit_but_never_swaps_one)
{
    connect_to_disk("");
    host.window[0] = 42;
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("{file: d1, size: 1MiB}, d0"), "", "")),
                       "d1 would change a unit");
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0, d0"), "", "")), "d0 is in use");
    ck_assert_int_eq(order(ZF_IO_WRITE, 7, 1, 0), ZF_IO_OK);

    ck_assert_ptr_null(rig_apply(twin(PLAIN_UNIT("d0, {file: d1, size: 100}"), "", "")));
    rig_settle();
    ck_assert_int_eq(order(ZF_IO_READ, 7, 1, 1), ZF_IO_NO_CONNECTION);
    move_to(0);
    ck_assert_int_eq(order(ZF_IO_READ, 7, 1, 1), ZF_IO_OK);
    ck_assert_int_eq(host.window[1], 42);

    struct zf_io_message inquire = initiator_command(&host, ZF_IO_INQUIRE, 0, 0, 0);
    inquire.command.unit = 1;
    ck_assert_uint_eq(initiator_ask(&host, inquire).response.unit_size, 100);
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0, d1, d0"), "", "")), "d0 is in use");
}

ZF_TEST(a_memorys_file_is_not_taken_for_a_disk_image)
{
    struct zf_media_file media;
    struct zf_error error;

    bring_up(twin("", "", ""));
    ck_assert(zf_media_file_open(&media, "d0", DISK_SIZE, true, &error));
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0"), "", "")), "d0 is in use");
    zf_media_file_close(&media);
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0"), "", "")), "is a memory's media file");
    ck_assert_ptr_null(rig_apply(twin(PLAIN_UNIT("{file: d0, size: 9280KiB}"), "", "")));
}

ZF_TEST(a_limit_on_file_sizes_fails_the_call_and_no_more)
{
    struct rlimit former;

    connect_to_disk("");
    getrlimit(RLIMIT_FSIZE, &former);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){DISK_SIZE / 2, former.rlim_max});
    ck_assert_mentions(rig_apply(twin(PLAIN_UNIT("d0, {file: d1, size: 1MiB}"), "", "")),
                       "d1 cannot be given its size");
    ck_assert_int_eq(order(ZF_IO_WRITE, DISK_SIZE - 1, 1, 0), ZF_IO_MEDIA_FULL);
    setrlimit(RLIMIT_FSIZE, &former);
    ck_assert_int_eq(order(ZF_IO_WRITE, DISK_SIZE - 1, 1, 0), ZF_IO_OK);
    ck_assert_int_eq(order(ZF_IO_FLUSH, 0, 0, 0), ZF_IO_OK);
}

ZF_TEST(apply_waits_for_no_sync_and_learns_if_it_failed)
{
    connect_to_disk("");
    begin_endless_flush();
    ck_assert_ptr_null(rig_apply(twin(PLAIN_UNIT("d0, {file: d1, size: 100}"), "", "")));
    rig_settle();
    move_to(0);
    ck_assert_int_eq(order(ZF_IO_WRITE, 0, 1, 0), ZF_IO_OK);
    next_sync_fails = true;
    syncs_wait = false;
    while (next_sync_fails)
        initiator_pause();
    ck_assert_int_eq(order(ZF_IO_FLUSH, 0, 0, 0), ZF_IO_MEDIA_FAILED);
}

ZF_TEST(a_removed_unit_leaves_its_file_at_once)
{
    connect_to_disk("");
    begin_endless_flush();
    ck_assert_ptr_null(rig_apply(twin("", "", "")));
    rig_settle();
    ck_assert_ptr_null(rig_apply(twin(DISK, "", "")));
    syncs_wait = false;
}

ZF_TEST(a_reset_ends_an_idle_connection)
{
    connect_to_disk("");
    rig_reset(rig_index("io0"));
    rig_settle();
    ck_assert_int_eq(order(ZF_IO_READ, 0, 1, 0), ZF_IO_NO_CONNECTION);
    move_to(0);
    ck_assert_int_eq(order(ZF_IO_READ, 0, 1, 0), ZF_IO_OK);
}

ZF_TEST(one_bridge_can_neither_take_every_connection_nor_end_anothers)
{
    struct initiator other;

    connect_to_disk("");
    for (unsigned i = 1; i < 2 * ZF_BRIDGE_SESSIONS_MAX; i++) {
        struct zf_io_message message = {ZF_IO_REQUEST, .request = host.request};

        message.request.nexus = ~(uint64_t)i;
        ck_assert_int_eq(initiator_ask(&host, message).type, ZF_IO_REPLY);
    }
    ASSERT_REJECTED(nexus, ZF_IO_NO_RESOURCES);

    initiator_open(&other, "host1", "io0");
    other.request.nexus = host.request.nexus;
    other.request.generation = 100;
    initiator_connect(&other);
    other.connection = host.connection;
    ck_assert_int_eq(initiator_ask(&other, (struct zf_io_message){ZF_IO_DISCONNECT}).status,
                     ZF_IO_NO_CONNECTION);
    ck_assert_int_eq(order(ZF_IO_READ, 0, 1, 0), ZF_IO_OK);
}

ZF_TEST(mangled_messages_harm_no_other_host)
{
    struct initiator other;
    uint64_t random = 11;

    connect_to_disk("");
    initiator_open(&other, "host1", "io0");
    initiator_connect(&other);
    for (unsigned i = 0; i < 500; i++, other.arrived_count = 0) {
        struct zf_io_message message = initiator_command(&other, ZF_IO_READ, 0, 512, 0);
        uint8_t bytes[ZF_IO_MESSAGE_MAX], dice[3];

        message.type = i % ZF_IO_DISCONNECT;
        message.channel = other.channel;
        message.connection = other.connection;
        if (message.type == ZF_IO_REQUEST)
            message.request = other.request;

        size_t size = zf_io_encode(&message, bytes);
        zf_random_fill(&random, dice, sizeof(dice));
        bytes[dice[0] % size] = i % 2 ? dice[1] : dice[1] % 5;
        ck_assert_int_eq(initiator_send_bytes(&other, bytes, i % 4 ? size : 1U + dice[2]),
                         ZF_HOST_OK);
    }
    ck_assert_int_eq(order(ZF_IO_READ, 0, 1, 0), ZF_IO_OK);
    ck_assert(tally(ZF_IO_TALLY_IGNORED) && disk_is_blank());
}
