#include "pcap-dissector/decode/io_reading.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/host_io.h"
#include "base/macros.h"

enum {
    FIELDS_PER_SERVICE = 2
};

static void copy_ascii(char text[ZF_IO_VALUE_SIZE], const void *from, size_t size)
{
    const char *bytes = from;
    size_t length = strnlen(bytes, ZF_MIN(size, (size_t)ZF_IO_VALUE_SIZE - 1));

    for (size_t i = 0; i < length; i++)
        text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
    text[length] = '\0';
}

void zf_io_item_text(const struct zf_io_reading *reading, const struct zf_io_item *item,
                     char text[ZF_IO_VALUE_SIZE])
{
    const uint8_t *bytes = reading->payload + item->at;
    uint64_t number = 0;

    memcpy(&number, bytes, ZF_MIN((size_t)item->field->size, sizeof(number)));
    if (item->field->form == ZF_IO_AS_TEXT)
        copy_ascii(text, bytes, item->field->size);
    else if (item->field->form == ZF_IO_AS_PORT_GUID)
        snprintf(text, ZF_IO_VALUE_SIZE, "%s", zf_port_guid_text_at(bytes).text);
    else if (item->field->form == ZF_IO_AS_HEX)
        snprintf(text, ZF_IO_VALUE_SIZE, "0x%" PRIx64, number);
    else
        snprintf(text, ZF_IO_VALUE_SIZE, "%" PRIu64, number);
}

ZF_PRINTF(2) static void say(struct zf_io_reading *reading, const char *format, ...)
{
    size_t used = strlen(reading->summary);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reading->summary + used, sizeof(reading->summary) - used, format, arguments);
    va_end(arguments);
}

static void say_text(struct zf_io_reading *reading, const char *before, const char *others)
{
    char text[ZF_IO_VALUE_SIZE];

    copy_ascii(text, others, strlen(others));
    say(reading, "%s%s", before, text);
}

static void begin(struct zf_io_reading *reading, const char *name, unsigned step, bool failed)
{
    reading->name = name;
    reading->step = step;
    reading->failed = failed;
    reading->summary[0] = '\0';
    reading->count = 0;
    if (step)
        say(reading, "IO step %u: %s", step, name);
    else
        say(reading, "IO %s", name);
}

static void add_fields(struct zf_io_reading *reading, const struct zf_io_field *field,
                       unsigned start, unsigned record)
{
    for (; field->name && reading->count < ZF_IO_ITEMS_MAX; field++)
        reading->items[reading->count++] = (struct zf_io_item){field, start + field->at, record};
}

static void explain(struct zf_io_reading *reading, const char *field, const char *meaning)
{
    for (size_t i = 0; i < reading->count; i++)
        if (strcmp(reading->items[i].field->name, field) == 0)
            reading->items[i].meaning = meaning;
}

static void say_paths(struct zf_io_reading *reading, const struct zf_path_message *message)
{
    say(reading, " for %s", zf_port_guid_text_at(message->guid).text);
    for (uint32_t i = 0; i < message->count; i++)
        say(reading, ", %s from interface %u to %u", i ? "alternate" : "primary",
            message->records[i].host_iface, message->records[i].unit_iface);
}

static void read_path_message(struct zf_io_reading *reading, const struct zf_path_message *message)
{
    bool is_step = (message->type & ~ZF_PATH_ANSWER) == ZF_PATH_GET_PATHS;

    begin(reading, zf_path_type_name(message->type) ?: "Unknown Query", is_step, message->status);
    add_fields(reading, zf_path_message_fields, 0, 0);
    for (uint32_t i = 0; i < message->count; i++)
        add_fields(reading, zf_path_record_fields,
                   ZF_PATH_RECORDS_AT + i * sizeof(*message->records), i + 1);
    explain(reading, "type", reading->name);
    explain(reading, "status", zf_path_status_text(message->status));
    if (is_step)
        say_paths(reading, message);
    for (uint32_t i = 0; !is_step && i < message->count; i++)
        say(reading, "%s %s", i ? "," : "", zf_port_guid_text_at(message->records[i].guid).text);
    if (message->provisional)
        say(reading, ", provisional");
    if (message->status)
        say(reading, ": %s", zf_path_status_text(message->status));
}

static const char *op_name(unsigned op)
{
    static const char *const names[] = {[ZF_IO_INQUIRE] = "Inquire",
                                        [ZF_IO_READ] = "Read",
                                        [ZF_IO_WRITE] = "Write",
                                        [ZF_IO_FLUSH] = "Flush"};

    return op && op < ZF_COUNT(names) ? names[op] : "Unknown";
}

static void say_command(struct zf_io_reading *reading, const struct zf_io_command *command)
{
    say(reading, " %s unit %u", op_name(command->op), command->unit);
    if (command->op == ZF_IO_READ || command->op == ZF_IO_WRITE)
        say(reading, ", %" PRIu32 " bytes at %" PRIu64, command->size, command->offset);
    if (command->op == ZF_IO_WRITE && (command->flags & ZF_IO_DURABLE))
        say(reading, ", durable");
    explain(reading, "op", op_name(command->op));
}

