/* `zfab show time --follow`, and the options that only it takes. */
#pragma once

#include "control/cli/command.h"

/* clang-format off */
#define ZF_FOLLOW_TIME_OPTIONS \
    {"history", NULL, "Following time: begin with the samples that the node has kept"}, \
    {"count", "N", "Following time: end after N samples"}, \
    {"duration", "TIME", "Following time: end after this long"}, \
    {"csv", NULL, "Following time: print CSV"}, \
    {"output", "FILE", "Following time: also save CSV, for 'zfab time plot'", 'o'}
/* clang-format on */

enum zf_exit zf_follow_time(const struct zf_invocation *invocation, struct zf_error *error);

/* Fails if any of ZF_FOLLOW_TIME_OPTIONS is given. */
bool zf_refuse_follow_time_options(const struct zf_invocation *invocation, struct zf_error *error);
