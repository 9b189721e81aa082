/* The inputs that a target starts from: the seeds that it writes, and its kept cases. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "tests/fuzz/frame/driver.h"

static struct zf_fuzz_corpus corpus;
static uint8_t *draft;
static size_t draft_size;

void zf_fuzz_put(const void *bytes, size_t size)
{
    draft = zf_or_exit(realloc(draft, draft_size + size + 1));
    if (size)
        memcpy(draft + draft_size, bytes, size);
    draft_size += size;
}

void zf_fuzz_end_seed(void)
{
    ck_assert_ptr_nonnull(draft);
    *ZF_APPEND(corpus.inputs, corpus.count) = (struct zf_fuzz_input){draft, draft_size};
    draft = NULL;
    draft_size = 0;
}

void zf_fuzz_seed(const void *bytes, size_t size)
{
    zf_fuzz_put(bytes, size);
    zf_fuzz_end_seed();
}

void zf_fuzz_seed_text(const char *text)
{
    zf_fuzz_seed(text, strlen(text));
}

struct zf_fuzz_input zf_fuzz_read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    struct stat status;

    ck_assert_msg(file && fstat(fileno(file), &status) == 0, "cannot read %s", path);
    uint8_t *bytes = zf_alloc(status.st_size + 1, 1);
    size_t size = fread(bytes, 1, status.st_size, file);
    fclose(file);
    return (struct zf_fuzz_input){bytes, size};
}

void zf_fuzz_write_file(const char *path, struct zf_fuzz_input input)
{
    FILE *file = fopen(path, "w");

    ck_assert_msg(file && fwrite(input.bytes, 1, input.size, file) == input.size &&
                      fclose(file) == 0,
                  "cannot write %s", path);
}

static size_t seed_matches(const char *pattern)
{
    const char *source = getenv("ZFAB_SOURCE");
    char *whole = zf_format("%s/%s", source ? source : ".", pattern);
    glob_t found;
    size_t count = glob(whole, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

    for (size_t i = 0; i < count; i++) {
        struct zf_fuzz_input file = zf_fuzz_read_file(found.gl_pathv[i]);

        zf_fuzz_seed(file.bytes, file.size);
        free((void *)file.bytes);
    }
    globfree(&found);
    free(whole);
    return count;
}

void zf_fuzz_seed_files(const char *pattern)
{
    ck_assert_msg(seed_matches(pattern), "nothing matches %s; is ZFAB_SOURCE set?", pattern);
}

const struct zf_fuzz_corpus *zf_fuzz_start(const struct zf_fuzz_target *target)
{
    char *cases = zf_format("tests/fuzz/cases/%s/*", target->name);

    if (target->start)
        target->start();
    target->seed();
    seed_matches(cases);
    free(cases);
    ck_assert_msg(corpus.count, "%s has no seeds", target->name);
    return &corpus;
}
