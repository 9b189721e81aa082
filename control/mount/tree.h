/*
 * A subtree of `zfab mount`: one folder at the top of the mount, and everything under it. It knows
 * nothing of FUSE. To add one, define a zf_tree and give it a row in trees.c.
 *
 * A `path` is relative to the subtree's folder, which is "", and has no slash at either end. Calls
 * return a negative errno when they fail. An errno says little, so give the cause to
 * zf_tree_complain() too. Nothing can be made, removed, renamed or resized.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* What the user asked for. It outlasts every subtree. */
struct zf_mount_options {
    const char *socket; /* the node's, already found */
    const char *bridge; /* --as, or NULL */
    bool read_only;     /* the kernel then refuses every write */
    /* For sys/. */
    bool out_of_band;
    bool all_structures;
    bool whole_tables;
};

enum zf_entry_kind {
    ZF_ENTRY_FOLDER,
    ZF_ENTRY_FILE,
    ZF_ENTRY_LINK,
};

struct zf_entry {
    enum zf_entry_kind kind;
    uint64_t size; /* of a file */
    bool writable;
};

/* The names in one folder, as a subtree gives them. */
struct zf_tree_folder;

void zf_tree_folder_add(struct zf_tree_folder *folder, const char *name, enum zf_entry_kind kind);

struct zf_tree {
    const char *name;
    /* Otherwise the mount makes one call at a time, though from any thread. */
    bool concurrent;
    /* Its files can be mapped, so they pass through the page cache. Otherwise nothing is kept. */
    bool mappable;

    /* Called before anything is mounted. Gives the `state` of the calls below, or NULL. */
    void *(*create)(const struct zf_mount_options *options, struct zf_error *error);
    void (*destroy)(void *state);

    /* Asked at each stat() and open(), and of the folders on the way, so it should be quick. */
    int (*look)(void *state, const char *path, struct zf_entry *entry);
    int (*list)(void *state, const char *path, struct zf_tree_folder *folder);
    /* Optional. Writes a link's target, with its NUL. */
    int (*follow)(void *state, const char *path, char *target, size_t capacity);

    /* `*file` is the subtree's own. The mount has refused `writing` to what is not writable. */
    int (*open)(void *state, const char *path, bool writing, void **file);
    void (*close)(void *state, void *file);

    /*
     * Move exactly `size` bytes and return 0. The mount has cut the range to the size that look()
     * gave when the file was opened, and `size` is not 0. Unless the subtree is mappable, a
     * read() or write() of up to 64 KiB is one call.
     */
    int (*read)(void *state, void *file, uint64_t offset, void *bytes, size_t size);
    int (*write)(void *state, void *file, uint64_t offset, const void *bytes, size_t size);
    /* Optional: fsync(). */
    int (*sync)(void *state, void *file);
};

/* Puts a cause in the mount's log, unless it has just done so. Returns `-number`. */
int zf_tree_complain(int number, const char *format, ...) ZF_PRINTF(2);

/* Ends the mount, because the node has stopped or does not answer. Returns -ENOTCONN. */
int zf_tree_lose_node(const char *cause);

/* For a result of libzfab: 0, or a negative errno after either of the above. */
int zf_tree_result(int code);

/* Ends with NULL. */
extern const struct zf_tree *const zf_trees[];
