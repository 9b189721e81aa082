/* Every section of the file that holds items, for those who treat them all alike. */
#pragma once

#include "control/topology/rules.h"

struct zf_section {
    const char *title;
    const struct zf_schema *schema;
};

/* In the order in which they are printed. Past the last, `title` is NULL. */
struct zf_section zf_section_at(size_t index);
