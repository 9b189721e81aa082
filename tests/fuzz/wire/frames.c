/* Frames into switches, memories, bridges and routers that a manager has set up. */
#include "base/host_queue.h"
#include "base/host_translation.h"
#include "control/manager/orders.h"
#include "dataplane/wire/core64.h"
#include "tests/fuzz/wire/operations.h"
#include "tests/fuzz/wire/scenes.h"

#define MOVES (OP(LARGE_READ) | OP(BUFFER_PUT) | OP(BUFFER_GET))
#define SWITCHED_OPS                                                                       \
    (PLAIN_OPS | MOVES | OP(ATOMIC) | OP(PERSIST) | OP(POISON) | OP(WATCH) | OP(ORDERED) | \
     OP(TRANSLATE) | OP(PATTERN) | OP(ENCAPSULATED))

static const struct scene rack = {rack_topology}, direct = {direct_topology},
                          subnets = {subnets_topology}, tenants = {tenants_topology};

static void start(void)
{
    static const struct scene *const scenes[] = {&rack, &direct, &subnets, &tenants, NULL};
    static const struct playbill bill = {
        scenes,
        {[STEP_WAIT] = 4,
         [STEP_SUBMIT] = 8,
         [STEP_PACKET] = 4,
         [STEP_FRAME] = 1,
         [STEP_REPLAY] = 4,
         [STEP_TAMPER] = 8,
         [STEP_UPSET] = 1},
    };

    playbill = &bill;
}

/* An external's frames hold one packet each, and so take the switch's fastest path. */
static void seed_external(unsigned opcode)
{
    static const uint8_t payload[64] = {1};
    uint8_t packet[ZF_PACKET_MAX];

    seed_begin(&rack);

    uint32_t link = zf_topology_link_at(lab->topology, lab_index("ext"), 0);
    struct zf_request request = {
        {.dcid = zf_space_cid(lab_hosted(lab_index("mem0"))->space),
         .scid = 20,
         .deadline = 100,
         .opcode = opcode},
        zf_manager_region(zf_fabric_manager(lab->nodes[0].fabric), 0).address,
        .rkey = 0x1234,
        .has_rkey = true,
        .size = sizeof(payload),
        .mask = 0xff0,
        .payload = payload};
    seed_record_frames(2);
    seed_step(STEP_PACKET, &(struct packet_step){2 * link, COUNT_3}, packet,
              zf_core64_build_request(packet, &request));
    lab_settle();
    seed_end();
}

/* Two bridges want one line, and one watches what the other then writes. */
static void seed_rivals(const struct scene *scene, const char *first, const char *region,
                        uint8_t op)
{
    static const uint8_t present[8] = {0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a};

    seed_begin(scene);

    uint8_t one = programs_find(first), other = programs_find("host1");
    seed_record_packets(8);
    seed_step(
        STEP_SUBMIT,
        &(struct submit_step){one, op, .regions = {programs_find_region(one, region)}, .size = 8},
        present, sizeof(present));
    SEED(STEP_WAIT, wait_step, 0);
    SEED(STEP_TAMPER, tamper_step, .unit = TAMPER_REQUESTS, .flags = TAMPER_ANY_TYPE);
    SEED(STEP_SUBMIT, submit_step, other, ZF_HOST_WRITE,
         .regions = {programs_find_region(other, region)}, .size = 100);
    SEED(STEP_WAIT, wait_step, .leaps = 4, .shift = 13);
    seed_end();
}

/* New keys void a bridge's translation, while its program leaves with work under way. */
static void seed_invalidation(void)
{
    seed_begin(&rack);

    uint8_t program = programs_find("host1");
    struct submit_step step = {program, ZF_HOST_TRANSLATE,
                               .regions = {programs_find_region(program, "slow")},
                               .size = sizeof(struct zf_host_translation)};
    seed_step(STEP_SUBMIT, &step, NULL, 0);
    SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 4);
    seed_record_packets(8);
    SEED(STEP_UPSET, upset_step, UPSET_ORDER, 0, 2, ZF_ORDER_REVOKE_REGION);
    step.op = ZF_HOST_READ;
    seed_step(STEP_SUBMIT, &step, NULL, 0);
    SEED(STEP_WAIT, wait_step, 0);
    SEED(STEP_UPSET, upset_step, UPSET_PROGRAM_LEAVES, program);
    SEED(STEP_WAIT, wait_step, .leaps = 2, .shift = 8);
    seed_end();
}

static void seed(void)
{
    static const struct venue venues[] = {
        {&rack, "host1", "data", "slow", SWITCHED_OPS},
        {&rack, "host1", "slow", NULL, PLAIN_OPS | MOVES | OP(ORDERED)},
        {&rack, "host1", "wide", NULL, OP(WRITE)},
        {&rack, "host1", "control", NULL, OP(READ)},
        {&rack, "host1", "vault", NULL, SWITCHED_OPS, .may_fail = true},
        {&rack, "host1", "data", "vault", SWITCHED_OPS, .offset = 13996, .may_fail = true},
        {&direct, "host1", "fixed", NULL, OP(WRITE) | OP(POISON), .may_fail = true},
        {&direct, "host1", "notes", NULL, OP(WRITE) | OP(ATOMIC) | OP(CACHE), .may_fail = true},
        {&direct, "host1", "far", NULL, PLAIN_OPS | OP(PERSIST) | OP(POISON)},
        {&direct, "host1", "board", NULL, PLAIN_OPS | OP(ATOMIC) | OP(CACHE)},
        {&subnets, "host0", "data", NULL, PLAIN_OPS | OP(LARGE_READ) | OP(TRANSLATE)},
        {&subnets, "host1", "window", NULL, PLAIN_OPS | OP(ATOMIC)},
        {&tenants, "host1", "beyond", "data", PLAIN_OPS | OP(BUFFER_PUT)},
    };

    for (size_t i = 0; i < ZF_COUNT(venues); i++)
        seed_operations(&venues[i]);
    seed_signals(&rack, "host1", "host0");
    seed_signals(&subnets, "host1", "host0");
    seed_invalidation();
    seed_external(ZF_OP_READ);
    seed_external(ZF_OP_WRITE);
    seed_external(ZF_OP_WRITE_PARTIAL);
    seed_rivals(&rack, "host0", "data", ZF_HOST_WATCH);
    seed_rivals(&direct, "host0", "board", ZF_HOST_READ);
    seed_rivals(&direct, "host0", "board", ZF_HOST_WRITE);
}

ZF_FUZZ_TARGET(frames, .max_size = SCRIPT_MAX, .brief_runs = 200, .start = start, .seed = seed,
               .run = play, .mutate = play_mutate)
