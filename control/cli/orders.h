/* The commands of orders.c. */
#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_rotate_region_command;
extern const struct zf_command zf_rotate_partition_command;
extern const struct zf_command zf_revoke_region_command;
extern const struct zf_command zf_revoke_partition_command;
extern const struct zf_command zf_revoke_grant_command;
extern const struct zf_command zf_reinstate_command;
extern const struct zf_command zf_component_quarantine_command;
extern const struct zf_command zf_component_release_command;
