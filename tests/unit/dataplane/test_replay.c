#include "base/random.h"
#include "dataplane/engine/replay.h"
#include "tests/support/unit.h"

static struct zf_replay_window window;

ZF_TEST(each_counter_passes_once_in_any_order_within_the_window)
{
    static bool seen[4 * ZF_REPLAY_WINDOW];
    uint64_t seed = 1, spread = ZF_REPLAY_WINDOW - ZF_REPLAY_BITS;

    for (uint64_t front = 0; front + spread < sizeof(seen); front++) {
        uint64_t counter = front + zf_random_below(&seed, spread);

        if (zf_replay_admit(&window, counter) == seen[counter])
            ck_abort_msg("counter %lu was judged wrongly", counter);
        seen[counter] = true;
    }
    for (uint64_t counter = 0; counter < sizeof(seen); counter++) {
        if (seen[counter] && zf_replay_admit(&window, counter))
            ck_abort_msg("counter %lu passed twice", counter);
    }
}

ZF_TEST(a_counter_whose_place_is_taken_is_refused)
{
    ck_assert(zf_replay_admit(&window, UINT64_MAX));
    ck_assert(!zf_replay_admit(&window, UINT64_MAX));
    ck_assert(!zf_replay_admit(&window, UINT64_MAX - 1 - ZF_REPLAY_WINDOW));
    ck_assert(zf_replay_admit(&window, UINT64_MAX - 1));
}