static void say_request(struct zf_io_reading *reading, const struct zf_io_request *request)
{
    say(reading, " to service 0x%" PRIx64 ", generation %" PRIu32, request->service_id,
        request->generation);
    if (request->primary.host && request->primary.unit)
        say(reading, ", from interface %d to %d", request->primary.host - zf_io_by(0),
            request->primary.unit - zf_io_by(0));
}

static void say_body(struct zf_io_reading *reading, const struct zf_io_message *message)
{
    switch (message->type) {
    case ZF_IO_UNIT_INFO:
        say(reading, ", slots 0x%" PRIx32, message->unit_info.slots);
        break;
    case ZF_IO_GET_PROFILE:
        say(reading, " of slot %u", message->profile.slot);
        break;
    case ZF_IO_PROFILE:
        say(reading, " of slot %u, 0x%016" PRIx64, message->profile.slot, message->profile.guid);
        say_text(reading, " ", message->profile.name);
        break;
    case ZF_IO_GET_SERVICES:
    case ZF_IO_SERVICES:
        say(reading, " of slot %u", message->services.slot);
        for (unsigned i = 0; i < message->services.count; i++)
            say_text(reading, ", ", message->services.entries[i].name);
        break;
    case ZF_IO_REQUEST:
        say_request(reading, &message->request);
        break;
    case ZF_IO_PARAMETERS:
    case ZF_IO_PARAMETERS_REPLY:
        say(reading, ", depth %" PRIu32 ", %" PRIu32 " bytes a command", message->parameters.depth,
            message->parameters.transfer);
        break;
    case ZF_IO_COMMAND:
        say_command(reading, &message->command);
        break;
    case ZF_IO_RESPONSE:
        say(reading, " %s unit %u", op_name(message->response.op), message->response.unit);
        explain(reading, "op", op_name(message->response.op));
        break;
    default:
        break;
    }
}

/* The layout ends with room for the most entries that there can be. */
static void trim_services(struct zf_io_reading *reading, unsigned count)
{
    reading->count -= (size_t)ZF_IO_ENTRIES_PER_MESSAGE * FIELDS_PER_SERVICE;
    for (unsigned i = 0; i < count * FIELDS_PER_SERVICE; i++)
        reading->items[reading->count++].record = 1 + i / FIELDS_PER_SERVICE;
}

static void read_message(struct zf_io_reading *reading, const struct zf_io_message *message)
{
    const struct zf_io_layout *layout = zf_io_layout_of(message->type);

    begin(reading, layout->name, layout->step, message->status);
    add_fields(reading, zf_io_header_fields, 0, 0);
    add_fields(reading, layout->fields, 0, 0);
    if (message->type == ZF_IO_SERVICES)
        trim_services(reading, message->services.count);
    explain(reading, "type", layout->name);
    explain(reading, "status", zf_io_status_text(message->status));
    say_body(reading, message);
    if (message->type == ZF_IO_COMMAND || message->type == ZF_IO_RESPONSE)
        say(reading, ", tag 0x%" PRIx64, message->tag);
    if (message->status)
        say(reading, ": %s", zf_io_status_text(message->status));
}

static bool is_in_io_context(const struct zf_wire_packet *packet)
{
    return packet->kind->ocl == ZF_OCL_CTXID && packet->kind->opcode == ZF_OP_WRITE_MSG &&
           zf_wire_number(packet, ZF_F_RSP_CTXID) == ZF_IO_CONTEXT &&
           !zf_wire_number(packet, ZF_F_WOFF);
}

bool zf_io_read_packet(const struct zf_wire_packet *packet, struct zf_io_reading *reading)
{
    const struct zf_wire_value *payload = zf_wire_get(packet, ZF_F_PAYLOAD);
    struct zf_path_message paths;
    struct zf_io_message message;

    if (!payload || !zf_wire_get(packet, ZF_F_MSG_ID))
        return false;
    reading->payload = payload->bytes;
    if (zf_path_message_find(packet, &paths))
        read_path_message(reading, &paths);
    else if (is_in_io_context(packet) && zf_io_decode(payload->bytes, payload->size, &message))
        read_message(reading, &message);
    else
        return false;
    return true;
}

static void visit_all(const struct zf_io_field *field,
                      void (*visit)(const struct zf_io_field *field))
{
    for (; field->name; field++)
        visit(field);
}

void zf_io_each_field(void (*visit)(const struct zf_io_field *field))
{
    visit_all(zf_path_message_fields, visit);
    visit_all(zf_path_record_fields, visit);
    visit_all(zf_io_header_fields, visit);
    for (unsigned type = 0; type < ZF_IO_TYPE_END; type++)
        if (zf_io_layout_of(type))
            visit_all(zf_io_layout_of(type)->fields, visit);
}
