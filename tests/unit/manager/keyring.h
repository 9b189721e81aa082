/* Key files for the rig, in a directory that is the working one until the test ends. */
#pragma once

#include "control/keys/signing.h"

struct keyring {
    struct zf_key_pair authority; /* its public half is in authority.pub */
    struct zf_key_pair vendor;    /* and this one's in vendor.pub */
};

extern struct keyring keyring;

/*
 * Writes NAME.id for each component. Returns the topology with that authority and vendor, valid
 * until the next call.
 */
const char *keyring_equip(const char *topology);

/*
 * Replaces `owner`.id by a new identity, which `authority` certifies for `name` unless it is NULL.
 */
struct zf_identity keyring_issue(const char *owner, const struct zf_key_pair *authority,
                                 const char *fabric, const char *name);

/* The address of the structure of this type that hangs from a component's Extension, or 0. */
uint64_t keyring_structure(uint32_t component, unsigned type);
