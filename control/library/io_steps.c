/* Steps 2 to 5, which are exchanges with the IO unit. io_paths.c has the first. */
#include "control/library/io_steps.h"

#include <stdio.h>

#define FAREWELL_TIME (2 * ZF_SECOND)

int zf_io_in_step(unsigned step, int code)
{
    static const char *const names[] = {"path records", "locating the controller", "service ID",
                                        "establishing communication", "exchanging parameters"};

    if (code && code != ZF_ERR_NO_MEMORY)
        zf_error_prefix(zf_thread_error(), "step %u (%s)", step, names[step - 1]);
    return code;
}

int zf_io_status_code(unsigned status)
{
    switch (status) {
    case ZF_IO_OK:
        return 0;
    case ZF_IO_NO_PORT:
    case ZF_IO_NO_CONTROLLER:
    case ZF_IO_NO_SERVICE:
    case ZF_IO_NO_UNIT:
        return ZF_ERR_INVALID;
    case ZF_IO_NO_RESOURCES:
        return ZF_ERR_BUSY;
    case ZF_IO_BAD_VERSION:
        return ZF_ERR_UNSUPPORTED;
    case ZF_IO_OUT_OF_RANGE:
        return ZF_ERR_RANGE;
    case ZF_IO_READ_ONLY:
    case ZF_IO_BUFFER_REFUSED:
        return ZF_ERR_DENIED;
    case ZF_IO_NO_CONNECTION:
    case ZF_IO_PATH_FAILED:
        return ZF_ERR_UNREACHABLE;
    case ZF_IO_MEDIA_FAILED:
    case ZF_IO_MEDIA_FULL:
        return ZF_ERR_MEDIA;
    default:
        return ZF_ERR_FAILED;
    }
}

static int ask(struct zf_io_line *line, unsigned step, struct zf_io_message *message,
               enum zf_io_type expected)
{
    const char *question = zf_io_layout_of(message->type)->name;
    int code = zf_io_line_ask(line, message, ZF_IO_ANSWER_TIME);

    if (!code && message->status)
        code = zf_failed(zf_io_status_code(message->status), "%s refused the %s: %s", line->unit,
                         question, zf_io_status_text(message->status));
    else if (!code && message->type != expected)
        code = zf_failed(ZF_ERR_FAILED, "%s answered the %s with a %s", line->unit, question,
                         zf_io_layout_of(message->type)->name);
    return zf_io_in_step(step, code);
}

static int fail_malformed(const struct zf_io_line *line, unsigned step)
{
    return zf_io_in_step(step, zf_failed(ZF_ERR_FAILED, "%s gave a malformed answer", line->unit));
}

int zf_io_read_slots(struct zf_io_line *line, uint32_t *slots)
{
    struct zf_io_message message = {ZF_IO_GET_UNIT_INFO};
    int code = ask(line, 2, &message, ZF_IO_UNIT_INFO);

    *slots = code ? 0 : message.unit_info.slots;
    return code;
}

int zf_io_read_profile(struct zf_io_line *line, unsigned slot,
                       struct zf_io_found_controller *controller)
{
    struct zf_io_message message = {ZF_IO_GET_PROFILE, .profile.slot = slot};
    int code = ask(line, 2, &message, ZF_IO_PROFILE);

    *controller = (struct zf_io_found_controller){slot};
    if (code)
        return code;
    if (message.profile.service_count > ZF_IO_SERVICES_MAX ||
        message.profile.unit_count > ZF_IO_UNITS_MAX)
        return fail_malformed(line, 2);
    controller->service_count = message.profile.service_count;
    controller->guid = message.profile.guid;
    memcpy(controller->name, message.profile.name, ZF_IO_CONTROLLER_NAME_MAX);
    return 0;
}

int zf_io_read_services(struct zf_io_line *line, struct zf_io_found_controller *controller)
{
    for (unsigned first = 0; first < controller->service_count;) {
        struct zf_io_message message = {ZF_IO_GET_SERVICES, .services = {controller->slot, first}};
        int code = ask(line, 3, &message, ZF_IO_SERVICES);
        unsigned count = message.services.count;

        if (code)
            return code;
        if (!count || count > ZF_IO_ENTRIES_PER_MESSAGE ||
            count > controller->service_count - first)
            return fail_malformed(line, 3);
        for (unsigned i = 0; i < count; i++)
            controller->services[first++] = message.services.entries[i];
    }
    return 0;
}

int zf_io_service_index(const struct zf_io_found_controller *controller, unsigned entry)
{
    int before = 0, all = 0;

    for (unsigned i = 0; i < controller->service_count; i++) {
        if (strcmp(controller->services[i].name, controller->services[entry].name) == 0) {
            before += i < entry;
            all++;
        }
    }
    return all > 1 ? before : ZF_IO_NO_INDEX;
}

static int find_controller(struct zf_io_line *line, uint64_t guid,
                           struct zf_io_found_controller *controller)
{
    struct zf_io_choices choices = {0};
    uint32_t slots;
    int code = zf_io_read_slots(line, &slots);

    for (; !code && slots; slots &= slots - 1) {
        code = zf_io_read_profile(line, __builtin_ctz(slots), controller);
        if (!code && controller->guid == guid)
            return 0;
        zf_io_choices_add(&choices, zf_controller_guid_text(controller->guid).text);
    }
    if (code)
        return code;
    return zf_io_in_step(
        2, zf_failed(ZF_ERR_INVALID, "%s has no controller %s; its controllers are: %s", line->unit,
                     zf_controller_guid_text(guid).text, zf_io_choices_finish(&choices)));
}

