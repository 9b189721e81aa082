#include "control/manager/shadow.h"

#include <stdlib.h>

#include "base/alloc.h"

enum {
    WORD = 4,
    BLOCK = ZF_PAYLOAD_MAX,
    BLOCK_WORDS = BLOCK / WORD,
};

/* Each mask has one bit for each word. */
struct zf_shadow_block {
    uint64_t known;
    uint64_t changed;
    uint64_t sent;
    uint32_t words[BLOCK_WORDS];
};

void zf_shadow_release(struct zf_shadow *shadow)
{
    for (size_t i = 0; i < shadow->block_count; i++)
        free(shadow->blocks[i]);
    free(shadow->blocks);
    *shadow = (struct zf_shadow){0};
}

void zf_shadow_bind(struct zf_shadow *shadow, const char *name, uint64_t address, uint64_t size,
                    bool blank)
{
    if (shadow->address == address && shadow->size == size)
        return;
    zf_shadow_release(shadow);
    *shadow = (struct zf_shadow){.name = name, .address = address, .size = size, .blank = blank};
}

static struct zf_shadow_block *block_at(const struct zf_shadow *shadow, size_t index)
{
    return index < shadow->block_count ? shadow->blocks[index] : NULL;
}

static struct zf_shadow_block *add_block(struct zf_shadow *shadow, size_t index)
{
    while (shadow->block_count <= index)
        (void)ZF_APPEND(shadow->blocks, shadow->block_count);
    shadow->blocks[index] = zf_alloc(1, sizeof(struct zf_shadow_block));
    shadow->blocks[index]->known = shadow->blank ? UINT64_MAX : 0;
    return shadow->blocks[index];
}

static void mark_busy(struct zf_shadow *shadow, size_t index)
{
    shadow->first_busy = shadow->end_busy ? ZF_MIN(shadow->first_busy, index) : index;
    shadow->end_busy = ZF_MAX(shadow->end_busy, index + 1);
}

static bool set_word(struct zf_shadow *shadow, uint64_t offset, uint32_t value)
{
    struct zf_shadow_block *block = block_at(shadow, offset / BLOCK);
    unsigned word = offset % BLOCK / WORD;
    uint64_t bit = UINT64_C(1) << word;

    if (!block && shadow->blank && value == 0)
        return false;
    if (!block)
        block = add_block(shadow, offset / BLOCK);
    if ((block->known & bit) && block->words[word] == value)
        return false;
    block->words[word] = value;
    block->known |= bit;
    block->changed |= bit;
    mark_busy(shadow, offset / BLOCK);
    return true;
}

bool zf_shadow_set(struct zf_shadow *shadow, uint64_t offset, const void *bytes, size_t size)
{
    bool changed = false;

    if (offset + size > shadow->size)
        return false;
    for (size_t i = 0; i < size; i += WORD) {
        uint32_t value;

        memcpy(&value, (const uint8_t *)bytes + i, WORD);
        changed |= set_word(shadow, offset + i, value);
    }
    return changed;
}

uint32_t zf_shadow_word(const struct zf_shadow *shadow, uint64_t offset)
{
    const struct zf_shadow_block *block = block_at(shadow, offset / BLOCK);

    return block ? block->words[offset % BLOCK / WORD] : 0;
}

enum zf_shadow_state zf_shadow_get(const struct zf_shadow *shadow, uint64_t offset, void *bytes,
                                   size_t size)
{
    bool known = true;
    bool confirmed = true;

    for (size_t at = 0, piece; at < size; at += piece) {
        const struct zf_shadow_block *block = block_at(shadow, (offset + at) / BLOCK);
        unsigned word = (offset + at) % BLOCK / WORD;

        piece = ZF_MIN(size - at, (size_t)(BLOCK_WORDS - word) * WORD);
        for (size_t i = 0; i < piece / WORD; i++)
            memcpy((uint8_t *)bytes + at + i * WORD,
                   &(uint32_t){block ? block->words[word + i] : 0}, WORD);

        uint64_t mask = (piece < BLOCK ? (UINT64_C(1) << piece / WORD) - 1 : UINT64_MAX) << word;
        known &= block ? (block->known & mask) == mask : shadow->blank;
        confirmed &= !block || !((block->changed | block->sent) & mask);
    }
    return !known ? ZF_SHADOW_UNKNOWN : confirmed ? ZF_SHADOW_CONFIRMED : ZF_SHADOW_UNCONFIRMED;
}

