/* The calls that wait for the fabric to come up. */
#include "control/api/handlers.h"

#include "base/clock.h"
#include "control/api/readiness.h"
#include "control/node/managers.h"

#define CHECK_INTERVAL (5 * ZF_MILLISECOND)

/* An event on its way to a settled manager, or its next attempt, may yet change things. */
#define STUCK_TIME (300 * ZF_MILLISECOND)

/* What has looked amiss for this long is taken to be meant, or to be for good. */
#define DOUBT_TIME ZF_SECOND

/* Other nodes have this long to answer a roll call, however short the timeout. */
#define ANSWER_TIME (100 * ZF_MILLISECOND)

/* How long other commands hold back for a manager that is at work. */
#define SETTLE_TIME (10 * ZF_SECOND)

struct waiter {
    const struct zf_api *api;
    struct zf_call *call;
    uint64_t began;
    uint64_t deadline;
    uint64_t last_hope;    /* when something that is missing could last still have come */
    uint64_t last_missing; /* when something was last missing, or the manager at work */
    uint32_t absentee;     /* a node that has yet to answer the roll call, or ZF_NONE */
};

static bool manager_is_busy(const struct zf_api *api)
{
    return !zf_fabric_managers_settled(zf_node_fabric(api->node));
}

/* Until its next heartbeat, a secondary that stands by here may be about to take over. */
static bool may_take_over(const struct waiter *waiter)
{
    const struct zf_seat *seat =
        zf_fabric_seat(zf_node_fabric(waiter->api->node), waiter->api->topology->secondary);
    if (!seat)
        return false;

    struct zf_seat_status status = zf_seat_status(seat);
    return status.state == ZF_SEAT_WAITING ||
           (status.state == ZF_SEAT_STANDBY && status.heard_at < waiter->began);
}

static void conclude(const struct waiter *waiter, const char *outcome)
{
    struct zf_readiness readiness = {json_array(), json_array()};

    zf_readiness_survey(waiter->api->node, &readiness);
    if (waiter->absentee < waiter->api->topology->node_count && !readiness.missing)
        json_array_append_new(
            readiness.missing_list,
            json_pack("{s:s+, s:s, s:s}", "name", "node ",
                      waiter->api->topology->nodes[waiter->absentee].name, "state", "silent", "why",
                      "it has stopped or restarted since the manager configured it"));
    zf_call_reply(waiter->call,
                  json_pack("{s:s, s:o, s:o}", "outcome", outcome, "missing",
                            readiness.missing_list, "unreachable", readiness.unreachable_list));
}

static const char *judge_complete(struct waiter *waiter, bool doubtful, uint64_t now)
{
    const struct zf_api *api = waiter->api;

    waiter->last_hope = now;
    waiter->absentee = zf_roll_call_absentee(api->roll_call, api->node, waiter->began);
    if (waiter->absentee != ZF_NONE)
        return now >= ZF_MAX(waiter->deadline, waiter->began + ANSWER_TIME) ? "timeout" : NULL;
    if (doubtful && now < ZF_MIN(waiter->deadline, waiter->last_missing + DOUBT_TIME))
        return NULL;
    return "ready";
}

/* The outcome, or NULL while there is none. */
static const char *judge(struct waiter *waiter, uint64_t now)
{
    struct zf_readiness readiness = {0};
    bool busy = manager_is_busy(waiter->api) || (may_take_over(waiter) && now < waiter->deadline);

    if (!busy)
        zf_readiness_survey(waiter->api->node, &readiness);

    /* The manager knows when it has found another way round a link that is down. */
    bool awaits_links = readiness.links_down && !zf_node_manager(waiter->api->node);
    if (!busy && !readiness.missing && !awaits_links)
        return judge_complete(waiter, readiness.doubtful || readiness.links_down, now);

    waiter->last_missing = now;
    if (busy || readiness.awaits_outside || readiness.links_down)
        waiter->last_hope = now;
    if (now - waiter->last_hope >= STUCK_TIME)
        return "stuck";
    return now >= waiter->deadline ? "timeout" : NULL;
}

static void check_ready(void *state)
{
    struct waiter *waiter = state;
    struct zf_error cause;

    if (zf_readiness_is_hopeless(waiter->api->node, &cause)) {
        zf_call_fail(waiter->call, "%s", cause.text);
        return;
    }

    const char *outcome = judge(waiter, zf_now());
    if (outcome)
        conclude(waiter, outcome);
    else
        zf_call_resume_after(waiter->call, CHECK_INTERVAL, check_ready);
}

static struct waiter *new_waiter(const struct zf_api *api, struct zf_call *call, uint64_t timeout)
{
    struct waiter *waiter = zf_call_state(call, sizeof(*waiter));
    uint64_t now = zf_now();

    *waiter = (struct waiter){api, call, now, now + timeout, now, now, ZF_NONE};
    return waiter;
}

void zf_handle_wait(void *context, struct zf_call *call, const json_t *request)
{
    const json_t *timeout = json_object_get(request, "timeout_ms");
    uint64_t milliseconds = json_integer_value(timeout);

    if (!json_is_integer(timeout) || milliseconds > INT64_MAX / ZF_MILLISECOND)
        zf_call_reject(call, "the request needs a number of milliseconds under \"timeout_ms\"");
    else
        check_ready(new_waiter(context, call, milliseconds * ZF_MILLISECOND));
}

/* All that shows of a manager on another node is that a young node is not up yet. */
static bool awaits_remote_manager(const struct zf_api *api, uint64_t now)
{
    struct zf_readiness readiness = {0};

    if (api->topology->primary != ZF_NONE && !zf_node_manager(api->node) &&
        now - api->started < SETTLE_TIME)
        zf_readiness_survey(api->node, &readiness);
    return readiness.missing && !readiness.links_down;
}

static void check_settled(void *state)
{
    const struct waiter *waiter = state;
    uint64_t now = zf_now();

    if (now < waiter->deadline &&
        (manager_is_busy(waiter->api) || awaits_remote_manager(waiter->api, now)))
        zf_call_resume_after(waiter->call, CHECK_INTERVAL, check_settled);
    else
        zf_call_reply(waiter->call, json_object());
}

void zf_handle_settle(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    check_settled(new_waiter(context, call, SETTLE_TIME));
}
