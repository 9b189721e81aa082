/* Mutations of whole steps. Those of single bytes are the driver's. */
#include "tests/fuzz/wire/play.h"

enum {
    STEP_HEAD = 3, /* its kind and size */
    SCENES_MAX = 16,
};

/* The steps of the seeds, with their heads, by scene. */
static struct {
    struct zf_fuzz_input *steps;
    size_t count;
} known[SCENES_MAX];

struct draft {
    uint8_t *bytes;
    size_t size;
    size_t room;
    uint64_t *random;
};

void play_learn(struct zf_fuzz_input seed)
{
    size_t scene = play_scene_number(zf_fuzz_u8(&seed));

    while (seed.size) {
        const uint8_t *start = seed.bytes;

        take_step(&seed);
        *ZF_APPEND(known[scene].steps, known[scene].count) =
            (struct zf_fuzz_input){zf_copy(start, seed.bytes - start), seed.bytes - start};
    }
}

/* One of its steps, with its head; or the nothing at its end. */
static struct zf_fuzz_input choose_step(const struct draft *draft)
{
    struct zf_fuzz_input rest = {draft->bytes + 1, draft->size - 1};
    struct zf_fuzz_input chosen = {draft->bytes + draft->size, 0};

    for (unsigned seen = 2; rest.size; seen++) {
        const uint8_t *start = rest.bytes;

        take_step(&rest);
        if (!zf_random_below(draft->random, seen))
            chosen = (struct zf_fuzz_input){start, rest.bytes - start};
    }
    return chosen;
}

static void replace(struct draft *draft, struct zf_fuzz_input old, struct zf_fuzz_input new)
{
    size_t at = old.bytes - draft->bytes;

    if (draft->size - old.size + new.size > draft->room)
        return;
    memmove(draft->bytes + at + new.size, old.bytes + old.size, draft->size - at - old.size);
    memcpy(draft->bytes + at, new.bytes, new.size);
    draft->size += new.size - old.size;
}

static void insert(struct draft *draft, struct zf_fuzz_input step)
{
    replace(draft, (struct zf_fuzz_input){choose_step(draft).bytes, 0}, step);
}

static void insert_known(struct draft *draft)
{
    size_t scene = play_scene_number(draft->bytes[0]);

    if (known[scene].count)
        insert(draft, known[scene].steps[zf_random_below(draft->random, known[scene].count)]);
}

static enum step_kind choose_kind(uint64_t *random)
{
    enum step_kind chosen = STEP_WAIT;
    unsigned total = 0;

    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        total += playbill->odds[kind];
        if (zf_random_below(random, total) < playbill->odds[kind])
            chosen = kind;
    }
    return chosen;
}

static void invent_one(struct draft *draft)
{
    uint8_t step[STEP_HEAD + UINT8_MAX] = {choose_kind(draft->random)};

    /* Random bytes for these would get nowhere. */
    if (step[0] == STEP_SUBMIT || step[0] == STEP_PACKET || step[0] == STEP_FRAME ||
        step[0] == STEP_IO) {
        insert_known(draft);
        return;
    }
    step[1] = step_sizes[step[0]];
    if (step[0] == STEP_ACCESS && zf_random_below(draft->random, 4))
        step[1] += 1 << zf_random_below(draft->random, 8);
    zf_random_fill(draft->random, step + STEP_HEAD, step[1]);
    insert(draft, (struct zf_fuzz_input){step, STEP_HEAD + step[1]});
}

/* A step costs far less than an input, and most do no harm to the next. */
static void invent(struct draft *draft)
{
    for (unsigned count = 1U << zf_random_below(draft->random, 4); count; count--)
        invent_one(draft);
}

/* A step that has an edit, or a change, ends its structure with it. */
static void reroll(struct draft *draft)
{
    static const uint8_t last_members[STEP_KINDS] = {
        [STEP_PACKET] = sizeof(struct edit),     [STEP_REPLAY] = sizeof(struct edit),
        [STEP_TAMPER] = sizeof(struct edit),     [STEP_IO] = sizeof(struct edit),
        [STEP_REGISTER] = sizeof(struct change), [STEP_LIE] = sizeof(struct change),
    };
    struct zf_fuzz_input step = choose_step(draft);
    enum step_kind kind = step.size ? step.bytes[0] % STEP_KINDS : STEP_WAIT;
    uint8_t *body = draft->bytes + (step.bytes - draft->bytes) + STEP_HEAD;

    if (step.size < STEP_HEAD + (size_t)step_sizes[kind])
        return;
    if (last_members[kind] && zf_random_below(draft->random, 4))
        zf_random_fill(draft->random, body + step_sizes[kind] - last_members[kind],
                       last_members[kind]);
    else
        body[zf_random_below(draft->random, step_sizes[kind])] = zf_random_next(draft->random);
}

static void repeat(struct draft *draft)
{
    struct zf_fuzz_input step = choose_step(draft);
    uint8_t copy[SCRIPT_MAX];

    if (step.size <= sizeof(copy))
        insert(draft, (struct zf_fuzz_input){memcpy(copy, step.bytes, step.size), step.size});
}

size_t play_mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random)
{
    struct draft draft = {bytes, size, room, random};
    unsigned choice = zf_random_below(random, 16);

    if (!size)
        return size;
    if (choice < 7)
        invent(&draft);
    else if (choice < 12)
        reroll(&draft);
    else if (choice < 13)
        insert_known(&draft);
    else if (choice < 14)
        repeat(&draft);
    else
        replace(&draft, choose_step(&draft), (struct zf_fuzz_input){bytes, 0});
    return draft.size;
}
