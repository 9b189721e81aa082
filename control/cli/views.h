/* The commands that show a fabric to people and to their editors. */
#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_schema_command;
extern const struct zf_command zf_graph_command;
extern const struct zf_command zf_top_command;
