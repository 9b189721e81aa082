#include "control/mount/mount.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/client/client.h"
#include "control/mount/failures.h"
#include "control/mount/forest.h"
#include "control/mount/operations.h"

/* With auto_unmount, fusermount3 stays behind, and unmounts even after SIGKILL. */
#define FUSE_OPTIONS "-ofsname=zfab,subtype=zfab,auto_unmount,noatime,"
#define WAKING_SIGNAL SIGUSR1
#define WAKING_PERIOD (10 * ZF_MILLISECOND)

struct zf_mount {
    const char *point;
    struct zf_forest *forest;
    struct fuse *fuse;
    bool mounted;
    pthread_t loop;
    _Atomic bool loop_ended;
    int loop_result;
    int signals;
    int bell;    /* rung when the loop ends, or a subtree loses the node */
    int endings; /* readable when either of those two is */
};

static bool is_empty(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return false;
    return true;
}

static const char *fix_for(int number)
{
    if (number == ENOENT)
        return "; make it with mkdir";
    return number == ENOTCONN ? "; remove the dead mount with 'fusermount3 -u'" : "";
}

char *zf_mount_point(const char *folder, struct zf_error *error)
{
    DIR *opened = opendir(folder);

    if (!opened) {
        zf_error_set(error, "cannot mount on %s: %s%s", folder, strerror(errno), fix_for(errno));
        return NULL;
    }

    bool empty = is_empty(opened);
    closedir(opened);
    char *point = empty ? realpath(folder, NULL) : NULL;
    if (!point)
        zf_error_set(error, "cannot mount on %s: %s", folder,
                     empty ? strerror(errno)
                           : "it has files, or is mounted already; name an empty folder");
    return point;
}

static void do_nothing(ZF_UNUSED int signal)
{
}

