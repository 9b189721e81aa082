/* `zfab mount`. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "control/cli/child.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/mount/mount.h"

struct job {
    const char *point;
    int report_fd; /* to the caller of --detach, until the mount is up; otherwise -1 */
};

struct report {
    enum zf_exit status;
    struct zf_error error;
};

static void send_report(struct job *job, const struct report *report)
{
    if (job->report_fd < 0)
        return;
    if (write(job->report_fd, report, sizeof(*report)) < 0)
        zf_log(ZF_LOG_WARNING, "the command that started the mount has gone");
    close(job->report_fd);
    job->report_fd = -1;
}

static void replace_stream(int stream, int fd)
{
    if (fd < 0)
        return;
    dup2(fd, stream);
    close(fd);
}

/* Nobody is left to read the terminal or the pipe of a detached mount. */
static bool open_log(const struct job *job, const char *path, int *fd, struct zf_error *error)
{
    struct stat status;

    if (!path && job->report_fd >= 0 &&
        (fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode)))
        path = "/dev/null";
    *fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    return !path || *fd >= 0 || zf_fail(error, "cannot open the log %s: %s", path, strerror(errno));
}

static bool serve(struct zf_client *client, const struct zf_invocation *invocation, void *context,
                  struct zf_error *error)
{
    struct job *job = context;
    struct zf_mount_options options = {
        .socket = zf_client_socket(client),
        .bridge = zf_option_value(invocation, "as"),
        .read_only = zf_option_value(invocation, "read-only"),
        .out_of_band = zf_option_value(invocation, "out-of-band"),
        .all_structures = zf_option_value(invocation, "all-structures"),
        .whole_tables = zf_option_value(invocation, "whole-tables"),
    };
    json_t *holdings = zf_client_call(
        client, "holdings", zf_client_optional(json_object(), "bridge", options.bridge), error);
    bool usable = holdings != NULL;
    int log;

    /* That call was to give a wrong bridge the exit status of a wrong call. */
    json_decref(holdings);
    if (!usable || !open_log(job, zf_option_value(invocation, "log"), &log, error))
        return false;

    struct zf_mount *mount = zf_mount_start(job->point, &options, error);
    if (!mount) {
        if (log >= 0)
            close(log);
        return false;
    }
    replace_stream(STDERR_FILENO, log);
    zf_log(ZF_LOG_INFO, "mounted on %s; end with a signal or 'fusermount3 -u'", job->point);
    send_report(job, &(struct report){ZF_EXIT_OK});
    return zf_mount_serve(mount, client, error);
}

/* Returns in the child too, once the mount has ended. */
static enum zf_exit serve_as_daemon(const struct zf_invocation *invocation, struct job *job,
                                    int report_fd, struct zf_error *error)
{
    job->report_fd = zf_child_detach(report_fd);

    enum zf_exit status = zf_with_node(invocation, serve, job, error);
    if (job->report_fd >= 0) {
        send_report(job, &(struct report){status, *error});
        error->text[0] = '\0';
    }
    return status;
}

static enum zf_exit await_report(int fd, pid_t child, struct zf_error *error)
{
    struct report report;

    if (TEMP_FAILURE_RETRY(read(fd, &report, sizeof(report))) != sizeof(report))
        report = (struct report){
            ZF_EXIT_FAILED, {"the mount died while starting; run it without --detach to see why"}};
    if (report.status != ZF_EXIT_OK)
        waitpid(child, NULL, 0);
    *error = report.error;
    return report.status;
}

static enum zf_exit detach(const struct zf_invocation *invocation, struct job *job,
                           struct zf_error *error)
{
    int report_fd;
    pid_t child = zf_child_start(&report_fd, error);

    if (child < 0)
        return ZF_EXIT_FAILED;
    if (child == 0)
        return serve_as_daemon(invocation, job, report_fd, error);

    enum zf_exit status = await_report(report_fd, child, error);
    close(report_fd);
    return status;
}

static enum zf_exit run_mount(const struct zf_invocation *invocation, struct zf_error *error)
{
    char *point = zf_mount_point(invocation->arguments[0], error);
    struct job job = {point, .report_fd = -1};

    if (!point)
        return ZF_EXIT_USAGE;

    enum zf_exit status = zf_option_value(invocation, "detach")
                              ? detach(invocation, &job, error)
                              : zf_with_node(invocation, serve, &job, error);
    free(point);
    return status;
}

const struct zf_command zf_mount_command = {
    .name = "mount",
    .arguments = "DIR",
    .summary = "Show the fabric as files",
    .description =
        "Mounts on the empty folder DIR, through FUSE. Each region that a bridge of this\n"
        "node holds is a file in DIR/regions, for dd, fio, mmap() and the like. DIR/sys\n"
        "has each component's Control Space, as lsgenz and setgenz expect it. It runs until\n"
        "a signal or 'fusermount3 -u DIR', and unmounts if the node stops.",
    .examples = "zfab mount fabric --detach\nzfab mount fabric --as host1 --read-only",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "Use only what this bridge is granted (default: any on the node)"},
            {"read-only", NULL, "Refuse every write"},
            {"all-structures", NULL, "In sys/, add the structures that lsgenz cannot decode"},
            {"whole-tables", NULL, "In sys/, add the tables and rows that are not in use"},
            {"out-of-band", NULL, "In sys/, reach this node's components directly"},
            {"detach", NULL, "Run in the background, and return once DIR is mounted", 'd'},
            {"log", "FILE", "Append the causes of failed operations to FILE"},
            {NULL},
        },
    .run = run_mount,
};
