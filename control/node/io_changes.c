/* An IO unit whose controllers change keeps its endpoint, and gets new firmware. */
#include "control/io/unit.h"
#include "control/node/fabric_private.h"
#include "control/topology/changes.h"

bool zf_io_changes_check(const struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                         uint32_t node, struct zf_error *error)
{
    for (uint32_t i = 0; i < changes->to->component_count; i++) {
        const struct zf_component_spec *spec = &changes->to->components[i];
        uint32_t predecessor = changes->components.predecessor[i];

        if (spec->kind != ZF_KIND_IO || spec->node != node)
            continue;

        const struct zf_io_unit *former =
            predecessor == ZF_NONE ? NULL : fabric->residents[predecessor].hosted.io;
        if (former &&
            zf_io_controllers_equal(&changes->from->components[predecessor].io, &spec->io))
            continue;
        if (!zf_io_unit_check(changes->to, i, former, error))
            return false;
    }
    return true;
}

bool zf_io_changes_prepare(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                           struct zf_error *error)
{
    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        const struct zf_hosted *hosted = &fabric->residents[i].hosted;
        uint32_t successor = changes->components.successor[i];

        if (!hosted->io || successor == ZF_NONE ||
            zf_io_controllers_equal(&changes->from->components[i].io,
                                    &changes->to->components[successor].io))
            continue;

        struct zf_io_unit *unit = zf_io_unit_create(changes->to, successor, hosted->io, error);
        fabric->next_residents[successor].hosted.io = unit;
        if (!unit || !zf_io_unit_start(unit, hosted->bridge, error))
            return false;
    }
    return true;
}
