/*
 * The entries of sys/, kept as JSON: a folder is an object, whose keys keep their order, and any
 * other entry is an array that starts with its kind.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum zf_sys_kind {
    ZF_SYS_FOLDER,
    ZF_SYS_LINK,      /* `text` is the target */
    ZF_SYS_ATTRIBUTE, /* `text` is the content */
    ZF_SYS_SPAN,      /* of the Control Space of the component that `text` names */
    ZF_SYS_COMPONENT, /* a folder that is read when it is entered; `address` is the GCID */
};

struct zf_sys_node {
    enum zf_sys_kind kind;
    const char *text;
    uint64_t address;
    uint64_t size;
};

json_t *zf_sys_node_pack(struct zf_sys_node node);

/* Its `text` lasts as long as `entry`. */
struct zf_sys_node zf_sys_node_unpack(const json_t *entry);

/* The folder of that name in `folder`, which is made if it is not there. */
json_t *zf_sys_subfolder(json_t *folder, const char *name);

/*
 * Follows `*path` from `entry` for as long as there are folders, and leaves in it what remains.
 * NULL if a name is not there.
 */
json_t *zf_sys_descend(json_t *entry, const char **path);
