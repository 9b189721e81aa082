/* The subtree's state is a struct zf_handles, and each open file is one of those handles. */
#include "control/mount/regions.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/library/library.h"
#include "control/mount/handles.h"
#include "control/mount/names.h"

/* Gives an object with a member for each region, or for `region` alone. */
static int ask_holdings(const struct zf_handles *handles, const char *region, json_t **holdings)
{
    struct zf_host *host = handles->host;
    json_t *arguments = zf_client_optional(json_object(), "bridge", host->bridge);

    return zf_host_call(host, "holdings", zf_client_optional(arguments, "region", region),
                        holdings);
}

static void *create(const struct zf_mount_options *options, struct zf_error *error)
{
    struct zf_host *host;

    if (!zf_connect(options->socket, options->bridge, &host))
        return zf_copy(&(struct zf_handles){host, PTHREAD_MUTEX_INITIALIZER},
                       sizeof(struct zf_handles));
    zf_error_set(error, "%s", zf_last_error());
    return NULL;
}

static void destroy(void *state)
{
    struct zf_handles *handles = state;

    zf_disconnect(handles->host);
    free(handles);
}

static int look(void *handles, const char *path, struct zf_entry *entry)
{
    struct zf_file_name name;
    json_t *holdings;

    if (!*path) {
        *entry = (struct zf_entry){ZF_ENTRY_FOLDER};
        return 0;
    }
    if (!zf_file_name_decode(path, &name))
        return -ENOENT;

    int code = ask_holdings(handles, name.text, &holdings);
    /* A name that is not UTF-8, or a bridge that has been removed. */
    if (code == ZF_ERR_INVALID)
        return -ENOENT;
    if (code)
        return zf_tree_result(code);

    const json_t *held = json_object_get(holdings, name.text);
    int result = held ? 0 : -ENOENT;
    *entry = (struct zf_entry){ZF_ENTRY_FILE, json_integer_value(json_object_get(held, "size")),
                               json_is_true(json_object_get(held, "writable"))};
    json_decref(holdings);
    return result;
}

static int list(void *handles, ZF_UNUSED const char *path, struct zf_tree_folder *folder)
{
    json_t *holdings;
    int code = ask_holdings(handles, NULL, &holdings);

    for (void *at = json_object_iter(holdings); at; at = json_object_iter_next(holdings, at)) {
        struct zf_file_name file;

        if (zf_file_name_encode(json_object_iter_key(at), &file))
            zf_tree_folder_add(folder, file.text, ZF_ENTRY_FILE);
    }
    json_decref(holdings);
    return zf_tree_result(code);
}

static int open_region(void *handles, const char *path, ZF_UNUSED bool writing, void **file)
{
    struct zf_file_name name;
    struct zf_handle *handle = NULL;

    if (!zf_file_name_decode(path, &name))
        return -ENOENT;

    int code = zf_handle_open(handles, name.text, &handle);
    *file = handle;
    return zf_tree_result(code);
}

static void close_region(void *handles, void *file)
{
    zf_handle_close(handles, file);
}

static struct zf_region *region_of(const struct zf_handle *file)
{
    return file->region;
}

static int read_region(ZF_UNUSED void *handles, void *file, uint64_t offset, void *bytes,
                       size_t size)
{
    int code = zf_read(zf_handle_enter(file), offset, bytes, size);

    return zf_tree_result(zf_handle_leave(file, code));
}

static int write_region(ZF_UNUSED void *handles, void *file, uint64_t offset, const void *bytes,
                        size_t size)
{
    struct zf_region *region = zf_handle_enter(file);
    int code = zf_write(region, offset, bytes, size);

    if (!code && zf_region_is_coherent(region))
        code = zf_cache_write_back(region, offset, size);
    return zf_tree_result(zf_handle_leave(file, code));
}

static int sync_region(ZF_UNUSED void *handles, void *file)
{
    struct zf_region *region = region_of(file);

    if (!zf_region_is_persistent(region) || !zf_region_is_writable(region))
        return 0;
    return zf_tree_result(zf_handle_leave(file, zf_persist(zf_handle_enter(file))));
}

const struct zf_tree zf_regions_tree = {
    .name = "regions",
    .concurrent = true,
    .mappable = true,
    .create = create,
    .destroy = destroy,
    .look = look,
    .list = list,
    .open = open_region,
    .close = close_region,
    .read = read_region,
    .write = write_region,
    .sync = sync_region,
};
