/*
 * All the subtrees of one mount, as one tree with the rules of files: bounds, rights and locking.
 * It knows nothing of FUSE. Paths start with '/', and failures are negative errnos. Any number of
 * threads may call it.
 */
#pragma once

#include "control/mount/tree.h"

struct zf_forest;
struct zf_file;

struct zf_tree_folder {
    void (*add)(void *context, const char *name, enum zf_entry_kind kind);
    void *context;
};

/* `trees` ends with NULL. */
struct zf_forest *zf_forest_create(const struct zf_tree *const *trees,
                                   const struct zf_mount_options *options, struct zf_error *error);

/* Closes the files that are still open. `forest` may be NULL. */
void zf_forest_destroy(struct zf_forest *forest);

int zf_forest_look(struct zf_forest *forest, const char *path, struct zf_entry *entry);
int zf_forest_list(struct zf_forest *forest, const char *path, struct zf_tree_folder *folder);
int zf_forest_follow(struct zf_forest *forest, const char *path, char *target, size_t capacity);
int zf_forest_open(struct zf_forest *forest, const char *path, bool writing, struct zf_file **file);

bool zf_forest_is_mappable(struct zf_forest *forest, const char *path);

/* The open files that may have changes in the page cache. Ends with NULL; free each, and all. */
char **zf_forest_unsaved(struct zf_forest *forest);

void zf_file_close(struct zf_file *file);

/* The file as it lately was, or as it was last seen if it has gone. */
struct zf_entry zf_file_entry(struct zf_file *file);

/* As on a disk, these stop at the end, and return how many bytes they moved. */
ssize_t zf_file_read(struct zf_file *file, uint64_t offset, void *bytes, size_t size);
ssize_t zf_file_write(struct zf_file *file, uint64_t offset, const void *bytes, size_t size);
int zf_file_sync(struct zf_file *file);
