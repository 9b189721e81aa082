/*
 * Running out of heap, for code that is part of libzfab. That lives in other people's programs, so
 * it cannot use base/alloc.h, which exits.
 */
#pragma once

#include <string.h>

#include "base/error.h"

#define ZF_NO_MEMORY_TEXT "this program is out of memory"

/* As zf_fail(). */
#define zf_fail_no_memory(error) zf_fail(error, ZF_NO_MEMORY_TEXT)

static inline bool zf_is_no_memory(const struct zf_error *error)
{
    return strcmp(error->text, ZF_NO_MEMORY_TEXT) == 0;
}
