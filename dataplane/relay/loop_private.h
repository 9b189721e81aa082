/*
 * What the switch's two loops share. Both are compiled once for any CPU and once for AVX2.
 *
 * They go by runs of packets that take the same shortcut. Within a run all that a packet is
 * compared with stays in registers, and no packet waits for a lookup.
 */
#pragma once

#include "dataplane/relay/loops.h"
#include "dataplane/relay/shortcut.h"

typedef uint64_t zf_bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

#ifdef ZF_FOR_AVX2

#include "dataplane/wire/crc_clmul.h"

#define ZF_VARIANT(name) name##_avx2

/* Only a long packet repays the call, which may have wider vectors. */
ZF_ALWAYS_INLINE bool zf_loop_ecrc_ok(const uint8_t *packet, size_t size)
{
    return size > 96 ? zf_ecrc_ok(packet, size) : zf_clmul_syndrome(packet, size) == 0;
}

ZF_ALWAYS_INLINE bool zf_bytes32_agree(const zf_bytes32 *a, const zf_bytes32 *b,
                                       const zf_bytes32 *mask)
{
    return _mm256_testz_si256((__m256i)(*a ^ *b), (__m256i)*mask);
}

#else

#define ZF_VARIANT(name) name##_portable

ZF_ALWAYS_INLINE bool zf_loop_ecrc_ok(const uint8_t *packet, size_t size)
{
    return zf_ecrc_ok(packet, size);
}

ZF_ALWAYS_INLINE bool zf_bytes32_agree(const zf_bytes32 *a, const zf_bytes32 *b,
                                       const zf_bytes32 *mask)
{
    zf_bytes32 difference = (*a ^ *b) & *mask;

    return !(difference[0] | difference[1] | difference[2] | difference[3]);
}

#endif

/*
 * Evaluates `call`, which inlines a loop, in a branch of its own for the smallest sizes. The
 * compiler then knows how many vectors the ECRC takes, and leaves no test of that in the loop.
 */
#define ZF_BY_SIZE(size, call)                                   \
    ((size) <= 16   ? (call)                                     \
     : (size) <= 32 ? (call) /* NOLINT(bugprone-branch-clone) */ \
     : (size) <= 48 ? (call)                                     \
                    : (call))

/* The interface at which packets arrive. */
struct zf_ingress {
    struct zf_worker *worker;
    struct zf_shortcuts *shortcuts;
    const struct zf_relay_table *table;
    uint32_t iface;
};

ZF_ALWAYS_INLINE struct zf_ingress zf_ingress_of(struct zf_worker *worker, uint32_t iface)
{
    return (struct zf_ingress){worker, zf_stage_memory(worker, iface),
                               zf_iface_table(&worker->ifaces[iface]), iface};
}

ZF_ALWAYS_INLINE struct zf_shortcut *zf_ingress_find(const struct zf_ingress *ingress,
                                                     const uint8_t *packet)
{
    return zf_shortcut_find(ingress->worker, ingress->shortcuts, ingress->table, ingress->iface,
                            packet);
}

unsigned ZF_VARIANT(zf_relay_frames)(struct zf_worker *worker, uint32_t iface,
                                     struct rte_mbuf **frames, unsigned count);
