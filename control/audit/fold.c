#include "control/audit/fold.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"

/* How much of an entry tells it from others. */
enum grain {
    WHOLE,
    BY_SOURCE, /* its actor or, without one, its component */
    BY_TENANTS,
    BY_EVENT,
};

enum {
    WHOLE_FOR_ONE_SOURCE = 16 /* so that one cannot blur the entries of the others */
};

/* A fold of this grain begins only while there are fewer in all. */
static const size_t folds_max[] = {[WHOLE] = 256, [BY_SOURCE] = 384, [BY_TENANTS] = 512};

static const uint64_t windows[] = {ZF_SECOND, 10 * ZF_SECOND, 60 * ZF_SECOND};

struct zf_fold {
    json_t *entry; /* with a count of 0 */
    uint64_t digest;
    json_t *source; /* within `entry`; NULL unless that is whole */
    json_int_t repeats;
    json_t *since;
    uint64_t due;
    unsigned window;
};

static uint64_t digest_of(const json_t *entry)
{
    static const char *const keys[] = {"event", "component", "peer", "actor", "detail"};
    uint64_t digest = 0;

    for (size_t i = 0; i < ZF_COUNT(keys); i++)
        for (const char *at = json_string_value(json_object_get(entry, keys[i])); at && *at; at++)
            digest = zf_mix64(digest + (uint8_t)*at);
    return digest;
}

static json_t *source_of(const json_t *entry)
{
    json_t *actor = json_object_get(entry, "actor");

    return json_is_string(actor) ? actor : json_object_get(entry, "component");
}

static void blur(json_t *entry, enum grain grain)
{
    json_object_update_new(entry, json_pack("{s:n, s:n, s:n, s:s}", "interface", "peer", "region",
                                            "detail", "others, too varied to list"));
    if (grain >= BY_TENANTS || json_is_string(json_object_get(entry, "actor")))
        json_object_set_new(entry, "component", json_null());
    if (grain >= BY_TENANTS)
        json_object_set_new(entry, "actor", json_null());
    if (grain >= BY_EVENT)
        json_object_set_new(entry, "tenants", json_array());
}

static struct zf_fold *find(const struct zf_folder *folder, json_t *entry)
{
    uint64_t digest = digest_of(entry);

    for (size_t i = 0; i < folder->count; i++)
        if (folder->folds[i].digest == digest && json_equal(folder->folds[i].entry, entry))
            return &folder->folds[i];
    return NULL;
}

static bool has_room(const struct zf_folder *folder, const json_t *entry, enum grain grain)
{
    unsigned alike = 0;

    if (grain == BY_EVENT)
        return true;
    if (folder->count >= folds_max[grain])
        return false;
    for (size_t i = 0; grain == WHOLE && i < folder->count; i++)
        alike += json_equal(folder->folds[i].source, source_of(entry));
    return alike < WHOLE_FOR_ONE_SOURCE;
}

/* Takes `since`, which may be NULL. */
static void emit(const struct zf_folder *folder, json_t *entry, json_int_t count, json_t *since)
{
    json_t *copy = json_copy(entry);

    json_object_set_new(copy, "count", json_integer(count));
    if (since)
        json_object_set_new(copy, "since", since);
    folder->emit(folder->context, copy);
}

void zf_folder_add(struct zf_folder *folder, json_t *entry, const char *time, uint64_t now)
{
    json_int_t count = json_integer_value(json_object_get(entry, "count"));
    enum grain grain = WHOLE;
    struct zf_fold *fold;

    json_object_set_new(entry, "count", json_integer(0));
    while (!(fold = find(folder, entry)) && !has_room(folder, entry, grain))
        blur(entry, ++grain);
    if (fold) {
        if (!fold->repeats)
            fold->since = json_string(time);
        fold->repeats += count;
        json_decref(entry);
        return;
    }
    *ZF_APPEND(folder->folds, folder->count) = (struct zf_fold){
        entry, digest_of(entry), grain == WHOLE ? source_of(entry) : NULL, .due = now + windows[0]};
    emit(folder, entry, count, NULL);
}

static void emit_repeats(const struct zf_folder *folder, struct zf_fold *fold)
{
    if (fold->repeats)
        emit(folder, fold->entry, fold->repeats, fold->since);
    fold->repeats = 0;
}

/* A fold ends only after a quiet minute, or pauses would let a flood through. */
static bool advance(const struct zf_folder *folder, struct zf_fold *fold, uint64_t now)
{
    bool longest = fold->window == ZF_COUNT(windows) - 1;

    if (longest && !fold->repeats)
        return false;
    emit_repeats(folder, fold);
    fold->window += !longest;
    fold->due = now + windows[fold->window];
    return true;
}

uint64_t zf_folder_run(struct zf_folder *folder, uint64_t now)
{
    uint64_t due = ZF_NEVER;
    size_t kept = 0;

    for (size_t i = 0; i < folder->count; i++) {
        struct zf_fold fold = folder->folds[i];

        if (fold.due <= now && !advance(folder, &fold, now)) {
            json_decref(fold.entry);
            continue;
        }
        due = ZF_MIN(due, fold.due);
        folder->folds[kept++] = fold;
    }
    folder->count = kept;
    return due;
}

void zf_folder_flush(struct zf_folder *folder)
{
    for (size_t i = 0; i < folder->count; i++)
        emit_repeats(folder, &folder->folds[i]);
}

void zf_folder_release(struct zf_folder *folder)
{
    zf_folder_flush(folder);
    for (size_t i = 0; i < folder->count; i++)
        json_decref(folder->folds[i].entry);
    free(folder->folds);
}
