/*
 * The two checks of a packet: the PCRC over its VC and length, and the ECRC in its last three
 * bytes. Wherever a function takes a packet, `size` is the whole packet's: a multiple of 4 from
 * ZF_PACKET_MIN to ZF_PACKET_MAX. Nothing outside the packet is read.
 */
#pragma once

#include "dataplane/wire/header.h"

#define ZF_ECRC_SIZE 3

/* What a switch can change, as bit numbers of a set and as indexes of zf_ecrc_changes. */
enum {
    ZF_CHANGE_DEADLINE = 0, /* plus n: the deadline's lowest n + 1 bits all flip */
    ZF_CHANGE_ECN = 10,
    ZF_CHANGE_VC = 11, /* plus n: bit n of the VC flips, and the PCRC follows */
    ZF_CHANGE_COUNT = 16,
};

struct zf_ecrc_method {
    const char *name;
    /* The ECRC that the packet holds XOR the one that it should hold. */
    uint32_t (*syndrome)(const uint8_t *packet, size_t size);
    bool is_wide; /* it multiplies more than 16 bytes at once */
};

/* For the inline functions below. Filled before main() and never written again. */
extern struct zf_ecrc_method zf_ecrc_best;
extern uint8_t zf_pcrc_table[ZF_VC_COUNT << 7];
extern uint32_t zf_ecrc_changes[128][ZF_CHANGE_COUNT]; /* by length in words: a cache line each */

/* The ECRC of any byte string, from tables. */
uint32_t zf_ecrc_portable(const uint8_t *bytes, size_t size);

/* The methods that this CPU can run, from the portable one at 0 to the fastest; then NULL. */
const struct zf_ecrc_method *zf_ecrc_method_at(size_t index);

/* The name of the method in use: "portable", "pclmulqdq" or "vpclmulqdq". */
const char *zf_ecrc_implementation(void);

static inline unsigned zf_pcrc(unsigned vc, size_t size)
{
    return zf_pcrc_table[vc << 7 | size >> 2];
}

static inline bool zf_pcrc_ok(const uint8_t *packet)
{
    return zf_pcrc(zf_packet_vc(packet), zf_packet_size(packet)) == zf_load32(packet) >> 26;
}

/* The ECRC that the packet holds, right or wrong. */
static inline uint32_t zf_packet_ecrc(const uint8_t *packet, size_t size)
{
    return zf_load32(packet + size - 4) >> 8;
}

/* The ECRC of all but the last three bytes. */
static inline uint32_t zf_ecrc(const uint8_t *packet, size_t size)
{
    return zf_ecrc_best.syndrome(packet, size) ^ zf_packet_ecrc(packet, size);
}

static inline bool zf_ecrc_ok(const uint8_t *packet, size_t size)
{
    return zf_ecrc_best.syndrome(packet, size) == 0;
}

/* Writes the ECRC. */
static inline void zf_packet_seal(uint8_t *packet, size_t size)
{
    uint8_t *last = packet + size - 4;
    uint32_t kept = *last;

    zf_store32(last, kept);
    zf_store32(last, kept | zf_ecrc_best.syndrome(packet, size) << 8);
}

/* The bits of the first word that flip with these bits of the VC, the PCRC's among them. */
static inline uint32_t zf_vc_flips(unsigned vc_bits)
{
    return vc_bits << 19 | (zf_pcrc(vc_bits, 0) ^ zf_pcrc(0, 0)) << 26;
}

static inline void zf_flip32(uint8_t *at, uint32_t bits)
{
    zf_store32(at, zf_load32(at) ^ bits);
}

/*
 * Sets the fields that a switch may change. Both CRCs move by the CRC of the difference, so a
 * packet that was damaged before stays detectably damaged. If nothing changes, nothing is written.
 */
static inline void zf_packet_relay_update(uint8_t *packet, size_t size, unsigned vc,
                                          unsigned deadline, bool ecn)
{
    unsigned vc_flips = (vc ^ zf_packet_vc(packet)) & (ZF_VC_COUNT - 1);
    unsigned deadline_flips = (deadline ^ zf_packet_deadline(packet)) & ZF_DEADLINE_MAX;
    unsigned ecn_flips = ecn ^ zf_packet_ecn(packet);
    /* Counting down flips one run of low bits, so its Gray code is one bit: a single lookup. */
    unsigned changes = (deadline_flips ^ deadline_flips >> 1) << ZF_CHANGE_DEADLINE |
                       ecn_flips << ZF_CHANGE_ECN | vc_flips << ZF_CHANGE_VC;
    uint32_t ecrc_flips = 0;

    if (!changes)
        return;
    for (; changes; changes &= changes - 1)
        ecrc_flips ^= zf_ecrc_changes[size >> 2][__builtin_ctz(changes)];
    zf_flip32(packet + ZF_FLAGS_OFFSET, deadline_flips << 6 | ecn_flips << 16);
    if (vc_flips)
        zf_flip32(packet, zf_vc_flips(vc_flips));
    zf_flip32(packet + size - 4, ecrc_flips << 8);
}
