#include "control/layout/banks.h"

#include <stdlib.h>
#include <string.h>

#include "base/no_memory.h"

const uint8_t zf_banks_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x16, 0x2f, 0x84, 0x4b, 0x5a,
                                              0x91, 0xc7, 0x38, 0x0d, 0xe6, 0x7b, 0xa2, 0x44};

bool zf_is_requester_banks(const uint8_t bytes[ZF_REQUESTER_BANKS_BYTES])
{
    const uint8_t *uuid = bytes + ZF_FIELD_BYTE(ZF_REQUESTER_BANKS_ProjectLayoutUUID);

    return zf_field_get(bytes, ZF_HEADER_Type) == ZF_REQUESTER_BANKS_TYPE &&
           memcmp(uuid, zf_banks_uuid, ZF_UUID_BYTES) == 0;
}

static void decode(const uint8_t *bank, struct zf_directory_entry *entry)
{
    *entry = (struct zf_directory_entry){
        .address = zf_field_get(bank, ZF_REQUESTER_BANK_Address),
        .size = zf_field_get(bank, ZF_REQUESTER_BANK_Length),
        .writable = zf_field_get(bank, ZF_REQUESTER_BANK_Writable),
        .persistent = zf_field_get(bank, ZF_REQUESTER_BANK_Persistent),
        .protocol = zf_field_get(bank, ZF_REQUESTER_BANK_Protocol),
    };
    memcpy(entry->name, bank + ZF_FIELD_BYTE(ZF_REQUESTER_BANK_Name), ZF_DIRECTORY_NAME_BYTES);
    memcpy(entry->memory, bank + ZF_FIELD_BYTE(ZF_REQUESTER_BANK_Memory), ZF_DIRECTORY_NAME_BYTES);
}

bool zf_banks_list(const struct zf_control_reader *reader, const uint8_t *structure,
                   struct zf_directory_entry **entries, size_t *count, struct zf_error *error)
{
    uint64_t table = zf_pointer_get(structure, ZF_REQUESTER_BANKS_BankPTR);
    size_t total = ZF_MIN(zf_field_get(structure, ZF_REQUESTER_BANKS_Count),
                          zf_field_get(structure, ZF_REQUESTER_BANKS_Capacity));
    uint8_t chunk[ZF_READER_MAX_BYTES / ZF_REQUESTER_BANK_BYTES][ZF_REQUESTER_BANK_BYTES];
    struct zf_directory_entry *all = reallocarray(*entries, *count + total + 1, sizeof(*all));

    if (!all)
        return zf_fail_no_memory(error);
    *entries = all;
    for (size_t done = 0, batch; done < total; done += batch) {
        batch = ZF_MIN(total - done, ZF_COUNT(chunk));
        if (!reader->read(reader->context, table + done * sizeof(*chunk), chunk,
                          batch * sizeof(*chunk), error))
            return false;
        for (size_t i = 0; i < batch; i++) {
            decode(chunk[i], &all[*count]);
            *count += all[*count].protocol != ZF_PROTOCOL_CORE64 && all[*count].name[0];
        }
    }
    return true;
}
