/*
 * Which files there are is remembered for a moment. What they hold never is: each read or write is
 * one of the component.
 */
#include "control/mount/sys_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>

#include "base/alloc.h"
#include "control/layout/layout.h"
#include "control/mount/sys_control.h"
#include "control/mount/sys_node.h"
#include "control/mount/sys_roster.h"
#include "dataplane/wire/gcid.h"

#define LEAST_LIFE (ZF_SECOND / 2)
/* What took long to learn lasts longer, or a walk through a large switch would never end. */
#define LIFE_PER_COST 20
#define VISITS 8

/* A component's folder. The tools look at one component after another. */
struct visit {
    char *component;
    uint32_t gcid;
    json_t *folder;
    bool silent;   /* it did not answer, which takes too long to find out again at once */
    bool surveyed; /* until then, its control/ holds only Core */
    uint64_t expiry;
};

struct sys {
    const struct zf_mount_options *options;
    struct zf_sys_reach reach;
    struct zf_sys_roster roster;
    uint64_t roster_expiry;
    struct visit visits[VISITS];
    unsigned next_visit;
};

static uint64_t expiry_of(uint64_t began)
{
    uint64_t now = zf_now();

    return now + ZF_MAX((uint64_t)LEAST_LIFE, LIFE_PER_COST * (now - began));
}

static void forget(struct visit *visit)
{
    free(visit->component);
    json_decref(visit->folder);
    *visit = (struct visit){0};
}

static int refresh_roster(struct sys *sys)
{
    uint64_t began = zf_now();
    struct zf_error error;

    if (sys->roster.top && began < sys->roster_expiry)
        return 0;
    zf_sys_roster_release(&sys->roster);
    if (!zf_sys_roster_fetch(&sys->roster, &sys->reach, sys->options->bridge, &error))
        return zf_tree_complain(EIO, "%s", error.text);
    sys->roster_expiry = expiry_of(began);
    return 0;
}

/* Takes `line`. */
static void add_attribute(json_t *folder, const char *name, char *line)
{
    json_object_set_new(
        folder, name,
        zf_sys_node_pack((struct zf_sys_node){ZF_SYS_ATTRIBUTE, line, .size = strlen(line)}));
    free(line);
}

static char *uuid_line(const uint8_t *core, zf_control_field field)
{
    char text[UUID_STR_LEN];

    uuid_unparse_lower(core + ZF_FIELD_BYTE(field), text);
    return zf_format("%s\n", text);
}

/* `core` is NULL for a component that is silent. The tools call that one unknown, and go on. */
static json_t *describe(const struct zf_sys_node *component, const uint8_t *core)
{
    json_t *folder = json_object();

    add_attribute(folder, "name", zf_format("%s\n", component->text));
    if (component->address != ZF_GCID_NONE)
        add_attribute(folder, "gcid", zf_format("%s\n", zf_sys_gcid_text(component->address).text));
    if (!core)
        return folder;
    add_attribute(folder, "cclass",
                  zf_format("%" PRIu64 "\n", zf_field_get(core, ZF_CORE_BaseCClass)));
    add_attribute(folder, "serial",
                  zf_format("0x%016" PRIx64 "\n", zf_field_get(core, ZF_CORE_SerialNumber)));
    add_attribute(folder, "c_uuid", uuid_line(core, ZF_CORE_CUUID));
    add_attribute(folder, "fru_uuid", uuid_line(core, ZF_CORE_FRUUUID));
    add_attribute(folder, "mgr_uuid", uuid_line(core, ZF_CORE_MGRUUID));
    json_object_set_new(folder, "control", zf_sys_control_stub(component->text));
    return folder;
}

static struct visit *visit_component(struct sys *sys, const struct zf_sys_node *component)
{
    uint64_t began = zf_now();
    uint8_t core[ZF_CORE_BYTES];
    struct zf_error error;

