/* The merge of a tap's rings, with the test in the place of the node's threads. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shared_memory.h"
#include "base/sleep.h"
#include "base/tap_memory.h"
#include "control/capture/source.h"
#include "tests/support/unit.h"

enum {
    RINGS = 3,
    IFACE = 1,
};

static struct zf_tap_header *memory;
static int memory_fd;
static struct zf_ring_end rings[RINGS];
static struct zf_source *source;
static struct zf_sighted sighted;
static struct zf_error error;
static uint64_t start;

static void open_source(uint32_t version, uint32_t iface)
{
    struct zf_tap_header header = {version, RINGS, 4096, IFACE + 1};
    json_t *description = json_pack("{s:s, s:[{s:i, s:s}], s:[n, s]}", "fabric", "f", "interfaces",
                                    "id", iface, "name", "a.0", "drop_reasons", "first");

    memory = zf_shared_memory_create("test", zf_tap_memory_size(&header), &memory_fd);
    *memory = header;
    for (unsigned i = 0; i < RINGS; i++)
        rings[i] = zf_tap_ring(memory, i);
    start = zf_clock_read(CLOCK_REALTIME) - 10 * ZF_SECOND;
    source = zf_source_open(description, memory_fd, &error);
    json_decref(description);
}

static void close_source(void)
{
    zf_source_close(source);
    zf_shared_memory_destroy(memory, zf_tap_memory_size(memory), memory_fd);
}

/* The record's time counts from `start`. */
static void put(unsigned ring, struct zf_tap_record record)
{
    struct zf_tap_record *room = zf_ring_reserve(&rings[ring], sizeof(record) + record.size);

    ck_assert_ptr_nonnull(room);
    record.time += start;
    record.iface = IFACE;
    *room = record;
    zf_ring_commit(&rings[ring]);
}

/* The time of the packet that is due at `now`, or 0. */
static uint64_t take(uint64_t now)
{
    bool taken = zf_source_next(source, zf_source_horizon(source, start + now), &sighted);

    return taken ? sighted.packet.time - start : 0;
}

ZF_TEST(rings_merge_by_time_as_they_wrap)
{
    open_source(ZF_TAP_VERSION, IFACE);
    for (uint64_t time = 1; time < 1000; time += 4) {
        put(2, (struct zf_tap_record){time, .size = 300});
        put(0, (struct zf_tap_record){time + 1, .flags = ZF_TAP_WITHDRAWN});
        put(0, (struct zf_tap_record){time + 3, .size = 17});
        put(1, (struct zf_tap_record){time + 2, .size = 60, .flags = ZF_TAP_FRAME, .drop = 1});
        ck_assert_uint_eq(take(ZF_SECOND), time);
        ck_assert_uint_eq(sighted.packet.size, 320);
        ck_assert_uint_eq(take(ZF_SECOND), time + 2);
        ck_assert_uint_eq(sighted.packet.size, 60);
        ck_assert_str_eq(sighted.packet.comment, "dropped: first");
        ck_assert_uint_eq(take(ZF_SECOND), time + 3);
        ck_assert_uint_eq(take(ZF_SECOND), 0);
    }
    close_source();
}

ZF_TEST(a_thread_in_mid_batch_holds_back_later_packets_but_not_for_ever)
{
    open_source(ZF_TAP_VERSION, IFACE);
    memory->recording[0].since = start + 15;
    put(1, (struct zf_tap_record){10});
    put(1, (struct zf_tap_record){30});
    ck_assert_uint_eq(take(100), 10);
    ck_assert_uint_eq(take(100), 0);
    put(0, (struct zf_tap_record){20});
    ck_assert_uint_eq(take(2 * ZF_SECOND), 20);
    ck_assert_uint_eq(take(2 * ZF_SECOND), 30);
    close_source();
}

ZF_TEST(the_end_of_a_capture_waits_for_a_thread_in_mid_batch)
{
    open_source(ZF_TAP_VERSION, IFACE);
    memory->recording[0].since = start;

    uint64_t end = zf_clock_read(CLOCK_REALTIME);
    pid_t worker = fork();
    if (worker == 0) {
        zf_sleep(20 * ZF_MILLISECOND);
        memory->recording[0].since = 0;
        _exit(0);
    }
    zf_source_catch_up(source, end);
    ck_assert_uint_ge(zf_source_horizon(source, zf_clock_read(CLOCK_REALTIME)), end);
    waitpid(worker, NULL, 0);
    close_source();
}

ZF_TEST(a_clock_that_is_set_back_blocks_no_ring)
{
    open_source(ZF_TAP_VERSION, IFACE);
    put(0, (struct zf_tap_record){3600 * ZF_SECOND});
    put(0, (struct zf_tap_record){5});
    ck_assert_uint_eq(take(10), 3600 * ZF_SECOND);
    ck_assert_uint_eq(take(10), 5);
    close_source();
}

ZF_TEST(each_missed_packet_is_reported_once)
{
    static const uint32_t counts[] = {5, 3, 9}, reported[] = {5, 0, 4};

    open_source(ZF_TAP_VERSION, IFACE);
    for (unsigned i = 0; i < RINGS; i++) {
        put(i, (struct zf_tap_record){i + 1, .missed = counts[i]});
        ck_assert_uint_eq(take(10), i + 1);
        ck_assert_uint_eq(sighted.missed, reported[i]);
    }
    zf_tap_missed(memory)[IFACE] = 11;
    ck_assert_uint_eq(zf_source_take_missed(source, 0), 2);
    ck_assert_uint_eq(zf_source_take_missed(source, 0), 0);
    close_source();
}

ZF_TEST_LOOP(a_buffer_that_does_not_fit_is_refused, 2)
{
    open_source(ZF_TAP_VERSION + !_i, IFACE + _i);
    ck_assert_ptr_null(source);
    ck_assert_ptr_nonnull(strstr(error.text, _i ? "does not fit" : "another version"));
    close_source();
}
