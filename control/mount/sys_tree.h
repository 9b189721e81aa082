/* `sys/`: Control Space, laid out as Linux's Gen-Z subsystem does it, for lsgenz and setgenz. */
#pragma once

#include "control/mount/tree.h"

extern const struct zf_tree zf_sys_tree;
