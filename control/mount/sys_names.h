/* What Linux's Gen-Z subsystem calls each structure and table. lsgenz picks its decoder by that. */
#pragma once

#include "base/text.h"
#include "control/layout/layout.h"

struct zf_sys_name {
    struct zf_text file;
    bool decoded; /* lsgenz has a decoder for it, and crashes on any other */
    bool chained; /* its like are numbered, in a folder of their own */
};

/* `layout` may be NULL, for a type that we do not know. */
struct zf_sys_name zf_sys_structure_name(const struct zf_layout *layout);

/* `name` is that of the table's shape. */
struct zf_sys_name zf_sys_table_name(const char *name);
