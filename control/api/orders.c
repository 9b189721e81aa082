/* The call that rotates and revokes keys and quarantines components, and the topic `partitions`. */
#include "control/api/orders.h"

#include <string.h>

#include "base/audit.h"
#include "base/clock.h"
#include "control/api/banks.h"
#include "control/api/guests.h"
#include "control/manager/orders.h"

/* For the order before. Longer than the manager lets that take. */
#define QUEUE_PATIENCE (30 * ZF_SECOND)
#define QUEUE_INTERVAL (5 * ZF_MILLISECOND)

/* Names are looked up when its turn comes, since a new file may be applied meanwhile. */
struct queued_order {
    const struct zf_api *api;
    struct zf_call *call;
    const struct order_type *type;
    char names[2][ZF_NAME_MAX + 2];
    uint64_t deadline;
};

static const struct order_type {
    const char *name; /* the command's */
    enum zf_order_kind kind;
    const char *arguments; /* a letter each: a region, a partition, a component */
} order_types[] = {
    {"rotate region", ZF_ORDER_ROTATE_REGION, "r"},
    {"rotate partition", ZF_ORDER_ROTATE_PARTITION, "p"},
    {"revoke region", ZF_ORDER_REVOKE_REGION, "r"},
    {"revoke partition", ZF_ORDER_REVOKE_PARTITION, "p"},
    {"revoke grant", ZF_ORDER_REVOKE_GRANT, "rc"},
    {"reinstate", ZF_ORDER_REINSTATE_GRANT, "rc"},
    {"component quarantine", ZF_ORDER_QUARANTINE, "c"},
    {"component release", ZF_ORDER_RELEASE, "c"},
};

/* One that the file does not name may be the very one to distrust. */
static uint32_t find_component(const struct zf_api *api, const char *name, struct zf_error *error)
{
    const struct zf_manager *manager = zf_node_manager(api->node);

    for (uint32_t i = api->topology->component_count;
         manager && i < zf_manager_component_count(manager); i++) {
        struct zf_component_status status = zf_manager_component(manager, i);

        if (status.serial && strcmp(status.name, name) == 0)
            return i;
    }
    return zf_topology_find_component(api->topology, name, error);
}

static bool look_up(const struct queued_order *queued, struct zf_order *order,
                    struct zf_error *error)
{
    const struct zf_topology *topology = queued->api->topology;
    uint32_t found = 0;

    for (size_t i = 0; found != ZF_NONE && queued->type->arguments[i]; i++) {
        if (queued->type->arguments[i] == 'r')
            found = order->region = zf_topology_find_region(topology, queued->names[i], error);
        else if (queued->type->arguments[i] == 'p')
            found = order->partition =
                zf_topology_find_partition(topology, queued->names[i], error);
        else
            found = order->component = find_component(queued->api, queued->names[i], error);
    }
    return found != ZF_NONE;
}

/* The log may already say that the order was given, so it must also say that it fell short. */
static void finish_order(void *state, const char *error)
{
    const struct queued_order *queued = state;
    struct zf_call *call = queued->call;

    if (!error) {
        json_t *warning = queued->type->kind == ZF_ORDER_QUARANTINE
                              ? zf_banks_past_quarantine(queued->api->topology, queued->names[0])
                              : NULL;

        zf_call_reply(call, json_pack("{s:o*}", "warning", warning));
        return;
    }
    zf_caller_audit(zf_call_caller(call), *ZF_AUDIT(REFUSAL, "order"), error);
    zf_call_fail(call, "%s", error);
}

