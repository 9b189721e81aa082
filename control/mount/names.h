/* Names from the fabric as names of files. '/', '%' and a leading '.' become %2F, %25 and %2E. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct zf_file_name {
    char text[NAME_MAX + 1];
};

/* False if it does not fit. */
bool zf_file_name_encode(const char *name, struct zf_file_name *file);

/* False unless `file` is what some name is encoded as. */
bool zf_file_name_decode(const char *file, struct zf_file_name *name);
