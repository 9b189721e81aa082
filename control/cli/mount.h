#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_mount_command;
