/*
 * What operators have decided since the file was read. The manager keeps copies in the table of the
 * Tenancy structure, where its successor and `verify` find them; components attach no meaning to
 * it.
 *
 * Entry 0 is the head. Its Subject is the generation, and its Value the number of entries that
 * follow, under a checksum of them, so that a copy which was only half written is passed over.
 */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/values.h"

#define ZF_LEDGER_CAPACITY 4096 /* entries, with the head */

/* On interface 0: a manager has written to the component's Tenancy structure since its reset. */
#define ZF_IFACE_HOLDS_TENANCY ZF_IFACE_ICAP2Control_SWMgmtI1

extern const uint8_t zf_tenancy_uuid[ZF_UUID_BYTES];

/* Whether the structure that starts with these bytes is a Tenancy structure. */
bool zf_is_tenancy(const uint8_t bytes[ZF_TENANCY_BYTES]);

enum zf_ledger_kind {
    ZF_LEDGER_HEAD = 1,
    ZF_LEDGER_AKEY,       /* a partition's name, and its Access Key */
    ZF_LEDGER_REVOKED,    /* a component's serial number in the file, and a region's name */
    ZF_LEDGER_QUARANTINE, /* a component's serial number in the file, and 0 */
};

struct zf_ledger_entry {
    enum zf_ledger_kind kind;
    uint64_t subject;
    uint64_t value;
};

/* Zeroed, it is empty. Of two, the one with the higher generation holds. */
struct zf_ledger {
    uint64_t generation;
    struct zf_ledger_entry *entries;
    size_t count;
};

/* How a name stands in an entry. */
uint64_t zf_ledger_name(const char *name);

/* NULL if there is none. Only for ZF_LEDGER_REVOKED does the value have to match too. */
const struct zf_ledger_entry *zf_ledger_find(const struct zf_ledger *ledger,
                                             struct zf_ledger_entry wanted);
bool zf_ledger_revokes(const struct zf_ledger *ledger, uint64_t serial, const char *region);
bool zf_ledger_quarantines(const struct zf_ledger *ledger, uint64_t serial);

/* Adds an entry, or replaces the one that zf_ledger_find() gives. False if the ledger is full. */
bool zf_ledger_put(struct zf_ledger *ledger, struct zf_ledger_entry entry);

/* The last entry takes its place. */
void zf_ledger_remove(struct zf_ledger *ledger, const struct zf_ledger_entry *entry);
void zf_ledger_release(struct zf_ledger *ledger);

struct zf_partition_key {
    const char *name;
    uint8_t akey;
};

/* Gives a key to each that has none pinned: the ledger's, or else the next that is free. */
void zf_ledger_assign_keys(const struct zf_ledger *ledger, struct zf_partition_key *partitions,
                           size_t count);

/* Has it hold the keys of just these partitions. */
void zf_ledger_record_keys(struct zf_ledger *ledger, const struct zf_partition_key *partitions,
                           size_t count);

/* Gives one of them another key, and records them all. False if none is free. */
bool zf_ledger_replace_key(struct zf_ledger *ledger, struct zf_partition_key *partitions,
                           size_t count, size_t which);

/* Release the bytes with free(). */
uint8_t *zf_ledger_encode(const struct zf_ledger *ledger, size_t *size);

/* The bytes of the whole ledger that starts with this entry, or 0 if it is no head. */
size_t zf_ledger_size(const uint8_t head[ZF_LEDGER_ENTRY_BYTES]);

/* Takes as many bytes as zf_ledger_size() says. Gives an empty ledger if the checksum is wrong. */
struct zf_ledger zf_ledger_decode(const uint8_t *bytes);
