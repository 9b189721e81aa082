/* Control Writes into Control Space, whose manager has gone, and then traffic. */
#include "base/host_queue.h"
#include "tests/fuzz/wire/play.h"
#include "tests/fuzz/wire/scenes.h"

static const struct scene *const scenes[] = {
    &(const struct scene){rack_topology, SCENE_UNMANAGED},
    &(const struct scene){direct_topology, SCENE_UNMANAGED},
    &(const struct scene){subnets_topology, SCENE_UNMANAGED},
    &(const struct scene){tenants_topology, SCENE_UNMANAGED},
    &(const struct scene){time_topology, SCENE_UNMANAGED},
    &(const struct scene){secure_topology, SCENE_UNMANAGED},
    NULL,
};

static const struct submit_step traffic[] = {
    {.op = ZF_HOST_WRITE, .offsets = {3900}, .size = 300},
    {.op = ZF_HOST_READ, .size = 64},
    {.op = ZF_HOST_ATOMIC, .size = 8, .argument = ZF_OP_ATOMIC_ADD},
    {.op = ZF_HOST_BUFFER_PUT, .offsets = {0, 2048}, .size = 300},
    {.op = ZF_HOST_ORDERED, .size = 64, .argument = ZF_OP_WRITE},
    {.op = ZF_HOST_TRANSLATE, .size = 24},
    {.op = ZF_HOST_LARGE_READ, .size = 600},
    {.op = ZF_HOST_PATTERN, .size = 5000, .argument = ZF_OP_PATTERN_SET, .operands = {4}},
};

/* Each program uses each of its regions in three ways, and signals. */
static void send_traffic(void)
{
    const struct zf_fuzz_input no_data = {0};
    size_t next = 0;

    for (unsigned program = 0; program < programs_count(); program++) {
        for (unsigned i = 0; i < 3 * programs_region_count(program); i++) {
            struct submit_step step = traffic[next++ % ZF_COUNT(traffic)];

            step.program = program;
            step.regions[0] = i / 3;
            programs_submit(&step, no_data);
        }
        programs_submit(&(struct submit_step){program, ZF_HOST_SEND, .offsets = {1}, .size = 8},
                        no_data);
        programs_submit(&(struct submit_step){program, ZF_HOST_INTERRUPT, .size = 1, .argument = 7},
                        no_data);
    }
    lab_wait(&(struct wait_step){.leaps = 2, .shift = 11});
}

static void start(void)
{
    static const struct playbill bill = {
        scenes,
        {[STEP_WAIT] = 2,
         [STEP_SUBMIT] = 1,
         [STEP_PACKET] = 1,
         [STEP_REGISTER] = 24,
         [STEP_ACCESS] = 4,
         [STEP_UPSET] = 1},
        send_traffic,
    };

    playbill = &bill;
}

static void seed(void)
{
    for (const struct scene *const *scene = scenes; *scene; scene++) {
        for (uint8_t component = 0; component < 4; component++) {
            seed_begin(*scene);
            SEED(STEP_REGISTER, register_step, {component, 3 * component}, .change = {CHANGE_FLIP});
            seed_end();
        }
        /* A manager that comes back shows what its packets look like. */
        seed_begin(*scene);
        seed_record_packets(6);
        SEED(STEP_SUBMIT, submit_step, 1, ZF_HOST_WRITE, .size = 600);
        SEED(STEP_UPSET, upset_step, UPSET_LOOK);
        if (scene == scenes)
            SEED(STEP_UPSET, upset_step, UPSET_START_MANAGERS);
        lab_settle();
        seed_end();
    }
}

ZF_FUZZ_TARGET(control, .max_size = 1024, .brief_runs = 100, .start = start, .seed = seed,
               .run = play, .mutate = play_mutate)
