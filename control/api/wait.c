/* The calls that wait for the fabric to come up. */
#include "control/api/handlers.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/manager/manager.h"
#include "control/space/space.h"

#define CHECK_INTERVAL (5 * ZF_MILLISECOND)

/* An event on its way to a settled manager, or its next attempt, may yet change things. */
#define STUCK_TIME (300 * ZF_MILLISECOND)

/* How long other commands hold back for a manager that is at work. */
#define SETTLE_TIME (10 * ZF_SECOND)

struct waiter {
    const struct zf_api *api;
    struct zf_call *call;
    uint64_t deadline;
    uint64_t stuck_since; /* 0 while things can still happen */
    bool wired[];         /* by component: the file's links lead to it from the manager */
};

/* What is not up. The lists are NULL unless the answer is being written. */
struct survey {
    unsigned missing;
    bool awaits_outside; /* something that is missing depends on more than this node */
    json_t *missing_list;
    json_t *unreachable_list;
};

static bool may_relay(const struct zf_component_spec *spec)
{
    return spec->kind == ZF_KIND_SWITCH || (spec->kind == ZF_KIND_EXTERNAL && spec->managed);
}

static void mark_wired(const struct zf_topology *topology, bool *wired)
{
    uint32_t *queue = zf_alloc(topology->component_count, sizeof(*queue));
    uint32_t queued = 0;

    queue[queued++] = topology->primary;
    wired[topology->primary] = true;
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t from = queue[next];

        for (uint32_t i = 0; i < topology->components[from].interfaces; i++) {
            uint32_t link = zf_topology_link_at(topology, from, i);
            if (link == ZF_NONE)
                continue;

            const struct zf_link_end *ends = topology->links[link].ends;
            uint32_t to = ends[ends[0].component == from].component;
            if (!wired[to] && may_relay(&topology->components[to]))
                queue[queued++] = to;
            wired[to] = true;
        }
    }
    free(queue);
}

static void note(json_t *list, const char *name, const char *state, const char *why)
{
    if (list)
        json_array_append_new(list, json_pack("{s:s, s:s, s:o}", "name", name, "state", state,
                                              "why", zf_json_text(why)));
}

static const char *why_not_up(const struct zf_topology *topology,
                              const struct zf_component_status *status)
{
    if (!status)
        return topology->primary == ZF_NONE
                   ? "the file names no manager, and no outside one has enabled it"
                   : "the manager, on another node, has not enabled it";
    if (status->error)
        return status->error;
    if (status->step == ZF_STEP_READY)
        return "it has been reset or disabled since the manager configured it";
    return status->found ? "the manager is still configuring it" : "the manager has not found it";
}

static void survey_component(const struct waiter *waiter, uint32_t component, struct survey *survey)
{
    const struct zf_topology *topology = waiter->api->topology;
    const struct zf_component_spec *spec = &topology->components[component];
    const struct zf_manager *manager = zf_node_manager(waiter->api->node);
    const struct zf_hosted *hosted = zf_node_hosted(waiter->api->node, component);
    struct zf_component_status status = {0};

    if (!spec->managed || (!manager && !hosted))
        return;
    if (manager)
        status = zf_manager_component(manager, component);

    unsigned state = hosted ? zf_space_state(hosted->space) : status.state;
    if (state == ZF_CSTATE_UP && (!manager || status.step == ZF_STEP_READY))
        return;
    if (topology->primary != ZF_NONE && !waiter->wired[component] && !status.found) {
        note(survey->unreachable_list, spec->name, zf_api_state_name(state),
             "the file's links give the manager no path to it");
        return;
    }
    survey->missing++;
    survey->awaits_outside |= !manager || !hosted || (topology->node_count > 1 && !status.found);
    note(survey->missing_list, spec->name, zf_api_state_name(state),
         why_not_up(topology, manager ? &status : NULL));
}

