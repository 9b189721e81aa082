#include "dataplane/wire/crc.h"
#include "tests/unit/wire/samples.h"

#include <sys/mman.h>
#include <unistd.h>

/* Stores the fields that a switch changes and recomputes both CRCs. */
static void rewrite(uint8_t *packet, size_t size, unsigned vc, unsigned deadline, bool ecn)
{
    uint32_t length = (size & 0x1c) << 3 | (size & 0x1e0) << 7;

    zf_store32(packet,
               (zf_load32(packet) & 0x03070f1f) | length | vc << 19 | zf_pcrc(vc, size) << 26);
    zf_store32(packet + 8, (zf_load32(packet + 8) & ~0x1ffc0U) | deadline << 6 | ecn << 16);
    zf_packet_seal(packet, size);
}

static void random_packet(uint64_t *seed, uint8_t *packet, size_t size)
{
    zf_random_fill(seed, packet, size);
    rewrite(packet, size, zf_packet_vc(packet), zf_packet_deadline(packet), zf_packet_ecn(packet));
}

static void flip(uint8_t *packet, size_t bit)
{
    packet[bit / 8] ^= 1U << bit % 8;
}

static void expect_methods_agree(const uint8_t *packet, size_t size)
{
    uint32_t ecrc = zf_ecrc_portable(packet, size - ZF_ECRC_SIZE);

    EXPECT(zf_ecrc(packet, size) == ecrc);
    for (size_t i = 0; zf_ecrc_method_at(i); i++)
        EXPECT(zf_ecrc_method_at(i)->syndrome(packet, size) ==
               (ecrc ^ zf_packet_ecrc(packet, size)));
}

static void expect_update_recomputes(uint8_t *packet, size_t size, unsigned vc, unsigned deadline,
                                     bool ecn)
{
    uint8_t expected[ZF_PACKET_MAX];

    memcpy(expected, packet, size);
    rewrite(expected, size, vc, deadline, ecn);
    zf_packet_relay_update(packet, size, vc, deadline, ecn);
    EXPECT(memcmp(packet, expected, size) == 0);
}

ZF_TEST(known_values)
{
    ck_assert_uint_eq(zf_ecrc_portable((const uint8_t *)"123456789", 9), 0xd90980);
    ck_assert_uint_eq(zf_ecrc_portable(sample_read, 0), 0);
    ck_assert_uint_eq(zf_ecrc(sample_read, sizeof(sample_read)), 0xc9df78);
    ck_assert(zf_ecrc_ok(sample_read, sizeof(sample_read)));
    ck_assert(zf_pcrc_ok(sample_read));
}

ZF_TEST(the_fastest_method_is_in_use)
{
    size_t last = 0;

    while (zf_ecrc_method_at(last + 1))
        last++;
    ck_assert_str_eq(zf_ecrc_method_at(0)->name, "portable");
    ck_assert_str_eq(zf_ecrc_implementation(), zf_ecrc_method_at(last)->name);
#ifdef __x86_64__
    ck_assert_int_eq(last > 0, __builtin_cpu_supports("pclmul") != 0);
#endif
}

/* ASan does not see masked loads, so the packets also touch pages that cannot be read. */
ZF_TEST(methods_agree_at_every_length_and_alignment)
{
    size_t page = sysconf(_SC_PAGESIZE);
    uint8_t *map = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t seed = 1;

    ck_assert_ptr_ne(map, MAP_FAILED);
    ck_assert_int_eq(mprotect(map + page, page, PROT_READ | PROT_WRITE), 0);
    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        zf_random_fill(&seed, map + page, page);
        for (size_t shift = 0; shift < 64; shift++) {
            expect_methods_agree(map + page + shift, size);
            expect_methods_agree(map + 2 * page - size - shift, size);
        }
    }
    munmap(map, 3 * page);
}

ZF_TEST(every_single_bit_flip_is_caught)
{
    const uint32_t prelude = 0xfcf8f0e0; /* len, vc and pcrc */
    uint8_t packet[ZF_PACKET_MAX];
    uint64_t seed = 2;

    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        random_packet(&seed, packet, size);
        EXPECT(zf_ecrc_ok(packet, size));
        for (size_t bit = 0; bit < 8 * size; bit++) {
            flip(packet, bit);
            EXPECT(!zf_ecrc_ok(packet, size));
            EXPECT(zf_pcrc_ok(packet) == (bit >= 32 || !(prelude >> bit & 1)));
            flip(packet, bit);
        }
    }
}

ZF_TEST(updating_equals_recomputing)
{
    uint8_t packet[ZF_PACKET_MAX];
    uint64_t seed = 3;

    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        random_packet(&seed, packet, size);
        for (int deadline = ZF_DEADLINE_MAX; deadline >= 0; deadline--)
            expect_update_recomputes(packet, size, zf_packet_vc(packet), deadline, false);
        for (int round = 0; round < 100; round++) {
            uint64_t random = zf_random_next(&seed);
            expect_update_recomputes(packet, size, random % ZF_VC_COUNT,
                                     random >> 8 & ZF_DEADLINE_MAX, random >> 63);
        }
    }
}

ZF_TEST(updating_keeps_damage_detectable)
{
    uint8_t packet[ZF_PACKET_MAX];
    uint64_t seed = 4;

    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        for (size_t round = 0; round < 160; round++) {
            random_packet(&seed, packet, size);
            flip(packet, round < 96 ? round : zf_random_below(&seed, 8 * size));
            bool pcrc_ok = zf_pcrc_ok(packet);
            zf_packet_relay_update(packet, size, round % ZF_VC_COUNT, round, round & 1);
            EXPECT(!zf_ecrc_ok(packet, size));
            EXPECT(zf_pcrc_ok(packet) == pcrc_ok);
        }
    }
}
