/* The fields of one structure or table entry as JSON, in the form that dump.h describes. */
#pragma once

#include <jansson.h>

#include "control/layout/layout.h"

/* Fields that do not lie within the first `size` bytes are left out. */
json_t *zf_layout_decode(const struct zf_layout *layout, const uint8_t *bytes, size_t size);
