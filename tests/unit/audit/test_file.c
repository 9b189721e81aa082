#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "control/audit/file.h"
#include "tests/support/unit.h"

#define LINE(n) "{\"version\":1,\"seq\":" #n "}\n"

static char path[] = "/tmp/zfab-audit-XXXXXX";

static struct zf_audit_file *open_with(const char *content, size_t room, struct zf_error *error)
{
    int fd = mkstemp(path);

    ck_assert_int_eq(write(fd, content, strlen(content)), strlen(content));
    close(fd);
    return zf_audit_file_open(path, room, error);
}

static bool append(struct zf_audit_file *file, const char *line)
{
    return zf_audit_file_append(file, line, strlen(line));
}

/* Until nothing waits, or the disk fails. */
static size_t await_disk(struct zf_audit_file *file, struct zf_error *problem)
{
    size_t backlog;

    while ((backlog = zf_audit_file_backlog(file, problem)) && !problem->text[0])
        usleep(1000);
    return backlog;
}

static void expect_and_remove(const char *expected)
{
    char content[256] = "";
    FILE *file = fopen(path, "re");

    ck_assert_ptr_nonnull(file);
    ck_assert_uint_gt(fread(content, 1, sizeof(content) - 1, file), 0);
    fclose(file);
    unlink(path);
    ck_assert_str_eq(content, expected);
}

static void limit_files_to(rlim_t size)
{
    struct rlimit limit;

    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

ZF_TEST(a_torn_line_is_kept_and_spoils_no_other)
{
    struct zf_error error;
    struct zf_audit_file *file = open_with(LINE(1) "{\"vers", 1024, &error);

    ck_assert(append(file, LINE(2)) && zf_audit_file_close(file));
    expect_and_remove(LINE(1) "{\"vers\n" LINE(2));
}

ZF_TEST(another_kind_of_file_is_left_alone)
{
    struct zf_error error;

    ck_assert_ptr_null(open_with("fabric: rack\n", 1024, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "is not an audit log"));
    expect_and_remove("fabric: rack\n");
}

ZF_TEST(a_file_that_is_rotated_away_is_begun_again)
{
    struct zf_error error;
    struct zf_audit_file *file = open_with("", 1024, &error);

    ck_assert(append(file, LINE(1)) && !await_disk(file, &error));
    expect_and_remove(LINE(1));
    ck_assert(append(file, LINE(2)) && zf_audit_file_close(file));
    expect_and_remove(LINE(2));
}

/* Check writes to a file of its own on each assertion, so none is made under the limit. */
ZF_TEST(lines_wait_while_the_disk_is_full_and_more_than_fit_are_refused)
{
    struct zf_error error;
    struct zf_audit_file *file = open_with(LINE(1), 2 * strlen(LINE(1)), &error);

    limit_files_to(strlen(LINE(1)) + 5);
    bool taken = append(file, LINE(2)) && append(file, LINE(3));
    size_t backlog = await_disk(file, &error);
    bool overfilled = append(file, LINE(4));
    limit_files_to(RLIM_INFINITY);

    ck_assert(taken && !overfilled);
    ck_assert_uint_eq(backlog, 2 * strlen(LINE(1)));
    ck_assert_str_eq(error.text, "File too large");
    ck_assert(zf_audit_file_close(file));
    expect_and_remove(LINE(1) "{\"ver\n" LINE(2) LINE(3));
}
