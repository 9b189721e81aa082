/* Grants of Control Space, and services: the call behind `control --as`, and two topics. */
#include <stdlib.h>
#include <uuid/uuid.h>

#include "base/audit.h"
#include "control/api/handlers.h"
#include "control/api/show.h"
#include "control/layout/caccess.h"
#include "control/manager/sharing_status.h"
#include "control/space/caccess.h"

static bool file_grants(const struct zf_topology *topology, uint32_t bridge, uint32_t component)
{
    const struct zf_rules *grants = &topology->rules[ZF_RULE_CONTROL];

    for (uint32_t i = 0; i < grants->count; i++)
        if (zf_list_names(&grants->items[i].components, component) &&
            (zf_list_names(&grants->items[i].writers, bridge) ||
             zf_list_names(&grants->items[i].readers, bridge)))
            return true;
    return false;
}

/* The R-Keys stay in the bridge. NULL if it has no window on the component's baseline. */
static json_t *describe_windows(const struct zf_space *bridge, const char *component)
{
    uint8_t entry[ZF_CONTROL_WINDOW_BYTES];
    json_t *windows = json_array();
    json_t *answer = NULL;

    for (unsigned slot = 0; zf_space_control_window(bridge, slot, entry); slot++) {
        int group = (int)zf_field_get(entry, ZF_CONTROL_WINDOW_Group);

        if (strncmp((char *)entry, component, ZF_FIELD_SPAN(ZF_CONTROL_WINDOW_Component)) != 0)
            continue;
        json_array_append_new(
            windows, json_pack("{s:i, s:o, s:b}", "group", group, "address",
                               zf_json_address(zf_field_get(entry, ZF_CONTROL_WINDOW_Address)),
                               "writable", (int)zf_field_get(entry, ZF_CONTROL_WINDOW_Writable)));
        if (group == ZF_CONTROL_BASELINE && !answer)
            answer =
                json_pack("{s:O, s:o, s:i}", "windows", windows, "ranges",
                          zf_json_address(zf_field_get(entry, ZF_CONTROL_WINDOW_RangesAddress)),
                          "range_count", (int)zf_field_get(entry, ZF_CONTROL_WINDOW_RangeCount));
    }
    json_decref(windows);
    return answer;
}

void zf_handle_control_windows(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    uint32_t component = zf_api_component(api, call, request, "component");
    uint32_t bridge = component == ZF_NONE ? ZF_NONE : zf_api_bridge(api, call, request);

    if (bridge == ZF_NONE)
        return;

    const char *holder = api->topology->components[bridge].name;
    const char *target = api->topology->components[component].name;
    json_t *answer = describe_windows(zf_node_hosted(api->node, bridge)->space, target);
    bool granted = answer || file_grants(api->topology, bridge, component);

    if (!granted)
        zf_audit(ZF_AUDIT(REFUSAL, "control", holder, target),
                 "the bridge is granted none of that Control Space");
    if (answer)
        zf_call_reply(call, answer);
    else if (granted)
        zf_call_fail(call, "the manager has not set up the grant of %s to %s; 'zfab wait' says why",
                     target, holder);
    else
        zf_call_fail(call,
                     "%s is granted none of the Control Space of %s; name it under 'control' in "
                     "the file, and run 'zfab apply'",
                     holder, target);
}

static uint32_t count_if_managed(struct zf_view *view, const char *what)
{
    if (view->manager)
        return view->topology->component_count;
    if (view->topology->primary == ZF_NONE)
        zf_error_set(&view->note, "the file names no manager; 'zfab control dump --out-of-band' "
                                  "shows what a component holds");
    else
        zf_view_defer_to_manager(view, what);
    return 0;
}

uint32_t zf_control_count_items(struct zf_view *view)
{
    return count_if_managed(view, "which grants of Control Space are in force");
}

void zf_control_add_rows(struct zf_view *view, uint32_t component)
{
    size_t count = 0;
    struct zf_control_grant_status *grants =
        view->manager ? zf_manager_control_grants(view->manager, component, &count) : NULL;

    for (size_t i = 0; i < count; i++)
        zf_view_add(view,
                    json_pack("{s:s, s:s, s:o, s:s, s:o, s:b}", "component",
                              view->topology->components[component].name, "group",
                              zf_control_group_name(grants[i].group).text, "holder",
                              zf_json_text(grants[i].holder), "access",
                              grants[i].writable ? "read-write"
                              : grants[i].holder ? "read-only"
                                                 : "public",
                              "rkey",
                              grants[i].active ? zf_json_address(grants[i].rkey) : json_null(),
                              "active", grants[i].active));
    free(grants);
}

uint32_t zf_services_count_items(struct zf_view *view)
{
    return count_if_managed(view, "which services the components offer");
}

/* The file's name for what was found, or NULL. */
static const char *name_of(const struct zf_topology *topology, uint32_t component,
                           const struct zf_found_service *found)
{
    const struct zf_rules *rules = &topology->rules[found->kind];

    for (uint32_t i = 0; i < rules->count; i++) {
        const struct zf_rule *rule = &rules->items[i];

        if (memcmp(rule->uuid, found->says.uuid, sizeof(rule->uuid)) == 0 &&
            rule->class == found->says.class && rule->data == found->says.data &&
            zf_list_names(&rule->components, component))
            return rule->name;
    }
    return NULL;
}

void zf_services_add_rows(struct zf_view *view, uint32_t component)
{
    size_t count = 0;
    const struct zf_found_service *all =
        view->manager ? zf_manager_services(view->manager, component, &count) : NULL;

    for (size_t i = 0; i < count; i++) {
        const struct zf_found_service *found = &all[i];
        bool is_service = found->kind == ZF_RULE_SERVICE;
        char uuid[UUID_STR_LEN];

        uuid_unparse_lower(found->says.uuid, uuid);
        zf_view_add(
            view, json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "component",
                            view->topology->components[component].name, "kind",
                            is_service ? "service" : "vendor", "name",
                            zf_json_text(name_of(view->topology, component, found)), "uuid",
                            zf_json_text(found->says.has_uuid ? uuid : NULL), "class",
                            is_service ? json_integer(found->says.class) : json_null(), "instances",
                            is_service ? json_integer(found->instances) : json_null(), "data",
                            is_service ? json_null() : zf_json_address(found->says.data), "address",
                            zf_json_address(found->address)));
    }
}
