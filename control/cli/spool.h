/* Holds back input of unknown length until it has ended, so that too much can be refused whole. */
#pragma once

#include "control/library/library.h"

/* Replaces standard input with a file that has all of it, if it fits in the unit at `offset`. */
bool zf_spool_input(struct zf_io *io, uint64_t offset, struct zf_error *error);
