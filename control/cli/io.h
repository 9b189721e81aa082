#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_io_list_command;
extern const struct zf_command zf_io_read_command;
extern const struct zf_command zf_io_write_command;
