/* Reads an IO unit's port GUIDs and controllers. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "control/topology/io.h"
#include "control/topology/unicode.h"

#define CONTROLLER_EXAMPLE "disks: {guid: 0x2c90300000001, services: [block], units: [disk0.img]}"

static bool is_single(struct zf_reader *reader, const struct zf_yaml *value, const char *what)
{
    return (value->type == ZF_YAML_SCALAR && value->text[0]) ||
           zf_refuse(reader, value, "%s must be a single value that is not empty", what);
}

static bool has_only(struct zf_reader *reader, const struct zf_yaml *map, const char *noun,
                     const char *const *keys)
{
    for (uint32_t i = 0; i < map->count; i += 2) {
        const char *const *key = keys;

        while (*key && strcasecmp(*key, map->items[i]->text) != 0)
            key++;
        if (*key && i < map->own_count && zf_yaml_get(map, *key) != map->items[i + 1])
            return zf_refuse(reader, map->items[i], "the key '%s' is repeated; remove one", *key);
        if (*key)
            continue;
        zf_error_set(reader->error, "unknown key '%.80s' in a %s", map->items[i]->text, noun);
        zf_suggest_word(map->items[i]->text, keys, reader->error);
        return zf_blame(reader, map->items[i]);
    }
    return true;
}

static bool read_ports(struct zf_reader *reader, const struct zf_yaml *list, struct zf_io_spec *io)
{
    uint32_t count = zf_yaml_list_count(list);

    if (count < 1 || count > ZF_IO_PORTS_MAX)
        return zf_refuse(reader, list, "an IO unit has from 1 to %d 'port_guids', not %u",
                         ZF_IO_PORTS_MAX, count);

    struct zf_port_guid *ports = zf_alloc(count, sizeof(*ports));
    io->ports = ports;
    io->port_count = count;
    io->has_ports = true;
    for (uint32_t i = 0; i < count; i++) {
        const struct zf_yaml *item = zf_yaml_list_item(list, i);

        if (!is_single(reader, item, "a port GUID"))
            return false;
        if (!zf_parse_port_guid(item->text, &ports[i], reader->error))
            return zf_blame(reader, item);
    }
    return true;
}

static bool check_service_name(struct zf_reader *reader, const struct zf_yaml *name)
{
    if (!is_single(reader, name, "a service's name"))
        return false;
    if (!zf_unicode_check_word(name->text, reader->error))
        return zf_blame(reader, name);
    if (strlen(name->text) > ZF_IO_SERVICE_NAME_MAX)
        return zf_refuse(reader, name, "a service's name may have %d bytes; shorten '%.60s'",
                         ZF_IO_SERVICE_NAME_MAX, name->text);
    if (strpbrk(name->text, "/#") || !strcmp(name->text, ".") || !strcmp(name->text, ".."))
        return zf_refuse(reader, name,
                         "a service cannot be called '%s', since a target is a path in which '/' "
                         "and '#' have meanings; rename it",
                         name->text);
    return true;
}

static bool read_services(struct zf_reader *reader, const struct zf_yaml *list,
                          struct zf_controller_spec *controller)
{
    if (zf_yaml_list_count(list) > ZF_IO_SERVICES_MAX)
        return zf_refuse(reader, list, "a controller may have %d services; remove some",
                         ZF_IO_SERVICES_MAX);
    for (uint32_t i = 0; i < zf_yaml_list_count(list); i++) {
        if (!check_service_name(reader, zf_yaml_list_item(list, i)))
            return false;
        controller->services[controller->service_count++] =
            zf_store_string(reader->store, zf_yaml_list_item(list, i)->text);
    }
    return true;
}

static bool read_unit_key(struct zf_reader *reader, const struct zf_yaml *value,
                          const struct zf_key *key, struct zf_logical_unit_spec *unit)
{
    if (!value)
        return true;
    if (!is_single(reader, value, key->name))
        return false;
    if (zf_read_value(reader, key, value->text, unit)) {
        zf_review_value(reader, key, value);
        return true;
    }
    zf_error_prefix(reader->error, "%s", key->name);
    return zf_blame(reader, value);
}

#define UNIT(member)                                         \
    .offset = offsetof(struct zf_logical_unit_spec, member), \
    .size = sizeof(((struct zf_logical_unit_spec *)0)->member)

static bool read_unit(struct zf_reader *reader, const struct zf_yaml *item,
                      struct zf_logical_unit_spec *unit)
{
    static const struct zf_key keys[] = {
        {"file", ZF_KEY_PATH, UNIT(file), .example = "disk0.img"},
        {"size", ZF_KEY_SIZE, UNIT(size), .min = 1, .max = ZF_TOPOLOGY_MAX_MEMORY,
         .example = "1GiB"},
        {"read_only", ZF_KEY_BOOLEAN, UNIT(read_only), .example = "true"},
    };

    if (item->type != ZF_YAML_MAP)
        return read_unit_key(reader, item, &keys[0], unit);
    if (!has_only(reader, item, "unit", (const char *const[]){"file", "size", "read_only", NULL}))
        return false;
    for (size_t i = 0; i < ZF_COUNT(keys); i++)
        if (!read_unit_key(reader, zf_yaml_get(item, keys[i].name), &keys[i], unit))
            return false;
    return unit->file ||
           zf_refuse(reader, item, "this unit has no 'file'; add one, as in 'file: disk0.img'");
}

static bool read_units(struct zf_reader *reader, const struct zf_yaml *list, struct zf_io_spec *io,
                       struct zf_controller_spec *controller)
{
    uint32_t count = zf_yaml_list_count(list);

    if (count > ZF_IO_UNITS_MAX - io->unit_count)
        return zf_refuse(reader, list, "an IO unit may have %d logical units in all; remove some",
                         ZF_IO_UNITS_MAX);

    struct zf_logical_unit_spec *units = zf_alloc(count, sizeof(*units));
    controller->units = units;
    controller->unit_count = count;
    io->unit_count += count;
    for (uint32_t i = 0; i < count; i++)
        if (!read_unit(reader, zf_yaml_list_item(list, i), &units[i]))
            return false;
    return true;
}

static bool read_controller(struct zf_reader *reader, const struct zf_yaml *name,
                            const struct zf_yaml *map, struct zf_io_spec *io,
                            struct zf_controller_spec *controller)
{
    const struct zf_yaml *guid = zf_yaml_get(map, "guid");

    if (!zf_unicode_check_name(name->text, reader->error))
        return zf_blame(reader, name);
    zf_declare_name(reader, "controller", name);
    controller->name = zf_store_string(reader->store, name->text);
    if (map->type != ZF_YAML_MAP)
        return zf_refuse(reader, map, "a controller is written like '" CONTROLLER_EXAMPLE "'");
    if (!has_only(reader, map, "controller",
                  (const char *const[]){"guid", "services", "units", NULL}) ||
        (guid && !is_single(reader, guid, "guid")))
        return false;
    if (guid && !zf_parse_controller_guid(guid->text, &controller->guid, reader->error))
        return zf_blame(reader, guid);
    if (!zf_yaml_get(map, "services"))
        controller->services[controller->service_count++] = "block";
    return read_services(reader, zf_yaml_get(map, "services"), controller) &&
           read_units(reader, zf_yaml_get(map, "units"), io, controller);
}

static bool read_controllers(struct zf_reader *reader, const struct zf_yaml *map,
                             struct zf_io_spec *io)
{
    if (map->type != ZF_YAML_MAP && map->type != ZF_YAML_NULL)
        return zf_refuse(reader, map,
                         "'controllers' needs a mapping from names to settings, as in "
                         "'controllers: {" CONTROLLER_EXAMPLE "}'");
    if (map->count / 2 > ZF_IO_CONTROLLERS_MAX)
        return zf_refuse(reader, map, "an IO unit may have %d controllers; remove some",
                         ZF_IO_CONTROLLERS_MAX);

    struct zf_controller_spec *controllers = zf_alloc(map->count / 2, sizeof(*controllers));
    io->controllers = controllers;
    io->controller_count = map->count / 2;
    for (size_t i = 0; i < io->controller_count; i++)
        if (!read_controller(reader, map->items[2 * i], map->items[2 * i + 1], io, &controllers[i]))
            return false;
    return true;
}

bool zf_read_io_key(struct zf_reader *reader, const struct zf_key *key, const struct zf_yaml *value,
                    struct zf_io_spec *io)
{
    return key->type == ZF_KEY_PORT_GUIDS ? read_ports(reader, value, io)
                                          : read_controllers(reader, value, io);
}

void zf_io_spec_release(const struct zf_io_spec *io)
{
    for (uint32_t i = 0; i < io->controller_count; i++)
        free((void *)io->controllers[i].units);
    free((void *)io->controllers);
    free((void *)io->ports);
}
