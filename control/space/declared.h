/* What a component's maker says of it: the services that it offers, and data of its own. */
#pragma once

#include "control/space/space.h"

enum {
    ZF_SERVICES_MAX = 16,
    ZF_VENDOR_STRUCTURES_MAX = 8,
};

struct zf_declarations {
    unsigned service_count;
    struct {
        uint8_t uuid[ZF_UUID_BYTES];
        uint16_t class;
    } services[ZF_SERVICES_MAX];
    unsigned vendor_count;
    struct {
        bool has_uuid;
        uint8_t uuid[ZF_UUID_BYTES];
        uint64_t data;
    } vendors[ZF_VENDOR_STRUCTURES_MAX];
};

/* Gives it these Service UUID and Vendor-Defined structures in place of its last; NULL for none. */
void zf_space_declare(struct zf_space *space, const struct zf_declarations *declarations);
