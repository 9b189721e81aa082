#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/client/region.h"
#include "control/library/transfer.h"
#include "tests/support/unit.h"
#include "tests/unit/client/stand_in.h"

static uint8_t data[STAND_IN_MEDIA + 1];
static uint8_t received[STAND_IN_MEDIA];
static size_t received_size;
static struct zf_error error;

static bool write_data(struct zf_transfer *transfer, size_t size)
{
    uint64_t seed = 1;
    int input = memfd_create("input", 0);

    zf_random_fill(&seed, data, size);
    ck_assert_int_eq(pwrite(input, data, size, 0), size);

    bool written = zf_transfer_write(transfer, input, &error);
    close(input);
    return written;
}

static bool collect(ZF_UNUSED void *context, const uint8_t *bytes, size_t size,
                    ZF_UNUSED struct zf_error *unused)
{
    memcpy(received + received_size, bytes, size);
    received_size += size;
    return true;
}

static bool read_data(struct zf_transfer *transfer)
{
    received_size = 0;
    return zf_transfer_read(transfer, (struct zf_sink){collect}, &error);
}

/* Around the edges of a slot and of the read-ahead. */
static const size_t sizes[] = {
    0, 1, 256 * ZF_KIB, ZF_TRANSFER_BUFFER - 1, ZF_TRANSFER_BUFFER, ZF_TRANSFER_BUFFER + 1, 9999999,
};

/* Each with its length known or not, and with room to spare or none. */
ZF_TEST_LOOP(bytes_come_back_in_order, 4 * ZF_COUNT(sizes))
{
    const struct stand_in *node = stand_in_open();
    size_t size = sizes[_i / 4];
    struct zf_transfer transfer = {node->region, _i & 1 ? STAND_IN_MEDIA - size : 7,
                                   _i & 2 ? size : ZF_LENGTH_UNKNOWN};

    ck_assert_msg(write_data(&transfer, size), "%s", error.text);
    ck_assert_uint_eq(transfer.done, size);
    ck_assert(memcmp(node->media + transfer.offset, data, size) == 0);
    transfer.length = size;
    ck_assert_msg(read_data(&transfer), "%s", error.text);
    ck_assert_uint_eq(received_size, size);
    ck_assert(memcmp(received, data, size) == 0);
    stand_in_stop();
}

ZF_TEST_LOOP(a_stream_one_byte_too_long_is_refused_whole_if_it_is_short, ZF_COUNT(sizes))
{
    const struct stand_in *node = stand_in_open();
    size_t room = sizes[_i];
    struct zf_transfer transfer = {node->region, STAND_IN_MEDIA - room, ZF_LENGTH_UNKNOWN};

    ck_assert(!write_data(&transfer, room + 1));
    ck_assert_ptr_nonnull(strstr(error.text, "past the end"));
    ck_assert_ptr_null(strstr(error.text, "perhaps"));
    ck_assert_uint_eq(transfer.done, room > ZF_TRANSFER_BUFFER ? room : 0);
    stand_in_stop();
}

ZF_TEST(a_refusal_names_the_memory_the_reason_and_the_bytes_done)
{
    struct stand_in *node = stand_in_open();
    struct zf_transfer transfer = {node->region, 0, 6 * ZF_MIB};

    node->refuse_from = 5000000;
    ck_assert(!write_data(&transfer, transfer.length));
    ck_assert_ptr_nonnull(strstr(error.text, "mem0 (CID 3) refused the write from host0"));
    ck_assert_ptr_nonnull(strstr(error.text, "InvAccPerm"));
    ck_assert_ptr_nonnull(strstr(error.text, "5000000 bytes were written"));
    ck_assert(!read_data(&transfer));
    ck_assert_uint_eq(received_size, 5000000);
    stand_in_stop();
}

ZF_TEST(nothing_from_after_a_reset_is_delivered)
{
    struct stand_in *node = stand_in_open();
    struct zf_transfer transfer = {node->region, 0, 6 * ZF_MIB};

    node->reset_from = 5 * ZF_MIB;
    ck_assert(!read_data(&transfer));
    ck_assert_ptr_nonnull(strstr(error.text, "the memory was reset"));
    ck_assert_uint_eq(received_size, 5 * ZF_MIB);
    stand_in_stop();
}

ZF_TEST(a_range_that_wraps_round_is_refused)
{
    struct zf_region_listing region = {.entry = {"scratch", .size = 4096}};

    ck_assert(zf_region_check_range(&region, 4096, 0, &error));
    ck_assert(!zf_region_check_range(&region, 2, UINT64_MAX - 1, &error));
    ck_assert(!zf_region_check_range(&region, UINT64_MAX, 2, &error));
}
