#include <string.h>

#include "base/io_wire.h"
#include "base/random.h"
#include "tests/support/unit.h"

ZF_TEST(a_command_has_the_documented_bytes)
{
    static const uint8_t expected[] = {
        1, 13, 0, 2, 0x56, 0x34, 0x92, 0, 1, 2, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0,    0,    0,    0,
        3, 1,  5, 0, 0,    0x10, 0,    0, 0, 2, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0x56, 0x34, 0x92, 0};
    struct zf_io_message command = {
        ZF_IO_COMMAND,
        ZF_IO_OK,
        2,
        0x923456,
        0x201,
        9,
        .command = {ZF_IO_WRITE, ZF_IO_DURABLE, 5, 4096, 512, 0x92345600000008}};
    uint8_t bytes[ZF_IO_MESSAGE_MAX];

    ck_assert_uint_eq(zf_io_encode(&command, bytes), sizeof(expected));
    ck_assert_mem_eq(bytes, expected, sizeof(expected));
}

ZF_TEST(each_message_decodes_to_itself_and_never_from_fewer_bytes)
{
    uint64_t random = 3;

    for (unsigned type = 1; type < ZF_IO_TYPE_END; type++) {
        uint8_t first[ZF_IO_MESSAGE_MAX], second[ZF_IO_MESSAGE_MAX];
        struct zf_io_message message;

        zf_random_fill(&random, &message, sizeof(message));
        message.type = type;
        message.services.count = ZF_IO_ENTRIES_PER_MESSAGE;

        size_t size = zf_io_encode(&message, first);
        ck_assert(!zf_io_decode(first, size - 1, &message) && zf_io_decode(first, size, &message));
        ck_assert_uint_eq(zf_io_encode(&message, second), size);
        ck_assert_mem_eq(first, second, size);
        first[0]++;
        ck_assert(!zf_io_decode(first, size, &message));
    }
}
