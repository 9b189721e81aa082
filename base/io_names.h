/* What names an IO device, as people type and read it, and how many of each there may be. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    ZF_IO_PORTS_MAX = 32,       /* GUIDs of one IO unit */
    ZF_IO_CONTROLLERS_MAX = 32, /* likewise */
    ZF_IO_SERVICES_MAX = 16,    /* of one controller */
    ZF_IO_UNITS_MAX = 256,      /* logical units of one IO unit, over all its controllers */
    ZF_IO_SERVICE_NAME_MAX = 40,
    ZF_IO_CONTROLLER_NAME_MAX = 63,
};

struct zf_port_guid {
    uint8_t bytes[16]; /* as in an IPv6 address */
};

struct zf_guid_text {
    char text[48];
};

/* As an IPv6 address: fe80::2:c903:0:1. */
bool zf_parse_port_guid(const char *text, struct zf_port_guid *guid, struct zf_error *error);
struct zf_guid_text zf_port_guid_text(const struct zf_port_guid *guid);
struct zf_guid_text zf_port_guid_text_at(const uint8_t *bytes);
bool zf_port_guid_equals(const struct zf_port_guid *one, const struct zf_port_guid *other);

/*
 * An EUI-64, not 0: 0x2c90300000001, or all 16 digits, which ':' or '-' may divide. Any other run
 * of digits is decimal. It is printed as 0x0002c90300000001.
 */
bool zf_parse_controller_guid(const char *text, uint64_t *guid, struct zf_error *error);
struct zf_guid_text zf_controller_guid_text(uint64_t guid);