static struct survey take_survey(const struct waiter *waiter, json_t *missing, json_t *unreachable)
{
    const struct zf_topology *topology = waiter->api->topology;
    const struct zf_manager *manager = zf_node_manager(waiter->api->node);
    struct survey survey = {.missing_list = missing, .unreachable_list = unreachable};

    for (uint32_t i = 0; i < topology->component_count; i++)
        survey_component(waiter, i, &survey);
    for (uint32_t i = 0; manager && i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];
        struct zf_region_status status = zf_manager_region(manager, i);

        if (status.mapped || !waiter->wired[region->memory] ||
            !topology->components[region->memory].managed)
            continue;
        survey.missing++;
        note(missing, region->name, "not mapped", status.error);
    }
    return survey;
}

static bool manager_is_busy(const struct zf_api *api)
{
    const struct zf_manager *manager = zf_node_manager(api->node);

    return manager && !zf_manager_settled(manager);
}

static void conclude(const struct waiter *waiter, const char *outcome)
{
    json_t *missing = json_array();
    json_t *unreachable = json_array();

    take_survey(waiter, missing, unreachable);
    zf_call_reply(waiter->call, json_pack("{s:s, s:o, s:o}", "outcome", outcome, "missing", missing,
                                          "unreachable", unreachable));
}

static void check_ready(void *state)
{
    struct waiter *waiter = state;
    uint64_t now = zf_now();
    bool busy = manager_is_busy(waiter->api);
    struct survey survey = busy ? (struct survey){0} : take_survey(waiter, NULL, NULL);

    if (busy || survey.awaits_outside)
        waiter->stuck_since = 0;
    else if (!waiter->stuck_since)
        waiter->stuck_since = now;

    if (!busy && !survey.missing)
        conclude(waiter, "ready");
    else if (waiter->stuck_since && now - waiter->stuck_since >= STUCK_TIME)
        conclude(waiter, "stuck");
    else if (now >= waiter->deadline)
        conclude(waiter, "timeout");
    else
        zf_call_resume_after(waiter->call, CHECK_INTERVAL, check_ready);
}

static struct waiter *new_waiter(const struct zf_api *api, struct zf_call *call, uint64_t deadline)
{
    struct waiter *waiter =
        zf_call_state(call, sizeof(*waiter) + api->topology->component_count * sizeof(bool));

    waiter->api = api;
    waiter->call = call;
    waiter->deadline = deadline;
    if (api->topology->primary != ZF_NONE)
        mark_wired(api->topology, waiter->wired);
    return waiter;
}

void zf_handle_wait(void *context, struct zf_call *call, const json_t *request)
{
    const json_t *timeout = json_object_get(request, "timeout_ms");
    uint64_t milliseconds = json_integer_value(timeout);

    if (!json_is_integer(timeout) || milliseconds > INT64_MAX / ZF_MILLISECOND)
        zf_call_reject(call, "the request needs a number of milliseconds under \"timeout_ms\"");
    else
        check_ready(new_waiter(context, call, zf_now() + milliseconds * ZF_MILLISECOND));
}

/* All that shows of a manager on another node is that a young node is not up yet. */
static bool awaits_remote_manager(const struct waiter *waiter, uint64_t now)
{
    const struct zf_api *api = waiter->api;

    return api->topology->primary != ZF_NONE && !zf_node_manager(api->node) &&
           now - api->started < SETTLE_TIME && take_survey(waiter, NULL, NULL).missing;
}

static void check_settled(void *state)
{
    const struct waiter *waiter = state;
    uint64_t now = zf_now();

    if (now < waiter->deadline &&
        (manager_is_busy(waiter->api) || awaits_remote_manager(waiter, now)))
        zf_call_resume_after(waiter->call, CHECK_INTERVAL, check_settled);
    else
        zf_call_reply(waiter->call, json_object());
}

void zf_handle_settle(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    check_settled(new_waiter(context, call, zf_now() + SETTLE_TIME));
}