static bool watch_input(int epoll, int fd)
{
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool watch_endings(struct zf_mount *mount, struct zf_error *error)
{
    struct sigaction hangup;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    /* A signal that is blocked arrives even if nohup has it ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sigaction(WAKING_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    signal(SIGCHLD, SIG_DFL);

    mount->signals = signalfd(-1, &set, SFD_CLOEXEC);
    mount->bell = eventfd(0, EFD_CLOEXEC);
    mount->endings = epoll_create1(EPOLL_CLOEXEC);
    zf_failures_set_bell(mount->bell);
    return (watch_input(mount->endings, mount->signals) &&
            watch_input(mount->endings, mount->bell)) ||
           zf_fail(error, "cannot watch for signals: %s", strerror(errno));
}

/*
 * libfuse and fusermount3 give their reasons on standard error, which is caught for the while. That
 * also keeps fusermount3 from holding a pipe of the caller's open.
 */
static bool attach(struct zf_mount *mount, struct zf_error *error)
{
    char said[512] = "";
    int caught = memfd_create("fusermount", MFD_CLOEXEC);
    int kept = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    bool catching = caught >= 0 && kept >= 0 && dup2(caught, STDERR_FILENO) >= 0;

    mount->mounted = fuse_mount(mount->fuse, mount->point) == 0;
    if (catching) {
        dup2(kept, STDERR_FILENO);
        if (pread(caught, said, sizeof(said) - 1, 0) > 0)
            said[strcspn(said, "\n")] = '\0';
    }
    if (caught >= 0)
        close(caught);
    if (kept >= 0)
        close(kept);
    return mount->mounted ||
           zf_fail(error,
                   "cannot mount on %s (%s); it takes a folder of your own, access to /dev/fuse, "
                   "and fusermount3 from the package fuse3",
                   mount->point, said[0] ? said : "FUSE gave no reason");
}

static bool make_fuse(struct zf_mount *mount, bool read_only, struct zf_error *error)
{
    char program[] = "zfab", writing[] = FUSE_OPTIONS "rw", reading[] = FUSE_OPTIONS "ro";
    char *words[] = {program, read_only ? reading : writing, NULL};
    struct fuse_args arguments = FUSE_ARGS_INIT(2, words);

    mount->fuse =
        fuse_new(&arguments, &zf_mount_operations, sizeof(zf_mount_operations), mount->forest);
    fuse_opt_free_args(&arguments);
    return mount->fuse || zf_fail(error, "libfuse would not start");
}

static void *run_loop(void *context)
{
    struct zf_mount *mount = context;
    struct fuse_loop_config *config = zf_or_exit(fuse_loop_cfg_create());

    fuse_loop_cfg_set_max_threads(config, ZF_MOUNT_THREADS);
    mount->loop_result = fuse_loop_mt(mount->fuse, config);
    fuse_loop_cfg_destroy(config);
    mount->loop_ended = true;
    eventfd_write(mount->bell, 1);
    return NULL;
}

static bool start_loop(struct zf_mount *mount, struct zf_error *error)
{
    int failure = pthread_create(&mount->loop, NULL, run_loop, mount);

    return !failure || zf_fail(error, "cannot start a thread: %s", strerror(failure));
}

/* Only a signal makes libfuse look at its flag, and one may come just before it sleeps. */
static void stop_loop(struct zf_mount *mount)
{
    fuse_exit(mount->fuse);
    while (!mount->loop_ended) {
        pthread_kill(mount->loop, WAKING_SIGNAL);
        zf_sleep(WAKING_PERIOD);
    }
    pthread_join(mount->loop, NULL);
}

/* libfuse gives a negative errno, except that -1 means that it could not start its first thread. */
static bool check_loop(int result, struct zf_error *error)
{
    if (result == -1)
        return zf_fail(error, "libfuse cannot start a thread; check 'ulimit -u -v'");
    return result >= 0 || zf_fail(error, "FUSE failed: %s", strerror(-result));
}

static void destroy(struct zf_mount *mount)
{
    const int descriptors[] = {mount->signals, mount->bell, mount->endings};

    if (mount->mounted)
        fuse_unmount(mount->fuse);
    if (mount->fuse)
        fuse_destroy(mount->fuse);
    zf_forest_destroy(mount->forest);
    zf_failures_set_bell(-1);
    for (size_t i = 0; i < ZF_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    free(mount);
}

struct zf_mount *zf_mount_start(const char *point, const struct zf_mount_options *options,
                                struct zf_error *error)
{
    struct zf_mount *mount = zf_alloc(1, sizeof(*mount));

    *mount = (struct zf_mount){point, .signals = -1, .bell = -1, .endings = -1};
    mount->forest = zf_forest_create(zf_trees, options, error);
    if (mount->forest && watch_endings(mount, error) &&
        make_fuse(mount, options->read_only, error) && attach(mount, error) &&
        start_loop(mount, error))
        return mount;
    destroy(mount);
    return NULL;
}

/* Exits with 0, or the errno of a failure. */
static _Noreturn void sync_and_exit(const char *point, char *const *paths)
{
    int failure = 0;

    closefrom(STDERR_FILENO + 1);
    if (chdir(point) != 0)
        _exit(errno);
    for (; *paths; paths++) {
        int fd = open(*paths + 1, O_RDONLY);

        if (fd < 0 || fsync(fd) != 0)
            failure = errno;
        if (fd >= 0)
            close(fd);
    }
    _exit(failure);
}

/*
 * Has the kernel write back what programs have stored in their mappings. Another process asks,
 * since one that is killed while it waits for its own mount can never end.
 */
static bool save_mappings(struct zf_mount *mount, struct zf_error *error)
{
    char **paths = zf_forest_unsaved(mount->forest);
    int failure = 0, status;

    if (*paths) {
        pid_t child = fork();

        if (child == 0)
            sync_and_exit(mount->point, paths);
        if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
            failure = errno;
        else
            failure = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    }
    for (char **path = paths; *path; path++)
        free(*path);
    free(paths);
    return !failure ||
           zf_fail(error, "a file that was still open could not be synced: %s", strerror(failure));
}

bool zf_mount_serve(struct zf_mount *mount, struct zf_client *node, struct zf_error *error)
{
    bool served = zf_client_await_input(node, mount->endings, error) &&
                  !zf_failures_node_lost(error) &&
                  (mount->loop_ended || save_mappings(mount, error));

    stop_loop(mount);
    served = served && check_loop(mount->loop_result, error);
    if (!served)
        zf_error_prefix(error, "unmounted %s", mount->point);
    destroy(mount);
    return served;
}
