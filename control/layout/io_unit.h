/* An IO unit's IOUnit structure, from which the manager learns its port GUIDs. */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/values.h"
#include "control/layout/vendor.h"

enum {
    ZF_IO_UNIT_PORTS_MAX = 64
};

static inline const uint8_t *zf_io_unit_uuid(void)
{
    static const uint8_t uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x31, 0x0c, 0x5e, 0x47, 0xb2,
                                                0x8d, 0x14, 0x6f, 0xa9, 0x30, 0xc7, 0x52, 0xe8};

    return uuid;
}

/* Whether the structure that starts with these bytes is one. */
static inline bool zf_is_io_unit(const uint8_t bytes[ZF_IO_UNIT_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_io_unit_uuid());
}

static inline unsigned zf_io_unit_port_count(const uint8_t bytes[ZF_IO_UNIT_BYTES])
{
    return ZF_MIN(zf_field_get(bytes, ZF_IO_UNIT_PortCount), (uint64_t)ZF_IO_UNIT_PORTS_MAX);
}
