/* A kernel network interface that a port shares with the kernel. */
#pragma once

#include "base/error.h"

/*
 * Returns a socket that keeps the interface promiscuous while it is open, or -1. The kernel
 * undoes that itself, however the process ends.
 */
int zf_netdev_open(const char *name, struct zf_error *error);

bool zf_netdev_carrier(int fd, const char *name);
unsigned zf_netdev_mtu(int fd, const char *name);
