#include "dataplane/wire/message.h"

#include "dataplane/wire/frame.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the name of a member takes none. */
#define FIELD(record, member, text)                                   \
    {                                                                 \
#member, offsetof(struct zf_message_record, record.member),   \
            sizeof((struct zf_message_record){0}.record.member), text \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define NUMBER(record, member) FIELD(record, member, false)
#define TEXT(record, member) FIELD(record, member, true)
#define LAYOUT(name, fields)           \
    {                                  \
        name, fields, ZF_COUNT(fields) \
    }

static const struct zf_message_field session[] = {NUMBER(session, from), NUMBER(session, to)};

static const struct zf_message_field hello[] = {
    NUMBER(hello, incarnation), NUMBER(hello, session),     NUMBER(hello, peer_session),
    NUMBER(hello, file_digest), NUMBER(hello, keepalive),   NUMBER(hello, path_id),
    NUMBER(hello, mtu),         NUMBER(hello, established), TEXT(hello, node),
    TEXT(hello, port),          TEXT(hello, to_node),       TEXT(hello, to_port),
};

static const struct zf_message_field duplicate[] = {NUMBER(duplicate, incarnation),
                                                    TEXT(duplicate, node)};

static const struct zf_message_field link_end[] = {
    NUMBER(link, serial),
    NUMBER(link, peer_serial),
    NUMBER(link, iface),
    NUMBER(link, peer_iface),
    NUMBER(link, link_id),
    NUMBER(link, version),
    NUMBER(link, acknowledged),
    NUMBER(link, answer_wanted),
    NUMBER(link, flags),
    NUMBER(link, c_state),
    NUMBER(link, cid),
    NUMBER(link, base_class),
    NUMBER(link, component_incarnation),
    NUMBER(link, nonce),
    NUMBER(link, resets),
    NUMBER(link, setting),
    NUMBER(link, disabled),
    NUMBER(link, loss),
    NUMBER(link, corrupt),
    NUMBER(link, duplicate),
    NUMBER(link, delay),
    NUMBER(link, jitter),
    NUMBER(link, rate),
    NUMBER(link, seed),
    {"sid", offsetof(struct zf_message_record, link.sid), sizeof(uint16_t), .is_optional = true},
};

static const struct zf_message_field probe[] = {NUMBER(probe, mtu)};
static const struct zf_message_field items_wanted[] = {NUMBER(items_wanted, first)};
static const struct zf_message_field item[] = {NUMBER(item, index), NUMBER(item, total),
                                               NUMBER(item, digest), TEXT(item, name)};
static const struct zf_message_field file[] = {NUMBER(file, version), NUMBER(file, acknowledged),
                                               NUMBER(file, answer_wanted), NUMBER(file, digest),
                                               NUMBER(file, keepalive)};

const struct zf_message_layout zf_message_layouts[ZF_MESSAGE_TYPES] = {
    [ZF_MESSAGE_END] = {"end"},
    [ZF_MESSAGE_SESSION] = LAYOUT("session", session),
    [ZF_MESSAGE_HELLO] = LAYOUT("hello", hello),
    [ZF_MESSAGE_DUPLICATE] = LAYOUT("duplicate", duplicate),
    [ZF_MESSAGE_LINK] = LAYOUT("link", link_end),
    [ZF_MESSAGE_PROBE] = LAYOUT("probe", probe),
    [ZF_MESSAGE_PROBE_ACK] = LAYOUT("probe_ack", probe),
    [ZF_MESSAGE_ITEMS_WANTED] = LAYOUT("items_wanted", items_wanted),
    [ZF_MESSAGE_ITEM] = LAYOUT("item", item),
    [ZF_MESSAGE_FILE] = LAYOUT("file", file),
};

uint64_t zf_message_number(const struct zf_message_record *record,
                           const struct zf_message_field *field)
{
    const void *member = (const uint8_t *)record + field->offset;

    switch (field->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)member;
    case sizeof(uint16_t):
        return *(const uint16_t *)member;
    case sizeof(uint32_t):
        return *(const uint32_t *)member;
    default:
        return *(const uint64_t *)member;
    }
}

/* Turns a big-endian number into the host's order, or back. */
static void copy_number(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[BYTE_ORDER == BIG_ENDIAN ? i : size - 1 - i];
}

bool zf_message_add(struct zf_message *message, const struct zf_message_record *record)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];
    uint8_t bytes[ZF_RECORD_HEADER_SIZE + sizeof(*record)];
    size_t size = ZF_RECORD_HEADER_SIZE;

    for (size_t i = 0; i < layout->field_count; i++) {
        const uint8_t *member = (const uint8_t *)record + layout->fields[i].offset;
        size_t length = layout->fields[i].size;

        if (layout->fields[i].is_text) {
            length = strnlen((const char *)member, length - 1);
            bytes[size++] = length;
            memcpy(bytes + size, member, length);
        } else {
            copy_number(bytes + size, member, length);
        }
        size += length;
    }
    if (size > sizeof(message->bytes) - message->size)
        return false;
    bytes[0] = record->type;
    zf_store_be16(bytes + 1, size - ZF_RECORD_HEADER_SIZE);
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
    return true;
}

/* Texts end up in logs and on terminals. */
static bool is_printable(const uint8_t *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] == 0x7f)
            return false;
    }
    return true;
}

static bool read_fields(const uint8_t *at, size_t left, struct zf_message_record *record)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];

    for (size_t i = 0; i < layout->field_count; i++) {
        uint8_t *member = (uint8_t *)record + layout->fields[i].offset;
        size_t length = layout->fields[i].size;

        if (!layout->fields[i].is_text) {
            if (left < length)
                return layout->fields[i].is_optional;
            copy_number(member, at, length);
        } else {
            if (!left || at[0] >= left || at[0] >= length || !is_printable(at + 1, at[0]))
                return false;
            memcpy(member, at + 1, at[0]);
            length = 1 + at[0];
        }
        at += length;
        left -= length;
    }
    return true;
}

bool zf_message_next(struct zf_message_reader *reader, struct zf_message_record *record)
{
    while (!reader->malformed && reader->left && reader->at[0] != ZF_MESSAGE_END) {
        const uint8_t *start = reader->at;

        reader->malformed = reader->left < ZF_RECORD_HEADER_SIZE ||
                            zf_load_be16(start + 1) > reader->left - ZF_RECORD_HEADER_SIZE;
        if (reader->malformed)
            break;

        size_t length = zf_load_be16(start + 1);
        reader->at += ZF_RECORD_HEADER_SIZE + length;
        reader->left -= ZF_RECORD_HEADER_SIZE + length;
        if (start[0] >= ZF_MESSAGE_TYPES)
            continue;
        memset(record, 0, sizeof(*record));
        record->type = start[0];
        reader->malformed = !read_fields(start + ZF_RECORD_HEADER_SIZE, length, record);
        return !reader->malformed;
    }
    return false;
}
