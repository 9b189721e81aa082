/* The library's queues, in front of a bridge that completes each batch in reverse. */
#include <string.h>

#include "base/random.h"
#include "dataplane/wire/codes.h"
#include "tests/support/unit.h"
#include "tests/unit/client/stand_in.h"

static struct stand_in *node;
static struct zf_queue *queue;
static uint8_t bytes[STAND_IN_MEDIA];

static void set_up(void)
{
    node = stand_in_open();
    ck_assert_int_eq(zf_queue_create(node->region, &queue), 0);
}

static void tear_down(void)
{
    zf_queue_destroy(queue);
    stand_in_stop();
}

static struct zf_completion collect_one(void)
{
    struct zf_completion completion;

    ck_assert_int_eq(zf_queue_wait(queue, &completion, 1, ZF_FOREVER), 1);
    return completion;
}

/* More than the bridge's ring holds, of sizes for each shelf and for none, end to end. */
ZF_TEST_LOOP(each_operation_completes_once_with_its_own_bytes, 2)
{
    static uint64_t sizes[ZF_QUEUE_DEPTH];
    uint64_t seed = 7, end = 0;

    set_up();
    zf_random_fill(&seed, _i ? bytes : node->media, STAND_IN_MEDIA);
    for (unsigned tag = 0; tag < ZF_QUEUE_DEPTH; end += sizes[tag++]) {
        sizes[tag] = tag % 128 ? zf_random_below(&seed, tag % 2 ? 258 : 6000) : 900001;
        ck_assert_int_eq(_i ? zf_queue_write(queue, end, bytes + end, sizes[tag], tag)
                            : zf_queue_read(queue, end, bytes + end, sizes[tag], tag),
                         0);
    }
    ck_assert_int_eq(zf_queue_read(queue, 0, bytes, 1, 0), ZF_ERR_BUSY);
    while (zf_queue_pending(queue)) {
        struct zf_completion completion = collect_one();

        ck_assert_int_eq(completion.error, 0);
        ck_assert_uint_eq(completion.done, sizes[completion.tag]);
        sizes[completion.tag] = UINT64_MAX;
    }
    ck_assert(memcmp(bytes, node->media, end) == 0);
    ck_assert_int_eq(zf_queue_wait(queue, &(struct zf_completion){0}, 1, ZF_FOREVER), 0);
    tear_down();
}

ZF_TEST(bytes_in_the_queues_buffer_are_moved_in_place)
{
    uint64_t seed = 1;

    set_up();

    uint8_t *buffer = zf_queue_buffer(queue);
    zf_random_fill(&seed, node->media, ZF_QUEUE_BUFFER_SIZE);
    ck_assert_int_eq(zf_queue_read(queue, 0, buffer + 1, ZF_QUEUE_BUFFER_SIZE - 1, 0), 0);
    ck_assert_int_eq(zf_queue_write(queue, 5 * ZF_MIB, "copied", 6, 0), 0);
    ck_assert_int_eq(zf_queue_drain(queue), 0);
    ck_assert_uint_eq(buffer[0], 0);
    ck_assert(memcmp(buffer + 1, node->media, ZF_QUEUE_BUFFER_SIZE - 1) == 0);
    tear_down();
}

ZF_TEST(a_failure_says_how_far_it_got_and_spares_the_other_operations)
{
    set_up();
    node->refuse_from = 300000;
    ck_assert_int_eq(zf_queue_write(queue, 1000, bytes, 11 * ZF_MIB, 1), 0);

    struct zf_completion partly = collect_one();
    ck_assert_int_eq(partly.error, ZF_ERR_DENIED);
    ck_assert_uint_eq(partly.reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(partly.done, 299000);
    ck_assert_uint_eq(partly.flags, 0);
    ck_assert_int_eq(zf_queue_write(queue, 300000, bytes, 1, 2), 0);
    ck_assert_uint_eq(collect_one().flags, ZF_COMPLETION_NO_EFFECT);

    ck_assert_int_eq(zf_queue_read(queue, 300000, bytes, 1, 3), 0);
    ck_assert_int_eq(zf_queue_write(queue, 0, "kept", 4, 4), 0);
    ck_assert_int_eq(zf_queue_drain(queue), ZF_ERR_DENIED);
    ck_assert_ptr_nonnull(strstr(zf_last_error(), "refused the read"));
    ck_assert(memcmp(node->media, "kept", 4) == 0);
    tear_down();
}

/* The first is too long to be issued at once, so the rest of it is dropped. */
ZF_TEST(an_ordered_operation_never_follows_one_that_a_reset_cut_short_and_is_told_second)
{
    static const int errors[] = {[1] = ZF_ERR_RESET, [2] = ZF_ERR_CANCELED, [3] = 0};
    uint8_t flag = 0, plain = 0;

    set_up();
    node->media[0] = 1;
    ck_assert_int_eq(zf_read(node->region, 0, bytes, 1), 0);
    node->reset_from = 1;
    ck_assert_int_eq(zf_queue_read_ordered(queue, 1, bytes, 11 * ZF_MIB, 1), 0);
    ck_assert_int_eq(zf_queue_read_ordered(queue, 0, &flag, 1, 2), 0);
    ck_assert_int_eq(zf_queue_read(queue, 0, &plain, 1, 3), 0);
    for (uint64_t expected = 1; zf_queue_pending(queue);) {
        struct zf_completion completion = collect_one();

        ck_assert(completion.tag == 3 || completion.tag == expected++);
        ck_assert_int_eq(completion.error, errors[completion.tag]);
    }
    ck_assert(plain == 1 && flag == 0);
    tear_down();
}

ZF_TEST(wrong_calls_are_refused_and_leave_nothing_pending)
{
    struct zf_region *region = (void *)bytes;

    set_up();
    ck_assert_int_eq(zf_queue_read(queue, 2, bytes, SIZE_MAX - 1, 0), ZF_ERR_RANGE);
    ck_assert_int_eq(zf_queue_write(queue, 0, NULL, 1, 0), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_queue_read(NULL, 0, bytes, 1, 0), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_queue_wait(queue, NULL, 1, 0), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_read(NULL, 0, bytes, 1), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_read(node->region, STAND_IN_MEDIA, NULL, 0), 0);
    ck_assert_int_eq(zf_set(node->host, 99, 0), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_set(node->host, ZF_SET_PATIENCE_NS, ZF_FOREVER), ZF_ERR_INVALID);
    ck_assert_int_eq(zf_region_open(node->host, "scratch", 0x80, &region), ZF_ERR_INVALID);
    ck_assert_ptr_null(region);
    ck_assert_uint_eq(zf_queue_pending(queue), 0);
    ck_assert_str_eq(zf_strerror(ZF_ERR_MEDIA), "media error");
    ck_assert_str_eq(zf_strerror(INT32_MIN), "unknown error");
    tear_down();
}

ZF_TEST(more_regions_than_a_bridge_has_sessions_take_turns)
{
    struct zf_region *regions[80];

    node = stand_in_open();
    for (size_t i = 0; i < ZF_COUNT(regions); i++) {
        ck_assert_int_eq(zf_region_open(node->host, "scratch", 0, &regions[i]), 0);
        ck_assert_int_eq(zf_write(regions[i], i, "x", 1), 0);
    }
    ck_assert_uint_ge(node->detached, ZF_COUNT(regions) - 16);
    for (size_t i = 0; i < ZF_COUNT(regions); i++) {
        ck_assert_int_eq(zf_read(regions[i], i, bytes, 1), 0);
        ck_assert_int_eq(bytes[0], 'x');
        zf_region_close(regions[i]);
    }
    stand_in_stop();
}
