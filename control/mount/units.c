/*
 * A unit's path is its target, with '-' for each ':' of the port GUID, as fio and others take a
 * colon for a separator. The GUID as it is usually written is a link, which is not listed.
 */
#include "control/mount/units.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/library/io.h"
#include "control/mount/names.h"

/* A listing connects to every service, and the kernel asks about each folder of each path. */
#define LISTING_LIFE ZF_SECOND

/* All the descriptors of a unit share one connection, so that one flush covers them all. */
struct opened {
    struct zf_io *io;
    char *path;
    unsigned users;
    LIST_ENTRY(opened) link;
};

struct listed {
    char *path;
    char *target;
    struct zf_entry entry;
};

struct units {
    struct zf_host *host;

    pthread_mutex_t opened_lock;
    LIST_HEAD(, opened) opened;

    pthread_mutex_t listing_lock; /* held while the fabric is asked; taken before the other */
    struct listed *listed;
    size_t count;
    uint64_t expiry;
};

static void replace_colons(char *text)
{
    for (; *text && *text != '/'; text++)
        if (*text == ':')
            *text = '-';
}

static char *path_of(const char *target)
{
    const char *service = strchr(strchr(target, '/') + 1, '/') + 1, *unit = strrchr(target, '/');
    char *name = zf_format("%.*s", (int)(unit - service), service);
    struct zf_file_name file = {"%"};

    zf_file_name_encode(name, &file);
    free(name);

    char *path = zf_format("%.*s%s%s", (int)(service - target), target, file.text, unit);
    replace_colons(path);
    return path;
}

static void forget_listing(struct units *units)
{
    for (size_t i = 0; i < units->count; i++) {
        free(units->listed[i].path);
        free(units->listed[i].target);
    }
    free(units->listed);
    units->listed = NULL;
    units->count = 0;
}

/* Takes the listing's lock, whatever it returns. */
static int hold_listing(struct units *units)
{
    struct zf_io_list *list;
    const struct zf_io_entry *entry;

    pthread_mutex_lock(&units->listing_lock);
    if (zf_now() < units->expiry)
        return 0;
    forget_listing(units);

    int code = zf_io_list(units->host, &list);
    for (size_t i = 0; (entry = zf_io_list_entry(list, i)); i++)
        *ZF_APPEND(units->listed, units->count) =
            (struct listed){path_of(entry->target),
                            zf_strdup(entry->target),
                            {ZF_ENTRY_FILE, entry->size, entry->writable}};
    if (zf_io_list_error(list))
        zf_tree_complain(0, "%s", zf_last_error());
    zf_io_list_free(list);
    units->expiry = code ? 0 : zf_now() + LISTING_LIFE;
    return zf_tree_result(code);
}

/* What follows `folder` in `path`: "" if they are the same, and NULL if it is not within. */
static const char *beyond(const char *folder, const char *path)
{
    size_t length = strlen(folder);

    if (strncmp(folder, path, length) != 0 || (length && path[length] && path[length] != '/'))
        return NULL;
    return path + length + (length && path[length]);
}

static void *create(const struct zf_mount_options *options, struct zf_error *error)
{
    struct units units = {.opened_lock = PTHREAD_MUTEX_INITIALIZER,
                          .listing_lock = PTHREAD_MUTEX_INITIALIZER};

    if (!zf_connect(options->socket, options->bridge, &units.host))
        return zf_copy(&units, sizeof(units));
    zf_error_set(error, "%s", zf_last_error());
    return NULL;
}

static void destroy(void *state)
{
    struct units *units = state;

    forget_listing(units);
    zf_disconnect(units->host);
    free(units);
}

/* Becomes a user of a connection to the unit at `path`, or to any unit under it. */
static struct opened *join(struct units *units, const char *path)
{
    struct opened *opened;

    pthread_mutex_lock(&units->opened_lock);
    LIST_FOREACH (opened, &units->opened, link) {
        if (beyond(path, opened->path) && !zf_io_has_ended(opened->io)) {
            opened->users++;
            break;
        }
    }
    pthread_mutex_unlock(&units->opened_lock);
    return opened;
}

static void close_unit(void *state, void *file)
{
    struct units *units = state;
    struct opened *opened = file;

    pthread_mutex_lock(&units->opened_lock);
    bool last = --opened->users == 0;
    if (last)
        LIST_REMOVE(opened, link);
    pthread_mutex_unlock(&units->opened_lock);
    if (!last)
        return;
    zf_io_close(opened->io);
    free(opened->path);
    free(opened);
}

