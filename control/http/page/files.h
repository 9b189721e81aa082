/* The page's files, which embed.sh puts into the binary. */
#pragma once

#include <stddef.h>

struct zf_page_file {
    const char *name;
    const unsigned char *bytes;
    size_t size;
};

/* Ends with a NULL name. */
extern const struct zf_page_file zf_page_files[];
