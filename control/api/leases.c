/*
 * Takes a request for a lease to the manager: directly if that is on this node, and otherwise
 * through the bridge's LeaseDesk. What the manager decides is a result, not a failure of the call.
 */
#include "control/api/leases.h"

#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "control/api/directory.h"
#include "control/api/guests.h"
#include "control/layout/desk.h"
#include "control/layout/ledger.h"
#include "control/manager/leases.h"
#include "control/space/map.h"
#include "control/space/space.h"

#define POLL_INTERVAL ZF_MILLISECOND
#define DESK_PATIENCE (ZF_LEASE_PATIENCE + 3 * ZF_SECOND)

/* A call is not told when its client leaves, so its turn at a desk lapses unless it is renewed. */
#define TURN_TIME ZF_SECOND

/* Names, since a new file may be applied meanwhile. */
struct lease_call {
    struct zf_api *api;
    struct zf_call *call;
    char region[ZF_NAME_MAX + 1];
    char bridge[ZF_NAME_MAX + 1]; /* empty for an operator */
    struct zf_lease_errand errand;
    uint32_t sequence;
    uint64_t deadline;
};

static const char *const verb_names[] = {
    [ZF_LEASE_ACQUIRE] = "acquire", [ZF_LEASE_RENEW] = "renew", [ZF_LEASE_RELEASE] = "release"};

static const char *const outcome_names[] = {
    [ZF_LEASE_PENDING] = "no-manager",    [ZF_LEASE_DONE] = "done",
    [ZF_LEASE_TAKEN] = "taken",           [ZF_LEASE_NOT_HELD] = "not-held",
    [ZF_LEASE_FORBIDDEN] = "forbidden",   [ZF_LEASE_NO_MEMORY] = "no-memory",
    [ZF_LEASE_UNFINISHED] = "unfinished", [ZF_LEASE_MALFORMED] = "malformed",
};

static json_t *explain_holder(const struct lease_call *asked, const char *holder)
{
    const struct zf_lease_answer *answer = &asked->errand.answer;
    bool own = holder && strcmp(holder, asked->bridge) == 0;

    if (!answer->holder)
        return json_sprintf("region '%s' is not leased now: the lease has expired or was "
                            "released; use 'zfab lease acquire'",
                            asked->region);
    return json_sprintf("region '%s' is leased to %s%s for another %s; %s", asked->region,
                        holder ? holder : "another bridge",
                        own && answer->outcome == ZF_LEASE_NOT_HELD ? ", under another ID," : "",
                        zf_duration_text(ZF_ROUND_UP(answer->left_ms, 1000) * ZF_MILLISECOND).text,
                        answer->outcome == ZF_LEASE_NOT_HELD ? "yours has ended, if you had one"
                        : own ? "use 'zfab lease renew' or 'zfab lease release'"
                              : "wait for it with --wait");
}

static json_t *explain(const struct lease_call *asked, const char *holder)
{
    switch (asked->errand.answer.outcome) {
    case ZF_LEASE_DONE:
        return NULL;
    case ZF_LEASE_TAKEN:
    case ZF_LEASE_NOT_HELD:
        return explain_holder(asked, holder);
    case ZF_LEASE_FORBIDDEN:
        return json_sprintf("the manager does not let %s lease region '%s': it is revoked or in "
                            "quarantine, or the manager's file lacks it in 'lease'",
                            asked->bridge, asked->region);
    case ZF_LEASE_NO_MEMORY:
        return json_sprintf("a memory of region '%s' is not ready; 'zfab wait' says why",
                            asked->region);
    case ZF_LEASE_UNFINISHED:
        return json_sprintf("a memory of region '%s', or the bridge, has not confirmed it; see "
                            "'zfab wait' and 'zfab show leases'",
                            asked->region);
    case ZF_LEASE_PENDING:
        return json_sprintf("no manager has answered about region '%s'; see 'zfab show managers'",
                            asked->region);
    default:
        return json_string("the manager did not understand the request; run one release of zfab "
                           "on every node");
    }
}

