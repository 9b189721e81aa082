/* Our own structures are Vendor-Defined ones, each known by its UUID. */
#pragma once

#include <string.h>

#include "control/layout/layout.h"

static inline bool zf_is_vendor_structure(const uint8_t bytes[ZF_VENDOR_BYTES],
                                          const uint8_t uuid[ZF_UUID_BYTES])
{
    return zf_field_get(bytes, ZF_HEADER_Type) == ZF_VENDOR_TYPE &&
           memcmp(bytes + ZF_FIELD_BYTE(ZF_VENDOR_VDUUID), uuid, ZF_UUID_BYTES) == 0;
}
