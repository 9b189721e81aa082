#include "tests/fuzz/host/rig.h"

#include <dirent.h>
#include <errno.h>
#include <event2/event.h>
#include <sanitizer/lsan_interface.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "control/api/api.h"
#include "control/api/place.h"
#include "control/audit/log.h"
#include "control/node/managers.h"
#include "control/protocol/socket.h"
#include "tests/fuzz/frame/driver.h"

#define STEP (20 * ZF_MICROSECOND)
#define REPLY_PATIENCE (120 * ZF_SECOND)

enum {
    QUIET_STEPS = 3, /* a packet needs this many at most to show that it is on its way */
    IFACES_MAX = 128,
    REGIONS_MAX = 32,
};

struct rig rig;
bool rig_ignores_leaks;

/* Ahead of any real uptime, or a thread that waits until one of its times would spin. */
static _Atomic uint64_t clock_now = UINT64_C(1) << 58;
static bool guest_connects;
static unsigned descriptors_before;

/* In place of the C library's, so that libevent's timers follow the same clock as the node's. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    /* A negative ID is a thread's CPU time, by which the HTTP service would slow itself down. */
    if (clock_id != CLOCK_MONOTONIC && clock_id >= 0)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = zf_timespec(clock_id < 0 ? 0 : clock_now);
    return 0;
}

/* A node keeps pointers in mappings that LeakSanitizer does not search, so it must stop first. */
int __lsan_is_turned_off(void)
{
    return rig.node || rig_ignores_leaks;
}

typeof(zf_eal_start) __wrap_zf_eal_start;
typeof(zf_eal_stop) __wrap_zf_eal_stop;
typeof(zf_engine_start) __wrap_zf_engine_start;
typeof(zf_fabric_await_lines) __wrap_zf_fabric_await_lines;
typeof(zf_socket_peer) __real_zf_socket_peer, __wrap_zf_socket_peer;
typeof(zf_topology_parse) __real_zf_topology_parse, __wrap_zf_topology_parse;

unsigned __wrap_zf_eal_start(const struct zf_eal_options *options ZF_UNUSED,
                             const struct zf_eal_needs *needs, struct zf_error *error ZF_UNUSED)
{
    ck_assert_uint_eq(needs->ports, 0);
    return 1;
}

void __wrap_zf_eal_stop(void)
{
}

bool __wrap_zf_engine_start(struct zf_engine *engine ZF_UNUSED, enum zf_poll_mode mode ZF_UNUSED,
                            struct zf_error *error ZF_UNUSED)
{
    return true;
}

/* It would wait for a worker's thread. */
void __wrap_zf_fabric_await_lines(const struct zf_fabric *fabric ZF_UNUSED)
{
}

struct ucred __wrap_zf_socket_peer(int fd)
{
    if (guest_connects)
        return (struct ucred){getpid(), RIG_GUEST_UID, RIG_GUEST_UID};
    return __real_zf_socket_peer(fd);
}

/* A running node parses what it is to apply, and must not be led out of this process by that. */
struct zf_topology *__wrap_zf_topology_parse(const char *text, size_t length,
                                             const char *display_name, struct zf_error *error)
{
    struct zf_topology *topology = __real_zf_topology_parse(text, length, display_name, error);

    if (!topology || !rig.node || rig_may_run(topology))
        return topology;
    zf_topology_free(topology);
    zf_error_set(error, "the rig does not run such a file");
    return NULL;
}

static bool needs_the_host(const struct zf_component_spec *spec)
{
    uint32_t id;

    for (uint32_t i = 0; i < spec->users.count; i++)
        if (!zf_account_is_id(spec->users.items[i], &id))
            return true;
    return spec->file || spec->group || spec->io.unit_count || spec->credentials.identity ||
           spec->credentials.public_key || spec->credentials.vendor_key ||
           zf_clock_source(&spec->clock) == ZF_CLOCK_DEVICE;
}

bool rig_may_run(const struct zf_topology *topology)
{
    uint64_t ifaces = 0;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (needs_the_host(&topology->components[i]))
            return false;
        ifaces += topology->components[i].interfaces;
    }
    return ifaces <= IFACES_MAX && topology->region_count <= REGIONS_MAX && !topology->port_count &&
           topology->node_count == 1 && !topology->audit && !topology->authority &&
           !topology->identities && !topology->vendor_key && !topology->key_file;
}

struct zf_topology *rig_parse(const char *text)
{
    struct zf_error error;
    struct zf_topology *topology = __real_zf_topology_parse(text, strlen(text), "rig", &error);

    ck_assert_msg(topology, "%s", error.text);
    zf_topology_set_directory(topology, zf_fuzz_scratch());
    return topology;
}

/* Devices are left out, since the frame opens /dev/null after a target has started. */
static unsigned count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    struct stat status;
    unsigned count = 0;

    ck_assert_ptr_nonnull(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && !S_ISCHR(status.st_mode);
    closedir(folder);
    return count;
}

static void release(void)
{
    event_base_free(rig.events);
    zf_place_release(rig.place);
    zf_topology_free(rig.topology);
    rig = (struct rig){0};
    ck_assert_uint_le(count_descriptors(), descriptors_before);
}

