/* A media file on its disk. Every call here may block. */
#pragma once

#include "dataplane/media/format.h"

struct zf_media_file {
    int fd; /* -1 if there is no file */
    char *path;
    struct zf_media_header header;
    struct zf_catalog catalog;
    uint64_t generation;
    unsigned sound_copy; /* of the catalog: one that holds that generation */
};

/*
 * Locks and checks it, and writes nothing to it. One that does not exist is made if `make` is set,
 * and is otherwise no failure. Close `file` only after a success.
 */
bool zf_media_file_open(struct zf_media_file *file, const char *path, uint64_t size, bool make,
                        struct zf_error *error);
void zf_media_file_close(struct zf_media_file *file);

/* These return 0 or an errno, and their offsets are in the media. */

/* Replaces the catalog by one that was encoded with the next generation. That needs no sync. */
int zf_media_file_store(struct zf_media_file *file, const uint8_t *catalog, size_t size);

/* After a failure, some of what was written is lost, though a second try may succeed. */
int zf_media_file_sync(const struct zf_media_file *file);

/* ESTALE if someone has removed it or changed its length. */
int zf_media_file_check(const struct zf_media_file *file);
int zf_media_file_reserve(const struct zf_media_file *file, uint64_t offset, uint64_t size);
int zf_media_file_erase(const struct zf_media_file *file, uint64_t offset, uint64_t size);

/* Where the next data or hole starts; at most the media's size. In doubt, all is data. */
uint64_t zf_media_file_next_data(const struct zf_media_file *file, uint64_t offset);
uint64_t zf_media_file_next_hole(const struct zf_media_file *file, uint64_t offset);

bool zf_media_file_disk_is_full(const struct zf_media_file *file);
bool zf_errno_is_no_room(int cause);
