/* Tells the audit log when a bridge really gains or loses a region: by its own directory. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "control/layout/directory.h"
#include "control/node/fabric_private.h"
#include "control/node/witness.h"
#include "control/space/map.h"

/* In a minute. Whoever keeps rewriting a directory must not fill the disk. */
#define CHANGES_UNFOLDED (2 * ZF_DIRECTORY_MAX_ENTRIES)
#define RECENT_TIME (60 * ZF_SECOND)

struct table {
    uint64_t address;
    size_t count;
};

static struct table table_of(struct zf_space *space)
{
    uint8_t head[ZF_DIRECTORY_BYTES];

    if (zf_space_read(space, ZF_AT_DIRECTORY, head, sizeof(head)) != ZF_REASON_NO_ERROR)
        return (struct table){0};

    uint64_t count = zf_field_get(head, ZF_DIRECTORY_Count);
    uint64_t capacity = zf_field_get(head, ZF_DIRECTORY_Capacity);
    return (struct table){zf_pointer_get(head, ZF_DIRECTORY_TablePTR), ZF_MIN(count, capacity)};
}

static void report(struct zf_resident *bridge, const struct zf_directory_entry *entry, bool gained)
{
    struct zf_listed_regions *listed = &bridge->listed;
    const struct zf_fabric *fabric = bridge->fabric;

    if (!entry->name[0])
        return;
    if (fabric->now - listed->changed_at > RECENT_TIME)
        listed->recent_changes = 0;
    listed->changed_at = fabric->now;
    zf_audit(&(struct zf_audit_entry){gained ? ZF_AUDIT_GRANT : ZF_AUDIT_REVOCATION, "mapping",
                                      fabric->topology->components[bridge->index].name,
                                      entry->memory, entry->name,
                                      .folds = ++listed->recent_changes > CHANGES_UNFOLDED},
             "the bridge %s the region, for %s", gained ? "now maps" : "no longer maps",
             entry->writable ? "reading and writing" : "reading");
}

static void review_slot(struct zf_resident *bridge, struct table table, size_t slot)
{
    struct zf_directory_entry *known = &bridge->listed.slots[slot], found = {0};
    uint8_t bytes[ZF_REGION_ENTRY_BYTES];

    if (slot < table.count &&
        zf_space_read(bridge->hosted.space, table.address + slot * sizeof(bytes), bytes,
                      sizeof(bytes)) == ZF_REASON_NO_ERROR)
        zf_directory_entry_decode(bytes, &found);
    if (strcmp(known->name, found.name) == 0 && strcmp(known->memory, found.memory) == 0 &&
        known->writable == found.writable)
        return;
    report(bridge, known, false);
    report(bridge, &found, true);
    *known = found;
}

void zf_witness_regions(struct zf_resident *bridge)
{
    struct zf_listed_regions *listed = &bridge->listed;

    if (!bridge->hosted.bridge)
        return;

    struct table table = table_of(bridge->hosted.space);
    while (listed->count < table.count)
        *ZF_APPEND(listed->slots, listed->count) = (struct zf_directory_entry){0};
    for (size_t slot = 0; slot < listed->count; slot++)
        review_slot(bridge, table, slot);
}

void zf_witness_regions_written(struct zf_resident *bridge, uint64_t address, size_t size)
{
    if (!bridge->hosted.bridge)
        return;
    if (address < ZF_AT_DIRECTORY + ZF_DIRECTORY_BYTES && address + size > ZF_AT_DIRECTORY) {
        zf_witness_regions(bridge);
        return;
    }
    if (!bridge->listed.count)
        return;

    struct table table = table_of(bridge->hosted.space);
    for (size_t slot = (address - ZF_MIN(address, table.address)) / ZF_REGION_ENTRY_BYTES;
         slot < bridge->listed.count &&
         table.address + slot * ZF_REGION_ENTRY_BYTES < address + size;
         slot++)
        review_slot(bridge, table, slot);
}
