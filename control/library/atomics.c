/* Atomics, blocking and queued. */
#include <inttypes.h>

#include "control/library/library.h"

static const struct {
    const char *name;
    uint32_t argument;
} atomics[] = {
    [ZF_ATOMIC_ADD] = {"atomic add", ZF_OP_ATOMIC_ADD},
    [ZF_ATOMIC_SWAP] = {"atomic swap", ZF_OP_ATOMIC_SWAP},
    [ZF_ATOMIC_CAS] = {"compare-and-swap", ZF_OP_ATOMIC_CAS},
    [ZF_ATOMIC_AND] = {"atomic AND", ZF_OP_ATOMIC_AND},
    [ZF_ATOMIC_OR] = {"atomic OR", ZF_OP_ATOMIC_OR},
    [ZF_ATOMIC_XOR] = {"atomic XOR", ZF_OP_ATOMIC_XOR},
    [ZF_ATOMIC_MIN] = {"atomic minimum", ZF_OP_ATOMIC_MIN},
    [ZF_ATOMIC_MAX] = {"atomic maximum", ZF_OP_ATOMIC_MAX},
    [ZF_ATOMIC_SIGNED_MIN] = {"atomic minimum", ZF_OP_ATOMIC_MIN | ZF_HOST_ATOMIC_SIGNED},
    [ZF_ATOMIC_SIGNED_MAX] = {"atomic maximum", ZF_OP_ATOMIC_MAX | ZF_HOST_ATOMIC_SIGNED},
    [ZF_ATOMIC_FETCH] = {"atomic fetch", ZF_OP_ATOMIC_FETCH},
};

/* As an unsigned number, or as a negative one. */
static bool fits(uint64_t value, unsigned size)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * size);

    return value <= mask || ~value <= mask / 2;
}

static int make_op(enum zf_atomic_op which, uint64_t offset, unsigned size, uint64_t operand,
                   uint64_t expected, struct zf_op *op)
{
    if ((size_t)which >= ZF_COUNT(atomics) || !atomics[which].name)
        return zf_failed(ZF_ERR_INVALID, "%d is no enum zf_atomic_op", (int)which);
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return zf_failed(ZF_ERR_INVALID, "an atomic's word has 1, 2, 4 or 8 bytes, not %u", size);
    if (offset % size)
        return zf_failed(ZF_ERR_INVALID,
                         "the offset of a %u-bit word must be a multiple of %u, and %" PRIu64
                         " is not",
                         8 * size, size, offset);
    operand = which == ZF_ATOMIC_FETCH ? 0 : operand;
    expected = which == ZF_ATOMIC_CAS ? expected : 0;
    if (!fits(operand, size) || !fits(expected, size))
        return zf_failed(ZF_ERR_INVALID, "%" PRId64 " does not fit in %u bits",
                         (int64_t)(fits(operand, size) ? expected : operand), 8 * size);
    *op = (struct zf_op){
        .submission = {.op = ZF_HOST_ATOMIC,
                       .argument = atomics[which].argument,
                       .operands = {operand, expected}},
        .offset = offset,
        .size = size,
        .name = atomics[which].name,
        .repeatable = which == ZF_ATOMIC_FETCH,
    };
    return 0;
}

int zf_atomic(struct zf_region *region, enum zf_atomic_op which, uint64_t offset, unsigned size,
              uint64_t operand, uint64_t expected, uint64_t *old)
{
    struct zf_completion completion;
    struct zf_op op;
    int code = make_op(which, offset, size, operand, expected, &op);

    if (!code)
        code = zf_region_run(region, &op, &completion);
    if (!code && old)
        *old = completion.value;
    return code;
}

int zf_queue_atomic(struct zf_queue *queue, enum zf_atomic_op which, uint64_t offset, unsigned size,
                    uint64_t operand, uint64_t expected, uint64_t tag)
{
    struct zf_op op;
    int code = make_op(which, offset, size, operand, expected, &op);

    op.tag = tag;
    return code ? code : zf_queue_add(queue, &op);
}

int zf_atomic_add(struct zf_region *region, uint64_t offset, uint64_t addend, uint64_t *old)
{
    return zf_atomic(region, ZF_ATOMIC_ADD, offset, sizeof(uint64_t), addend, 0, old);
}

int zf_atomic_swap(struct zf_region *region, uint64_t offset, uint64_t value, uint64_t *old)
{
    return zf_atomic(region, ZF_ATOMIC_SWAP, offset, sizeof(uint64_t), value, 0, old);
}

int zf_atomic_cas(struct zf_region *region, uint64_t offset, uint64_t expected, uint64_t value,
                  uint64_t *old)
{
    return zf_atomic(region, ZF_ATOMIC_CAS, offset, sizeof(uint64_t), value, expected, old);
}

int zf_atomic_fetch(struct zf_region *region, uint64_t offset, uint64_t *value)
{
    return zf_atomic(region, ZF_ATOMIC_FETCH, offset, sizeof(uint64_t), 0, 0, value);
}
