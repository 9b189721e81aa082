/*
 * Lets each counter of a sealed frame through once. Any worker may ask, since a path's frames are
 * spread over receive queues, and they may come in any order within the window.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ZF_REPLAY_BITS = 16,
    ZF_REPLAY_WORDS = 4096,
    ZF_REPLAY_WINDOW = ZF_REPLAY_BITS * ZF_REPLAY_WORDS,
};

/* A word has a bit for each of its counters, under the lap of the window that they belong to. */
struct zf_replay_window {
    _Atomic uint64_t words[ZF_REPLAY_WORDS];
};

/* False for a counter that was seen before, or whose place a later lap has taken. */
static inline bool zf_replay_admit(struct zf_replay_window *window, uint64_t counter)
{
    _Atomic uint64_t *word = &window->words[counter / ZF_REPLAY_BITS % ZF_REPLAY_WORDS];
    uint64_t lap = counter / ZF_REPLAY_WINDOW;
    uint64_t bit = UINT64_C(1) << counter % ZF_REPLAY_BITS;
    uint64_t seen = atomic_load_explicit(word, memory_order_relaxed);

    for (;;) {
        uint64_t kept = seen >> ZF_REPLAY_BITS == lap ? seen : lap << ZF_REPLAY_BITS;

        if (seen >> ZF_REPLAY_BITS > lap || kept & bit)
            return false;
        if (atomic_compare_exchange_weak_explicit(word, &seen, kept | bit, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    }
}
