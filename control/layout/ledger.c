#include "control/layout/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/layout/vendor.h"
#include "dataplane/wire/header.h"

#define VALUE_MASK ((UINT64_C(1) << ZF_FIELD_WIDTH(ZF_LEDGER_ENTRY_Value)) - 1)

/* Of the entry for the Access Key that was last given out, so that none comes round again soon. */
#define LAST_KEY_SUBJECT 0

enum {
    COUNT_BITS = 16
};

const uint8_t zf_tenancy_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x1c, 0x94, 0x0e, 0x47, 0xb3,
                                                0x8a, 0x25, 0xd1, 0x6b, 0x3f, 0x70, 0xc9, 0x58};

bool zf_is_tenancy(const uint8_t bytes[ZF_TENANCY_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_tenancy_uuid);
}

uint64_t zf_ledger_name(const char *name)
{
    uint64_t hash = 0;

    for (; *name; name++)
        hash = zf_mix64(hash + (uint8_t)*name);
    return hash & VALUE_MASK;
}

const struct zf_ledger_entry *zf_ledger_find(const struct zf_ledger *ledger,
                                             struct zf_ledger_entry wanted)
{
    for (size_t i = 0; i < ledger->count; i++) {
        const struct zf_ledger_entry *entry = &ledger->entries[i];

        if (entry->kind == wanted.kind && entry->subject == wanted.subject &&
            (wanted.kind != ZF_LEDGER_REVOKED || entry->value == wanted.value))
            return entry;
    }
    return NULL;
}

bool zf_ledger_revokes(const struct zf_ledger *ledger, uint64_t serial, const char *region)
{
    return ledger->count &&
           zf_ledger_find(
               ledger, (struct zf_ledger_entry){ZF_LEDGER_REVOKED, serial, zf_ledger_name(region)});
}

bool zf_ledger_quarantines(const struct zf_ledger *ledger, uint64_t serial)
{
    return zf_ledger_find(ledger, (struct zf_ledger_entry){ZF_LEDGER_QUARANTINE, serial});
}

bool zf_ledger_put(struct zf_ledger *ledger, struct zf_ledger_entry entry)
{
    const struct zf_ledger_entry *known = zf_ledger_find(ledger, entry);

    if (known)
        ledger->entries[known - ledger->entries] = entry;
    else if (ledger->count + 1 < ZF_LEDGER_CAPACITY)
        *ZF_APPEND(ledger->entries, ledger->count) = entry;
    else
        return false;
    return true;
}

void zf_ledger_remove(struct zf_ledger *ledger, const struct zf_ledger_entry *entry)
{
    ledger->entries[entry - ledger->entries] = ledger->entries[--ledger->count];
}

void zf_ledger_release(struct zf_ledger *ledger)
{
    free(ledger->entries);
    *ledger = (struct zf_ledger){0};
}

/* 0 if it has none. */
static unsigned recorded_key(const struct zf_ledger *ledger, uint64_t subject)
{
    const struct zf_ledger_entry *entry =
        zf_ledger_find(ledger, (struct zf_ledger_entry){ZF_LEDGER_AKEY, subject});

    return entry ? entry->value % ZF_AKEY_COUNT : 0;
}

/* With the managers' own, 0. */
static uint64_t keys_in_use(const struct zf_partition_key *partitions, size_t count)
{
    uint64_t akeys = 1;

    for (size_t i = 0; i < count; i++)
        akeys |= UINT64_C(1) << partitions[i].akey;
    return akeys;
}

/* 0 if all are taken. */
static unsigned next_free_key(const struct zf_ledger *ledger, uint64_t taken)
{
    unsigned last = recorded_key(ledger, LAST_KEY_SUBJECT);

    for (unsigned i = 1; i <= ZF_AKEY_COUNT; i++)
        if (!(taken >> (last + i) % ZF_AKEY_COUNT & 1))
            return (last + i) % ZF_AKEY_COUNT;
    return 0;
}

void zf_ledger_assign_keys(const struct zf_ledger *ledger, struct zf_partition_key *partitions,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned akey = recorded_key(ledger, zf_ledger_name(partitions[i].name));

        if (!partitions[i].akey && !(keys_in_use(partitions, count) >> akey & 1))
            partitions[i].akey = akey;
    }
    for (size_t i = 0; i < count; i++)
        if (!partitions[i].akey)
            partitions[i].akey = next_free_key(ledger, keys_in_use(partitions, count));
}

