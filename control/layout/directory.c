#include "control/layout/directory.h"

#include <stdlib.h>
#include <string.h>

#include "base/no_memory.h"
#include "control/layout/banks.h"
#include "control/layout/vendor.h"

const uint8_t zf_directory_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x10, 0x3c, 0x5e, 0x4d, 0x27,
                                                  0x9b, 0x41, 0x6f, 0x0d, 0xe8, 0x52, 0xc7, 0x93};

bool zf_is_directory(const uint8_t bytes[ZF_DIRECTORY_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_directory_uuid);
}

#define LEASE_STATE ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_REGION_ENTRY_Memory) + 8, 8)
#define LEASE_TIME ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_REGION_ENTRY_Memory) + 16, 48)
#define LEASE_HOLDER ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_REGION_ENTRY_Memory) + 64, 64)
#define LEASE_ID ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_REGION_ENTRY_Memory) + 128, 64)

static void encode_pooling(const struct zf_directory_entry *entry, uint8_t *bytes)
{
    zf_field_set(bytes, ZF_REGION_ENTRY_Way, entry->stripes.way);
    zf_field_set(bytes, ZF_REGION_ENTRY_LastWay, zf_stripes_ways(&entry->stripes) - 1);
    zf_field_set(bytes, ZF_REGION_ENTRY_StripeSz, zf_stripes_shift(&entry->stripes));
    zf_field_set(bytes, ZF_REGION_ENTRY_Leased, entry->leased);
    if (entry->lease.state == ZF_LEASE_FREE)
        return;
    memset(bytes + ZF_FIELD_BYTE(ZF_REGION_ENTRY_Memory), 0, ZF_DIRECTORY_NAME_BYTES);
    zf_field_set(bytes, LEASE_STATE, entry->lease.state);
    zf_field_set(bytes, LEASE_TIME, entry->lease.time);
    zf_field_set(bytes, LEASE_HOLDER, entry->lease.holder);
    zf_field_set(bytes, LEASE_ID, entry->lease.id);
}

/* A lease in a state that is not known here can only be ended. */
static void decode_pooling(const uint8_t *bytes, struct zf_directory_entry *entry)
{
    uint32_t last_way = zf_field_get(bytes, ZF_REGION_ENTRY_LastWay);
    uint64_t state = zf_field_get(bytes, LEASE_STATE);

    entry->leased = zf_field_get(bytes, ZF_REGION_ENTRY_Leased);
    if (last_way)
        entry->stripes =
            (struct zf_stripes){zf_field_get(bytes, ZF_REGION_ENTRY_Way), last_way + 1,
                                UINT64_C(1) << zf_field_get(bytes, ZF_REGION_ENTRY_StripeSz)};
    if (!bytes[ZF_FIELD_BYTE(ZF_REGION_ENTRY_Memory)] && state)
        entry->lease = (struct zf_lease_record){
            state < ZF_LEASE_STATES ? state : ZF_LEASE_ENDING, zf_field_get(bytes, LEASE_TIME),
            zf_field_get(bytes, LEASE_HOLDER), zf_field_get(bytes, LEASE_ID)};
}

void zf_directory_entry_encode(const struct zf_directory_entry *entry,
                               uint8_t bytes[ZF_REGION_ENTRY_BYTES])
{
    memset(bytes, 0, ZF_REGION_ENTRY_BYTES);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_REGION_ENTRY_Name), entry->name,
           strnlen(entry->name, ZF_DIRECTORY_NAME_BYTES));
    memcpy(bytes + ZF_FIELD_BYTE(ZF_REGION_ENTRY_Memory), entry->memory,
           strnlen(entry->memory, ZF_DIRECTORY_NAME_BYTES));
    zf_field_set(bytes, ZF_REGION_ENTRY_Address, entry->address);
    zf_field_set(bytes, ZF_REGION_ENTRY_Length, entry->size);
    zf_field_set(bytes, ZF_REGION_ENTRY_Writable, entry->writable);
    zf_field_set(bytes, ZF_REGION_ENTRY_Presented, entry->presented);
    zf_field_set(bytes, ZF_REGION_ENTRY_Persistent, entry->persistent);
    zf_field_set(bytes, ZF_REGION_ENTRY_Protocol, entry->protocol);
    zf_field_set(bytes, ZF_REGION_ENTRY_PageSz, entry->page_shift);
    zf_field_set(bytes, ZF_REGION_ENTRY_FirstPTE, entry->first_pte);
    zf_field_set(bytes, ZF_REGION_ENTRY_MediaOffset, entry->media_offset);
    encode_pooling(entry, bytes);
}

