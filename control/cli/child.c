#include "control/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

pid_t zf_child_start(int *report_fd, struct zf_error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0) {
        zf_error_set(error, "cannot make a pipe: %s", strerror(errno));
        return -1;
    }
    fflush(NULL);

    pid_t child = fork();
    if (child < 0) {
        zf_error_set(error, "cannot start a process: %s", strerror(errno));
        close(ends[0]);
    }
    close(child == 0 ? ends[0] : ends[1]);
    *report_fd = child == 0 ? ends[1] : ends[0];
    return child;
}

/* Whoever reads a pipe that the daemon kept open would wait for ever. */
int zf_child_detach(int report_fd)
{
    int kept = STDERR_FILENO + 1;

    setsid();
    dup2(report_fd, kept);
    fcntl(kept, F_SETFD, FD_CLOEXEC);
    closefrom(kept + 1);

    int null = open("/dev/null", O_RDWR);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
    return kept;
}
