#include "control/mount/forest.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"

/* The kernel asks about an open file before each read, and that must not cost a call each time. */
#define ENTRY_LIFE (100 * ZF_MILLISECOND)

struct subtree {
    const struct zf_tree *tree;
    void *state;
    pthread_mutex_t turn;
};

struct zf_file {
    struct zf_forest *forest;
    struct subtree *subtree;
    void *own;
    char *path;
    uint64_t size; /* when it was opened */
    bool writing;
    /* The rest are under the forest's lock. */
    struct zf_entry entry;
    uint64_t entry_expiry;
    LIST_ENTRY(zf_file) link;
};

struct zf_forest {
    struct subtree *subtrees;
    size_t count;
    bool read_only;
    pthread_mutex_t lock;
    LIST_HEAD(, zf_file) files;
};

static void enter(struct subtree *subtree)
{
    if (!subtree->tree->concurrent)
        pthread_mutex_lock(&subtree->turn);
}

/* Passes on `result`. */
static int leave(struct subtree *subtree, int result)
{
    if (!subtree->tree->concurrent)
        pthread_mutex_unlock(&subtree->turn);
    return result;
}

void zf_tree_folder_add(struct zf_tree_folder *folder, const char *name, enum zf_entry_kind kind)
{
    folder->add(folder->context, name, kind);
}

struct zf_forest *zf_forest_create(const struct zf_tree *const *trees,
                                   const struct zf_mount_options *options, struct zf_error *error)
{
    struct zf_forest *forest = zf_alloc(1, sizeof(*forest));
    size_t count = 0;

    while (trees[count])
        count++;
    *forest = (struct zf_forest){.subtrees = zf_alloc(count, sizeof(struct subtree)),
                                 .read_only = options->read_only,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++) {
        void *state = trees[i]->create(options, error);

        if (!state) {
            zf_forest_destroy(forest);
            return NULL;
        }
        forest->subtrees[forest->count++] =
            (struct subtree){trees[i], state, PTHREAD_MUTEX_INITIALIZER};
    }
    return forest;
}

void zf_forest_destroy(struct zf_forest *forest)
{
    if (!forest)
        return;
    for (struct zf_file *file = LIST_FIRST(&forest->files), *next; file; file = next) {
        next = LIST_NEXT(file, link);
        zf_file_close(file);
    }
    for (size_t i = 0; i < forest->count; i++)
        forest->subtrees[i].tree->destroy(forest->subtrees[i].state);
    free(forest->subtrees);
    free(forest);
}

static bool is_root(const char *path)
{
    return strcmp(path, "/") == 0;
}

/* The subtree that holds `path`, or NULL. `*inner` is the rest of the path. */
static struct subtree *find(struct zf_forest *forest, const char *path, const char **inner)
{
    const char *name = path + 1;
    size_t length = strcspn(name, "/");

    *inner = name + length + (name[length] == '/');
    for (size_t i = 0; i < forest->count; i++) {
        const char *candidate = forest->subtrees[i].tree->name;

        if (strncmp(candidate, name, length) == 0 && !candidate[length])
            return &forest->subtrees[i];
    }
    return NULL;
}

int zf_forest_look(struct zf_forest *forest, const char *path, struct zf_entry *entry)
{
    const char *inner;
    struct subtree *subtree = find(forest, path, &inner);

    *entry = (struct zf_entry){ZF_ENTRY_FOLDER};
    if (!subtree)
        return is_root(path) ? 0 : -ENOENT;
    enter(subtree);

    int result = leave(subtree, subtree->tree->look(subtree->state, inner, entry));
    entry->writable = entry->writable && !forest->read_only;
    return result;
}

int zf_forest_list(struct zf_forest *forest, const char *path, struct zf_tree_folder *folder)
{
    const char *inner;
    struct subtree *subtree = find(forest, path, &inner);

    if (is_root(path)) {
        for (size_t i = 0; i < forest->count; i++)
            zf_tree_folder_add(folder, forest->subtrees[i].tree->name, ZF_ENTRY_FOLDER);
        return 0;
    }
    if (!subtree)
        return -ENOENT;
    enter(subtree);
    return leave(subtree, subtree->tree->list(subtree->state, inner, folder));
}

int zf_forest_follow(struct zf_forest *forest, const char *path, char *target, size_t capacity)
{
    const char *inner;
    struct subtree *subtree = find(forest, path, &inner);

    if (!subtree || !subtree->tree->follow)
        return -EINVAL;
    enter(subtree);
    return leave(subtree, subtree->tree->follow(subtree->state, inner, target, capacity));
}

