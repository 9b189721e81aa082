/*
 * Keeps a flood of refusals from filling the disk, and still counts every one. The first of a kind
 * goes out at once. Its repeats go out as one entry after a second, after ten more, and then each
 * minute. Kinds that are too many are told apart by less and less.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Zero all but `emit` and `context`. */
struct zf_folder {
    /* Takes `entry`, whose "count" is right, and which has "since" if it stands for repeats. */
    void (*emit)(void *context, json_t *entry);
    void *context;
    struct zf_fold *folds;
    size_t count;
};

/* Takes `entry`, which has the keys of a line. `time` is what "since" would say of it. */
void zf_folder_add(struct zf_folder *folder, json_t *entry, const char *time, uint64_t now);

/* Emits what is due, and returns when more will be. */
uint64_t zf_folder_run(struct zf_folder *folder, uint64_t now);

/* Emits all that has been counted. */
void zf_folder_flush(struct zf_folder *folder);

void zf_folder_release(struct zf_folder *folder);
