#include "control/space/media.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/space/private.h"
#include "dataplane/endpoint/memory.h"

enum {
    POISON_GRANULARITY_64B = 3,
    RECORD_HEAD_BYTES = 8, /* the size of an entry, and their count */
};

struct state {
    uint8_t media[ZF_MEDIA_BYTES];
    uint32_t read_latency;
    uint32_t write_latency;
};

static const uint8_t layout_uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x06, 0x58, 0xe1, 0x4c, 0x93,
                                                   0xa7, 0x0b, 0x3d, 0x72, 0xc9, 0x4e, 0x15, 0x8f};

static struct zf_disk *disk_of(const struct zf_space *space)
{
    return space->config.memory ? zf_memory_disk(space->config.memory) : NULL;
}

static size_t stored_count(const struct zf_catalog_record *record)
{
    return record && record->size >= RECORD_HEAD_BYTES ? zf_load32(record->bytes + 4) : 0;
}

/* An earlier release's entries may be shorter. */
static void load_stored(const struct zf_catalog_record *record, size_t slot,
                        uint8_t entry[ZF_REGION_ENTRY_BYTES])
{
    size_t size = zf_load32(record->bytes);

    memset(entry, 0, ZF_REGION_ENTRY_BYTES);
    memcpy(entry, record->bytes + RECORD_HEAD_BYTES + slot * size, size);
}

static bool check_stored(const struct zf_catalog_record *record, struct zf_error *error)
{
    size_t count = stored_count(record);

    if (!count)
        return true;
    if (zf_load32(record->bytes) > ZF_REGION_ENTRY_BYTES || count > ZF_DIRECTORY_MAX_ENTRIES)
        return zf_fail(error, "lists its regions as only a later version of zfab can; use that");
    return record->size == RECORD_HEAD_BYTES + count * zf_load32(record->bytes) ||
           zf_fail(error, "has a damaged catalog; restore it from a copy");
}

bool zf_stored_regions_decode(const struct zf_catalog_record *record,
                              struct zf_directory_entry **entries, size_t *count,
                              struct zf_error *error)
{
    uint8_t entry[ZF_REGION_ENTRY_BYTES];

    if (!check_stored(record, error))
        return false;
    *count = stored_count(record);
    *entries = zf_alloc(*count, sizeof(**entries));
    for (size_t slot = 0; slot < *count; slot++) {
        load_stored(record, slot, entry);
        zf_directory_entry_decode(entry, &(*entries)[slot]);
    }
    return true;
}

static void restore_regions(struct zf_space *space, const struct zf_catalog_record *record)
{
    uint8_t entry[ZF_REGION_ENTRY_BYTES];
    struct zf_error error;

    if (!check_stored(record, &error))
        return;
    zf_field_set(space->directory, ZF_DIRECTORY_Count, stored_count(record));
    for (size_t slot = 0; slot < stored_count(record); slot++) {
        load_stored(record, slot, entry);
        zf_store_write(&space->tables, ZF_AT_REGIONS + slot * sizeof(entry), entry, sizeof(entry),
                       0);
    }
}

static size_t listed_count(const struct zf_space *space)
{
    return ZF_MIN(zf_field_get(space->directory, ZF_DIRECTORY_Count),
                  (uint64_t)ZF_DIRECTORY_MAX_ENTRIES);
}

/* A manager writes every entry again whenever it brings the memory up, and most are the same. */
static bool are_stored(const struct zf_space *space, const struct zf_catalog_record *record,
                       struct zf_rows slots)
{
    uint8_t listed[ZF_REGION_ENTRY_BYTES], stored[ZF_REGION_ENTRY_BYTES];
    size_t count = listed_count(space);
    struct zf_error error;

    if (count != stored_count(record) || !check_stored(record, &error))
        return false;
    for (size_t slot = slots.first; slot < ZF_MIN(slots.end, count); slot++) {
        zf_space_load(space, ZF_AT_REGIONS + slot * sizeof(listed), listed, sizeof(listed));
        load_stored(record, slot, stored);
        if (memcmp(listed, stored, sizeof(listed)) != 0)
            return false;
    }
    return true;
}

void zf_space_store_regions(struct zf_space *space, struct zf_rows slots)
{
    struct zf_disk *disk = disk_of(space);

    if (!disk || are_stored(space, zf_disk_regions(disk), slots))
        return;

    size_t size = listed_count(space) * ZF_REGION_ENTRY_BYTES;
    uint8_t *record = zf_alloc(RECORD_HEAD_BYTES + size, 1);
    zf_store32(record, ZF_REGION_ENTRY_BYTES);
    zf_store32(record + 4, listed_count(space));
    zf_space_load(space, ZF_AT_REGIONS, record + RECORD_HEAD_BYTES, size);
    zf_disk_put_regions(disk, record, RECORD_HEAD_BYTES + size);
}

