#include "dataplane/wire/merge.h"

#include "base/macros.h"

#define FIELD(member, title, ...)                                       \
    {                                                                   \
#member, title, sizeof(((struct zf_merge_message *)0)->member), \
            offsetof(struct zf_merge_message, member), __VA_ARGS__      \
    }

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");

static const uint8_t magic[ZF_MERGE_MAGIC_SIZE] = {'Z', 'F', 'M', 'G'};

const struct zf_merge_field zf_merge_fields[ZF_MERGE_FIELD_COUNT] = {
    FIELD(version, "Version", NULL),
    FIELD(type, "Type", zf_merge_type_name),
    FIELD(reason, "Reason", zf_merge_reason_name),
    FIELD(from_local, "From a local manager", NULL),
    FIELD(mgr_uuid, "Sender's MGR-UUID", NULL),
    FIELD(serial, "Serial number of the local manager's bridge", NULL),
    FIELD(life, "Sender's life", NULL),
    FIELD(number, "Number", NULL),
    FIELD(echo_life, "Life that it answers", NULL),
    FIELD(echo_number, "Number that it answers", NULL),
    FIELD(roster, "Digest of the members", NULL),
    FIELD(revision, "Revision", NULL),
    FIELD(cid_count, "CIDs", NULL),
};

size_t zf_merge_encode(uint8_t out[ZF_PAYLOAD_MAX], const struct zf_merge_message *message)
{
    size_t at = sizeof(magic);

    memcpy(out, magic, sizeof(magic));
    for (size_t i = 0; i < ZF_MERGE_FIELD_COUNT; at += zf_merge_fields[i++].size)
        memcpy(out + at, (const uint8_t *)message + zf_merge_fields[i].offset,
               zf_merge_fields[i].size);
    memcpy(out + at, message->cids, message->cid_count * sizeof(*message->cids));
    return at + message->cid_count * sizeof(*message->cids);
}

bool zf_merge_decode(const uint8_t *bytes, size_t size, struct zf_merge_message *message)
{
    size_t at = sizeof(magic);

    if (size < at || memcmp(bytes, magic, at) != 0)
        return false;
    *message = (struct zf_merge_message){0};
    for (size_t i = 0; i < ZF_MERGE_FIELD_COUNT; at += zf_merge_fields[i++].size) {
        if (size - at < zf_merge_fields[i].size)
            return false;
        memcpy((uint8_t *)message + zf_merge_fields[i].offset, bytes + at, zf_merge_fields[i].size);
    }
    if (message->cid_count > ZF_MIN((size - at) / sizeof(*message->cids), ZF_COUNT(message->cids)))
        return false;
    memcpy(message->cids, bytes + at, message->cid_count * sizeof(*message->cids));
    for (uint32_t i = 0; i < message->cid_count; i++)
        if (message->cids[i] >= ZF_CID_COUNT)
            return false;
    return true;
}

const char *zf_merge_type_name(unsigned type)
{
    static const char *const names[] = {
        [ZF_MERGE_HELLO] = "hello",   [ZF_MERGE_REQUEST] = "request", [ZF_MERGE_OFFER] = "offer",
        [ZF_MERGE_JOINED] = "joined", [ZF_MERGE_REFUSE] = "refuse",
    };

    return type < ZF_COUNT(names) ? names[type] : NULL;
}

const char *zf_merge_reason_name(unsigned reason)
{
    static const char *const names[] = {
        [ZF_MERGE_UNKNOWN_ENCLOSURE] = "unknown-enclosure",
        [ZF_MERGE_NOT_ADMITTED] = "not-admitted",
        [ZF_MERGE_WRONG_LOCAL_UUID] = "wrong-local-uuid",
        [ZF_MERGE_WRONG_FABRIC_UUID] = "wrong-fabric-uuid",
        [ZF_MERGE_OTHER_MEMBERS] = "other-members",
        [ZF_MERGE_TWO_LOCALS] = "two-locals",
        [ZF_MERGE_OTHER_VERSION] = "other-version",
        [ZF_MERGE_NO_CIDS] = "no-cids",
        [ZF_MERGE_HIDDEN_IN_THE_WAY] = "hidden-in-the-way",
    };

    return reason < ZF_COUNT(names) ? names[reason] : NULL;
}
