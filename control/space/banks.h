/* Only a component that is built for point-to-point links has banks, and supports P2P64. */
#pragma once

#include "control/space/space.h"

/* For a bridge or a memory. It lasts, over resets too. */
void zf_space_fit_banks(struct zf_space *space);
bool zf_space_has_banks(const struct zf_space *space);