bool zf_shadow_scrub(struct zf_shadow *shadow)
{
    shadow->scrub_wanted = shadow->size > 0 && !shadow->blank;
    return shadow->scrub_wanted;
}

void zf_shadow_distrust(struct zf_shadow *shadow)
{
    shadow->blank = false;
    shadow->scrub_sent = false;
    for (size_t i = 0; i < shadow->block_count; i++) {
        if (shadow->blocks[i]) {
            shadow->blocks[i]->changed = shadow->blocks[i]->known;
            mark_busy(shadow, i);
        }
    }
}

static void write_words(const struct zf_shadow *shadow, struct zf_channel *channel,
                        struct zf_batch *batch, size_t index, unsigned first, unsigned end)
{
    static const struct zf_shadow_block zeros;
    const struct zf_shadow_block *block = block_at(shadow, index);
    uint64_t offset = index * BLOCK + first * WORD;

    if (offset < shadow->size)
        zf_batch_write(channel, batch, (struct zf_label){.table = shadow->name},
                       shadow->address + offset, (block ? block : &zeros)->words + first,
                       ZF_MIN((uint64_t)(end - first) * WORD, shadow->size - offset));
}

/* One write covers changed words and the known ones between them. */
static void flush_block(const struct zf_shadow *shadow, struct zf_channel *channel,
                        struct zf_batch *batch, size_t index)
{
    struct zf_shadow_block *block = shadow->blocks[index];

    block->sent |= block->changed;
    block->changed = 0;
    for (uint64_t left = block->sent; left;) {
        unsigned first = __builtin_ctzll(left);
        unsigned end = first;

        for (unsigned word = first; word < BLOCK_WORDS && (block->known >> word & 1); word++) {
            if (left >> word & 1)
                end = word + 1;
            left &= ~(UINT64_C(1) << word);
        }
        write_words(shadow, channel, batch, index, first, end);
    }
}

static void flush_scrub(struct zf_shadow *shadow, struct zf_channel *channel,
                        struct zf_batch *batch)
{
    for (size_t i = 0; i * BLOCK < shadow->size; i++) {
        struct zf_shadow_block *block = block_at(shadow, i);

        if (!block) {
            write_words(shadow, channel, batch, i, 0, BLOCK_WORDS);
            continue;
        }
        block->changed |= ~block->known;
        block->known = UINT64_MAX;
        mark_busy(shadow, i);
    }
    shadow->scrub_sent = true;
}

void zf_shadow_flush(struct zf_shadow *shadow, struct zf_channel *channel, struct zf_batch *batch)
{
    if (shadow->scrub_wanted)
        flush_scrub(shadow, channel, batch);
    for (size_t i = shadow->first_busy; i < shadow->end_busy; i++)
        if (shadow->blocks[i])
            flush_block(shadow, channel, batch, i);
}

static void confirm_scrub(struct zf_shadow *shadow)
{
    shadow->scrub_wanted = shadow->scrub_sent = false;
    shadow->blank = true;
    for (size_t i = 0; i < shadow->block_count; i++)
        if (shadow->blocks[i])
            shadow->blocks[i]->known = UINT64_MAX;
}

void zf_shadow_confirm(struct zf_shadow *shadow)
{
    size_t first = shadow->first_busy;
    size_t end = shadow->end_busy;

    if (shadow->scrub_sent)
        confirm_scrub(shadow);
    shadow->first_busy = shadow->end_busy = 0;
    for (size_t i = first; i < end; i++) {
        if (!shadow->blocks[i])
            continue;
        shadow->blocks[i]->sent = 0;
        if (shadow->blocks[i]->changed)
            mark_busy(shadow, i);
    }
}
