#include "base/io_wire.h"

#include <string.h>

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");

#define MEMBER(path) offsetof(struct zf_io_message, path)
#define FIELD(name, at, form, path)                                             \
    {                                                                           \
        name, at, sizeof(((struct zf_io_message *)0)->path), form, MEMBER(path) \
    }
#define NUMBER(name, at, path) FIELD(name, at, ZF_IO_AS_NUMBER, path)
#define HEX(name, at, path) FIELD(name, at, ZF_IO_AS_HEX, path)
#define TEXT(name, at, size, path)                  \
    {                                               \
        name, at, size, ZF_IO_AS_TEXT, MEMBER(path) \
    }
#define ENTRY(n)                                                                           \
    TEXT("service_name", 32 + 48 * (n), ZF_IO_SERVICE_NAME_MAX, services.entries[n].name), \
        HEX("service_id", 72 + 48 * (n), services.entries[n].id)
#define FIELDS(...)              \
    (const struct zf_io_field[]) \
    {                            \
        __VA_ARGS__,             \
        {                        \
            NULL                 \
        }                        \
    }

const struct zf_io_field zf_io_header_fields[] = {
    NUMBER("type", 1, type),
    NUMBER("status", 2, status),
    NUMBER("answer_by", 3, answer_by),
    HEX("channel", 4, channel),
    HEX("connection", 8, connection),
    HEX("tag", 16, tag),
    {NULL},
};

static const struct zf_io_field nothing[] = {{NULL}};

static const struct zf_io_field request[] = {
    HEX("service_id", 24, request.service_id),
    HEX("controller", 32, request.controller),
    FIELD("port", 40, ZF_IO_AS_PORT_GUID, request.port),
    HEX("nexus", 56, request.nexus),
    NUMBER("generation", 64, request.generation),
    NUMBER("primary_host", 68, request.primary.host),
    NUMBER("primary_unit", 69, request.primary.unit),
    NUMBER("alternate_host", 70, request.alternate.host),
    NUMBER("alternate_unit", 71, request.alternate.unit),
    NUMBER("private_version", 72, request.version),
    HEX("private_rkey", 76, request.rkey),
    HEX("private_address", 80, request.address),
    NUMBER("private_size", 88, request.size),
    {NULL},
};

static const struct zf_io_layout layouts[ZF_IO_TYPE_END] = {
    [ZF_IO_GET_UNIT_INFO] = {"Get IOUnitInfo", 2, nothing},
    [ZF_IO_UNIT_INFO] = {"IOUnitInfo", 2,
                         FIELDS(HEX("change_id", 24, unit_info.change_id),
                                HEX("slots", 28, unit_info.slots))},
    [ZF_IO_GET_PROFILE] = {"Get IOControllerProfile", 2, FIELDS(NUMBER("slot", 24, profile.slot))},
    [ZF_IO_PROFILE] = {"IOControllerProfile", 2,
                       FIELDS(NUMBER("slot", 24, profile.slot),
                              NUMBER("service_count", 25, profile.service_count),
                              NUMBER("unit_count", 26, profile.unit_count),
                              HEX("controller", 32, profile.guid),
                              TEXT("name", 40, ZF_IO_CONTROLLER_NAME_MAX, profile.name))},
    [ZF_IO_GET_SERVICES] = {"Get ServiceEntries", 3,
                            FIELDS(NUMBER("slot", 24, services.slot),
                                   NUMBER("first", 25, services.first))},
    [ZF_IO_SERVICES] = {"ServiceEntries", 3,
                        FIELDS(NUMBER("slot", 24, services.slot),
                               NUMBER("first", 25, services.first),
                               NUMBER("count", 26, services.count), ENTRY(0), ENTRY(1), ENTRY(2),
                               ENTRY(3))},
    [ZF_IO_REQUEST] = {"Connect Request", 4, request},
    [ZF_IO_REPLY] = {"Connect Reply", 4,
                     FIELDS(NUMBER("private_version", 24, parameters.version),
                            NUMBER("private_depth", 28, parameters.depth),
                            NUMBER("private_transfer", 32, parameters.transfer))},
    [ZF_IO_REJECT] = {"Connect Reject", 4, nothing},
    [ZF_IO_READY] = {"Ready To Use", 4, nothing},
    [ZF_IO_PARAMETERS] = {"Parameters", 5,
                          FIELDS(NUMBER("depth", 24, parameters.depth),
                                 NUMBER("transfer", 28, parameters.transfer))},
    [ZF_IO_PARAMETERS_REPLY] = {"Parameters Reply", 5,
                                FIELDS(NUMBER("depth", 24, parameters.depth),
                                       NUMBER("transfer", 28, parameters.transfer),
                                       NUMBER("unit_count", 32, parameters.unit_count))},
    [ZF_IO_COMMAND] = {"Command", 0,
                       FIELDS(NUMBER("op", 24, command.op), HEX("flags", 25, command.flags),
                              NUMBER("unit", 26, command.unit), NUMBER("size", 28, command.size),
                              NUMBER("offset", 32, command.offset),
                              HEX("address", 40, command.address))},
    [ZF_IO_RESPONSE] = {"Response", 0,
                        FIELDS(NUMBER("op", 24, response.op), HEX("flags", 25, response.flags),
                               NUMBER("unit", 26, response.unit),
                               NUMBER("unit_size", 32, response.unit_size))},
    [ZF_IO_PING] = {"Ping", 0, nothing},
    [ZF_IO_PONG] = {"Pong", 0, nothing},
    [ZF_IO_DISCONNECT] = {"Disconnect Request", 0, nothing},
    [ZF_IO_DISCONNECTED] = {"Disconnect Reply", 0, nothing},
};

