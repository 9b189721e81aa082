#include "tests/fuzz/wire/operations.h"

#include "base/host_cache.h"
#include "base/host_patterns.h"
#include "base/host_queue.h"
#include "base/host_translation.h"

enum {
    CONTEXT = 7
};

static const struct submit_step operations[] = {
    {.op = ZF_HOST_READ, .size = 64},
    {.op = ZF_HOST_READ, .offsets = {3}, .size = 700, .repeats = COUNT_3},
    {.op = ZF_HOST_WRITE, .size = 64},
    {.op = ZF_HOST_WRITE, .offsets = {3}, .size = 700, .repeats = COUNT_3},
    {.op = ZF_HOST_WRITE, .flags = ZF_HOST_PERSISTENT, .size = 8},
    {.op = ZF_HOST_LARGE_READ, .size = 3000},
    {.op = ZF_HOST_ATOMIC, .size = 8, .argument = ZF_OP_ATOMIC_ADD, .operands = {1}},
    {.op = ZF_HOST_ATOMIC, .size = 4, .argument = ZF_OP_ATOMIC_CAS, .operands = {1, 0x5a5a5a5a}},
    {.op = ZF_HOST_ATOMIC, .size = 2, .argument = ZF_OP_ATOMIC_MAX | ZF_HOST_ATOMIC_SIGNED},
    {.op = ZF_HOST_BUFFER_PUT, .offsets = {0, 2048}, .size = 1000},
    {.op = ZF_HOST_BUFFER_GET, .offsets = {0, 2048}, .size = 1000},
    {.op = ZF_HOST_PERSIST, .size = 1},
    {.op = ZF_HOST_POISON, .offsets = {64}, .size = 128},
    {.op = ZF_HOST_WATCH, .size = 8},
    {.op = ZF_HOST_ORDERED, .size = 300, .argument = ZF_OP_WRITE, .repeats = COUNT_3},
    {.op = ZF_HOST_ORDERED, .size = 300, .argument = ZF_OP_READ},
    {.op = ZF_HOST_ORDERED, .size = 1, .argument = ZF_OP_SOD_SYNC},
    {.op = ZF_HOST_TRANSLATE, .size = sizeof(struct zf_host_translation)},
    {.op = ZF_HOST_PATTERN, .size = 1000, .argument = ZF_OP_PATTERN_SET, .operands = {3, 1}},
    {.op = ZF_HOST_PATTERN, .size = 1000, .argument = ZF_OP_PATTERN_COUNT, .operands = {4, 4}},
    {.op = ZF_HOST_PATTERN, .size = 1000, .argument = ZF_OP_PATTERN_MATCH, .operands = {4, 1}},
    {.op = ZF_HOST_ENCAPSULATED, .size = 1, .argument = ZF_OP_READ},
    {.op = ZF_HOST_ENCAPSULATED, .size = 1, .argument = ZF_OP_WRITE},
    {.op = ZF_HOST_CACHE, .size = 256, .argument = ZF_HOST_CACHE_SHARE},
    {.op = ZF_HOST_CACHE, .size = 256, .argument = ZF_HOST_CACHE_OWN},
    {.op = ZF_HOST_CACHE, .size = 256, .argument = ZF_HOST_CACHE_RELEASE},
};

/* It edits nothing, until a mutation gives it an edit. */
static void seed_tamper(enum tamper_unit unit)
{
    SEED(STEP_TAMPER, tamper_step, .unit = unit, .flags = TAMPER_ANY_TYPE);
}

/* A seed that has stopped working would cost coverage, and no one would notice. */
static void expect_successes(unsigned count, unsigned op)
{
    SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 4);
    for (unsigned leaps = 0; programs_owed() && leaps < 100; leaps++)
        lab_leap(ZF_MILLISECOND);
    ck_assert_msg(programs_successes() >= count, "the seed for op %u fails", op);
}

void seed_operations(const struct venue *venue)
{
    static const struct zf_host_list list = {2, {{0, 10}, {100, 20}}};

    for (const struct submit_step *each = operations; each < operations + ZF_COUNT(operations);
         each++) {
        struct submit_step step = *each;

        if (!(venue->ops >> step.op & 1))
            continue;
        seed_begin(venue->scene);
        seed_record_packets(step.repeats || venue->may_fail ? 0 : 3);
        step.offsets[0] += venue->offset;
        step.program = programs_find(venue->bridge);
        step.regions[0] = programs_find_region(step.program, venue->region);
        step.regions[1] = programs_find_region(
            step.program, venue->second_region ? venue->second_region : venue->region);

        unsigned before = programs_successes();
        seed_tamper(TAMPER_REQUESTS);
        seed_tamper(TAMPER_RESPONSES);
        seed_step(STEP_SUBMIT, &step, &list, step.op == ZF_HOST_ENCAPSULATED ? 40 : 0);
        expect_successes(before + !venue->may_fail, step.op);
        seed_end();
    }
}

static void seed_signal(const struct scene *scene, const char *sender, const char *receiver,
                        struct submit_step sending, uint8_t receiving_op)
{
    seed_begin(scene);

    unsigned before = programs_successes();
    seed_record_packets(2);
    seed_tamper(TAMPER_REQUESTS);
    seed_tamper(TAMPER_RESPONSES);
    if (receiving_op)
        SEED(STEP_SUBMIT, submit_step, programs_find(receiver), receiving_op,
             .size = receiving_op == ZF_HOST_RECEIVE ? 1000 : 1, .argument = CONTEXT);
    SEED(STEP_WAIT, wait_step, 0);
    sending.program = programs_find(sender);
    sending.argument = CONTEXT;
    sending.operands[0] = lab_index(receiver);
    seed_step(STEP_SUBMIT, &sending, NULL, 0);
    expect_successes(before + 1 + !!receiving_op, sending.op);
    seed_end();
}

void seed_signals(const struct scene *scene, const char *sender, const char *receiver)
{
    seed_signal(scene, sender, receiver, (struct submit_step){.op = ZF_HOST_MESSAGE, .size = 700},
                ZF_HOST_RECEIVE);
    seed_signal(scene, sender, receiver,
                (struct submit_step){.op = ZF_HOST_UNRELIABLE_MESSAGE, .size = 300},
                ZF_HOST_RECEIVE);
    seed_signal(scene, sender, receiver, (struct submit_step){.op = ZF_HOST_INTERRUPT, .size = 1},
                ZF_HOST_TAKE_INTERRUPTS);
    seed_signal(scene, sender, receiver,
                (struct submit_step){.op = ZF_HOST_SEND, .offsets = {1}, .size = 600}, 0);
}
