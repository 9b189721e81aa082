/* The subtree's state is a zf_host, and each open file is a zf_region. */
#include "control/mount/regions.h"

#include <errno.h>

#include "control/library/library.h"
#include "control/mount/names.h"

/* Gives an object with a member for each region, or for `region` alone. */
static int ask_holdings(struct zf_host *host, const char *region, json_t **holdings)
{
    json_t *arguments = zf_client_optional(json_object(), "bridge", host->bridge);

    return zf_host_call(host, "holdings", zf_client_optional(arguments, "region", region),
                        holdings);
}

static void *create(const struct zf_mount_options *options, struct zf_error *error)
{
    struct zf_host *host;

    if (!zf_connect(options->socket, options->bridge, &host))
        return host;
    zf_error_set(error, "%s", zf_last_error());
    return NULL;
}

static void destroy(void *host)
{
    zf_disconnect(host);
}

static int look(void *host, const char *path, struct zf_entry *entry)
{
    struct zf_file_name name;
    json_t *holdings;

    if (!*path) {
        *entry = (struct zf_entry){ZF_ENTRY_FOLDER};
        return 0;
    }
    if (!zf_file_name_decode(path, &name))
        return -ENOENT;

    int code = ask_holdings(host, name.text, &holdings);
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

static int list(void *host, ZF_UNUSED const char *path, struct zf_tree_folder *folder)
{
    json_t *holdings;
    int code = ask_holdings(host, NULL, &holdings);

    for (void *at = json_object_iter(holdings); at; at = json_object_iter_next(holdings, at)) {
        struct zf_file_name file;

        if (zf_file_name_encode(json_object_iter_key(at), &file))
            zf_tree_folder_add(folder, file.text, ZF_ENTRY_FILE);
    }
    json_decref(holdings);
    return zf_tree_result(code);
}

/* A reader too gets a bridge that may write, if there is one, since fsync() takes that right. */
static int open_region(void *host, const char *path, ZF_UNUSED bool writing, void **file)
{
    struct zf_file_name name;
    struct zf_region *region;

    if (!zf_file_name_decode(path, &name))
        return -ENOENT;

    int code = zf_region_open(host, name.text, 0, &region);
    *file = region;
    return zf_tree_result(code);
}

static void close_region(ZF_UNUSED void *host, void *region)
{
    zf_region_close(region);
}

static int read_region(ZF_UNUSED void *host, void *region, uint64_t offset, void *bytes,
                       size_t size)
{
    return zf_tree_result(zf_read(region, offset, bytes, size));
}

static int write_region(ZF_UNUSED void *host, void *region, uint64_t offset, const void *bytes,
                        size_t size)
{
    return zf_tree_result(zf_write(region, offset, bytes, size));
}

static int sync_region(ZF_UNUSED void *host, void *region)
{
    if (!zf_region_is_persistent(region) || !zf_region_is_writable(region))
        return 0;
    return zf_tree_result(zf_persist(region));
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
