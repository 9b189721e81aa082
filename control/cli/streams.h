/* Transfers between the standard streams and a region or a logical unit, with a progress line. */
#pragma once

#include "control/library/transfer.h"

bool zf_stream_to_output(struct zf_transfer transfer, bool force_dump, struct zf_error *error);

/* What is left of standard input, or ZF_LENGTH_UNKNOWN. */
uint64_t zf_input_length(void);

/* It finds the transfer's length itself. */
bool zf_stream_from_input(struct zf_transfer transfer, struct zf_error *error);
