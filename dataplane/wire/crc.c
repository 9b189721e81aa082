#include "dataplane/wire/crc_private.h"

enum {
    PCRC_POLYNOMIAL = 0x3d,
    PCRC_ONES = 0x3f,
    PCRC_COVERED_BITS = 12,
};

struct zf_ecrc_method zf_ecrc_best;
uint8_t zf_pcrc_table[ZF_VC_COUNT << 7] ZF_CACHE_ALIGNED;
uint32_t zf_ecrc_changes[128][ZF_CHANGE_COUNT] ZF_CACHE_ALIGNED;

/* slices[n][b] is the remainder of byte b followed by n zero bytes. */
static uint32_t slices[4][256];
static struct zf_ecrc_method methods[1 + ZF_ECRC_VECTOR_METHODS];
static size_t method_count;

static uint32_t divide_bits(uint32_t value, unsigned bits, uint32_t polynomial)
{
    while (bits--)
        value = value >> 1 ^ (value & 1 ? polynomial : 0);
    return value;
}

uint32_t zf_ecrc_advance(uint32_t remainder)
{
    return slices[3][remainder & 0xff] ^ slices[2][remainder >> 8 & 0xff] ^
           slices[1][remainder >> 16 & 0xff] ^ slices[0][remainder >> 24];
}

uint32_t zf_ecrc_portable(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ZF_ECRC_ONES;

    for (; size >= 4; bytes += 4, size -= 4)
        crc = zf_ecrc_advance(crc ^ zf_load32(bytes));
    for (; size; bytes++, size--)
        crc = crc >> 8 ^ slices[0][(crc ^ *bytes) & 0xff];
    return crc ^ ZF_ECRC_ONES;
}

static uint32_t portable_syndrome(const uint8_t *packet, size_t size)
{
    return zf_ecrc_portable(packet, size - ZF_ECRC_SIZE) ^ zf_packet_ecrc(packet, size);
}

const struct zf_ecrc_method *zf_ecrc_method_at(size_t index)
{
    return index < method_count ? &methods[index] : NULL;
}

const char *zf_ecrc_implementation(void)
{
    return zf_ecrc_best.name;
}

/* Records, for every length, how the ECRC moves when `flips` are made in header word `word`. */
static void fill_change(unsigned change, unsigned word, uint32_t flips)
{
    uint32_t remainder = zf_ecrc_advance(flips);

    /* The last word adds just one covered byte. */
    for (size_t words = word + 2; words < ZF_COUNT(zf_ecrc_changes); words++) {
        zf_ecrc_changes[words][change] = remainder >> 8 ^ slices[0][remainder & 0xff];
        remainder = zf_ecrc_advance(remainder);
    }
}

static void fill_changes(void)
{
    for (unsigned bit = 0; bit < ZF_CHANGE_ECN; bit++)
        fill_change(ZF_CHANGE_DEADLINE + bit, 2, ((2U << bit) - 1) << 6);
    fill_change(ZF_CHANGE_ECN, 2, 1U << 16);
    for (unsigned bit = 0; 1U << bit < ZF_VC_COUNT; bit++)
        fill_change(ZF_CHANGE_VC + bit, 0, zf_vc_flips(1U << bit));
}

/* Runs before constructors of default priority, which may therefore build packets. */
__attribute__((constructor(101))) static void prepare(void)
{
    for (uint32_t covered = 0; covered < ZF_COUNT(zf_pcrc_table); covered++)
        zf_pcrc_table[covered] =
            divide_bits(covered ^ PCRC_ONES, PCRC_COVERED_BITS, PCRC_POLYNOMIAL) ^ PCRC_ONES;
    for (unsigned slice = 0; slice < ZF_COUNT(slices); slice++)
        for (uint32_t byte = 0; byte < 256; byte++)
            slices[slice][byte] = divide_bits(byte, 8 * (slice + 1), ZF_ECRC_POLYNOMIAL);
    fill_changes();

    methods[0] = (struct zf_ecrc_method){"portable", portable_syndrome};
    method_count = 1 + zf_ecrc_find_vector_methods(methods + 1);
    zf_ecrc_best = methods[method_count - 1];
}
