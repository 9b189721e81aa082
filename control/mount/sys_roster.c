#include "control/mount/sys_roster.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/mount/names.h"
#include "control/mount/sys_node.h"
#include "dataplane/wire/gcid.h"

/* The fabric manager's. Each local manager gives out CIDs of its own, so has a later number. */
#define MAIN_FABRIC 1

struct census {
    struct zf_sys_roster *roster;
    struct zf_sys_reach *reach;
    json_t *managers;
    json_t *reachable;    /* names, as keys */
    json_t *unconfigured; /* likewise */
};

struct zf_text zf_sys_gcid_text(uint32_t gcid)
{
    struct zf_text text;

    snprintf(text.text, sizeof(text.text), "%04x:%03x", zf_gcid_sid(gcid), zf_gcid_cid(gcid));
    return text;
}

static bool is_active(const json_t *row)
{
    return json_is_true(json_object_get(row, "active"));
}

static bool runs_fabric_manager(const json_t *managers, const char *bridge)
{
    for (size_t i = 0; i < json_array_size(managers); i++) {
        const json_t *row = json_array_get(managers, i);

        if (zf_json_says(row, "component", bridge) && is_active(row) &&
            !zf_json_says(row, "role", "local"))
            return true;
    }
    return false;
}

static unsigned fabric_of(const json_t *managers, const json_t *component)
{
    unsigned number = MAIN_FABRIC;

    for (size_t i = 0; i < json_array_size(managers); i++) {
        const json_t *row = json_array_get(managers, i);

        if (!zf_json_says(row, "role", "local"))
            continue;
        number++;
        if (zf_json_says(row, "component", zf_json_member(component, "manager")))
            return number;
    }
    return MAIN_FABRIC;
}

static void mark(json_t *set, const char *name)
{
    if (name)
        json_object_set_new(set, name, json_true());
}

/* Those that the bridge is granted, that are on this node, or that a manager here has found. */
static bool find_reachable(struct census *census, const json_t *components, struct zf_error *error)
{
    struct zf_sys_reach *reach = census->reach;
    json_t *answer = reach->out_of_band
                         ? zf_sys_reach_status(reach, error)
                         : zf_sys_reach_show(reach, reach->holder ? "control" : "discovery", error);
    const char *node = zf_json_member(answer, "node");

    if (!answer)
        return false;
    for (size_t i = 0; reach->out_of_band && i < json_array_size(components); i++) {
        const json_t *row = json_array_get(components, i);

        if ((!node || zf_json_says(row, "node", node)) && !zf_json_says(row, "kind", "external"))
            mark(census->reachable, zf_json_member(row, "name"));
    }
    for (size_t i = 0; i < json_array_size(answer); i++) {
        const json_t *row = json_array_get(answer, i);

        if (reach->holder ? zf_json_says(row, "holder", reach->holder) && is_active(row)
                          : zf_json_member(row, "step") && !zf_json_says(row, "step", "search"))
            mark(census->reachable, zf_json_member(row, "component"));
    }
    json_decref(answer);
    return true;
}

/* Takes `path`, and makes the folders in it. */
static json_t *folder_at(json_t *top, char *path)
{
    char *rest = path;

    for (const char *name; (name = strsep(&rest, "/"));)
        top = zf_sys_subfolder(top, name);
    free(path);
    return top;
}

/* Takes `target`. */
static void add_link(json_t *folder, const char *name, char *target)
{
    json_object_set_new(folder, name, zf_sys_node_pack((struct zf_sys_node){ZF_SYS_LINK, target}));
    free(target);
}

/* The longest name of a component fits. */
static struct zf_file_name file_name(const char *component)
{
    struct zf_file_name file = {""};

    zf_file_name_encode(component, &file);
    return file;
}

static json_t *by_name(json_t *top)
{
    return folder_at(top, zf_strdup("bus/genz/components"));
}

/*
 * The tools list a component under the first of these two that leads to it, so the order matters.
 */
static json_t *devices_of(json_t *top, unsigned fabric, bool all)
{
    json_t *local = folder_at(top, zf_format("devices/genz%u", fabric));
    json_t *every = folder_at(top, zf_format("devices/genz-all%u", fabric));

    return all ? every : local;
}