    for (struct visit *visit = sys->visits; visit < sys->visits + VISITS; visit++)
        if (visit->component && began < visit->expiry && visit->gcid == component->address &&
            strcmp(visit->component, component->text) == 0)
            return visit;

    /* `component` may lie in the folder that makes room. */
    struct visit made = {zf_strdup(component->text), component->address};
    struct visit *visit = &sys->visits[sys->next_visit++ % VISITS];

    made.silent = !zf_sys_reach_read(&sys->reach, component->text, 0, core, sizeof(core), &error);
    if (made.silent)
        zf_tree_complain(ENOENT, "%s", error.text);
    made.folder = describe(component, made.silent ? NULL : core);
    made.expiry = zf_now() + LEAST_LIFE;
    forget(visit);
    *visit = made;
    return visit;
}

static bool survey(struct sys *sys, struct visit *visit)
{
    uint64_t began = zf_now();
    struct zf_sys_source source = {&sys->reach, visit->component};
    struct zf_control_reader reader = zf_sys_reader(&source);
    /* Directed relay goes one hop, and two unconfigured neighbours would hold each other. */
    const struct zf_sys_scope scope = {
        sys->options->all_structures, sys->options->whole_tables,
        visit->gcid == ZF_GCID_NONE ? NULL : sys->roster.unconfigured_peers};

    struct zf_error error = {""};

    reader.sid_count = sys->roster.sid_count;

    json_t *control = zf_sys_control_read(visit->component, &reader, &scope, &error);

    if (*error.text)
        zf_tree_complain(ENOENT, "%s", error.text);
    if (!control)
        return false;
    json_object_set_new(visit->folder, "control", control);
    visit->surveyed = true;
    visit->expiry = expiry_of(began);
    return true;
}

/* Plain `lsgenz` needs only Core, and should not pay for the rest of each component. */
static bool needs_survey(json_t *control, const char *path, bool listing)
{
    return *path ? !zf_sys_descend(control, &path) : listing;
}

/* Follows the path within a component's folder, or with `control_only` within its control/. */
static json_t *enter(struct sys *sys, const struct zf_sys_node *component, bool control_only,
                     const char **path, bool listing)
{
    static const char control[] = "control";
    struct visit *visit = visit_component(sys, component);
    size_t length = strcspn(*path, "/");

    if (!control_only) {
        if (length != strlen(control) || strncmp(*path, control, length) != 0)
            return zf_sys_descend(visit->folder, path);
        *path += length + ((*path)[length] == '/');
    }
    if (visit->silent)
        return NULL;
    if (!visit->surveyed && needs_survey(json_object_get(visit->folder, control), *path, listing) &&
        !survey(sys, visit))
        return NULL;
    return zf_sys_descend(json_object_get(visit->folder, control), path);
}

/* `*found` lasts until the next call. */
static int find(struct sys *sys, const char *path, bool listing, json_t **found)
{
    int status = refresh_roster(sys);
    json_t *entry = status ? NULL : zf_sys_descend(sys->roster.top, &path);

    /* The second component in a path is the dr/ of an interface. */
    for (bool directed = false; entry && (*path || listing); directed = true) {
        struct zf_sys_node node = zf_sys_node_unpack(entry);

        if (node.kind != ZF_SYS_COMPONENT)
            break;
        entry = enter(sys, &node, directed, &path, listing);
    }
    *found = entry;
    if (!entry)
        return status ? status : -ENOENT;
    return *path ? -ENOTDIR : 0;
}

static enum zf_entry_kind kind_of(const json_t *entry)
{
    switch (zf_sys_node_unpack(entry).kind) {
    case ZF_SYS_LINK:
        return ZF_ENTRY_LINK;
    case ZF_SYS_ATTRIBUTE:
    case ZF_SYS_SPAN:
        return ZF_ENTRY_FILE;
    default:
        return ZF_ENTRY_FOLDER;
    }
}

