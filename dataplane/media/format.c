#include "dataplane/media/format.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "dataplane/wire/header.h"

#define MAGIC "zfab media file\n"

/* Offsets in the file are multiples of this, so that it can be mapped with any size of page. */
#define ALIGNMENT (64 * ZF_KIB)
#define CATALOG_ROOM (4 * ZF_MIB)
#define CATALOG_ROOM_MAX ZF_GIB
#define OFFSET_MAX (UINT64_C(1) << 60)

enum {
    MAGIC_BYTES = sizeof(MAGIC) - 1,
    CHECKSUM_BYTES = 16,
    RECORD_HEAD_BYTES = 8,

    AT_VERSION = 16,
    AT_SIZE = 24,
    AT_DATA = 32,
    AT_CATALOG = 40,
    AT_CATALOG_ROOM = 48,
    AT_ID = 56,
    AT_CHECKSUM = ZF_MEDIA_HEADER_BYTES - CHECKSUM_BYTES,

    /* In a catalog, which starts with its checksum. */
    AT_GENERATION = 16,
    AT_LENGTH = 24,
};

static void checksum(uint8_t *sum, const uint8_t *bytes, size_t size)
{
    crypto_generichash(sum, CHECKSUM_BYTES, bytes, size, NULL, 0);
}

static bool has_checksum(const uint8_t *sum, const uint8_t *bytes, size_t size)
{
    uint8_t actual[CHECKSUM_BYTES];

    checksum(actual, bytes, size);
    return memcmp(actual, sum, sizeof(actual)) == 0;
}

struct zf_media_header zf_media_header_new(uint64_t size)
{
    struct zf_media_header header = {size, ALIGNMENT + ZF_CATALOG_COPIES * CATALOG_ROOM, ALIGNMENT,
                                     CATALOG_ROOM};

    zf_random_secret(header.id, sizeof(header.id));
    return header;
}

void zf_media_header_encode(const struct zf_media_header *header,
                            uint8_t bytes[ZF_MEDIA_HEADER_BYTES])
{
    memset(bytes, 0, ZF_MEDIA_HEADER_BYTES);
    memcpy(bytes, MAGIC, MAGIC_BYTES);
    zf_store32(bytes + AT_VERSION, ZF_MEDIA_VERSION);
    zf_store64(bytes + AT_SIZE, header->size);
    zf_store64(bytes + AT_DATA, header->data_at);
    zf_store64(bytes + AT_CATALOG, header->catalog_at);
    zf_store64(bytes + AT_CATALOG_ROOM, header->catalog_room);
    memcpy(bytes + AT_ID, header->id, sizeof(header->id));
    checksum(bytes + AT_CHECKSUM, bytes, AT_CHECKSUM);
}

static bool parts_fit(const struct zf_media_header *header)
{
    return header->size && (header->size | header->data_at | header->catalog_at) < OFFSET_MAX &&
           header->data_at % ALIGNMENT == 0 && header->catalog_at >= ZF_MEDIA_HEADER_BYTES &&
           header->catalog_room >= ZF_CATALOG_HEAD_BYTES &&
           header->catalog_room <= CATALOG_ROOM_MAX &&
           header->catalog_at + ZF_CATALOG_COPIES * header->catalog_room <= header->data_at;
}

/* Only the magic and the version keep their places for ever, so they come before the checksum. */
bool zf_media_header_decode(const uint8_t bytes[ZF_MEDIA_HEADER_BYTES],
                            struct zf_media_header *header, struct zf_error *error)
{
    uint32_t version = zf_load32(bytes + AT_VERSION);

