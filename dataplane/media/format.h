/*
 * The bytes of a media file: a header that never changes, two copies of a catalog, and the media.
 * docs/persistence.md gives the layout, and the rules by which later releases may extend it.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum {
    ZF_MEDIA_VERSION = 1,
    ZF_MEDIA_HEADER_BYTES = 4096,
    ZF_CATALOG_HEAD_BYTES = 32,
    ZF_CATALOG_COPIES = 2,
};

struct zf_media_header {
    uint64_t size; /* of the media */
    uint64_t data_at;
    uint64_t catalog_at; /* the second copy lies `catalog_room` further */
    uint64_t catalog_room;
    uint8_t id[16];
};

struct zf_media_header zf_media_header_new(uint64_t size);
void zf_media_header_encode(const struct zf_media_header *header,
                            uint8_t bytes[ZF_MEDIA_HEADER_BYTES]);

/* An error here and below continues a sentence whose subject is the file. */
bool zf_media_header_decode(const uint8_t bytes[ZF_MEDIA_HEADER_BYTES],
                            struct zf_media_header *header, struct zf_error *error);

enum zf_catalog_type {
    ZF_CATALOG_REGIONS = 1, /* the size of an entry and their count, 32 bits each; the entries */
    ZF_CATALOG_POISON = 2,  /* an offset and a length, 64 bits each, for each run */
    ZF_CATALOG_LAST_KNOWN = ZF_CATALOG_POISON,
};

/* A release that does not know the record's type must refuse the file. Otherwise it keeps it. */
#define ZF_CATALOG_REQUIRED 1

struct zf_catalog_record {
    uint16_t type;
    uint16_t flags;
    uint32_t size;
    uint8_t *bytes;
};

/* Zeroed, it is empty. */
struct zf_catalog {
    struct zf_catalog_record *records;
    size_t count;
};

/* NULL if there is none. */
const struct zf_catalog_record *zf_catalog_find(const struct zf_catalog *catalog, unsigned type);

/* Replaces the record of that type, and takes `bytes`, which came from the heap. */
void zf_catalog_put(struct zf_catalog *catalog, enum zf_catalog_type type, void *bytes,
                    size_t size);
void zf_catalog_release(struct zf_catalog *catalog);

/* Release the bytes with free(). */
uint8_t *zf_catalog_encode(const struct zf_catalog *catalog, uint64_t generation, size_t *size);

/* The size that a copy claims to have. */
size_t zf_catalog_size(const uint8_t head[ZF_CATALOG_HEAD_BYTES]);

/* 0 if the copy is torn or damaged. */
uint64_t zf_catalog_generation(const uint8_t *bytes, size_t size);

/* Takes a copy that has a generation. Release `catalog` even after a failure. */
bool zf_catalog_decode(const uint8_t *bytes, size_t size, struct zf_catalog *catalog,
                       struct zf_error *error);