static void add_configured(struct census *census, const json_t *row, uint32_t gcid)
{
    json_t *top = census->roster->top;
    const char *name = zf_json_member(row, "name");
    unsigned fabric = fabric_of(census->managers, row);
    char *subnet = zf_format("fabrics/fabric%u/%u:%04x", fabric, fabric, zf_gcid_sid(gcid));
    char *title = zf_format("%u:%s", fabric, zf_sys_gcid_text(gcid).text);
    char *alias = zf_format("bridge%u", gcid);
    json_t *folder = folder_at(top, zf_format("bus/genz/%s", subnet));
    json_t *entry = zf_sys_node_pack((struct zf_sys_node){ZF_SYS_COMPONENT, name, gcid});

    if (json_object_get(folder, title)) {
        /* Only an outside manager can give an ID twice. */
        json_object_set_new(by_name(top), file_name(name).text, entry);
    } else {
        json_object_set_new(folder, title, entry);
        add_link(by_name(top), file_name(name).text, zf_format("../%s/%s", subnet, title));
        /* With --fake-root, the tools look for nothing but bridges. */
        add_link(devices_of(top, fabric, true), alias,
                 zf_format("../../bus/genz/%s/%s", subnet, title));
    }
    if (runs_fabric_manager(census->managers, name) || zf_json_says(row, "manager", name))
        add_link(devices_of(top, fabric, false), "bridge0",
                 zf_format("../../bus/genz/components/%s", file_name(name).text));
    free(alias);
    free(title);
    free(subnet);
}

static void add_unconfigured(struct census *census, const char *name)
{
    json_t *top = census->roster->top;

    mark(census->unconfigured, name);

    char *alias = zf_format("bridge-unconfigured%zu", json_object_size(census->unconfigured));

    json_object_set_new(
        by_name(top), file_name(name).text,
        zf_sys_node_pack((struct zf_sys_node){ZF_SYS_COMPONENT, name, ZF_GCID_NONE}));
    add_link(devices_of(top, MAIN_FABRIC, true), alias,
             zf_format("../../bus/genz/components/%s", file_name(name).text));
    free(alias);
}

static void add_component(struct census *census, const json_t *row)
{
    const char *name = zf_json_member(row, "name");
    const json_t *cid = json_object_get(row, "cid");
    unsigned sid = json_integer_value(json_object_get(row, "subnet"));

    census->roster->sid_count = ZF_MAX(census->roster->sid_count, sid + 1);
    if (!name || !json_object_get(census->reachable, name) || !zf_json_member(row, "state"))
        return;
    if (json_is_integer(cid))
        add_configured(census, row, zf_gcid(sid, json_integer_value(cid)));
    else
        add_unconfigured(census, name);
}

static void note_peer(struct census *census, const char *near, const char *far)
{
    const char *dot = strrchr(far, '.');
    char *peer = zf_format("%.*s", dot ? (int)(dot - far) : 0, far);

    if (json_object_get(census->unconfigured, peer))
        json_object_set_new(census->roster->unconfigured_peers, near, json_string(peer));
    free(peer);
}

static bool find_unconfigured_peers(struct census *census, struct zf_error *error)
{
    if (!json_object_size(census->unconfigured))
        return true;

    json_t *links = zf_sys_reach_show(census->reach, "links", error);

    if (!links)
        return false;
    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *row = json_array_get(links, i);
        const char *ends[2];

        if (zf_json_says(row, "state", "up") &&
            json_unpack(row, "{s:[ss]}", "ends", &ends[0], &ends[1]) == 0) {
            note_peer(census, ends[0], ends[1]);
            note_peer(census, ends[1], ends[0]);
        }
    }
    json_decref(links);
    return true;
}

static bool take_census(struct census *census, struct zf_error *error)
{
    json_t *components = zf_sys_reach_show(census->reach, "components", error);
    bool known = components && find_reachable(census, components, error);

    devices_of(census->roster->top, MAIN_FABRIC, false);
    folder_at(census->roster->top, zf_format("bus/genz/fabrics/fabric%u", MAIN_FABRIC));
    by_name(census->roster->top);
    for (size_t i = 0; known && i < json_array_size(components); i++)
        add_component(census, json_array_get(components, i));
    json_decref(components);
    return known && find_unconfigured_peers(census, error);
}

bool zf_sys_roster_fetch(struct zf_sys_roster *roster, struct zf_sys_reach *reach,
                         const char *bridge, struct zf_error *error)
{
    json_t *managers = zf_sys_reach_show(reach, "managers", error);

    if (!managers)
        return false;

    struct census census = {roster, reach, managers, json_object(), json_object()};

    reach->holder = reach->out_of_band || runs_fabric_manager(managers, bridge) ? NULL : bridge;
    *roster = (struct zf_sys_roster){json_object(), json_object(), 1};

    bool taken = take_census(&census, error);

    json_decref(census.unconfigured);
    json_decref(census.reachable);
    json_decref(managers);
    if (!taken)
        zf_sys_roster_release(roster);
    return taken;
}

void zf_sys_roster_release(struct zf_sys_roster *roster)
{
    json_decref(roster->top);
    json_decref(roster->unconfigured_peers);
    *roster = (struct zf_sys_roster){0};
}