static int look(void *state, const char *path, struct zf_entry *entry)
{
    json_t *found;
    int status = find(state, path, false, &found);

    if (status)
        return status;

    struct zf_sys_node node = zf_sys_node_unpack(found);

    *entry = (struct zf_entry){kind_of(found), node.size, node.kind == ZF_SYS_SPAN};
    return 0;
}

static int list(void *state, const char *path, struct zf_tree_folder *folder)
{
    json_t *found;
    int status = find(state, path, true, &found);

    if (status)
        return status;
    if (!json_is_object(found))
        return -ENOTDIR;
    for (void *at = json_object_iter(found); at; at = json_object_iter_next(found, at))
        zf_tree_folder_add(folder, json_object_iter_key(at), kind_of(json_object_iter_value(at)));
    return 0;
}

static int follow(void *state, const char *path, char *target, size_t capacity)
{
    json_t *found;
    int status = find(state, path, false, &found);

    if (status)
        return status;
    if (kind_of(found) != ZF_ENTRY_LINK)
        return -EINVAL;
    snprintf(target, capacity, "%s", zf_sys_node_unpack(found).text);
    return 0;
}

static int open_file(void *state, const char *path, ZF_UNUSED bool writing, void **file)
{
    json_t *found;
    int status = find(state, path, false, &found);

    if (status)
        return status;
    if (kind_of(found) != ZF_ENTRY_FILE)
        return -EISDIR;
    *file = json_incref(found);
    return 0;
}

static void close_file(ZF_UNUSED void *state, void *file)
{
    json_decref(file);
}

/* The file may have shrunk between the mount's look at it and its opening. */
static bool holds(const struct zf_sys_node *node, uint64_t offset, size_t size)
{
    return offset <= node->size && size <= node->size - offset;
}

static int read_file(void *state, void *file, uint64_t offset, void *bytes, size_t size)
{
    struct sys *sys = state;
    struct zf_sys_node node = zf_sys_node_unpack(file);
    struct zf_error error;

    if (!holds(&node, offset, size))
        return -ESTALE;
    if (node.kind == ZF_SYS_ATTRIBUTE)
        memcpy(bytes, node.text + offset, size);
    else if (!zf_sys_reach_read(&sys->reach, node.text, node.address + offset, bytes, size, &error))
        return zf_tree_complain(EIO, "%s", error.text);
    return 0;
}

static int write_file(void *state, void *file, uint64_t offset, const void *bytes, size_t size)
{
    struct sys *sys = state;
    struct zf_sys_node node = zf_sys_node_unpack(file);
    struct zf_error error;

    if (!holds(&node, offset, size))
        return -ESTALE;
    /* A write may enable a table, lengthen one, change an ID, or mend the route to another. */
    sys->roster_expiry = 0;
    for (struct visit *visit = sys->visits; visit < sys->visits + VISITS; visit++)
        if (visit->silent || (visit->component && strcmp(visit->component, node.text) == 0))
            forget(visit);
    if (!zf_sys_reach_write(&sys->reach, node.text, node.address + offset, bytes, size, &error))
        return zf_tree_complain(EIO, "%s", error.text);
    return 0;
}

static void *create(const struct zf_mount_options *options, ZF_UNUSED struct zf_error *error)
{
    struct sys *sys = zf_alloc(1, sizeof(*sys));

    sys->options = options;
    sys->reach = (struct zf_sys_reach){options->socket, options->out_of_band};
    return sys;
}

static void destroy(void *state)
{
    struct sys *sys = state;

    for (unsigned i = 0; i < VISITS; i++)
        forget(&sys->visits[i]);
    zf_sys_roster_release(&sys->roster);
    zf_sys_reach_drop(&sys->reach);
    free(sys);
}

const struct zf_tree zf_sys_tree = {
    .name = "sys",
    .create = create,
    .destroy = destroy,
    .look = look,
    .list = list,
    .follow = follow,
    .open = open_file,
    .close = close_file,
    .read = read_file,
    .write = write_file,
};
