/* The Service UUID and Vendor-Defined structures. They are read-only, and outlast a reset. */
#include "control/space/declared.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/space/private.h"

enum {
    AT_CLASSES = ZF_AT_SERVICES + ZF_SERVICES_BYTES,
    AT_ENTRIES = ZF_AT_SERVICES + 0x100,
    AT_BARE_VENDORS = ZF_AT_VENDOR + ZF_VENDOR_STRUCTURES_MAX * ZF_VENDOR_BYTES,
};

struct declared {
    unsigned service_count;
    unsigned vendor_count;
    unsigned bare_count;
    uint8_t services[ZF_SERVICES_BYTES];
    uint8_t classes[ZF_SERVICES_MAX][ZF_SERVICE_CLASS_BYTES];
    uint8_t entries[ZF_SERVICES_MAX][ZF_SERVICE_ENTRY_BYTES];
    uint8_t vendors[ZF_VENDOR_STRUCTURES_MAX][ZF_VENDOR_BYTES];
    uint8_t bare[ZF_VENDOR_STRUCTURES_MAX][ZF_BARE_VENDOR_BYTES];
};

static const struct declared *state_of(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_DECLARED];
}

/* Each service has one instance, which is the whole component and so names no addresses. */
static void set_services(struct declared *state, const struct zf_declarations *declarations)
{
    unsigned count = state->service_count = declarations->service_count;
    unsigned size = ZF_SERVICES_BYTES + count * ZF_SERVICE_CLASS_BYTES;

    zf_structure_start(state->services, ZF_LAYOUT_SERVICES);
    zf_field_set(state->services, ZF_HEADER_Size,
                 ZF_ROUND_UP(size, ZF_POINTER_UNIT) / ZF_POINTER_UNIT);
    zf_field_set(state->services, ZF_SERVICES_SUUIDTableSz, count);
    zf_structure_point(state->services, ZF_SERVICES_SUUIDPTR, AT_ENTRIES);
    for (unsigned i = 0; i < count; i++) {
        zf_field_set(state->classes[i], ZF_SERVICE_CLASS_Class, declarations->services[i].class);
        zf_field_set(state->classes[i], ZF_SERVICE_CLASS_MaxSI, 1);
        memcpy(state->entries[i], declarations->services[i].uuid, ZF_UUID_BYTES);
    }
}

static void set_vendors(struct declared *state, const struct zf_declarations *declarations)
{
    for (unsigned i = 0; i < declarations->vendor_count; i++) {
        bool has_uuid = declarations->vendors[i].has_uuid;
        uint8_t *bytes =
            has_uuid ? state->vendors[state->vendor_count++] : state->bare[state->bare_count++];

        zf_structure_start(bytes, has_uuid ? ZF_LAYOUT_VENDOR : ZF_LAYOUT_BARE_VENDOR);
        zf_field_set(bytes, ZF_VENDOR_VdefData1, declarations->vendors[i].data);
        if (has_uuid)
            memcpy(bytes + ZF_FIELD_BYTE(ZF_VENDOR_VDUUID), declarations->vendors[i].uuid,
                   ZF_UUID_BYTES);
    }
}

void zf_space_declare(struct zf_space *space, const struct zf_declarations *declarations)
{
    void **state = &space->features[ZF_FEATURE_DECLARED];

    if (!*state && !declarations)
        return;
    free(*state);
    *state = NULL;
    if (declarations) {
        *state = zf_alloc(1, sizeof(struct declared));
        set_services(*state, declarations);
        set_vendors(*state, declarations);
    }
    zf_features_refresh(space);
}

static bool present(const struct zf_space *space)
{
    return state_of(space) != NULL;
}

static void reset(ZF_UNUSED struct zf_space *space, ZF_UNUSED void *state)
{
}

static unsigned service_count(const struct zf_space *space)
{
    return state_of(space)->service_count;
}

static unsigned any_service(const struct zf_space *space)
{
    return service_count(space) > 0;
}

static unsigned vendor_count(const struct zf_space *space)
{
    return state_of(space)->vendor_count;
}

static unsigned bare_count(const struct zf_space *space)
{
    return state_of(space)->bare_count;
}

#define ARRAY(name, id, at, field, counter)                        \
    name, ZF_SPACE_ANY, ZF_LAYOUT_##id, at, ZF_##id##_BYTES, NULL, \
        offsetof(struct declared, field), .count = counter

static const struct zf_area_type areas[] = {
    {ARRAY("ServiceUUID", SERVICES, ZF_AT_SERVICES, services, any_service), .hung = true},
    {ARRAY("ServiceClass", SERVICE_CLASS, AT_CLASSES, classes, service_count)},
    {ARRAY("Service", SERVICE_ENTRY, AT_ENTRIES, entries, service_count)},
    {ARRAY("VendorDefinedUUID", VENDOR, ZF_AT_VENDOR, vendors, vendor_count), .hung = true},
    {ARRAY("VendorDefined", BARE_VENDOR, AT_BARE_VENDORS, bare, bare_count), .hung = true},
};

const struct zf_feature zf_feature_declared = {
    .present = present,
    .state_bytes = sizeof(struct declared),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