static void give_order(void *state)
{
    const struct queued_order *queued = state;
    const struct zf_api *api = queued->api;
    struct zf_manager *manager = zf_node_manager(api->node);
    struct zf_order order = {queued->type->kind};
    struct zf_error error;
    char subject[sizeof(queued->names[0])]; /* an answer frees `queued` */
    /* One that had to wait for its turn is still its caller's. */
    const char *actor = zf_audit_set_actor(zf_call_caller(queued->call)->name);

    memcpy(subject, queued->names[0], sizeof(subject));
    if (!look_up(queued, &order, &error))
        zf_call_reject(queued->call, "%s", error.text);
    else if (order.kind == ZF_ORDER_QUARANTINE &&
             order.component < api->topology->component_count &&
             api->topology->components[order.component].direct)
        zf_call_fail(queued->call,
                     "%s is on a p2p64 link, where no manager can guard it; cut it off with 'zfab "
                     "link down'",
                     subject);
    else if (api->topology->primary == ZF_NONE)
        zf_call_fail(queued->call, "the file names no manager to carry that out");
    else if (!manager)
        zf_call_fail(queued->call, "the manager is on node '%s'; run the command there",
                     zf_api_manager_node(api->node));
    else if (!zf_manager_takes_orders(manager) && zf_now() < queued->deadline)
        zf_call_resume_after(queued->call, QUEUE_INTERVAL, give_order);
    else if (zf_manager_order(manager, order, finish_order, state, zf_now(), &error))
        zf_node_wake(api->node);
    else
        finish_order(state, error.text);
    if (order.kind == ZF_ORDER_QUARANTINE && !zf_guest_is_trusted(api, subject))
        zf_guests_follow_quarantine(api, subject);
    zf_audit_set_actor(actor);
}

void zf_handle_order(void *context, struct zf_call *call, const json_t *request)
{
    const char *name = zf_json_member(request, "order");
    const json_t *names = json_object_get(request, "names");
    const struct order_type *type = NULL;

    for (size_t i = 0; name && i < ZF_COUNT(order_types); i++)
        if (strcmp(order_types[i].name, name) == 0)
            type = &order_types[i];
    if (!type || json_array_size(names) != strlen(type->arguments)) {
        zf_call_reject(call, "the request needs a command such as \"rotate region\" under "
                             "\"order\", and its arguments under \"names\"");
        return;
    }

    struct queued_order *queued = zf_call_state(call, sizeof(*queued));
    *queued = (struct queued_order){context, call, type, .deadline = zf_now() + QUEUE_PATIENCE};
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *text = json_string_value(json_array_get(names, i));

        snprintf(queued->names[i], sizeof(queued->names[i]), "%s", text ? text : "");
    }
    give_order(queued);
}

uint32_t zf_partitions_count_items(struct zf_view *view)
{
    return view->topology->partition_count;
}

void zf_partitions_add_rows(struct zf_view *view, uint32_t index)
{
    const struct zf_partition_spec *partition = &view->topology->partitions[index];
    unsigned akey = view->manager ? zf_manager_akey(view->manager, index) : partition->akey;
    json_t *members = json_array();

    for (uint32_t i = 0; i < partition->members.count; i++)
        json_array_append_new(
            members, json_string(view->topology->components[partition->members.items[i]].name));
    if (!akey)
        zf_view_defer_to_manager(view, "the Access Keys");
    zf_view_add(view,
                json_pack("{s:s, s:o, s:o}", "name", partition->name, "akey",
                          akey ? json_sprintf("0x%02x", akey) : json_null(), "members", members));
}

void zf_view_note_quarantine(const struct zf_view *view, uint32_t component, json_t *row)
{
    if (view->manager && zf_manager_has_quarantines(view->manager))
        json_object_set_new(row, "quarantined",
                            json_boolean(zf_manager_is_quarantined(view->manager, component)));
}

void zf_view_note_revocations(const struct zf_view *view, uint32_t index, json_t *row)
{
    const struct zf_region_spec *region = &view->topology->regions[index];

    if (!view->manager || !zf_manager_has_revocations(view->manager))
        return;

    json_t *revoked = json_array();
    for (uint32_t i = 0; i < region->grant_count; i++) {
        uint32_t component = region->grants[i].component;

        if (zf_manager_is_revoked(view->manager, index, component))
            json_array_append_new(revoked, json_string(view->topology->components[component].name));
    }
    json_object_set_new(row, "revoked", revoked);
}
