/*
 * Drives a target without libFuzzer, so that the unit tests' objects will do.
 *
 *   PROGRAM TARGET           its seeds, its kept cases, and the same few mutations of them each
 * time PROGRAM TARGET FILE...   those inputs
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "tests/fuzz/frame/driver.h"

enum {
    MOST_CHANGES = 4,
    LONGEST_SPLICE = 64,
};

/* Shared with the parent, which outlives whatever the input does. */
struct trial {
    bool running;
    size_t size;
    uint8_t bytes[];
};

/* From a block of exactly its size, so that ASan sees a read past its end. */
static void run_exactly(const struct zf_fuzz_target *target, const uint8_t *bytes, size_t size)
{
    uint8_t *copy = zf_or_exit(malloc(ZF_MAX(size, 1)));

    target->run((struct zf_fuzz_input){memcpy(copy, bytes, size), size});
    free(copy);
}

static void load(struct trial *trial, struct zf_fuzz_input input, size_t max_size)
{
    trial->size = ZF_MIN(input.size, max_size);
    memcpy(trial->bytes, input.bytes, trial->size);
}

static void mutate(struct trial *trial, struct zf_fuzz_input other, uint64_t *random)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t at = zf_random_below(random, trial->size);
    size_t from = zf_random_below(random, other.size);
    size_t span = 1 + zf_random_below(random, ZF_MIN(trial->size - at, LONGEST_SPLICE));

    switch (zf_random_below(random, 8)) {
    case 0:
        memmove(trial->bytes + at, trial->bytes + at + span, trial->size - at - span);
        trial->size -= span;
        break;
    case 1:
        memcpy(trial->bytes + at, other.bytes + from, ZF_MIN(span, other.size - from));
        break;
    case 2:
    case 3:
        trial->bytes[at] = extremes[zf_random_below(random, sizeof(extremes))];
        break;
    case 4:
        trial->bytes[at] = zf_random_next(random);
        break;
    default:
        trial->bytes[at] ^= 1U << zf_random_below(random, 8);
    }
}

static void run_briefly(const struct zf_fuzz_target *target, struct trial *trial)
{
    const struct zf_fuzz_corpus *corpus = zf_fuzz_start(target);
    uint64_t random = 0;

    printf("%s: %zu seeds and cases, %u mutations\n", target->name, corpus->count,
           target->brief_runs);
    fflush(stdout);
    zf_fuzz_silence();
    for (size_t i = 0; i < corpus->count + target->brief_runs; i++) {
        uint64_t changes = i < corpus->count ? 0 : 1 + zf_random_below(&random, MOST_CHANGES);

        load(trial, corpus->inputs[i % corpus->count], target->max_size);
        for (; changes && trial->size; changes--) {
            if (target->mutate && zf_random_below(&random, 2))
                trial->size = target->mutate(trial->bytes, trial->size, target->max_size, &random);
            else
                mutate(trial, corpus->inputs[zf_random_below(&random, corpus->count)], &random);
        }
        trial->running = true;
        run_exactly(target, trial->bytes, trial->size);
        trial->running = false;
    }
}

static int supervise(const struct zf_fuzz_target *target)
{
    struct trial *trial = mmap(NULL, sizeof(*trial) + target->max_size, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    ck_assert(trial != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        run_briefly(target, trial);
        exit(EXIT_SUCCESS);
    }
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    if (trial->running) {
        char *path = zf_format("failed-%s", target->name);

        zf_fuzz_write_file(path, (struct zf_fuzz_input){trial->bytes, trial->size});
        fprintf(stderr, "the input that failed is in %s\n", path);
        free(path);
    }
    /* Leaks are the child's to find, and looking for them takes time. */
    _exit(status || trial->running ? EXIT_FAILURE : EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    const struct zf_fuzz_target *target = zf_fuzz_find(argc > 1 ? argv[1] : "");

    if (argc == 2)
        return supervise(target);
    zf_fuzz_start(target);
    for (int i = 2; i < argc; i++) {
        struct zf_fuzz_input file = zf_fuzz_read_file(argv[i]);

        run_exactly(target, file.bytes, file.size);
        free((void *)file.bytes);
    }
    return EXIT_SUCCESS;
}
