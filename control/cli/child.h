/* A child process that goes on serving, after it has told its parent on a pipe how it started. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Returns as fork() does. Unless that is -1, `report_fd` is the pipe: the end to write in the
 * child, and the end to read in the parent.
 */
pid_t zf_child_start(int *report_fd, struct zf_error *error);

/*
 * Makes the child a daemon, with no terminal and no descriptor of its caller's but standard error.
 * Returns the new number of `report_fd`.
 */
int zf_child_detach(int report_fd);
