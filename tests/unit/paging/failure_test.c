#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/unit.h"
#include "tests/unit/paging/rig.h"

static sigjmp_buf recovery;
static void *volatile faulted_at;

static void recover(ZF_UNUSED int signal, siginfo_t *info, ZF_UNUSED void *context)
{
    faulted_at = info->si_addr;
    siglongjmp(recovery, 1);
}

static bool raises_sigbus(volatile uint8_t *byte, bool store)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
    if (sigsetjmp(recovery, 1)) {
        ck_assert_ptr_eq(faulted_at, (void *)byte);
        return true;
    }
    if (store)
        *byte = 0;
    else
        (void)*byte;
    return false;
}

ZF_TEST(only_the_page_that_cannot_be_read_raises_sigbus_until_it_is_refreshed)
{
    struct rig rig = rig_open((struct zf_pager_setup){0});

    media.poisoned_first = 7;
    media.poisoned_end = 8;
    for (size_t page = 0; page < 30; page++)
        ck_assert_int_eq(raises_sigbus(rig.bytes + page * PAGE + 3, false), page == 7);
    ck_assert_int_eq(rig_pager(rig)->last_failure, ZF_ERR_POISONED);
    ck_assert_str_eq(rig_pager(rig)->last_error.text,
                     "cannot load from the mapped page at offset 28672: poisoned");
    ck_assert_int_eq(rig_prefetch(rig, ALL_PAGES, false), ZF_ERR_POISONED);
    ck_assert(raises_sigbus(rig.bytes + 7 * PAGE, true));

    media.poisoned_end = 0;
    ck_assert(raises_sigbus(rig.bytes + 7 * PAGE, false));
    ck_assert_int_eq(rig_refresh(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(rig.bytes[7 * PAGE], rig_pattern(7 * PAGE));
    rig.bytes[7 * PAGE] = 0;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(media.bytes[7 * PAGE], 0);
    rig_close(rig);
}

ZF_TEST(a_program_may_survive_any_number_of_failed_pages)
{
    struct rig rig = rig_open((struct zf_pager_setup){0});

    media.poisoned_end = RIG_PAGES;
    for (size_t page = 0; page < RIG_PAGES; page += 2)
        ck_assert(raises_sigbus(rig.bytes + page * PAGE, false));
    ck_assert_uint_eq(rig_pager(rig)->barred_count, ZF_PAGER_MAX_BARRED);
    media.poisoned_end = 0;
    ck_assert_int_eq(rig_refresh(rig, ALL_PAGES), 0);
    ck_assert(memcmp((const void *)rig.bytes, media.bytes, sizeof(media.bytes)) == 0);
    rig_close(rig);
}

ZF_TEST(changes_that_cannot_be_written_are_kept)
{
    struct rig rig = rig_open((struct zf_pager_setup){.resident_pages = 16});

    media.writes_refused = true;
    rig.bytes[0] = 0;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), ZF_ERR_MEDIA);
    ck_assert_int_eq(rig_refresh(rig, ALL_PAGES), ZF_ERR_MEDIA);
    for (size_t page = 1; page < 100; page++)
        ck_assert_uint_eq(rig.bytes[page * PAGE], rig_pattern(page * PAGE));
    for (size_t page = 0; page < 16; page++)
        ck_assert(!raises_sigbus(rig.bytes + page * PAGE + 1, true));
    ck_assert(raises_sigbus(rig.bytes + 16 * PAGE, true));
    ck_assert_ptr_nonnull(strstr(rig_pager(rig)->last_error.text, "the disk is full"));

    media.writes_refused = false;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(media.bytes[0], 0);
    for (size_t page = 0; page < 16; page++)
        ck_assert_uint_eq(media.bytes[page * PAGE + 1], 0);
    rig_close(rig);
}

ZF_TEST(a_store_that_is_undone_after_a_doubtful_write_is_sent)
{
    struct rig rig = rig_open((struct zf_pager_setup){0});

    rig.bytes[0] = 0;
    media.acks_lost = true;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), ZF_ERR_TIMEOUT);
    media.acks_lost = false;
    rig.bytes[0] = rig_pattern(0);
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(media.bytes[0], rig_pattern(0));
    rig_close(rig);
}

/* Returns the signal that ended it. */
static int run_in_child(void (*body)(struct rig rig), struct rig rig)
{
    int status;
    pid_t child = fork();

    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        body(rig);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void load(struct rig rig)
{
    (void)rig.bytes[PAGE];
}

ZF_TEST(a_child_cannot_read_zeros_from_its_parents_mapping)
{
    struct rig rig = rig_open((struct zf_pager_setup){0});

    rig.bytes[0] = 0;
    ck_assert_int_eq(run_in_child(load, rig), SIGSEGV);
    rig.bytes[1] = 0;
    ck_assert_int_eq(rig_flush(rig, ALL_PAGES), 0);
    ck_assert_uint_eq(media.bytes[0] | media.bytes[1], 0);
    rig_close(rig);
}

static void load_with_sigbus_ignored(ZF_UNUSED struct rig none)
{
    signal(SIGBUS, SIG_IGN);
    load(rig_open((struct zf_pager_setup){0}));
}

ZF_TEST(ignoring_sigbus_does_not_turn_a_failure_into_a_hang)
{
    rig_close(rig_open((struct zf_pager_setup){0}));
    media.poisoned_end = RIG_PAGES;
    ck_assert_int_eq(run_in_child(load_with_sigbus_ignored, (struct rig){0}), SIGBUS);
}

ZF_TEST(a_container_that_forbids_userfaultfd_is_named_as_the_cause)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {ZF_COUNT(rules), rules};
    const struct zf_pager_setup setup = {.length = PAGE, .resident_pages = 16};
    struct zf_pager_service *service;
    struct zf_error error;

    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    ck_assert_int_eq(zf_pager_service_start(&setup, &service, &error), ZF_ERR_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(error.text, "seccomp profile"));
}
