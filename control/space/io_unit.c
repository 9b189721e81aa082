/* The IOUnit structure. It is read-only, and outlasts a reset. */
#include "control/space/io_unit.h"

#include "base/alloc.h"
#include "control/space/private.h"

enum {
    AT_PORTS = ZF_AT_IO_UNIT + ZF_IO_UNIT_BYTES
};

struct io_unit {
    uint8_t structure[ZF_IO_UNIT_BYTES];
    uint8_t ports[ZF_IO_UNIT_PORTS_MAX][ZF_IO_PORT_BYTES];
};

static bool present(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_IO_UNIT] != NULL;
}

/* It has no host on which a manager could run. */
static void reset(struct zf_space *space, ZF_UNUSED void *state)
{
    zf_core_set_class(space->core, ZF_BASE_CLASS_IO);
    zf_field_set(space->core, ZF_CORE_CAP1_PrimMgrSup, 0);
    zf_field_set(space->core, ZF_CORE_CAP1_FabricMgrSup, 0);
}

void zf_space_declare_io_ports(struct zf_space *space, const struct zf_io_port_declaration *ports,
                               unsigned count)
{
    if (!present(space))
        space->features[ZF_FEATURE_IO_UNIT] = zf_alloc(1, sizeof(struct io_unit));

    struct io_unit *unit = space->features[ZF_FEATURE_IO_UNIT];
    zf_structure_start(unit->structure, ZF_LAYOUT_IO_UNIT);
    zf_structure_point(unit->structure, ZF_IO_UNIT_PortPTR, AT_PORTS);
    zf_field_set(unit->structure, ZF_IO_UNIT_PortCount, count);
    memcpy(unit->structure + ZF_FIELD_BYTE(ZF_IO_UNIT_VDUUID), zf_io_unit_uuid(), ZF_UUID_BYTES);
    for (unsigned i = 0; i < zf_io_unit_port_count(unit->structure); i++) {
        memcpy(unit->ports[i] + ZF_FIELD_BYTE(ZF_IO_PORT_PortGUID), ports[i].guid, ZF_UUID_BYTES);
        zf_field_set(unit->ports[i], ZF_IO_PORT_Interface, ports[i].iface);
    }
    reset(space, unit);
    zf_features_refresh(space);
}

static unsigned port_count(const struct zf_space *space)
{
    const struct io_unit *unit = space->features[ZF_FEATURE_IO_UNIT];

    return zf_io_unit_port_count(unit->structure);
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("IOUnit", ZF_SPACE_BRIDGE, IO_UNIT, struct io_unit, structure, NULL),
    {"IOPort", ZF_SPACE_BRIDGE, ZF_LAYOUT_IO_PORT, AT_PORTS, ZF_IO_PORT_BYTES,
     .member = offsetof(struct io_unit, ports), .count = port_count},
};

const struct zf_feature zf_feature_io_unit = {
    .present = present,
    .state_bytes = sizeof(struct io_unit),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
