/* Finds where bytes end in zeros. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The size of `bytes` up to the last that is not zero. */
static inline size_t zf_without_trailing_zeros(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[32];

    while (size >= sizeof(zeros) && memcmp(bytes + size - sizeof(zeros), zeros, sizeof(zeros)) == 0)
        size -= sizeof(zeros);
    while (size && !bytes[size - 1])
        size--;
    return size;
}
