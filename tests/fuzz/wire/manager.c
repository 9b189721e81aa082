/* Responses, events and other managers' messages into a manager, from components that lie. */
#include "tests/fuzz/wire/play.h"
#include "tests/fuzz/wire/scenes.h"

static const struct scene cold = {small_topology, SCENE_COLD}, small = {small_topology},
                          standby = {standby_topology}, enclosure = {enclosure_topology},
                          secure = {secure_topology}, subnets = {subnets_topology},
                          storage = {storage_topology};

/* Lets the managers come to their conclusions, and reads those. */
static void await_managers(void)
{
    for (unsigned leaps = 0; leaps < 8 && (leaps < 2 || !lab_managers_settled()); leaps++)
        lab_leap(10 * ZF_MILLISECOND << leaps);
    upset(&(struct upset_step){UPSET_LOOK});
}

/* Whatever it was told, it comes to an end once it hears the truth. */
static void check_managers(void)
{
    for (unsigned leaps = 0; !lab_managers_settled(); leaps++) {
        ck_assert_msg(leaps < 150, "a manager never settles");
        lab->turns_left = 2000;
        ck_assert_msg(lab_leap(leaps < 50 ? 20 * ZF_MILLISECOND : 200 * ZF_MILLISECOND),
                      "a manager never falls quiet");
    }
}

static void start(void)
{
    static const struct scene *const scenes[] = {&cold,   &small,   &standby, &enclosure,
                                                 &secure, &subnets, &storage, NULL};
    static const struct playbill bill = {
        scenes,
        {[STEP_WAIT] = 2,
         [STEP_PACKET] = 2,
         [STEP_TAMPER] = 6,
         [STEP_REGISTER] = 4,
         [STEP_LIE] = 16,
         [STEP_UPSET] = 3},
        await_managers,
        check_managers,
    };

    playbill = &bill;
}

static void seed_upset(const struct scene *scene, enum upset_kind kind, const char *subject,
                       uint8_t object, uint8_t manner)
{
    seed_begin(scene);
    seed_record_packets(5);
    SEED(STEP_TAMPER, tamper_step, .unit = TAMPER_RESPONSES, .flags = TAMPER_ANY_TYPE);
    SEED(STEP_UPSET, upset_step, kind, subject ? lab_index(subject) : 0, object, manner);
    SEED(STEP_WAIT, wait_step, .leaps = kind == UPSET_STOP_PRIMARY ? 12 : 3, .shift = 13);
    seed_end();
}

static void seed_flap(const struct scene *scene, uint8_t link)
{
    seed_begin(scene);
    seed_record_packets(10);
    for (unsigned i = 0; i < 2; i++) {
        SEED(STEP_UPSET, upset_step, UPSET_LINK, link);
        SEED(STEP_WAIT, wait_step, .leaps = 5, .shift = 13);
    }
    seed_end();
}

static void seed_taking_back(void)
{
    seed_begin(&standby);
    SEED(STEP_UPSET, upset_step, UPSET_LINK, 0);
    SEED(STEP_WAIT, wait_step, .leaps = 12, .shift = 13);
    SEED(STEP_UPSET, upset_step, UPSET_LINK, 0);
    SEED(STEP_WAIT, wait_step, .leaps = 6, .shift = 13);
    seed_end();
}

static void seed(void)
{
    seed_upset(&cold, UPSET_LOOK, NULL, 0, 0);
    seed_upset(&small, UPSET_RESET, "mem0", 0, 0);
    seed_upset(&small, UPSET_START_MANAGERS, NULL, 0, 0);
    seed_upset(&small, UPSET_SWEEP, NULL, 0, 0);
    seed_upset(&small, UPSET_SET_STATE, "mem0", 0, 1);
    seed_upset(&secure, UPSET_RESET, "mem0", 0, 0);
    seed_upset(&standby, UPSET_STOP_PRIMARY, NULL, 0, 0);
    seed_upset(&standby, UPSET_LEASE, "host2", 1, 0);
    seed_upset(&standby, UPSET_ORDER, "host2", 0, 0);
    seed_upset(&subnets, UPSET_RESET, "gate", 0, 0);
    seed_upset(&storage, UPSET_ASK_PATHS, "host1", 3, 0);
    seed_upset(&storage, UPSET_ASK_PATHS, "host1", 3, 1);
    seed_taking_back();
    seed_upset(&standby, UPSET_RESET, "mem0", 0, 0);
    seed_flap(&standby, 3);
    seed_flap(&enclosure, 0);
}

ZF_FUZZ_TARGET(manager, .max_size = 1024, .brief_runs = 30, .start = start, .seed = seed,
               .run = play, .mutate = play_mutate)
