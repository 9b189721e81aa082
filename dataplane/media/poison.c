#include "dataplane/media/poison.h"

#include "base/alloc.h"
#include "dataplane/wire/header.h"

enum {
    BLOCK_LINES = ZF_POISON_BLOCK / ZF_POISON_LINE,
    LINE_BITS = (1 << BLOCK_LINES) - 1,
    RUN_BYTES = 16,
};

struct lines {
    uint64_t first;
    uint64_t end;
};

static struct lines touched(uint64_t offset, uint64_t size)
{
    return (struct lines){offset / ZF_POISON_LINE, (offset + size - 1) / ZF_POISON_LINE + 1};
}

static uint64_t bits_in(uint64_t block, struct lines lines)
{
    uint64_t start = block * BLOCK_LINES;
    uint64_t first = ZF_MAX(lines.first, start), end = ZF_MIN(lines.end, start + BLOCK_LINES);

    return first < end ? ((UINT64_C(1) << (end - first)) - 1) << (first - start) : 0;
}

/* Neighbours fill the buckets evenly, and blocks that lie a power of two apart spread too. */
static size_t bucket_of(uint64_t block)
{
    return (block + (block >> 9) + (block >> 18) + (block >> 27)) % ZF_POISON_BUCKETS *
           ZF_POISON_WAYS;
}

/* The block's own slot, or else a free one, or else ZF_POISON_SLOTS. */
static size_t slot_for(const struct zf_poison *poison, uint64_t block)
{
    size_t found = ZF_POISON_SLOTS;

    for (size_t at = bucket_of(block), end = at + ZF_POISON_WAYS; at < end; at++) {
        uint64_t slot = poison->slots[at];

        if (slot & LINE_BITS && slot >> BLOCK_LINES == block)
            return at;
        if (!(slot & LINE_BITS))
            found = at;
    }
    return found;
}

bool zf_poison_add(struct zf_poison *poison, uint64_t offset, uint64_t size)
{
    struct lines lines = touched(offset, size);

    for (uint64_t block = lines.first / BLOCK_LINES; block * BLOCK_LINES < lines.end; block++) {
        size_t at = slot_for(poison, block);
        uint64_t bits = bits_in(block, lines);

        if (at == ZF_POISON_SLOTS)
            return false;
        /* Others only take bits away, so a free slot stays free. */
        if (!(poison->slots[at] & LINE_BITS))
            poison->slots[at] = block << BLOCK_LINES;
        poison->lines += __builtin_popcountll(bits & ~atomic_fetch_or(&poison->slots[at], bits));
        poison->changes++;
    }
    return true;
}

static void cure_slot(struct zf_poison *poison, size_t at, struct lines lines)
{
    uint64_t slot = poison->slots[at];

    for (uint64_t bits; (bits = slot & bits_in(slot >> BLOCK_LINES, lines));) {
        if (atomic_compare_exchange_weak(&poison->slots[at], &slot, slot & ~bits)) {
            poison->lines -= __builtin_popcountll(bits);
            poison->changes++;
            return;
        }
    }
}

void zf_poison_cure(struct zf_poison *poison, uint64_t offset, uint64_t size)
{
    struct lines lines = {ZF_ROUND_UP(offset, ZF_POISON_LINE) / ZF_POISON_LINE,
                          (offset + size) / ZF_POISON_LINE};

    if (!zf_poison_any(poison))
        return;
    if (size / ZF_POISON_BLOCK >= ZF_POISON_BUCKETS) {
        for (size_t at = 0; at < ZF_POISON_SLOTS; at++)
            cure_slot(poison, at, lines);
        return;
    }
    for (uint64_t block = lines.first / BLOCK_LINES; block * BLOCK_LINES < lines.end; block++)
        for (size_t way = 0; way < ZF_POISON_WAYS; way++)
            cure_slot(poison, bucket_of(block) + way, lines);
}

bool zf_poison_touches(const struct zf_poison *poison, uint64_t offset, uint64_t size)
{
    struct lines lines = touched(offset, size);

    for (uint64_t block = lines.first / BLOCK_LINES; block * BLOCK_LINES < lines.end; block++) {
        size_t at = slot_for(poison, block);

        if (at < ZF_POISON_SLOTS && poison->slots[at] & bits_in(block, lines))
            return true;
    }
    return false;
}

bool zf_poison_outlasts(const struct zf_poison *poison, uint64_t offset, uint64_t size)
{
    return (offset % ZF_POISON_LINE && zf_poison_touches(poison, offset, 1)) ||
           ((offset + size) % ZF_POISON_LINE && zf_poison_touches(poison, offset + size - 1, 1));
}

uint8_t *zf_poison_encode(const struct zf_poison *poison, size_t *size)
{
    struct run {
        uint8_t bytes[RUN_BYTES];
    } *runs = NULL;
    size_t count = 0;

    for (size_t at = 0; at < ZF_POISON_SLOTS; at++) {
        uint64_t slot = poison->slots[at];

        for (uint64_t bits = slot & LINE_BITS; bits;) {
            uint64_t first = __builtin_ctzll(bits), length = __builtin_ctzll(~(bits >> first));
            uint8_t *run = ZF_APPEND(runs, count)->bytes;

            zf_store64(run, (slot >> BLOCK_LINES) * ZF_POISON_BLOCK + first * ZF_POISON_LINE);
            zf_store64(run + 8, length * ZF_POISON_LINE);
            bits &= UINT64_MAX << (first + length);
        }
    }
    *size = count * RUN_BYTES;
    return (uint8_t *)runs;
}

bool zf_poison_decode(struct zf_poison *poison, const uint8_t *bytes, size_t size,
                      uint64_t media_size)
{
    uint64_t end = ZF_ROUND_UP(media_size, ZF_POISON_LINE);

    for (size_t at = 0; at + RUN_BYTES <= size; at += RUN_BYTES) {
        uint64_t offset = zf_load64(bytes + at), length = zf_load64(bytes + at + 8);

        if (!length || offset >= end || length > end - offset ||
            !zf_poison_add(poison, offset, length))
            return false;
    }
    return size % RUN_BYTES == 0;
}
