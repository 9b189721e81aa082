/*
 * Keeps two zfab processes from taking the same frames. A claim is the name of an abstract Unix
 * socket: like an interface it belongs to a network namespace, and it goes with its process.
 */
#pragma once

#include <sys/socket.h>

#include "dataplane/device/device.h"

/* Returns a socket that holds the claim while it is open, or -1. */
int zf_claim_take(const struct zf_device_config *config, struct zf_error *error);

/* Whether some port has claimed any of the frames that this one would take. */
bool zf_claim_is_taken(const struct zf_device_config *config);

/* The process that has. Its `pid` is 0 if that cannot be told. */
struct ucred zf_claim_holder(const struct zf_device_config *config);

/* Whether the interface has a port at all. */
bool zf_claim_any_on(int ifindex);
