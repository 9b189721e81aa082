/* The process that a target runs in: its targets, output, scratch folder and assertions. */
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/fuzz/frame/driver.h"

static const struct zf_fuzz_target *targets[16];
static size_t target_count;

static char scratch[] = "/tmp/zfab-fuzz-XXXXXX";
static pid_t scratch_owner;

void zf_fuzz_register(const struct zf_fuzz_target *target)
{
    ck_assert_uint_lt(target_count, ZF_COUNT(targets));
    targets[target_count++] = target;
}

const struct zf_fuzz_target *zf_fuzz_find(const char *name)
{
    for (size_t i = 0; i < target_count; i++) {
        if (strcmp(targets[i]->name, name) == 0)
            return targets[i];
    }
    fprintf(stderr, "there is no target '%s' here; choose from:", name);
    for (size_t i = 0; i < target_count; i++)
        fprintf(stderr, " %s", targets[i]->name);
    fputc('\n', stderr);
    exit(2);
}

void zf_fuzz_silence(void)
{
    /* Those that must still report hold the descriptor, or the stream as it was. */
    stdout = stderr = fopen("/dev/null", "w");
    ck_assert_ptr_nonnull(stdout);
}

static int remove_entry(const char *path, const struct stat *status ZF_UNUSED, int type ZF_UNUSED,
                        struct FTW *place ZF_UNUSED)
{
    return remove(path);
}

static void remove_scratch(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *zf_fuzz_scratch(void)
{
    if (!scratch_owner) {
        ck_assert_ptr_nonnull(mkdtemp(scratch));
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    return scratch;
}

/* Check's macros call these two. Its own would report to a test runner, and there is none. */
void _mark_point(const char *file ZF_UNUSED, int line ZF_UNUSED)
{
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
    va_list arguments;

    dprintf(STDERR_FILENO, "%s:%d: ", file, line);
    va_start(arguments, msg);
    if (msg)
        vdprintf(STDERR_FILENO, msg, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "%s\n", msg ? "" : expr);
    abort();
}