void zf_directory_entry_decode(const uint8_t bytes[ZF_REGION_ENTRY_BYTES],
                               struct zf_directory_entry *entry)
{
    *entry = (struct zf_directory_entry){
        .address = zf_field_get(bytes, ZF_REGION_ENTRY_Address),
        .size = zf_field_get(bytes, ZF_REGION_ENTRY_Length),
        .writable = zf_field_get(bytes, ZF_REGION_ENTRY_Writable),
        .presented = zf_field_get(bytes, ZF_REGION_ENTRY_Presented),
        .persistent = zf_field_get(bytes, ZF_REGION_ENTRY_Persistent),
        .protocol = zf_field_get(bytes, ZF_REGION_ENTRY_Protocol),
        .page_shift = zf_field_get(bytes, ZF_REGION_ENTRY_PageSz),
        .first_pte = zf_field_get(bytes, ZF_REGION_ENTRY_FirstPTE),
        .media_offset = zf_field_get(bytes, ZF_REGION_ENTRY_MediaOffset),
    };
    memcpy(entry->name, bytes + ZF_FIELD_BYTE(ZF_REGION_ENTRY_Name), ZF_DIRECTORY_NAME_BYTES);
    memcpy(entry->memory, bytes + ZF_FIELD_BYTE(ZF_REGION_ENTRY_Memory), ZF_DIRECTORY_NAME_BYTES);
    decode_pooling(bytes, entry);
}

_Static_assert(ZF_REQUESTER_BANKS_BYTES <= ZF_DIRECTORY_BYTES, "one read tells which it is");

/* `banks` is left as it is where there are none. */
static bool find_structures(const struct zf_control_reader *reader,
                            uint8_t directory[ZF_DIRECTORY_BYTES],
                            uint8_t banks[ZF_REQUESTER_BANKS_BYTES], struct zf_error *error)
{
    uint8_t core[ZF_CORE_BYTES], bytes[ZF_DIRECTORY_BYTES];
    bool found = false;

    if (!reader->read(reader->context, 0, core, sizeof(core), error))
        return false;
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++) {
        uint64_t address = zf_pointer_get(core, zf_core_free_pointers[i]);

        if (!address || (found && zf_core_free_pointers[i] != ZF_BANKS_POINTER))
            continue;
        if (!reader->read(reader->context, address, bytes, sizeof(bytes), error))
            return false;
        if (zf_is_requester_banks(bytes))
            memcpy(banks, bytes, ZF_REQUESTER_BANKS_BYTES);
        if (!found && (found = zf_is_directory(bytes)))
            memcpy(directory, bytes, sizeof(bytes));
    }
    return found ||
           zf_fail(error,
                   "it has no directory of regions; only zfab's bridges and memories have one");
}

/* Appends the named ones among the directory's entries. */
static bool read_entries(const struct zf_control_reader *reader, const uint8_t *directory,
                         struct zf_directory_entry **entries, size_t *count, struct zf_error *error)
{
    uint64_t table = zf_pointer_get(directory, ZF_DIRECTORY_TablePTR);
    size_t total = zf_field_get(directory, ZF_DIRECTORY_Count);
    size_t stride = zf_field_get(directory, ZF_DIRECTORY_EntrySize);
    uint8_t chunk[ZF_READER_MAX_BYTES];

    if (total > zf_field_get(directory, ZF_DIRECTORY_Capacity) || stride < ZF_REGION_ENTRY_BYTES ||
        stride > sizeof(chunk))
        return zf_fail(error,
                       "its directory of regions claims %zu entries of %zu bytes, which "
                       "it cannot hold",
                       total, stride);
    if (total && !(*entries = calloc(total, sizeof(**entries))))
        return zf_fail_no_memory(error);
    for (size_t done = 0, batch; done < total; done += batch) {
        batch = ZF_MIN(total - done, sizeof(chunk) / stride);
        if (!reader->read(reader->context, table + done * stride, chunk, batch * stride, error))
            return false;
        for (const uint8_t *entry = chunk; entry < chunk + batch * stride; entry += stride)
            if (entry[ZF_FIELD_BYTE(ZF_REGION_ENTRY_Name)])
                zf_directory_entry_decode(entry, &(*entries)[(*count)++]);
    }
    return true;
}

bool zf_directory_read(const struct zf_control_reader *reader, struct zf_directory_entry **entries,
                       size_t *count, struct zf_error *error)
{
    uint8_t directory[ZF_DIRECTORY_BYTES], banks[ZF_REQUESTER_BANKS_BYTES] = {0};

    *entries = NULL;
    *count = 0;
    if (find_structures(reader, directory, banks, error) &&
        read_entries(reader, directory, entries, count, error) &&
        (!zf_is_requester_banks(banks) || zf_banks_list(reader, banks, entries, count, error)))
        return true;
    free(*entries);
    *entries = NULL;
    *count = 0;
    return false;
}
