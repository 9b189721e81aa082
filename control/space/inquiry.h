/* How a bridge addresses a message of its own to the manager that owns it. */
#pragma once

#include "control/space/space.h"
#include "dataplane/wire/header.h"

/* The global ID of its fabric manager, or else of its local one; or ZF_GCID_NONE. */
uint32_t zf_space_manager(const struct zf_space *space);

/*
 * False while there is no way. Successive attempts try different interfaces. `*iface` may be
 * ZF_SPACE_LOCAL.
 */
bool zf_space_address_manager(const struct zf_space *space, unsigned attempt,
                              struct zf_header *header, unsigned *iface);
