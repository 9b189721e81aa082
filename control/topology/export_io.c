/* An IO unit's keys as JSON in the file's own shape, and that shape for editors. */
#include "control/topology/io.h"

static json_t *export_ports(const struct zf_io_spec *io)
{
    json_t *ports = json_array();

    for (uint32_t i = 0; i < io->port_count; i++)
        json_array_append_new(ports, json_string(zf_port_guid_text(&io->ports[i]).text));
    return ports;
}

static json_t *export_unit(const struct zf_logical_unit_spec *unit, bool for_people)
{
    if (!unit->size && !unit->read_only)
        return json_string(unit->file);

    json_t *object = json_pack("{s:s}", "file", unit->file);
    if (unit->size)
        json_object_set_new(object, "size",
                            for_people ? json_string(zf_size_text(unit->size).text)
                                       : json_integer((json_int_t)unit->size));
    if (unit->read_only)
        json_object_set_new(object, "read_only", json_true());
    return object;
}

static json_t *export_controller(const struct zf_controller_spec *controller, bool for_people)
{
    json_t *services = json_array(), *units = json_array();

    for (uint32_t i = 0; i < controller->service_count; i++)
        json_array_append_new(services, json_string(controller->services[i]));
    for (uint32_t i = 0; i < controller->unit_count; i++)
        json_array_append_new(units, export_unit(&controller->units[i], for_people));
    return json_pack("{s:s, s:o, s:o}", "guid", zf_controller_guid_text(controller->guid).text,
                     "services", services, "units", units);
}

static json_t *export_controllers(const struct zf_io_spec *io, bool for_people)
{
    json_t *controllers = json_object();

    for (uint32_t i = 0; i < io->controller_count; i++)
        json_object_set_new(controllers, io->controllers[i].name,
                            export_controller(&io->controllers[i], for_people));
    return controllers;
}

json_t *zf_export_io_key(const struct zf_key *key, const struct zf_io_spec *io, bool for_people)
{
    return key->type == ZF_KEY_PORT_GUIDS ? export_ports(io) : export_controllers(io, for_people);
}

bool zf_io_controllers_equal(const struct zf_io_spec *one, const struct zf_io_spec *other)
{
    json_t *first = export_controllers(one, false), *second = export_controllers(other, false);
    bool equal = json_equal(first, second);

    json_decref(first);
    json_decref(second);
    return equal;
}

#define QUOTED(...) #__VA_ARGS__

json_t *zf_io_key_json_schema(const struct zf_key *key)
{
    /* clang-format off */
    static const char ports[] = QUOTED(
        {"type": ["array", "string"], "minItems": 1, "maxItems": 32, "pattern": "^[0-9a-fA-F:.]+$",
         "items": {"type": "string", "pattern": "^[0-9a-fA-F:.]+$"}});
    static const char controllers[] = QUOTED(
        {"type": ["object", "null"], "maxProperties": 32, "additionalProperties": {
            "type": "object", "additionalProperties": false, "properties": {
                "guid": {"type": ["string", "integer"], "description": "Its EUI-64"},
                "services": {"type": ["array", "string", "number", "null"], "maxItems": 16,
                             "items": {"type": ["string", "number"], "pattern": "^[^/# ]+$"},
                             "description": "The names under which it offers its units"},
                "units": {"type": ["array", "string", "number", "object", "null"],
                          "description": "The files of its logical units", "items": {
                    "type": ["string", "number", "object"], "required": ["file"],
                    "additionalProperties": false, "properties": {
                        "file": {"type": ["string", "number"]},
                        "size": {"type": ["string", "integer"]},
                        "read_only": {"type": ["boolean", "string", "integer"]}}}}}}});
    /* clang-format on */

    return json_loads(key->type == ZF_KEY_PORT_GUIDS ? ports : controllers, 0, NULL);
}
