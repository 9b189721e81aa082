/* A failure, in words for the user: the cause and, where there is one, the fix. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct zf_error {
    char text[1024];
};

/* Fills `error` with one sentence that has no full stop or newline at its end. */
void zf_error_set(struct zf_error *error, const char *format, ...) ZF_PRINTF(2);

/* Puts "CONTEXT: " before the text that `error` already holds. */
void zf_error_prefix(struct zf_error *error, const char *format, ...) ZF_PRINTF(2);

/* For `return zf_fail(error, ...)` in a function that returns false on failure. */
#define zf_fail(error, ...) (zf_error_set(error, __VA_ARGS__), false)
