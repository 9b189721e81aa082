/*
 * libFuzzer's entry points. The program is named fuzz_TARGET. libFuzzer ignores arguments that
 * start with two dashes, and one is ours: --seeds=FOLDER writes the seeds there before the run.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "tests/fuzz/frame/driver.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const struct zf_fuzz_target *target;

static void write_seeds(const char *folder, const struct zf_fuzz_corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        char *path = zf_format("%s/seed-%zu", folder, i);

        zf_fuzz_write_file(path, corpus->inputs[i]);
        free(path);
    }
}

/* It goes first, so that one given on the command line overrides it. */
static void add_size_limit(int *argc, char ***argv)
{
    static char **longer;

    longer = zf_alloc(*argc + 2, sizeof(*longer));
    longer[0] = (*argv)[0];
    longer[1] = zf_format("-max_len=%zu", target->max_size);
    memcpy(longer + 2, *argv + 1, (*argc - 1) * sizeof(*longer));
    *argv = longer;
    ++*argc;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char option[] = "--seeds=";
    const char *prefix_end = strchr(program_invocation_short_name, '_');

    target = zf_fuzz_find(prefix_end ? prefix_end + 1 : "");
    const struct zf_fuzz_corpus *corpus = zf_fuzz_start(target);
    for (int i = 1; i < *argc; i++) {
        if (strncmp((*argv)[i], option, strlen(option)) == 0) {
            write_seeds((*argv)[i] + strlen(option), corpus);
            zf_fuzz_silence();
        }
    }
    add_size_limit(argc, argv);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run((struct zf_fuzz_input){bytes, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    uint64_t random = seed;

    if (target->mutate && size <= room && zf_random_below(&random, 2))
        return target->mutate(bytes, size, room, &random);
    return LLVMFuzzerMutate(bytes, size, room);
}
