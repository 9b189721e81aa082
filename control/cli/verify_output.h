/* What `zfab verify` prints. */
#pragma once

#include "control/verify/verify.h"

struct zf_verify_outcome {
    struct zf_verify_report *report;
    bool managed; /* otherwise only loops were sought */
    bool steady;  /* the manager changed nothing meanwhile */
};

/* Prints it. Unless the fabric has passed, returns false with the verdict in `error`. */
bool zf_verify_outcome_print(const struct zf_verify_outcome *outcome, bool json,
                             struct zf_error *error);
