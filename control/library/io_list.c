/* Every logical unit that a host can reach, found by the steps of a connection. */
#include <stdio.h>
#include <stdlib.h>

#include "control/library/io_steps.h"

/* No data moves, but a connection must have a window. */
#define WINDOW_SIZE ((uint64_t)ZF_IO_TRANSFER_MAX)

struct item {
    struct zf_io_entry entry;
    struct zf_io_target_text target;
    char component[ZF_IO_UNIT_NAME_SIZE];
    char controller[ZF_IO_CONTROLLER_NAME_MAX + 1];
    char bridge[ZF_IO_UNIT_NAME_SIZE];
};

struct zf_io_list {
    struct item *items;
    size_t count;
    size_t capacity;
    int code; /* of the first IO unit that is left out */
    struct zf_error problem;
};

struct survey {
    struct zf_io_list *list;
    struct zf_host *host;
    json_t *units; /* by name: true once it is listed, or else the code and text of its failure */
    const char *bridge;
    struct zf_io_line line;
    struct zf_port_guid port;
};

static struct item *new_item(struct zf_io_list *list)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        struct item *items = reallocarray(list->items, capacity, sizeof(*items));

        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    return memset(&list->items[list->count++], 0, sizeof(struct item));
}

static int list_service(struct survey *survey, const struct zf_io_found_controller *controller,
                        unsigned entry)
{
    struct zf_io_host_connection connection = {controller->guid, controller->services[entry].id};
    struct zf_io_target target = {survey->port, controller->guid,
                                  .index = zf_io_service_index(controller, entry)};

    memcpy(target.service, controller->services[entry].name, ZF_IO_SERVICE_NAME_MAX);

    int code = zf_io_draw(&connection.nexus, sizeof(connection.nexus));
    if (!code)
        code = zf_io_establish(&survey->line, &connection, NULL);
    for (; !code && target.unit < connection.agreed.unit_count; target.unit++) {
        struct item *item = new_item(survey->list);
        bool writable = false;

        if (!item) {
            code = zf_failed_no_memory();
            break;
        }
        code = zf_io_inquire(&survey->line, &connection, target.unit, &item->entry.size, &writable);
        item->entry.writable = writable;
        item->target = zf_io_target_text(&target);
        memcpy(item->component, survey->line.unit, sizeof(item->component));
        memcpy(item->controller, controller->name, sizeof(item->controller));
        snprintf(item->bridge, sizeof(item->bridge), "%s", survey->bridge);
    }
    zf_io_disconnect(&survey->line, &connection);
    return code;
}

static int list_by_path(struct survey *survey, const struct zf_io_path_records *records,
                        unsigned path)
{
    size_t before = survey->list->count;
    uint32_t slots = 0;
    int code = zf_io_in_step(2, zf_io_line_aim(&survey->line, records, path));

    if (!code)
        code = zf_io_read_slots(&survey->line, &slots);
    for (; !code && slots; slots &= slots - 1) {
        struct zf_io_found_controller controller;

        code = zf_io_read_profile(&survey->line, __builtin_ctz(slots), &controller);
        if (!code)
            code = zf_io_read_services(&survey->line, &controller);
        for (unsigned entry = 0; !code && entry < controller.service_count; entry++)
            code = list_service(survey, &controller, entry);
    }
    if (code)
        survey->list->count = before;
    return code;
}

static int list_unit(struct survey *survey)
{
    struct zf_io_path_records records;
    int code = zf_io_find_paths(survey->host, survey->bridge, &survey->port, &records);

    if (!code && !survey->line.attachment)
        code = zf_io_line_open(&survey->line, survey->host, survey->bridge, WINDOW_SIZE);
    if (code)
        return code;
    code = list_by_path(survey, &records, 0);
    return code && records.count > 1 ? list_by_path(survey, &records, 1) : code;
}

static bool is_fatal(int code)
{
    return code == ZF_ERR_GONE || code == ZF_ERR_NO_MEMORY;
}

static json_t *outcome_of(int code)
{
    return code ? json_pack("[io]", code, json_string_nocheck(zf_last_error())) : json_true();
}

/* A unit is listed under its first port even while that is down, so that its targets stay. */
static int list_bridge(struct survey *survey, bool *answered)
{
    struct zf_io_directory directory;
    int code = zf_io_find_ports(survey->host, survey->bridge, &directory);

    *answered |= !code;
    for (size_t i = 0; !code && i < directory.count; i++) {
        const struct zf_io_port_entry *port = &directory.ports[i];

        if ((i && port->unit_serial == port[-1].unit_serial) ||
            json_is_true(json_object_get(survey->units, port->unit)))
            continue;
        memcpy(survey->port.bytes, port->guid, sizeof(port->guid));

        int result = list_unit(survey);
        if (is_fatal(result))
            code = result;
        else if (json_object_set_new(survey->units, port->unit, outcome_of(result)))
            code = zf_failed_no_memory();
    }
    zf_io_line_close(&survey->line);
    survey->line = (struct zf_io_line){0};
    free(directory.ports);
    return code;
}

static void finish(struct zf_io_list *list, json_t *units)
{
    for (struct item *item = list->items; item && item < list->items + list->count; item++) {
        item->entry.target = item->target.text;
        item->entry.component = item->component;
        item->entry.controller = item->controller;
        item->entry.bridge = item->bridge;
    }
    for (void *at = json_object_iter(units); at && !list->code;
         at = json_object_iter_next(units, at)) {
        const json_t *failure = json_object_iter_value(at);

        if (!json_is_array(failure))
            continue;
        list->code = (int)json_integer_value(json_array_get(failure, 0));
        zf_error_set(&list->problem, "%s is left out: %s", json_object_iter_key(at),
                     json_string_value(json_array_get(failure, 1)));
    }
}

/* A bridge that cannot ask the manager is passed over, unless none can. */
static int survey_bridges(struct survey *survey, const json_t *bridges)
{
    bool answered = false;
    int code = 0;

    for (size_t i = 0; !is_fatal(code) && i < json_array_size(bridges); i++) {
        survey->bridge = json_string_value(json_array_get(bridges, i));
        code = list_bridge(survey, &answered);
    }
    if (code && (is_fatal(code) || !answered))
        return code;
    finish(survey->list, survey->units);
    return 0;
}

int zf_io_list(struct zf_host *host, struct zf_io_list **list)
{
    json_t *bridges = NULL;
    bool has_units = false;

    if (!list)
        return zf_failed(ZF_ERR_INVALID, "zf_io_list() needs a place for the list");
    *list = NULL;

    int code = zf_host_check(host);
    if (code)
        return code;

    struct survey survey = {calloc(1, sizeof(**list)), host, json_object()};
    code = survey.list && survey.units ? zf_io_find_bridges(host, &bridges, &has_units)
                                       : zf_failed_no_memory();
    if (!code && has_units)
        code = survey_bridges(&survey, bridges);
    json_decref(bridges);
    json_decref(survey.units);
    if (code)
        zf_io_list_free(survey.list);
    else
        *list = survey.list;
    return code;
}

const struct zf_io_entry *zf_io_list_entry(const struct zf_io_list *list, size_t index)
{
    return list && index < list->count ? &list->items[index].entry : NULL;
}

int zf_io_list_error(const struct zf_io_list *list)
{
    return list && list->code ? zf_failed(list->code, "%s", list->problem.text) : 0;
}

void zf_io_list_free(struct zf_io_list *list)
{
    if (list)
        free(list->items);
    free(list);
}
