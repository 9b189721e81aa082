/* An IO unit whose controllers change keeps its endpoint, and gets new firmware. */
#include "control/io/unit.h"
#include "control/node/fabric_private.h"
#include "control/topology/changes.h"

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
