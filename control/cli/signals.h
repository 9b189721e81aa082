#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_message_send_command;
extern const struct zf_command zf_message_receive_command;
extern const struct zf_command zf_interrupt_send_command;
extern const struct zf_command zf_interrupt_wait_command;
extern const struct zf_command zf_watch_command;
