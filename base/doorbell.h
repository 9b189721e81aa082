/*
 * Wakes a sleeping consumer without a system call for each item. The consumer arms the flag,
 * looks for work once more, and sleeps; the producer publishes its work, then rings. The two
 * fences make sure that at least one of them sees the other.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/eventfd.h>

static inline void zf_doorbell_arm(_Atomic uint32_t *armed)
{
    atomic_store_explicit(armed, 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
}

/* True if the consumer was armed, in which case the caller must wake it. */
static inline bool zf_doorbell_claim(_Atomic uint32_t *armed)
{
    atomic_thread_fence(memory_order_seq_cst);
    return atomic_load_explicit(armed, memory_order_relaxed) && atomic_exchange(armed, 0);
}

static inline void zf_doorbell_ring(_Atomic uint32_t *armed, int event_fd)
{
    if (zf_doorbell_claim(armed))
        eventfd_write(event_fd, 1);
}
