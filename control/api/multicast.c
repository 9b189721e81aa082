/* Changes multicast groups. A call does all that it asks for, or nothing. */
#include "control/api/multicast.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/manager/groups.h"
#include "control/topology/unicode.h"

struct change {
    const struct zf_topology *topology;
    struct zf_manager *manager;
    const json_t *request;
    const char *name;
    uint32_t group;
    struct zf_component_list members;
    bool invalid; /* the failure is the caller's mistake */
    struct zf_error error;
};

static bool read_members(struct change *change)
{
    const json_t *names = json_object_get(change->request, "members");
    uint32_t *items = zf_alloc(json_array_size(names), sizeof(*items));

    change->members = (struct zf_component_list){items, json_array_size(names)};
    for (uint32_t i = 0; i < change->members.count; i++) {
        const char *name = json_string_value(json_array_get(names, i));

        items[i] = zf_topology_find_component(change->topology, name ? name : "", &change->error);
        if (items[i] == ZF_NONE ||
            !zf_topology_may_join(change->topology, items[i], &change->error))
            return false;
    }
    return true;
}

static void enrol(const struct change *change)
{
    for (uint32_t i = 0; i < change->members.count; i++)
        zf_manager_join(change->manager, change->group, change->members.items[i]);
}

/* `status` is the group's, or zeroed for one that is yet to be made. */
static bool check_members(struct change *change, struct zf_group_status *status)
{
    const struct zf_component_list *members = &change->members;

    if (!zf_topology_place_group(change->topology, change->name, members, &status->partition,
                                 &change->error))
        return false;
    if (!members->count)
        return true;

    uint32_t first = status->member_count
                         ? zf_manager_group_seat(change->manager, change->group, 0).component
                         : members->items[0];
    return zf_topology_may_share_group(change->topology, change->name, first, members,
                                       &change->error);
}

static bool create(struct change *change)
{
    const char *partition = zf_json_member(change->request, "partition");
    uint64_t mgid = json_integer_value(json_object_get(change->request, "mgid"));

    change->invalid = true;
    if (mgid > ZF_TOPOLOGY_MAX_GROUPS)
        return zf_fail(&change->error, "\"mgid\" must be from 1 to %d", ZF_TOPOLOGY_MAX_GROUPS);
    if (!zf_unicode_check_name(change->name, &change->error) ||
        (partition &&
         zf_topology_find_partition(change->topology, partition, &change->error) == ZF_NONE))
        return false;
    change->invalid = false;

    struct zf_group_status status = {.partition = partition};
    if (!check_members(change, &status))
        return false;
    change->group = zf_manager_create_group(change->manager, change->name, status.partition, mgid,
                                            &change->error);
    if (change->group == ZF_GROUP_NONE)
        return false;
    enrol(change);
    return true;
}

static bool destroy(struct change *change)
{
    return zf_manager_delete_group(change->manager, change->group, &change->error);
}

/* With no table of its own to say so, no later manager could tell that a command had added it. */
static bool check_external(struct change *change, uint32_t component)
{
    const struct zf_component_spec *spec = &change->topology->components[component];

    return spec->kind != ZF_KIND_EXTERNAL ||
           zf_fail(&change->error,
                   "group '%s' is in the file, and %s is external; add it there, and run 'zfab "
                   "apply'",
                   change->name, spec->name);
}

static bool join(struct change *change)
{
    struct zf_group_status status = zf_manager_group(change->manager, change->group);

    for (uint32_t i = 0; !status.created && i < change->members.count; i++)
        if (!check_external(change, change->members.items[i]))
            return false;
    if (!check_members(change, &status))
        return false;
    enrol(change);
    return true;
}

static bool leave(struct change *change)
{
    const struct zf_component_list *members = &change->members;

    for (uint32_t i = 0; i < members->count; i++)
        if (!zf_manager_may_leave(change->manager, change->group, members->items[i],
                                  &change->error))
            return false;
    for (uint32_t i = 0; i < members->count; i++)
        zf_manager_leave(change->manager, change->group, members->items[i]);
    return true;
}

static bool make_change(struct change *change, const char *action)
{
    static const struct {
        const char *name;
        bool (*make)(struct change *change);
    } actions[] = {{"create", create}, {"delete", destroy}, {"join", join}, {"leave", leave}};

    for (size_t i = 0; action && change->name && i < ZF_COUNT(actions); i++) {
        if (strcmp(actions[i].name, action) != 0)
            continue;
        change->group = zf_manager_find_group(change->manager, change->name, &change->error);
        if ((change->group == ZF_GROUP_NONE && actions[i].make != create) || !read_members(change))
            return false;
        change->invalid = false;
        return actions[i].make(change);
    }
    return zf_fail(
        &change->error,
        "the request needs a \"group\" and an \"action\": create, delete, join or leave");
}

void zf_handle_multicast(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    struct change change = {api->topology, zf_node_manager(api->node), request,
                            zf_json_member(request, "group"), .invalid = true};

    if (zf_api_refuse_far_manager(api, call))
        return;
    if (!change.manager) {
        zf_call_fail(call, "groups need a manager to set them up, and the file names none");
    } else if (make_change(&change, zf_json_member(request, "action"))) {
        zf_node_wake(api->node);
        zf_call_reply(call, json_object());
    } else {
        (change.invalid ? zf_call_reject : zf_call_fail)(call, "%s", change.error.text);
    }
    free((void *)change.members.items);
}
