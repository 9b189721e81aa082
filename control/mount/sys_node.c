#include "control/mount/sys_node.h"

#include <string.h>

#include "base/alloc.h"

json_t *zf_sys_node_pack(struct zf_sys_node node)
{
    return zf_or_exit(json_pack("[isII]", (int)node.kind, node.text, (json_int_t)node.address,
                                (json_int_t)node.size));
}

struct zf_sys_node zf_sys_node_unpack(const json_t *entry)
{
    if (json_is_object(entry))
        return (struct zf_sys_node){ZF_SYS_FOLDER, ""};
    return (struct zf_sys_node){(enum zf_sys_kind)json_integer_value(json_array_get(entry, 0)),
                                json_string_value(json_array_get(entry, 1)),
                                json_integer_value(json_array_get(entry, 2)),
                                json_integer_value(json_array_get(entry, 3))};
}

json_t *zf_sys_subfolder(json_t *folder, const char *name)
{
    if (!json_object_get(folder, name))
        json_object_set_new(folder, name, json_object());
    return zf_or_exit(json_object_get(folder, name));
}

json_t *zf_sys_descend(json_t *entry, const char **path)
{
    while (json_is_object(entry) && **path) {
        size_t length = strcspn(*path, "/");

        entry = json_object_getn(entry, *path, length);
        *path += length + ((*path)[length] == '/');
    }
    return entry;
}
