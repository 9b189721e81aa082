/* Reads, plays, writes and mutates the inputs of steps.h, for the targets of this folder. */
#pragma once

#include "tests/fuzz/wire/lab.h"

enum {
    SCRIPT_MAX = 4096
};

/* What tells one target from another. */
struct playbill {
    const struct scene *const *scenes; /* up to a NULL */
    uint8_t odds[STEP_KINDS]; /* of each kind, among the steps that mutations invent; 0 if it is
                                 ignored */
    void (*finale)(void);     /* follows the steps of every input; or NULL */
    void (*verdict)(void);    /* its own checks, after the common ones; or NULL */
};

struct step {
    enum step_kind kind;
    struct zf_fuzz_input body;
};

extern const struct playbill *playbill;
extern const uint8_t step_sizes[STEP_KINDS];

/* play.c */

struct step take_step(struct zf_fuzz_input *input);
void play_step(struct step step);
size_t play_scene_number(uint8_t first_byte);

/* Makes `lab` the scene as it was built, and returns the scene's number. */
uint8_t play_enter(const struct scene *scene);
void play_leave(void);
void play(struct zf_fuzz_input input);

/* mutations.c */

/* Its steps may be added to other inputs for its scene. */
void play_learn(struct zf_fuzz_input seed);
size_t play_mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random);

/* seeds.c: between these two, `lab` is the scene's, and each step that is added is also played. */

void seed_begin(const struct scene *scene);
void seed_end(void);

/* `tail` may be NULL. */
void seed_step(enum step_kind kind, const void *body, const void *tail, size_t tail_size);
#define SEED(kind, type, ...) seed_step(kind, &(struct type){__VA_ARGS__}, NULL, 0)

/* Until seed_end(), the first of these that pass become seeds too, each to be sent as it was. */
void seed_record_packets(unsigned count);
void seed_record_frames(unsigned count);