    if (memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return zf_fail(error, "is not a zfab media file; name one that does not exist yet, and "
                              "zfab makes it");
    if (version > ZF_MEDIA_VERSION)
        return zf_fail(error,
                       "has format version %u, and this zfab knows only up to %d; use a newer zfab",
                       version, ZF_MEDIA_VERSION);
    *header =
        (struct zf_media_header){zf_load64(bytes + AT_SIZE), zf_load64(bytes + AT_DATA),
                                 zf_load64(bytes + AT_CATALOG), zf_load64(bytes + AT_CATALOG_ROOM)};
    memcpy(header->id, bytes + AT_ID, sizeof(header->id));
    return (version && has_checksum(bytes + AT_CHECKSUM, bytes, AT_CHECKSUM) &&
            parts_fit(header)) ||
           zf_fail(error, "has a damaged header; restore it from a copy");
}

const struct zf_catalog_record *zf_catalog_find(const struct zf_catalog *catalog, unsigned type)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->records[i].type == type)
            return &catalog->records[i];
    return NULL;
}

void zf_catalog_put(struct zf_catalog *catalog, enum zf_catalog_type type, void *bytes, size_t size)
{
    struct zf_catalog_record *record = (struct zf_catalog_record *)zf_catalog_find(catalog, type);

    if (!record)
        record = ZF_APPEND(catalog->records, catalog->count);
    free(record->bytes);
    *record = (struct zf_catalog_record){type, ZF_CATALOG_REQUIRED, size, bytes};
}

void zf_catalog_release(struct zf_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        free(catalog->records[i].bytes);
    free(catalog->records);
    *catalog = (struct zf_catalog){0};
}

static size_t record_span(size_t size)
{
    return RECORD_HEAD_BYTES + ZF_ROUND_UP(size, 8);
}

uint8_t *zf_catalog_encode(const struct zf_catalog *catalog, uint64_t generation, size_t *size)
{
    *size = ZF_CATALOG_HEAD_BYTES;
    for (size_t i = 0; i < catalog->count; i++)
        *size += record_span(catalog->records[i].size);

    uint8_t *bytes = zf_alloc(*size, 1);
    uint8_t *at = bytes + ZF_CATALOG_HEAD_BYTES;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct zf_catalog_record *record = &catalog->records[i];

        zf_store32(at, record->type | (uint32_t)record->flags << 16);
        zf_store32(at + 4, record->size);
        if (record->size)
            memcpy(at + RECORD_HEAD_BYTES, record->bytes, record->size);
        at += record_span(record->size);
    }
    zf_store64(bytes + AT_GENERATION, generation);
    zf_store32(bytes + AT_LENGTH, *size);
    checksum(bytes, bytes + CHECKSUM_BYTES, *size - CHECKSUM_BYTES);
    return bytes;
}

size_t zf_catalog_size(const uint8_t head[ZF_CATALOG_HEAD_BYTES])
{
    return zf_load32(head + AT_LENGTH);
}

uint64_t zf_catalog_generation(const uint8_t *bytes, size_t size)
{
    return size >= ZF_CATALOG_HEAD_BYTES &&
                   has_checksum(bytes, bytes + CHECKSUM_BYTES, size - CHECKSUM_BYTES)
               ? zf_load64(bytes + AT_GENERATION)
               : 0;
}

bool zf_catalog_decode(const uint8_t *bytes, size_t size, struct zf_catalog *catalog,
                       struct zf_error *error)
{
    for (size_t at = ZF_CATALOG_HEAD_BYTES; at < size;) {
        if (size - at < RECORD_HEAD_BYTES || record_span(zf_load32(bytes + at + 4)) > size - at)
            return zf_fail(error, "has a damaged catalog; restore it from a copy");

        uint32_t kind = zf_load32(bytes + at);
        struct zf_catalog_record record = {kind & UINT16_MAX, kind >> 16,
                                           zf_load32(bytes + at + 4)};
        if (record.type > ZF_CATALOG_LAST_KNOWN && record.flags & ZF_CATALOG_REQUIRED)
            return zf_fail(error,
                           "needs a record of type %u, which this version of zfab does not know; "
                           "use a newer zfab",
                           record.type);
        record.bytes = record.size ? zf_copy(bytes + at + RECORD_HEAD_BYTES, record.size) : NULL;
        *ZF_APPEND(catalog->records, catalog->count) = record;
        at += record_span(record.size);
    }
    return true;
}
