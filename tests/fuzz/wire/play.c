#include "tests/fuzz/wire/play.h"

#include <stdlib.h>

#include "tests/fuzz/wire/snapshot.h"

enum {
    SCENES_MAX = 16,
    INPUT_TURNS = 1500,
    /* Taking a lab apart finds leaks, and takes as long as several inputs. */
    DESTROY_EVERY = 8,
};

const struct playbill *playbill;

const uint8_t step_sizes[STEP_KINDS] = {
    [STEP_WAIT] = sizeof(struct wait_step),
    [STEP_SUBMIT] = sizeof(struct submit_step),
    [STEP_PACKET] = sizeof(struct packet_step),
    [STEP_FRAME] = sizeof(struct frame_step),
    [STEP_REPLAY] = sizeof(struct replay_step),
    [STEP_TAMPER] = sizeof(struct tamper_step),
    [STEP_REGISTER] = sizeof(struct register_step),
    [STEP_ACCESS] = sizeof(struct access_step),
    [STEP_LIE] = sizeof(struct register_step),
    [STEP_UPSET] = sizeof(struct upset_step),
    [STEP_IO] = sizeof(struct io_step),
};

/* By scene. Each is built when it is first wanted. */
static struct {
    struct snapshot *snapshot;
    struct lab *lab;
} built[SCENES_MAX];

struct step take_step(struct zf_fuzz_input *input)
{
    enum step_kind kind = zf_fuzz_u8(input) % STEP_KINDS;

    return (struct step){kind, zf_fuzz_chunk(input)};
}

void play_step(struct step step)
{
    uint8_t head[sizeof(struct submit_step)];
    const void *body = head;

    zf_fuzz_fill(&step.body, head, step_sizes[step.kind]);
    switch (step.kind) {
    case STEP_WAIT:
        return lab_wait(body);
    case STEP_SUBMIT:
        return programs_submit(body, step.body);
    case STEP_PACKET:
        return tampers_send_packet(body, step.body);
    case STEP_FRAME:
        return cables_inject(body, step.body);
    case STEP_REPLAY:
        return cables_replay(body);
    case STEP_TAMPER:
        return tampers_add(body);
    case STEP_REGISTER:
        return registers_change(body);
    case STEP_ACCESS:
        return registers_access(body, step.body);
    case STEP_LIE:
        return registers_lie(body);
    case STEP_UPSET:
        return upset(body);
    default:
        return initiators_send(body, step.body);
    }
}

static void raise_curtain(void)
{
    programs_guard();
    initiators_guard();
    lab->turns_left = INPUT_TURNS;
}

uint8_t play_enter(const struct scene *scene)
{
    uint8_t number = 0;

    while (playbill->scenes[number] != scene)
        number++;
    if (built[number].snapshot) {
        snapshot_restore(built[number].snapshot);
        lab = built[number].lab;
    } else {
        built[number].snapshot = snapshot_begin();
        lab_build(scene);
        snapshot_take();
        built[number].lab = lab;
    }
    raise_curtain();
    return number;
}

void play_leave(void)
{
    snapshot_leave();
    lab = NULL;
}

size_t play_scene_number(uint8_t first_byte)
{
    size_t count = 1;

    while (playbill->scenes[count])
        count++;
    return first_byte % count;
}

static void perform(struct zf_fuzz_input input)
{
    while (input.size) {
        struct step step = take_step(&input);

        if (playbill->odds[step.kind])
            play_step(step);
    }
    lab_settle();
    if (playbill->finale)
        playbill->finale();
    check_at_rest();
    if (playbill->verdict)
        playbill->verdict();
}

void play(struct zf_fuzz_input input)
{
    const struct scene *scene = playbill->scenes[play_scene_number(zf_fuzz_u8(&input))];

    /* Slow, but ASan can then say where a block was allocated and freed. */
    if (getenv("ZFAB_FUZZ_AFRESH")) {
        lab_build(scene);
        raise_curtain();
        perform(input);
        lab_destroy();
        return;
    }
    play_enter(scene);
    perform(input);
    if (zf_mix64(input.size) % DESTROY_EVERY == 0) {
        lab_destroy();
        ck_assert_msg(!snapshot_allocations(), "%zu blocks leak", snapshot_allocations());
    }
    play_leave();
}