void zf_space_regions_changed(struct zf_space *space, const struct zf_change *change)
{
    zf_space_store_regions(space, zf_rows_touched(change, ZF_REGION_ENTRY_BYTES));
}

void zf_space_cut_region(struct zf_space *space, size_t slot, uint64_t size)
{
    uint8_t entry[ZF_REGION_ENTRY_BYTES];
    uint64_t address = ZF_AT_REGIONS + slot * sizeof(entry);

    zf_space_load(space, address, entry, sizeof(entry));
    zf_memory_erase_part(space->config.memory,
                         zf_field_get(entry, ZF_REGION_ENTRY_MediaOffset) + size,
                         zf_field_get(entry, ZF_REGION_ENTRY_Length) - size);
    zf_field_set(entry, ZF_REGION_ENTRY_Length, size);
    if (!size)
        memset(entry, 0, sizeof(entry));
    zf_store_write(&space->tables, address, entry, sizeof(entry), 0);
    zf_space_store_regions(space, (struct zf_rows){slot, slot + 1});
}

static void media_changed(struct zf_space *space, ZF_UNUSED const struct zf_change *change)
{
    const struct state *state = space->features[ZF_FEATURE_MEDIA];

    zf_memory_set_latencies(space->config.memory, zf_field_get(state->media, ZF_MEDIA_ReadLatency),
                            zf_field_get(state->media, ZF_MEDIA_WriteLatency));
}

static void default_latencies(struct zf_space *space, struct state *state)
{
    zf_field_set(state->media, ZF_MEDIA_ReadLatency, state->read_latency);
    zf_field_set(state->media, ZF_MEDIA_WriteLatency, state->write_latency);
    media_changed(space, NULL);
}

void zf_space_set_latencies(struct zf_space *space, uint32_t read, uint32_t write)
{
    struct state *state = space->features[ZF_FEATURE_MEDIA];

    if (!state || (state->read_latency == read && state->write_latency == write))
        return;
    state->read_latency = read;
    state->write_latency = write;
    default_latencies(space, state);
}

void zf_space_collect_media(struct zf_space *space)
{
    uint8_t *media = ((struct state *)space->features[ZF_FEATURE_MEDIA])->media;

    zf_field_set(media, ZF_MEDIA_PoisonedLines, zf_memory_poisoned_lines(space->config.memory));
    if (!disk_of(space))
        return;

    struct zf_disk_status status = zf_disk_status(disk_of(space));
    zf_field_set(media, ZF_MEDIA_MediaStatus_Full, status.full);
    zf_field_set(media, ZF_MEDIA_MediaStatus_Failed, status.failed);
    zf_field_set(media, ZF_MEDIA_Syncs, status.syncs);
}

void zf_space_collect_directory(struct zf_space *space)
{
    if (!disk_of(space))
        return;
    zf_field_set(space->directory, ZF_DIRECTORY_Stored, 1);
    zf_field_set(space->directory, ZF_DIRECTORY_Storing, !zf_disk_has_stored(disk_of(space)));
}

bool zf_space_read_media(struct zf_space *space, uint8_t registers[ZF_MEDIA_BYTES])
{
    if (space->config.memory)
        zf_space_get(space, ZF_AT_MEDIA, registers, ZF_MEDIA_BYTES);
    return space->config.memory;
}

static bool present(const struct zf_space *space)
{
    return space->config.memory;
}

static void reset(struct zf_space *space, void *state)
{
    uint8_t *media = ((struct state *)state)->media;

    zf_field_set(space->core, ZF_CORE_CAP2_PoisonGranSup, POISON_GRANULARITY_64B);
    zf_structure_start(media, ZF_LAYOUT_MEDIA);
    zf_field_set(media, ZF_MEDIA_MediaCAP1_Persistent, disk_of(space) != NULL);
    zf_field_set(media, ZF_MEDIA_Capacity, space->config.max_data);
    zf_field_set(media, ZF_MEDIA_PoisonLine, ZF_POISON_LINE);
    memcpy(media + ZF_FIELD_BYTE(ZF_MEDIA_ProjectLayoutUUID), layout_uuid, sizeof(layout_uuid));
    default_latencies(space, state);
    if (disk_of(space))
        restore_regions(space, zf_disk_regions(disk_of(space)));
}

static const struct zf_area_type areas[] = {
    ZF_HUNG_STRUCTURE("Media", ZF_SPACE_MEMORY, MEDIA, struct state, media, media_changed),
};

const struct zf_feature zf_feature_media = {
    .present = present,
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
