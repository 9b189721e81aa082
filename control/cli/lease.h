#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_lease_acquire_command;
extern const struct zf_command zf_lease_renew_command;
extern const struct zf_command zf_lease_release_command;
