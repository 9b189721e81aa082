/* A way to read one component's Control Space, for code that can wait for the answer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* No single read asks for more bytes. */
#define ZF_READER_MAX_BYTES 4096

struct zf_control_reader {
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size, struct zf_error *error);
    void *context;
    /* Whether what starts there is the reader's to read. NULL if everything is. */
    bool (*may_read)(void *context, uint64_t address);
    /* Rows for this SID and above are not worth reading. 0 if any may be. */
    unsigned sid_count;
};
