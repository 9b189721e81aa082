/* The call by which a program learns a context's ID and peers. The bridges enforce the grants. */
#include <inttypes.h>

#include "control/api/guests.h"
#include "control/api/handlers.h"

struct query {
    const struct zf_api *api;
    struct zf_call *call;
    const char *name;
    const struct zf_rule *context; /* NULL if there is none of that name */
    bool sending;
    const char *other; /* a bridge that is not to be chosen, or NULL */
};

static const struct zf_rule *find_context(const struct zf_topology *topology, const char *name)
{
    const struct zf_rules *contexts = &topology->rules[ZF_RULE_CONTEXT];

    for (uint32_t i = 0; i < zf_rules_written(contexts); i++)
        if (strcmp(contexts->items[i].name, name) == 0)
            return &contexts->items[i];
    return NULL;
}

static const struct zf_component_list *side_of(const struct zf_rule *context, bool senders)
{
    return senders ? &context->peers : &context->components;
}

/* `only` is ZF_NONE for any. */
static uint32_t choose_bridge(const struct query *query, uint32_t only)
{
    const struct zf_caller *caller = zf_call_caller(query->call);
    const struct zf_component_list *side = side_of(query->context, query->sending);

    for (uint32_t i = 0; i < side->count; i++) {
        const struct zf_hosted *hosted = zf_node_hosted(query->api->node, side->items[i]);
        const char *name = query->api->topology->components[side->items[i]].name;
        bool is_wanted = only == ZF_NONE ? !query->other || strcmp(name, query->other) != 0
                                         : only == side->items[i];

        if (is_wanted && hosted && hosted->bridge &&
            (caller->is_owner || zf_caller_has_bridge(caller, name)))
            return side->items[i];
    }
    return ZF_NONE;
}

/* A guest does not learn whether others have a context of that name. */
static void explain_absence(const struct query *query, const char *bridge)
{
    const struct zf_caller *caller = zf_call_caller(query->call);
    const char *side = query->sending ? "senders" : "receivers";

    if (!query->context && caller->is_owner) {
        zf_call_reject(query->call,
                       "there is no context '%.80s'; add it to 'contexts' in the topology file",
                       query->name);
        return;
    }
    zf_caller_audit(caller, *ZF_AUDIT(REFUSAL, "context", bridge),
                    "the bridge is not granted the context");
    if (bridge)
        zf_call_fail(query->call,
                     "%s is not among the %s of context '%.80s'; add it in the topology file",
                     bridge, side, query->name);
    else
        zf_call_fail(query->call,
                     "no bridge that you can use on this node is among the %s of context '%.80s'; "
                     "run the command on a node that has one",
                     side, query->name);
}

/* Serial numbers have too many bits for JSON's numbers. */
static json_t *list_peers(const struct query *query, uint32_t bridge)
{
    const struct zf_component_list *side = side_of(query->context, !query->sending);
    json_t *peers = json_object();

    for (uint32_t i = 0; i < side->count; i++) {
        const struct zf_component_spec *spec = &query->api->topology->components[side->items[i]];

        if (side->items[i] != bridge)
            json_object_set_new(peers, spec->name, json_sprintf("0x%" PRIx64, spec->serial));
    }
    return peers;
}

void zf_handle_context(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    struct query query = {api, call, zf_json_member(request, "context"),
                          .sending = json_is_true(json_object_get(request, "sending")),
                          .other = zf_json_member(request, "to")};
    uint32_t only = ZF_NONE;

    if (!query.name) {
        zf_call_reject(call, "the request needs a context's name under \"context\"");
        return;
    }
    if (json_object_get(request, "bridge")) {
        only = zf_api_bridge(api, call, request);
        if (only == ZF_NONE)
            return;
    }
    query.context = find_context(api->topology, query.name);

    uint32_t bridge = query.context ? choose_bridge(&query, only) : ZF_NONE;
    if (bridge == ZF_NONE)
        explain_absence(&query, zf_json_member(request, "bridge"));
    else
        zf_call_reply(call,
                      json_pack("{s:s, s:i, s:o}", "bridge", api->topology->components[bridge].name,
                                "id", (int)query.context->id, "peers", list_peers(&query, bridge)));
}
