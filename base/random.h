/* Random numbers: secret ones from the kernel, and repeatable ones from a seed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Unguessable bytes from the kernel, for keys and nonces. */
void zf_random_secret(void *bytes, size_t size);

/* Scatters the bits of `value`; distinct inputs give distinct outputs. */
static inline uint64_t zf_mix64(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* A repeatable generator (SplitMix64): `state` starts as any seed. Not for secrets. */
static inline uint64_t zf_random_next(uint64_t *state)
{
    return zf_mix64(*state += UINT64_C(0x9e3779b97f4a7c15));
}

/* A number from 0 to `limit` - 1. */
static inline uint64_t zf_random_below(uint64_t *state, uint64_t limit)
{
    return (uint64_t)(((unsigned __int128)zf_random_next(state) * limit) >> 64);
}

void zf_random_fill(uint64_t *state, void *bytes, size_t size);
