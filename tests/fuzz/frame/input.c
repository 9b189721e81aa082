#include <endian.h>
#include <string.h>

#include "base/macros.h"
#include "tests/fuzz/frame/fuzz.h"

struct zf_fuzz_input zf_fuzz_take(struct zf_fuzz_input *input, size_t size)
{
    struct zf_fuzz_input taken = {input->bytes, ZF_MIN(size, input->size)};

    input->bytes += taken.size;
    input->size -= taken.size;
    return taken;
}

struct zf_fuzz_input zf_fuzz_chunk(struct zf_fuzz_input *input)
{
    return zf_fuzz_take(input, zf_fuzz_u16(input));
}

void zf_fuzz_fill(struct zf_fuzz_input *input, void *bytes, size_t size)
{
    struct zf_fuzz_input taken = zf_fuzz_take(input, size);

    memcpy(bytes, taken.bytes, taken.size);
    memset((uint8_t *)bytes + taken.size, 0, size - taken.size);
}

static uint64_t take_number(struct zf_fuzz_input *input, size_t size)
{
    uint64_t value = 0;

    zf_fuzz_fill(input, &value, size);
    return le64toh(value);
}

uint8_t zf_fuzz_u8(struct zf_fuzz_input *input)
{
    return take_number(input, sizeof(uint8_t));
}

uint16_t zf_fuzz_u16(struct zf_fuzz_input *input)
{
    return take_number(input, sizeof(uint16_t));
}

uint32_t zf_fuzz_u32(struct zf_fuzz_input *input)
{
    return take_number(input, sizeof(uint32_t));
}

uint64_t zf_fuzz_u64(struct zf_fuzz_input *input)
{
    return take_number(input, sizeof(uint64_t));
}

static void put_number(uint64_t value, size_t size)
{
    value = htole64(value);
    zf_fuzz_put(&value, size);
}

void zf_fuzz_put_u8(uint8_t value)
{
    put_number(value, sizeof(value));
}

void zf_fuzz_put_u16(uint16_t value)
{
    put_number(value, sizeof(value));
}

void zf_fuzz_put_u32(uint32_t value)
{
    put_number(value, sizeof(value));
}

void zf_fuzz_put_u64(uint64_t value)
{
    put_number(value, sizeof(value));
}

void zf_fuzz_put_chunk(const void *bytes, size_t size)
{
    ck_assert_uint_le(size, UINT16_MAX);
    zf_fuzz_put_u16(size);
    zf_fuzz_put(bytes, size);
}
