/* Who is in which multicast group: by the manager where it is here, else by the bridges' tables. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/api/guests.h"
#include "control/api/multicast.h"
#include "control/layout/groups.h"
#include "control/manager/groups.h"
#include "control/space/map.h"
#include "control/space/space.h"

/* Of a bridge on this node; 0 for anything else. */
static unsigned count_entries(const struct zf_hosted *hosted)
{
    uint8_t structure[ZF_MULTICAST_BYTES] = {0};

    if (hosted && hosted->bridge)
        zf_space_read(hosted->space, ZF_AT_MULTICAST, structure, sizeof(structure));
    return zf_group_table_count(structure);
}

static struct zf_group_entry read_entry(const struct zf_hosted *hosted, unsigned mgid)
{
    uint8_t bytes[ZF_GROUP_ENTRY_BYTES] = {0};

    zf_space_read(hosted->space, ZF_AT_MCAP + mgid * sizeof(bytes), bytes, sizeof(bytes));
    return zf_group_entry_decode(bytes);
}

/* 0 unless the component is a bridge on this node that is in the group. */
static unsigned mgid_at(const struct zf_api *api, uint32_t component, const char *group)
{
    const struct zf_hosted *hosted = zf_node_hosted(api->node, component);

    for (unsigned mgid = count_entries(hosted); mgid-- > 1;) {
        struct zf_group_entry entry = read_entry(hosted, mgid);

        if (entry.member && strcmp(entry.name, group) == 0)
            return mgid;
    }
    return 0;
}

/* A guest does not learn whether others have a group of that name. */
static void explain_absence(const struct zf_api *api, struct zf_call *call, const char *group,
                            const char *bridge)
{
    const struct zf_manager *manager = zf_node_manager(api->node);
    struct zf_error error;

    if (manager && zf_call_caller(call)->is_owner &&
        zf_manager_find_group(manager, group, &error) == ZF_GROUP_NONE) {
        zf_call_reject(call, "%s", error.text);
        return;
    }
    zf_caller_audit(zf_call_caller(call), *ZF_AUDIT(REFUSAL, "multicast", bridge),
                    "the bridge is not a member of the multicast group");
    if (bridge)
        zf_call_fail(call, "%s is not a member of group '%.80s'; 'zfab show multicast' says who is",
                     bridge, group);
    else
        zf_call_fail(call,
                     "no bridge that you can use on this node is a member of group '%.80s'; 'zfab "
                     "show multicast' says who is",
                     group);
}

void zf_handle_membership(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const struct zf_caller *caller = zf_call_caller(call);
    const char *group = zf_json_member(request, "group");
    uint32_t first = 0, end = api->topology->component_count;

    if (!group) {
        zf_call_reject(call, "the request needs a group's name under \"group\"");
        return;
    }
    if (json_object_get(request, "bridge")) {
        first = zf_api_bridge(api, call, request);
        end = first + 1;
        if (first == ZF_NONE)
            return;
    }
    for (uint32_t i = first; i < end; i++) {
        const char *name = api->topology->components[i].name;
        bool usable = caller->is_owner || zf_caller_has_bridge(caller, name);
        unsigned mgid = usable ? mgid_at(api, i, group) : 0;

        if (mgid) {
            zf_call_reply(call, json_pack("{s:s, s:i}", "bridge", name, "mgid", mgid));
            return;
        }
    }
    explain_absence(api, call, group, zf_json_member(request, "bridge"));
}

/* `show multicast` */

static json_t *group_row(const char *name, unsigned mgid, const char *partition, bool created)
{
    return json_pack("{s:o, s:o, s:o, s:s, s:[], s:n, s:n}", "name", zf_json_text(name), "mgid",
                     mgid ? json_integer(mgid) : json_null(), "partition", zf_json_text(partition),
                     "origin", created ? "command" : "file", "members", "unreached", "tree");
}

static json_t *tree_of(const struct zf_manager *manager, uint32_t group)
{
    size_t count;
    struct zf_found_link *links = zf_manager_group_tree(manager, group, &count);
    json_t *tree = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            tree, json_sprintf("%s.%u-%s.%u",
                               zf_manager_component(manager, links[i].ends[0].component).name,
                               links[i].ends[0].interface,
                               zf_manager_component(manager, links[i].ends[1].component).name,
                               links[i].ends[1].interface));
    free(links);
    return tree;
}

static void add_managed_group(struct zf_view *view, uint32_t group)
{
    struct zf_group_status status = zf_manager_group(view->manager, group);
    json_t *row = group_row(status.name, status.mgid, status.partition, status.created);
    json_t *unreached = json_array();

    for (uint32_t i = 0; i < status.member_count; i++) {
        struct zf_group_seat seat = zf_manager_group_seat(view->manager, group, i);
        const char *name = view->topology->components[seat.component].name;

        json_array_append_new(json_object_get(row, "members"), json_string(name));
        if (!seat.reached)
            json_array_append_new(unreached, json_string(name));
    }
    json_object_set_new(row, "unreached", unreached);
    json_object_set_new(row, "tree", tree_of(view->manager, group));
    zf_view_add(view, row);
}

static void add_local_groups(struct zf_view *view)
{
    json_t *rows[ZF_MGID_COUNT] = {0};

    for (uint32_t i = 0; i < view->topology->component_count; i++) {
        const struct zf_hosted *hosted = zf_node_hosted(view->node, i);

        for (unsigned mgid = count_entries(hosted); mgid-- > 1;) {
            struct zf_group_entry entry = read_entry(hosted, mgid);

            if (!entry.member)
                continue;
            if (!rows[mgid])
                rows[mgid] = group_row(entry.name, mgid,
                                       entry.partition[0] ? entry.partition : NULL, entry.created);
            json_array_append_new(json_object_get(rows[mgid], "members"),
                                  json_string(view->topology->components[i].name));
        }
    }
    for (unsigned mgid = 1; mgid < ZF_MGID_COUNT; mgid++)
        if (rows[mgid])
            zf_view_add(view, rows[mgid]);
}

uint32_t zf_groups_count_items(struct zf_view *view)
{
    if (view->manager)
        return zf_manager_group_count(view->manager);
    if (view->topology->primary != ZF_NONE)
        zf_view_defer_to_manager(view, "the trees, and the members on other nodes");
    return 1;
}

void zf_groups_add_rows(struct zf_view *view, uint32_t group)
{
    if (view->manager)
        add_managed_group(view, group);
    else
        add_local_groups(view);
}
