#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "control/cli/commands.h"

/*
 * A standard stream that is closed would be taken over by the next socket or file. Opened the wrong
 * way round, it stays occupied and still fails.
 */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        zf_print_overview(stderr);
        return ZF_EXIT_USAGE;
    }
    return zf_cli_run(argc - 1, argv + 1);
}
