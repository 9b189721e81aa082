#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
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

/* Left to itself, Jansson drops what does not fit, and the rest would pass for the whole. */
static void *allocate_json(size_t size)
{
    return zf_or_exit(malloc(size));
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    json_set_alloc_funcs(allocate_json, free);
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        zf_print_overview(stderr);
        return ZF_EXIT_USAGE;
    }
    return zf_cli_run(argc - 1, argv + 1);
}
