/* The pointers of a Component Extension structure that may lead to a structure of any type. */
#pragma once

#include "control/layout/layout.h"

#define ZF_EXTENSION_FREE_POINTERS 8

static inline zf_control_field zf_extension_pointer(unsigned index)
{
    unsigned width = ZF_FIELD_WIDTH(ZF_EXTENSION_StructPTR0);

    return ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_EXTENSION_StructPTR0) + index * width, width);
}
