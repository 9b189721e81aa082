/* Packets for the tests of the wire formats. */
#pragma once

#include "base/random.h"
#include "dataplane/wire/codec.h"
#include "tests/support/unit.h"

/* Check reports every assertion that passes through a pipe, which is too slow for long loops. */
#define EXPECT(condition) (ZF_LIKELY(condition) ? (void)0 : ck_abort_msg("%s", #condition))

/* A Core 64 Read of 64 bytes at 0x1000, from CID 1 to CID 3 with tag 5. */
extern const uint8_t sample_read[24];

/*
 * Encodes a well-formed packet of `kind` with random values and returns its size. Fields in
 * `zeroed`, a list that ends with ZF_F_NONE, stay 0.
 */
size_t sample_packet(uint64_t *seed, const struct zf_wire_kind *kind, const uint8_t *zeroed,
                     uint8_t out[ZF_PACKET_MAX]);
