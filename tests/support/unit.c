#include "tests/support/unit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIMEOUT_SECONDS = 120
};

static Suite *suite;

void zf_test_register(const char *file, const TTest *test, int rounds)
{
    static const char *last_file;
    static TCase *test_case;

    if (!suite)
        suite = suite_create("zfab");
    if (!last_file || strcmp(file, last_file) != 0) {
        last_file = file;
        test_case = tcase_create(basename(file));
        tcase_set_timeout(test_case, TIMEOUT_SECONDS);
        suite_add_tcase(suite, test_case);
    }
    tcase_add_loop_test(test_case, test, 0, rounds);
}

const char *zf_test_source_path(const char *relative)
{
    static char path[PATH_MAX];
    const char *source = getenv("ZFAB_SOURCE");

    snprintf(path, sizeof(path), "%s/%s", source ? source : ".", relative);
    return path;
}

FILE *zf_test_open_shared(const char *relative)
{
    char path[NAME_MAX];

    snprintf(path, sizeof(path), "../shared/%s", relative);
    FILE *file = fopen(zf_test_source_path(path), "r");
    if (!file) {
        printf("SKIP %s: %s is absent\n", tcase_name(), path);
        fflush(stdout);
    }
    return file;
}

int main(void)
{
    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
