/* What the two drivers share. */
#pragma once

#include "tests/fuzz/frame/fuzz.h"

struct zf_fuzz_corpus {
    struct zf_fuzz_input *inputs;
    size_t count;
};

/* Exits, naming the targets of this program, if it has no such one. */
const struct zf_fuzz_target *zf_fuzz_find(const char *name);

/* Starts the target, and returns its seeds and its kept cases. */
const struct zf_fuzz_corpus *zf_fuzz_start(const struct zf_fuzz_target *target);

/* Discards what the product prints. Sanitizers, libFuzzer and failed assertions still report. */
void zf_fuzz_silence(void);

/* The caller frees the bytes. */
struct zf_fuzz_input zf_fuzz_read_file(const char *path);
void zf_fuzz_write_file(const char *path, struct zf_fuzz_input input);
