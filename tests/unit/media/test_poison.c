#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "dataplane/media/poison.h"
#include "tests/support/unit.h"

enum {
    LINES = 200,
    BYTES = LINES * ZF_POISON_LINE
};

static void expect_lines(const struct zf_poison *poison, uint64_t base, const bool *model)
{
    uint64_t count = 0;
    bool alike = true;

    for (uint64_t line = 0; line < LINES; line++) {
        alike &=
            zf_poison_touches(poison, base + line * ZF_POISON_LINE + line % 64, 1) == model[line];
        count += model[line];
    }
    ck_assert(alike && poison->lines == count);
}

ZF_TEST_LOOP(poison_follows_a_model_and_survives_its_encoding, 2)
{
    struct zf_poison *poison = zf_alloc(2, sizeof(*poison));
    uint64_t seed = 9, base = _i ? 32 * ZF_TIB - BYTES : 0;
    bool model[LINES] = {false};
    size_t size;

    for (unsigned step = 0; step < 500; step++) {
        uint64_t offset = zf_random_below(&seed, BYTES);
        uint64_t end = offset + 1 + zf_random_below(&seed, ZF_MIN(BYTES - offset, 2000U));
        bool cures = step % 2;

        if (cures)
            zf_poison_cure(poison, base + offset, end - offset);
        else
            ck_assert(zf_poison_add(poison, base + offset, end - offset));
        for (uint64_t at = 0; at < BYTES; at += ZF_POISON_LINE)
            if (cures ? offset <= at && at + ZF_POISON_LINE <= end
                      : offset < at + ZF_POISON_LINE && at < end)
                model[at / ZF_POISON_LINE] = !cures;
        expect_lines(poison, base, model);
    }

    uint8_t *bytes = zf_poison_encode(poison, &size);
    ck_assert(zf_poison_decode(poison + 1, bytes, size, base + BYTES));
    expect_lines(poison + 1, base, model);
    ck_assert(!zf_poison_decode(poison + 1, bytes, size, ZF_POISON_LINE));
    free(bytes);
    free(poison);
}

ZF_TEST(four_mebibytes_of_poison_fit_and_no_more)
{
    struct zf_poison *poison = zf_alloc(1, sizeof(*poison));

    ck_assert(zf_poison_add(poison, 8 * ZF_MIB, 4 * ZF_MIB));
    ck_assert(!zf_poison_add(poison, 0, 1));
    zf_poison_cure(poison, 0, 32 * ZF_TIB);
    ck_assert(!zf_poison_any(poison) && zf_poison_add(poison, 0, 1));
    free(poison);
}
