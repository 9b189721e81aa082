#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void zf_error_set(struct zf_error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
}

void zf_error_prefix(struct zf_error *error, const char *format, ...)
{
    struct zf_error cause = *error;
    struct zf_error context;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context.text, sizeof(context.text), format, arguments);
    va_end(arguments);
    zf_error_set(error, "%s: %s", context.text, cause.text);
}
