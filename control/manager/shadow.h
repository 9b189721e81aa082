/*
 * What one table in a component is to hold, and which of its words the component has yet to be
 * told. It costs only the blocks that are set. Offsets and sizes are multiples of four bytes.
 */
#pragma once

#include "control/manager/channel.h"

struct zf_shadow_block;

/* Zeroed, it is a table that the component lacks, and ignores what is set. */
struct zf_shadow {
    const char *name;
    uint64_t address;
    uint64_t size;
    bool blank; /* the words that were never set are known to be zero */

    bool scrub_wanted;
    bool scrub_sent;
    struct zf_shadow_block **blocks;
    size_t block_count;
    size_t first_busy, end_busy; /* no block outside these has unconfirmed words */
};

/* Keeps the contents if it already stands for the same bytes of Control Space. */
void zf_shadow_bind(struct zf_shadow *shadow, const char *name, uint64_t address, uint64_t size,
                    bool blank);
void zf_shadow_release(struct zf_shadow *shadow);

/* Returns whether that left something to write. What lies beyond the table is ignored. */
bool zf_shadow_set(struct zf_shadow *shadow, uint64_t offset, const void *bytes, size_t size);

/* 0 for a word that was never set. */
uint32_t zf_shadow_word(const struct zf_shadow *shadow, uint64_t offset);

enum zf_shadow_state {
    ZF_SHADOW_UNKNOWN,
    ZF_SHADOW_UNCONFIRMED,
    ZF_SHADOW_CONFIRMED,
};

/* Copies what was set, or zeros. Returns the least that can be said of all those words. */
enum zf_shadow_state zf_shadow_get(const struct zf_shadow *shadow, uint64_t offset, void *bytes,
                                   size_t size);

/* Has the next flush zero the words that were never set. False if they are zero already. */
bool zf_shadow_scrub(struct zf_shadow *shadow);

/* Has the next flush write again every word that was set, and stops trusting the others. */
void zf_shadow_distrust(struct zf_shadow *shadow);

/* Queues writes of the unconfirmed words, and of no word whose value is unknown. */
void zf_shadow_flush(struct zf_shadow *shadow, struct zf_channel *channel, struct zf_batch *batch);

/* The last flush was acknowledged. Without this, the next one repeats it. */
void zf_shadow_confirm(struct zf_shadow *shadow);