const struct zf_io_layout *zf_io_layout_of(unsigned type)
{
    return type < ZF_IO_TYPE_END && layouts[type].name ? &layouts[type] : NULL;
}

/* Returns where the last field ends. */
static size_t store(const struct zf_io_field *field, const struct zf_io_message *message,
                    uint8_t *out)
{
    size_t end = ZF_IO_HEADER_SIZE;

    for (; field->name; field++) {
        const char *value = (const char *)message + field->member;

        memcpy(out + field->at, value,
               field->form == ZF_IO_AS_TEXT ? strnlen(value, field->size) : field->size);
        end = ZF_MAX(end, (size_t)field->at + field->size);
    }
    return end;
}

size_t zf_io_encode(const struct zf_io_message *message, uint8_t out[ZF_IO_MESSAGE_MAX])
{
    const struct zf_io_layout *layout = zf_io_layout_of(message->type);

    memset(out, 0, ZF_IO_MESSAGE_MAX);
    out[0] = ZF_IO_VERSION;
    store(zf_io_header_fields, message, out);
    return store(layout ? layout->fields : nothing, message, out);
}

static bool load(const struct zf_io_field *field, const uint8_t *bytes, size_t size,
                 struct zf_io_message *message)
{
    for (; field->name; field++) {
        if ((size_t)field->at + field->size > size)
            return false;
        memcpy((char *)message + field->member, bytes + field->at, field->size);
    }
    return true;
}

bool zf_io_decode(const uint8_t *bytes, size_t size, struct zf_io_message *message)
{
    memset(message, 0, sizeof(*message));
    if (!load(zf_io_header_fields, bytes, size, message) || bytes[0] != ZF_IO_VERSION)
        return false;

    const struct zf_io_layout *layout = zf_io_layout_of(message->type);
    return layout && load(layout->fields, bytes, size, message) &&
           (message->type != ZF_IO_SERVICES ||
            message->services.count <= ZF_IO_ENTRIES_PER_MESSAGE);
}

const char *zf_io_status_text(unsigned status)
{
    static const char *const texts[ZF_IO_STATUS_END] = {
        [ZF_IO_OK] = "ok",
        [ZF_IO_INVALID] = "invalid field",
        [ZF_IO_NO_PORT] = "no such port",
        [ZF_IO_NO_CONTROLLER] = "no such controller",
        [ZF_IO_NO_SERVICE] = "no such service",
        [ZF_IO_NO_UNIT] = "no such unit",
        [ZF_IO_NO_CONNECTION] = "no such connection",
        [ZF_IO_STALE] = "stale request",
        [ZF_IO_NO_RESOURCES] = "no resources",
        [ZF_IO_BAD_VERSION] = "unsupported version",
        [ZF_IO_OUT_OF_RANGE] = "out of range",
        [ZF_IO_READ_ONLY] = "read-only",
        [ZF_IO_PATH_FAILED] = "path failed",
        [ZF_IO_BUFFER_REFUSED] = "buffer refused",
        [ZF_IO_MEDIA_FAILED] = "media failed",
        [ZF_IO_MEDIA_FULL] = "media full",
    };

    return status < ZF_IO_STATUS_END ? texts[status] : "unknown status";
}