bool rig_start(struct zf_topology *topology, const char *discard, struct zf_error *error)
{
    const char *name = topology->nodes[0].name;
    char *path = zf_format("%s/node.sock", zf_fuzz_scratch());
    struct event_config *config = event_config_new();

    zf_log_set_level(getenv("ZFAB_TEST_LOG") ? ZF_LOG_DEBUG : ZF_LOG_ERROR);
    descriptors_before = count_descriptors();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    rig = (struct rig){topology, event_base_new_with_config(config),
                       zf_place_claim(path, topology->fabric, name, error)};
    event_config_free(config);
    free(path);
    ck_assert_msg(rig.events && rig.place, "%s", error->text);

    struct zf_audit_log *log =
        zf_audit_log_open(&(struct zf_audit_log_config){topology, name}, error);
    rig.node = zf_node_start(topology, &(struct zf_node_options){name, .discard = discard},
                             rig.events, error);
    if (rig.node) {
        rig.api = zf_api_start(rig.node, rig.events, rig.place, log);
        return true;
    }
    zf_audit_log_close(log);
    release();
    return false;
}

void rig_bring_up(const char *text)
{
    struct zf_error error;

    ck_assert_msg(rig_start(rig_parse(text), NULL, &error), "%s", error.text);
    ck_assert(rig_wait());
}

void rig_stop(void)
{
    if (!rig.node)
        return;
    zf_api_stop(rig.api);
    release();
}

void rig_skip(uint64_t duration)
{
    clock_now += duration;
}

bool rig_step(void)
{
    rig_skip(STEP);
    event_base_loop(rig.events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    return zf_worker_poll(zf_engine_worker(zf_node_engine(rig.node), 0), zf_now());
}

bool rig_await(bool (*done)(void *context), void *context, uint64_t patience)
{
    uint64_t start = zf_now();

    for (unsigned quiet = 0; !done(context);) {
        if (zf_now() - start > patience)
            return false;
        quiet = rig_step() ? 0 : quiet + 1;
        if (quiet < QUIET_STEPS)
            continue;
        if (rig.has_disks)
            usleep(20);
        rig_skip((zf_now() - start) / 8);
    }
    return true;
}

void rig_send(struct rig_client *client, const void *line, size_t length)
{
    if (!client->connected) {
        /* Each connection is accepted at once, so that it is plain whose it is. */
        guest_connects = client->is_guest;
        client->fd = zf_socket_connect(zf_place_path(rig.place));
        client->connected = true;
        ck_assert_int_ge(client->fd, 0);
        rig_step();
        guest_connects = false;
    }

    struct iovec parts[] = {{(void *)line, length}, {(void *)"\n", 1}};
    ssize_t sent =
        sendmsg(client->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    ck_assert(sent == (ssize_t)length + 1 || errno == EPIPE);
}

static const char *end_of_line(const struct rig_client *client)
{
    return client->size ? memchr(client->received, '\n', client->size) : NULL;
}

static bool has_news(void *context)
{
    struct rig_client *client = context;
    char bytes[16384];

    while (!end_of_line(client)) {
        ssize_t got = read(client->fd, bytes, sizeof(bytes));

        if (got <= 0)
            return got == 0 || errno != EAGAIN;
        client->received = zf_or_exit(realloc(client->received, client->size + got));
        memcpy(client->received + client->size, bytes, got);
        client->size += got;
    }
    return true;
}

json_t *rig_receive(struct rig_client *client)
{
    ck_assert_msg(rig_await(has_news, client, REPLY_PATIENCE), "a request got no reply");
    if (!end_of_line(client)) {
        ck_assert_msg(!client->size, "a reply was cut short");
        rig_hang_up(client);
        return NULL;
    }

    size_t length = end_of_line(client) + 1 - client->received;
    json_t *reply = json_loadb(client->received, length, 0, NULL);
    const json_t *result = json_object_get(reply, "result");
    const char *error = json_string_value(json_object_get(reply, "error"));

    /* A result that could not be built, as for a string that is not UTF-8, comes out as null. */
    ck_assert_msg(result ? !error && !json_is_null(result)
                         : error && *error && json_is_boolean(json_object_get(reply, "invalid")),
                  "not a reply: %.*s", (int)length, client->received);
    client->size -= length;
    memmove(client->received, client->received + length, client->size);
    return reply;
}

void rig_hang_up(struct rig_client *client)
{
    if (client->connected)
        close(client->fd);
    free(client->received);
    *client = (struct rig_client){client->is_guest};
}

json_t *rig_call(const char *line)
{
    struct rig_client client = {0};

    rig_send(&client, line, strlen(line));

    json_t *reply = rig_receive(&client);
    json_t *result = json_incref(json_object_get(reply, "result"));
    ck_assert_ptr_nonnull(reply);
    json_decref(reply);
    rig_hang_up(&client);
    return result;
}

bool rig_wait(void)
{
    json_t *result = rig_call("{\"version\": 1, \"call\": \"wait\", \"timeout_ms\": 10000}");
    const char *outcome = json_string_value(json_object_get(result, "outcome"));
    bool ready = outcome && strcmp(outcome, "ready") == 0;

    json_decref(result);
    return ready;
}

char *rig_read_source(const char *path)
{
    char *whole = zf_format("%s/%s", getenv("ZFAB_SOURCE") ?: ".", path);
    struct zf_fuzz_input file = zf_fuzz_read_file(whole);

    free(whole);
    return (char *)file.bytes;
}

void rig_assert_printable(const char *text, size_t length)
{
    json_t *string = json_stringn(text, length);

    ck_assert_msg(string, "not UTF-8: %.*s", (int)length, text);
    json_decref(string);
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = text[i];
        bool is_c1 = byte == 0xc2 && (uint8_t)text[i + 1] < 0xa0;

        if ((byte < ' ' && byte != '\n') || byte == 0x7f || is_c1)
            ck_abort_msg("a control character at %zu: %.*s", i, (int)length, text);
    }
}