static void answer(const struct lease_call *asked)
{
    const struct zf_lease_answer *found = &asked->errand.answer;
    const char *holder = zf_api_holder_name(asked->api->topology, found->holder);
    unsigned outcome = ZF_MIN((unsigned)found->outcome, (unsigned)ZF_LEASE_MALFORMED);

    if (outcome == ZF_LEASE_FORBIDDEN)
        zf_caller_audit(zf_call_caller(asked->call),
                        *ZF_AUDIT(REFUSAL, "lease", asked->bridge, .region = asked->region),
                        "the bridge may not lease the region");
    zf_call_reply(asked->call,
                  json_pack("{s:s, s:o*, s:s, s:s?, s:I, s:I}", "outcome", outcome_names[outcome],
                            "cause", explain(asked, holder), "region", asked->region, "holder",
                            holder, "id", (json_int_t)(found->id & ZF_LEASE_ID_MAX), "left_ms",
                            (json_int_t)ZF_MIN(found->left_ms, ZF_LEASE_TERM_MAX_MS)));
}

/* A desk holds one request, so the calls of one bridge take turns. */
static bool take_turn(const struct lease_call *asked, uint64_t now)
{
    uint64_t until = now + TURN_TIME;
    const json_t *turn = json_object_get(asked->api->desk_turns, asked->bridge);

    if (json_integer_value(json_array_get(turn, 0)) != asked->sequence &&
        (uint64_t)json_integer_value(json_array_get(turn, 1)) > now)
        return false;
    json_object_set_new(asked->api->desk_turns, asked->bridge,
                        json_pack("[I, I]", (json_int_t)asked->sequence, (json_int_t)until));
    return true;
}

static void post(const struct lease_call *asked, struct zf_space *space, uint32_t sequence,
                 uint64_t now)
{
    const size_t first = ZF_FIELD_BYTE(ZF_DESK_Sequence), end = ZF_FIELD_BYTE(ZF_DESK_Answered);
    uint8_t desk[ZF_DESK_BYTES] = {0};

    zf_desk_set_request(desk, sequence, &asked->errand.request);
    zf_space_write(space, ZF_AT_DESK + first, desk + first, end - first, now);
}

/* Returns whether it is over. A bridge that is reset forgets the request, which is posted again. */
static bool ask_at_desk(struct lease_call *asked, uint64_t now)
{
    uint32_t bridge = zf_topology_find_component(asked->api->topology, asked->bridge, NULL);
    const struct zf_hosted *hosted =
        bridge == ZF_NONE ? NULL : zf_node_hosted(asked->api->node, bridge);
    uint8_t desk[ZF_DESK_BYTES] = {0};

    if (!hosted || !take_turn(asked, now))
        return !hosted || now >= asked->deadline;
    zf_space_read(hosted->space, ZF_AT_DESK, desk, sizeof(desk));
    if (zf_field_get(desk, ZF_DESK_Answered) == asked->sequence) {
        asked->errand.answer = zf_desk_answer(desk);
    } else if (now >= asked->deadline) {
        post(asked, hosted->space, 0, now);
    } else {
        if (zf_field_get(desk, ZF_DESK_Sequence) != asked->sequence)
            post(asked, hosted->space, asked->sequence, now);
        return false;
    }
    json_object_del(asked->api->desk_turns, asked->bridge);
    return true;
}

static void pursue(void *state)
{
    struct lease_call *asked = state;
    struct zf_manager *manager = zf_node_manager(asked->api->node);
    const char *actor = zf_audit_set_actor(zf_call_caller(asked->call)->name);
    bool over = manager ? zf_manager_lease(manager, &asked->errand, zf_now())
                        : ask_at_desk(asked, zf_now());

    zf_audit_set_actor(actor);
    zf_node_wake(asked->api->node);
    if (over)
        answer(asked);
    else
        zf_call_resume_after(asked->call, POLL_INTERVAL, pursue);
}

/* Of the caller's lessees on this node, the one that has the region, or else the first. */
static uint32_t choose_bridge(const struct zf_api *api, struct zf_call *call,
                              const struct zf_region_spec *region, bool *holds)
{
    const struct zf_caller *caller = zf_call_caller(call);
    struct zf_directory_entry entry;
    uint32_t chosen = ZF_NONE;

    for (uint32_t i = 0; !*holds && i < region->lessees.count; i++) {
        uint32_t bridge = region->lessees.items[i];
        const struct zf_hosted *hosted = zf_node_hosted(api->node, bridge);

        if (!hosted || !(caller->is_owner ||
                         zf_caller_has_bridge(caller, api->topology->components[bridge].name)))
            continue;
        *holds = zf_api_directory_find(hosted->space, region->name, &entry);
        if (*holds || chosen == ZF_NONE)
            chosen = bridge;
    }
    return chosen;
}