static int find_service(const struct zf_io_found_controller *controller,
                        const struct zf_io_target *target, uint64_t *service_id)
{
    struct zf_io_choices choices = {0};
    bool repeated = false;

    for (unsigned i = 0; i < controller->service_count; i++) {
        const struct zf_io_service_entry *entry = &controller->services[i];
        int index = zf_io_service_index(controller, i);
        bool named = strcmp(entry->name, target->service) == 0;

        if (named && (target->index == index || (index == ZF_IO_NO_INDEX && target->index == 0))) {
            *service_id = entry->id;
            return 0;
        }
        repeated |= named && target->index == ZF_IO_NO_INDEX;
        zf_io_choices_add(&choices, zf_io_service_text(entry->name, index).text);
    }
    return zf_io_in_step(3, zf_failed(ZF_ERR_INVALID, "controller %s has %s '%s'; %s: %s",
                                      zf_controller_guid_text(controller->guid).text,
                                      repeated ? "more than one service" : "no service",
                                      zf_io_service_text(target->service, target->index).text,
                                      repeated ? "name one of its services" : "its services are",
                                      zf_io_choices_finish(&choices)));
}

int zf_io_locate(struct zf_io_line *line, const struct zf_io_target *target, uint64_t *service_id)
{
    struct zf_io_found_controller controller = {0};
    int code = find_controller(line, target->controller, &controller);

    if (!code)
        code = zf_io_read_services(line, &controller);
    return code ? code : find_service(&controller, target, service_id);
}

static struct zf_io_path_ends ends_of(const struct zf_io_path_record *path)
{
    if (!path)
        return (struct zf_io_path_ends){0};
    return (struct zf_io_path_ends){zf_io_by(path->host_iface), zf_io_by(path->unit_iface)};
}

static int exchange_parameters(struct zf_io_line *line, struct zf_io_host_connection *connection,
                               uint64_t id, const struct zf_io_parameters *offered)
{
    const struct zf_io_parameters wanted = {
        .depth = ZF_MIN(offered->depth, (uint32_t)ZF_IO_DEPTH_MAX),
        .transfer = ZF_MIN(offered->transfer, (uint32_t)ZF_IO_TRANSFER_MAX)};
    struct zf_io_message message = {ZF_IO_PARAMETERS, .connection = id, .parameters = wanted};
    const struct zf_io_parameters *agreed = &message.parameters;
    int code = ask(line, 5, &message, ZF_IO_PARAMETERS_REPLY);

    if (code)
        return code;
    if (!agreed->depth || agreed->depth > wanted.depth || !agreed->transfer ||
        agreed->transfer > wanted.transfer || agreed->unit_count > ZF_IO_UNITS_MAX)
        return fail_malformed(line, 5);
    connection->id = id;
    connection->agreed = *agreed;
    return 0;
}

int zf_io_establish(struct zf_io_line *line, struct zf_io_host_connection *connection,
                    const struct zf_io_path_record *alternate)
{
    struct zf_io_message message = {
        ZF_IO_REQUEST,
        .request = {.service_id = connection->service_id,
                    .controller = connection->controller,
                    .nexus = connection->nexus,
                    .generation = ++connection->generation,
                    .primary = ends_of(&line->path),
                    .alternate = ends_of(alternate),
                    .version = ZF_IO_BLOCK_VERSION,
                    .rkey = line->rkey,
                    .address = zf_io_window(line->channel),
                    .size = line->window_size},
    };

    connection->id = 0;
    memcpy(message.request.port.bytes, line->path.guid, sizeof(message.request.port.bytes));

    int code = ask(line, 4, &message, ZF_IO_REPLY);
    if (code)
        return code;
    if (!message.connection)
        return fail_malformed(line, 4);

    struct zf_io_message ready = {ZF_IO_READY, .connection = message.connection};
    code = zf_io_in_step(4, zf_io_line_tell(line, &ready));
    return code ? code
                : exchange_parameters(line, connection, message.connection, &message.parameters);
}

static int fail_no_unit(const struct zf_io_host_connection *connection, uint32_t unit)
{
    struct zf_io_choices choices = {0};

    for (uint32_t i = 0; i < connection->agreed.unit_count; i++) {
        char number[16];

        snprintf(number, sizeof(number), "%u", i);
        zf_io_choices_add(&choices, number);
    }
    return zf_io_in_step(5, zf_failed(ZF_ERR_INVALID,
                                      "controller %s has no unit %u; its units are: %s",
                                      zf_controller_guid_text(connection->controller).text, unit,
                                      zf_io_choices_finish(&choices)));
}

int zf_io_inquire(struct zf_io_line *line, const struct zf_io_host_connection *connection,
                  uint32_t unit, uint64_t *size, bool *writable)
{
    struct zf_io_message message = {ZF_IO_COMMAND, .connection = connection->id,
                                    .command = {ZF_IO_INQUIRE, .unit = unit}};

    if (unit >= connection->agreed.unit_count)
        return fail_no_unit(connection, unit);

    int code = ask(line, 5, &message, ZF_IO_RESPONSE);
    if (code)
        return code;
    *size = message.response.unit_size;
    *writable = !(message.response.flags & ZF_IO_UNIT_READ_ONLY);
    return 0;
}

/* If the unit does not hear of it, it finds the window shut, and times the connection out. */
void zf_io_disconnect(struct zf_io_line *line, struct zf_io_host_connection *connection)
{
    struct zf_io_message message = {ZF_IO_DISCONNECT, .connection = connection->id};
    const struct zf_error kept = *zf_thread_error();

    if (connection->id && !line->ended)
        zf_io_line_ask(line, &message, FAREWELL_TIME);
    connection->id = 0;
    *zf_thread_error() = kept;
}
