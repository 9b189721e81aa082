/*
 * What a fuzz target is made of. The same target is driven by libFuzzer (libfuzzer.c) and, in
 * builds without coverage feedback, by replay.c. It states what must hold with Check's ck_assert
 * macros, which abort here, so it can use the rigs of the unit tests.
 */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes of an input that the target has not yet taken. */
struct zf_fuzz_input {
    const uint8_t *bytes;
    size_t size;
};

struct zf_fuzz_target {
    const char *name;    /* as in the meson.build beside it */
    size_t max_size;     /* of an input */
    unsigned brief_runs; /* mutations that the unit tests try: half a second's worth */
    void (*start)(void); /* optional: once in a process, before anything else */
    void (*seed)(void);  /* calls zf_fuzz_seed with inputs that reach deep */
    void (*run)(struct zf_fuzz_input input);

    /* Optional: makes half of the mutations. It returns the new size, at most `room`. */
    size_t (*mutate)(uint8_t *bytes, size_t size, size_t room, uint64_t *random);
};

void zf_fuzz_register(const struct zf_fuzz_target *target);

/* ZF_FUZZ_TARGET(decode, .max_size = 4096, .brief_runs = 500, .seed = seed, .run = run) */
#define ZF_FUZZ_TARGET(title, ...)                                                 \
    __attribute__((constructor)) static void add_target_##title(void)              \
    {                                                                              \
        static const struct zf_fuzz_target target = {.name = #title, __VA_ARGS__}; \
        zf_fuzz_register(&target);                                                 \
    }

/* Each of these takes from the front of the input, and reads zeros past its end. */
uint8_t zf_fuzz_u8(struct zf_fuzz_input *input);
uint16_t zf_fuzz_u16(struct zf_fuzz_input *input);
uint32_t zf_fuzz_u32(struct zf_fuzz_input *input);
uint64_t zf_fuzz_u64(struct zf_fuzz_input *input);
void zf_fuzz_fill(struct zf_fuzz_input *input, void *bytes, size_t size);

/* Takes `size` bytes, or all that are left if they are fewer. */
struct zf_fuzz_input zf_fuzz_take(struct zf_fuzz_input *input, size_t size);

/* Takes a 16-bit size and that many bytes. */
struct zf_fuzz_input zf_fuzz_chunk(struct zf_fuzz_input *input);

/* A seed is written as the target will read it, and zf_fuzz_end_seed ends it. */
void zf_fuzz_put(const void *bytes, size_t size);
void zf_fuzz_put_u8(uint8_t value);
void zf_fuzz_put_u16(uint16_t value);
void zf_fuzz_put_u32(uint32_t value);
void zf_fuzz_put_u64(uint64_t value);
void zf_fuzz_put_chunk(const void *bytes, size_t size);
void zf_fuzz_end_seed(void);

/* These add their bytes and end the seed. */
void zf_fuzz_seed(const void *bytes, size_t size);
void zf_fuzz_seed_text(const char *text);

/* One seed for each file that a glob, from the top of the source tree, matches. Some must. */
void zf_fuzz_seed_files(const char *pattern);

/* A folder of this process's own, which is removed when it exits. */
const char *zf_fuzz_scratch(void);