bool zf_forest_is_mappable(struct zf_forest *forest, const char *path)
{
    const char *inner;
    const struct subtree *subtree = find(forest, path, &inner);

    return subtree && subtree->tree->mappable;
}

int zf_forest_open(struct zf_forest *forest, const char *path, bool writing, struct zf_file **file)
{
    const char *inner;
    struct zf_file opened = {forest, find(forest, path, &inner), .writing = writing};
    struct subtree *subtree = opened.subtree;
    int result = zf_forest_look(forest, path, &opened.entry);

    if (result)
        return result;
    if (!subtree || opened.entry.kind != ZF_ENTRY_FILE)
        return -EISDIR;
    if (writing && !opened.entry.writable)
        return -EACCES;
    enter(subtree);
    result = leave(subtree, subtree->tree->open(subtree->state, inner, writing, &opened.own));
    if (result)
        return result;

    opened.path = zf_strdup(path);
    opened.size = opened.entry.size;
    opened.entry_expiry = zf_now() + ENTRY_LIFE;
    *file = zf_copy(&opened, sizeof(opened));
    pthread_mutex_lock(&forest->lock);
    LIST_INSERT_HEAD(&forest->files, *file, link);
    pthread_mutex_unlock(&forest->lock);
    return 0;
}

char **zf_forest_unsaved(struct zf_forest *forest)
{
    char **paths = NULL;
    size_t count = 0;

    pthread_mutex_lock(&forest->lock);
    for (struct zf_file *file = LIST_FIRST(&forest->files); file; file = LIST_NEXT(file, link))
        if (file->writing && file->subtree->tree->mappable)
            *ZF_APPEND(paths, count) = zf_strdup(file->path);
    pthread_mutex_unlock(&forest->lock);
    return zf_grow(paths, count, sizeof(*paths));
}

void zf_file_close(struct zf_file *file)
{
    struct subtree *subtree = file->subtree;

    pthread_mutex_lock(&file->forest->lock);
    LIST_REMOVE(file, link);
    pthread_mutex_unlock(&file->forest->lock);
    enter(subtree);
    subtree->tree->close(subtree->state, file->own);
    leave(subtree, 0);
    free(file->path);
    free(file);
}

struct zf_entry zf_file_entry(struct zf_file *file)
{
    struct zf_forest *forest = file->forest;
    struct zf_entry entry, fresh;

    pthread_mutex_lock(&forest->lock);
    bool expired = zf_now() >= file->entry_expiry;
    entry = file->entry;
    pthread_mutex_unlock(&forest->lock);
    if (!expired)
        return entry;
    if (zf_forest_look(forest, file->path, &fresh) == 0 && fresh.kind == ZF_ENTRY_FILE)
        entry = fresh;
    pthread_mutex_lock(&forest->lock);
    file->entry = entry;
    file->entry_expiry = zf_now() + ENTRY_LIFE;
    pthread_mutex_unlock(&forest->lock);
    return entry;
}

static size_t within(const struct zf_file *file, uint64_t offset, size_t size)
{
    return offset < file->size ? ZF_MIN(size, file->size - offset) : 0;
}

/*
 * The kernel takes a short read for the file's end, and cuts every mapping there. So a descriptor
 * from before the file grew must fail instead.
 */
static bool is_outgrown(struct zf_file *file)
{
    return file->subtree->tree->mappable && zf_file_entry(file).size > file->size;
}

ssize_t zf_file_read(struct zf_file *file, uint64_t offset, void *bytes, size_t size)
{
    struct subtree *subtree = file->subtree;
    size_t part = within(file, offset, size);

    if (part < size && is_outgrown(file))
        return -ESTALE;
    if (!part)
        return 0;
    enter(subtree);

    int result =
        leave(subtree, subtree->tree->read(subtree->state, file->own, offset, bytes, part));
    return result ? result : (ssize_t)part;
}

ssize_t zf_file_write(struct zf_file *file, uint64_t offset, const void *bytes, size_t size)
{
    struct subtree *subtree = file->subtree;
    size_t part = within(file, offset, size);

    if (!part)
        return size ? -ENOSPC : 0;
    enter(subtree);

    int result =
        leave(subtree, subtree->tree->write(subtree->state, file->own, offset, bytes, part));
    return result ? result : (ssize_t)part;
}

int zf_file_sync(struct zf_file *file)
{
    struct subtree *subtree = file->subtree;

    if (!subtree->tree->sync)
        return 0;
    enter(subtree);
    return leave(subtree, subtree->tree->sync(subtree->state, file->own));
}