void zf_ledger_record_keys(struct zf_ledger *ledger, const struct zf_partition_key *partitions,
                           size_t count)
{
    for (size_t i = ledger->count; i-- > 0;)
        if (ledger->entries[i].kind == ZF_LEDGER_AKEY &&
            ledger->entries[i].subject != LAST_KEY_SUBJECT)
            zf_ledger_remove(ledger, &ledger->entries[i]);
    for (size_t i = 0; i < count; i++)
        zf_ledger_put(ledger,
                      (struct zf_ledger_entry){ZF_LEDGER_AKEY, zf_ledger_name(partitions[i].name),
                                               partitions[i].akey});
}

bool zf_ledger_replace_key(struct zf_ledger *ledger, struct zf_partition_key *partitions,
                           size_t count, size_t which)
{
    unsigned akey = next_free_key(ledger, keys_in_use(partitions, count));

    if (!akey)
        return false;
    partitions[which].akey = akey;
    zf_ledger_record_keys(ledger, partitions, count);
    zf_ledger_put(ledger, (struct zf_ledger_entry){ZF_LEDGER_AKEY, LAST_KEY_SUBJECT, akey});
    return true;
}

static uint64_t head_value(const struct zf_ledger *ledger)
{
    uint64_t sum = ledger->generation;

    for (size_t i = 0; i < ledger->count; i++) {
        const struct zf_ledger_entry *entry = &ledger->entries[i];

        sum = zf_mix64(zf_mix64(sum + entry->subject) + (entry->value << 8 | entry->kind));
    }
    return (sum << COUNT_BITS | ledger->count) & VALUE_MASK;
}

static void encode_entry(uint8_t *bytes, struct zf_ledger_entry entry)
{
    zf_field_set(bytes, ZF_LEDGER_ENTRY_Subject, entry.subject);
    zf_field_set(bytes, ZF_LEDGER_ENTRY_Value, entry.value);
    zf_field_set(bytes, ZF_LEDGER_ENTRY_Kind, entry.kind);
}

static struct zf_ledger_entry decode_entry(const uint8_t *bytes)
{
    return (struct zf_ledger_entry){zf_field_get(bytes, ZF_LEDGER_ENTRY_Kind),
                                    zf_field_get(bytes, ZF_LEDGER_ENTRY_Subject),
                                    zf_field_get(bytes, ZF_LEDGER_ENTRY_Value)};
}

uint8_t *zf_ledger_encode(const struct zf_ledger *ledger, size_t *size)
{
    uint8_t *bytes = zf_alloc(ledger->count + 1, ZF_LEDGER_ENTRY_BYTES);

    encode_entry(bytes,
                 (struct zf_ledger_entry){ZF_LEDGER_HEAD, ledger->generation, head_value(ledger)});
    for (size_t i = 0; i < ledger->count; i++)
        encode_entry(bytes + (i + 1) * ZF_LEDGER_ENTRY_BYTES, ledger->entries[i]);
    *size = (ledger->count + 1) * ZF_LEDGER_ENTRY_BYTES;
    return bytes;
}

size_t zf_ledger_size(const uint8_t head[ZF_LEDGER_ENTRY_BYTES])
{
    struct zf_ledger_entry entry = decode_entry(head);
    size_t count = entry.value % (1U << COUNT_BITS) + 1;

    return entry.kind == ZF_LEDGER_HEAD && count <= ZF_LEDGER_CAPACITY
               ? count * ZF_LEDGER_ENTRY_BYTES
               : 0;
}

struct zf_ledger zf_ledger_decode(const uint8_t *bytes)
{
    struct zf_ledger_entry head = decode_entry(bytes);
    struct zf_ledger ledger = {head.subject};

    for (size_t at = ZF_LEDGER_ENTRY_BYTES; at < zf_ledger_size(bytes); at += ZF_LEDGER_ENTRY_BYTES)
        *ZF_APPEND(ledger.entries, ledger.count) = decode_entry(bytes + at);
    if (!zf_ledger_size(bytes) || head.value != head_value(&ledger))
        zf_ledger_release(&ledger);
    return ledger;
}
