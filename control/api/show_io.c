/* This node's IO units and their logical units, as their firmware counts. */
#include "control/api/show.h"

#include "control/io/unit.h"

static const struct zf_io_unit *unit_of(const struct zf_view *view, uint32_t component)
{
    const struct zf_hosted *hosted = zf_node_hosted(view->node, component);

    return hosted ? hosted->io : NULL;
}

uint32_t zf_io_count_items(struct zf_view *view)
{
    return view->topology->component_count;
}

void zf_io_add_rows(struct zf_view *view, uint32_t component)
{
    static const char *const keys[ZF_IO_UNIT_TALLIES] = {
        "connections", "accepted", "rejected", "closed", "replaced", "lost", "ignored"};
    const struct zf_component_spec *spec = &view->topology->components[component];
    const struct zf_io_unit *unit = unit_of(view, component);

    if (!unit)
        return;

    json_t *ports = json_array(), *row = json_pack("{s:s, s:o}", "io", spec->name, "ports", ports);
    for (uint32_t i = 0; i < spec->io.port_count; i++)
        json_array_append_new(ports, json_string(zf_port_guid_text(&spec->io.ports[i]).text));
    for (enum zf_io_unit_tally tally = 0; tally < ZF_IO_UNIT_TALLIES; tally++)
        json_object_set_new(row, keys[tally],
                            json_integer((json_int_t)zf_io_unit_tally(unit, tally)));
    zf_view_add(view, row);
}

void zf_units_add_rows(struct zf_view *view, uint32_t component)
{
    static const char *const keys[ZF_IO_DISK_TALLIES] = {
        "size", "reads", "writes", "flushes", "bytes_read", "bytes_written", "failures"};
    const struct zf_component_spec *spec = &view->topology->components[component];
    const struct zf_io_unit *unit = unit_of(view, component);

    for (uint32_t slot = 0; unit && slot < spec->io.controller_count; slot++) {
        const struct zf_controller_spec *controller = &spec->io.controllers[slot];

        for (uint32_t i = 0; i < controller->unit_count; i++) {
            json_t *row = json_pack("{s:s, s:s, s:i, s:s}", "io", spec->name, "controller",
                                    controller->name, "unit", i, "file", controller->units[i].file);

            for (enum zf_io_disk_tally tally = 0; tally < ZF_IO_DISK_TALLIES; tally++)
                json_object_set_new(
                    row, keys[tally],
                    json_integer((json_int_t)zf_io_disk_tally(unit, controller->guid, i, tally)));
            zf_view_add(view, row);
        }
    }
}