/* False once it has answered the call. The manager's operator needs no bridge to end a lease. */
static bool find_bridge(struct lease_call *asked, const json_t *request,
                        const struct zf_region_spec *region)
{
    const struct zf_api *api = asked->api;
    bool holds = false, named = json_object_get(request, "bridge");
    uint32_t bridge = named ? zf_api_bridge(api, asked->call, request)
                            : choose_bridge(api, asked->call, region, &holds);

    if (named && bridge == ZF_NONE)
        return false;
    if (!named && !holds && asked->errand.request.verb != ZF_LEASE_ACQUIRE &&
        zf_call_caller(asked->call)->is_owner && zf_node_manager(api->node))
        return true;

    const char *name = bridge == ZF_NONE ? NULL : api->topology->components[bridge].name;
    if (!name || !zf_list_names(&region->lessees, bridge)) {
        zf_caller_audit(zf_call_caller(asked->call),
                        *ZF_AUDIT(REFUSAL, "lease", name, .region = region->name),
                        "the bridge may not lease the region");
        zf_call_fail(asked->call,
                     "%s is not in the 'lease' of '%s'; 'zfab show leases' says who is",
                     name ? name : "a bridge that you can use on this node", region->name);
        return false;
    }
    snprintf(asked->bridge, sizeof(asked->bridge), "%s", name);
    asked->errand.bridge = api->topology->components[bridge].serial;
    return true;
}

/* NULL once it has answered the call. A guest is not told the names of others' regions. */
static const struct zf_region_spec *find_region(const struct zf_api *api, struct zf_call *call,
                                                const char *name)
{
    const struct zf_topology *topology = api->topology;
    struct zf_error error;
    uint32_t index = zf_topology_find_region(topology, name, &error);
    uint32_t component = zf_topology_find_component(topology, name, NULL);

    if (index != ZF_NONE && topology->regions[index].leased)
        return &topology->regions[index];
    if (index != ZF_NONE ||
        (component != ZF_NONE && topology->components[component].kind == ZF_KIND_MEMORY))
        zf_call_reject(call, "'%s' is not for lease; give it 'lease: [BRIDGE, ...]' in the file",
                       name);
    else if (zf_call_caller(call)->is_owner)
        zf_call_reject(call, "%s", error.text);
    else
        zf_call_reject(call, "there is no such region; 'zfab show leases' lists yours");
    return NULL;
}

static bool read_request(const json_t *request, struct zf_lease_request *wanted,
                         struct zf_error *error)
{
    const char *verb = zf_json_member(request, "verb");

    *wanted = (struct zf_lease_request){
        .id = json_integer_value(json_object_get(request, "id")),
        .term_ms = json_integer_value(json_object_get(request, "term_ms"))};
    for (unsigned i = ZF_LEASE_ACQUIRE; verb && i < ZF_COUNT(verb_names); i++)
        if (strcmp(verb, verb_names[i]) == 0)
            wanted->verb = i;
    if (!wanted->verb || !zf_json_member(request, "region"))
        return zf_fail(error, "the request needs a name under \"region\", and \"acquire\", "
                              "\"renew\" or \"release\" under \"verb\"");
    if (wanted->verb != ZF_LEASE_RELEASE &&
        (wanted->term_ms < ZF_LEASE_TERM_MIN_MS || wanted->term_ms > ZF_LEASE_TERM_MAX_MS))
        return zf_fail(error, "a lease lasts from %dms to 365 days at a time",
                       ZF_LEASE_TERM_MIN_MS);
    if (wanted->verb == ZF_LEASE_ACQUIRE) {
        zf_random_secret(&wanted->id, sizeof(wanted->id));
        wanted->id = wanted->id % ZF_LEASE_ID_MAX + 1;
    }
    return true;
}

void zf_handle_lease(void *context, struct zf_call *call, const json_t *request)
{
    struct lease_call asked = {context, call, .deadline = zf_now() + DESK_PATIENCE};
    struct zf_error error;

    if (!read_request(request, &asked.errand.request, &error)) {
        zf_call_reject(call, "%s", error.text);
        return;
    }

    const struct zf_region_spec *region =
        find_region(asked.api, call, zf_json_member(request, "region"));
    if (!region || !find_bridge(&asked, request, region))
        return;
    snprintf(asked.region, sizeof(asked.region), "%s", region->name);
    asked.errand.request.region = zf_ledger_name(region->name);
    zf_random_secret(&asked.sequence, sizeof(asked.sequence));
    asked.sequence |= 1;
    pursue(memcpy(zf_call_state(call, sizeof(asked)), &asked, sizeof(asked)));
}
