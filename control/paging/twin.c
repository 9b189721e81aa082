#include "control/paging/twin.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>

struct zf_twin *zf_twin_create(const uint8_t *page)
{
    struct zf_twin *twin = malloc(sizeof(*twin));

    if (twin) {
        memcpy(twin->bytes, page, ZF_PAGE_BYTES);
        memset(twin->changed, 0, sizeof(twin->changed));
    }
    return twin;
}

void zf_twin_compare(struct zf_twin *twin, const uint8_t *page)
{
    for (size_t at = 0; at < ZF_PAGE_BYTES; at += sizeof(__m128i)) {
        __m128i before = _mm_loadu_si128((const __m128i *)(twin->bytes + at));
        __m128i after = _mm_loadu_si128((const __m128i *)(page + at));
        uint64_t differing = (uint16_t)~_mm_movemask_epi8(_mm_cmpeq_epi8(before, after));

        twin->changed[at / 64] |= differing << at % 64;
    }
}

/* The first byte from `at` that has changed, or that has not; `end` if there is none before it. */
static uint32_t seek(const struct zf_twin *twin, uint32_t at, uint32_t end, bool changed)
{
    while (at < end) {
        uint64_t word = twin->changed[at / 64];
        uint64_t ahead = (changed ? word : ~word) >> at % 64;

        if (ahead)
            return ZF_MIN(at + (uint32_t)__builtin_ctzll(ahead), end);
        at += 64 - at % 64;
    }
    return end;
}

struct zf_run zf_twin_first_run(const struct zf_twin *twin, struct zf_run within)
{
    uint32_t start = seek(twin, within.start, within.end, true);

    return (struct zf_run){start, seek(twin, start, within.end, false)};
}

struct zf_run zf_twin_span(const struct zf_twin *twin, struct zf_run within)
{
    struct zf_run span = zf_twin_first_run(twin, within);

    for (struct zf_run run = span; run.start < run.end;) {
        span.end = run.end;
        run = zf_twin_first_run(twin, (struct zf_run){run.end, within.end});
    }
    return span;
}