/* An open file's reads must not wait for the manager, or for some other unit. */
static bool look_among_opened(struct units *units, const char *path, struct zf_entry *entry)
{
    struct opened *opened = join(units, path);

    if (!opened)
        return false;
    if (strcmp(path, opened->path) == 0)
        *entry =
            (struct zf_entry){ZF_ENTRY_FILE, zf_io_size(opened->io), zf_io_is_writable(opened->io)};
    close_unit(units, opened);
    return true;
}

/* The folder that a port GUID with colons is a link to. */
static bool resolve(const char *path, struct zf_guid_text *folder)
{
    struct zf_port_guid port;
    struct zf_error ignored;

    if (!strchr(path, ':') || !zf_parse_port_guid(path, &port, &ignored))
        return false;
    *folder = zf_port_guid_text(&port);
    replace_colons(folder->text);
    return true;
}

static int look(void *state, const char *path, struct zf_entry *entry)
{
    struct units *units = state;
    struct zf_guid_text folder;
    bool is_link = resolve(path, &folder);

    if (is_link)
        path = folder.text;
    *entry = (struct zf_entry){is_link ? ZF_ENTRY_LINK : ZF_ENTRY_FOLDER};
    if (!*path || look_among_opened(units, path, entry))
        return 0;

    int result = hold_listing(units);
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < units->count; i++) {
        rest = beyond(path, units->listed[i].path);
        if (rest && !*rest)
            *entry = units->listed[i].entry;
    }
    pthread_mutex_unlock(&units->listing_lock);
    return result || rest ? result : -ENOENT;
}

static int follow(ZF_UNUSED void *state, const char *path, char *target, size_t capacity)
{
    struct zf_guid_text folder;

    if (!resolve(path, &folder))
        return -EINVAL;
    snprintf(target, capacity, "%s", folder.text);
    return 0;
}

/* The units of one folder are together in the listing. */
static int list(void *state, const char *path, struct zf_tree_folder *folder)
{
    struct units *units = state;
    struct zf_file_name last = {""}, name;
    int result = hold_listing(units);

    for (size_t i = 0; i < units->count; i++) {
        const char *rest = beyond(path, units->listed[i].path);

        if (!rest)
            continue;
        snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(rest, "/"), rest);
        if (strcmp(name.text, last.text) != 0)
            zf_tree_folder_add(folder, name.text,
                               strchr(rest, '/') ? ZF_ENTRY_FOLDER : ZF_ENTRY_FILE);
        last = name;
    }
    pthread_mutex_unlock(&units->listing_lock);
    return result;
}

/* Called with the listing's lock, which keeps two from connecting to one unit. */
static int connect_unit(struct units *units, const struct listed *listed, void **file)
{
    struct zf_io *io;

    *file = join(units, listed->path);
    if (*file)
        return 0;

    int code = zf_io_open(units->host, listed->target, 0, &io);
    if (code || zf_io_size(io) != listed->entry.size) {
        int result = code ? zf_tree_result(code) : -ESTALE;

        zf_io_close(io);
        units->expiry = 0;
        return result;
    }

    struct opened *opened =
        zf_copy(&(struct opened){io, zf_strdup(listed->path), 1}, sizeof(*opened));
    pthread_mutex_lock(&units->opened_lock);
    LIST_INSERT_HEAD(&units->opened, opened, link);
    pthread_mutex_unlock(&units->opened_lock);
    *file = opened;
    return 0;
}

static int open_unit(void *state, const char *path, ZF_UNUSED bool writing, void **file)
{
    struct units *units = state;

    *file = join(units, path);
    if (*file)
        return 0;

    int result = hold_listing(units);
    size_t i = 0;
    while (i < units->count && strcmp(units->listed[i].path, path) != 0)
        i++;
    if (!result)
        result = i < units->count ? connect_unit(units, &units->listed[i], file) : -ENOENT;
    pthread_mutex_unlock(&units->listing_lock);
    return result;
}

static struct zf_io *io_of(const struct opened *file)
{
    return file->io;
}

static int read_unit(ZF_UNUSED void *state, void *file, uint64_t offset, void *bytes, size_t size)
{
    return zf_tree_result(zf_io_read(io_of(file), offset, bytes, size));
}

static int write_unit(ZF_UNUSED void *state, void *file, uint64_t offset, const void *bytes,
                      size_t size)
{
    return zf_tree_result(zf_io_write(io_of(file), offset, bytes, size));
}

static int sync_unit(ZF_UNUSED void *state, void *file)
{
    return zf_io_is_writable(io_of(file)) ? zf_tree_result(zf_io_flush(io_of(file))) : 0;
}

const struct zf_tree zf_units_tree = {
    .name = "io",
    .concurrent = true,
    .mappable = true,
    .create = create,
    .destroy = destroy,
    .look = look,
    .list = list,
    .follow = follow,
    .open = open_unit,
    .close = close_unit,
    .read = read_unit,
    .write = write_unit,
    .sync = sync_unit,
};
