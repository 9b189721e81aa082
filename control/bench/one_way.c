#include "control/bench/one_way.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/bench/private.h"

#define PROBE_MAGIC 0x3157465aU /* "ZFW1" */
#define CLOCK_LIFE (10 * ZF_MILLISECOND)
#define ANSWER_PATIENCE (500 * ZF_MILLISECOND)

enum {
    FIRST_TRIES = 6
};

/* The start of each message, little-endian as the hosts are. Zeros follow. */
struct probe {
    uint32_t magic;
    uint8_t is_answer;
    uint8_t locked; /* this and the next two are of the end that sent it */
    uint16_t from_alternate;
    uint32_t domain;
    uint32_t reserved;
    uint64_t reflector; /* a digest of its name, since the whole group hears each message */
    uint64_t number;
    uint64_t arrived; /* in an answer: when the probe did, in Master Time */
    uint64_t sent;
};

_Static_assert(sizeof(struct probe) == ZF_PROBE_MIN, "a probe has no padding");

struct zf_probe_end {
    struct zf_client *client;
    struct zf_group_place place;
    struct zf_listener *listener;
    struct zf_attachment *sender;
    struct zf_master_clock clock;
    uint64_t clock_due;
    uint64_t last_number;
};

/* A message as it came. */
struct arrival {
    struct probe probe;
    size_t size;   /* 0 if none did */
    uint64_t time; /* Master Time */
};

/* FNV-1a. */
static uint64_t digest(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

static bool renew_clock(struct zf_probe_end *end, struct zf_error *error)
{
    if (zf_now() < end->clock_due)
        return true;
    end->clock_due = zf_now() + CLOCK_LIFE;
    return zf_master_clock_fetch(end->client, end->place.bridge, &end->clock, error);
}

struct zf_probe_end *zf_probe_end_open(struct zf_client *client, const char *group,
                                       const char *bridge, struct zf_error *error)
{
    struct zf_probe_end *end = zf_alloc(1, sizeof(*end));
    const char *socket = zf_client_socket(client);

    end->client = client;
    /* So that no run takes the answers to another for its own. */
    end->last_number = zf_clock_read(CLOCK_REALTIME);
    if (zf_group_place_find(client, group, bridge, &end->place, error) && renew_clock(end, error))
        end->listener = zf_listen(socket, &end->place, true, error);
    if (end->listener)
        end->sender = zf_attach(socket, end->place.bridge, NULL, ZF_GROUP_MESSAGE_MAX, error);
    if (end->sender)
        return end;
    zf_probe_end_close(end);
    return NULL;
}

void zf_probe_end_close(struct zf_probe_end *end)
{
    if (!end)
        return;
    zf_listener_close(end->listener);
    zf_detach(end->sender);
    free(end);
}

const char *zf_probe_end_bridge(const struct zf_probe_end *end)
{
    return end->place.bridge;
}

const char *zf_probe_end_domain(const struct zf_probe_end *end)
{
    return end->clock.domain;
}

static bool send_stamped(struct zf_probe_end *end, struct probe *probe, size_t size,
                         struct zf_error *error)
{
    if (!renew_clock(end, error))
        return false;
    probe->locked = end->clock.locked;
    probe->domain = end->clock.domain_id;
    probe->from_alternate = end->clock.from_alternate;
    probe->sent = zf_master_clock_at(&end->clock, zf_now());
    memcpy(zf_attachment_data(end->sender), probe, sizeof(*probe));
    return zf_message_send_buffer(end->sender, &end->place, size, error);
}

static bool is_awaited(const struct probe *probe, const struct probe *awaited)
{
    return probe->magic == PROBE_MAGIC && probe->is_answer == awaited->is_answer &&
           probe->reflector == awaited->reflector &&
           (!probe->is_answer || probe->number == awaited->number);
}

static bool await(struct zf_probe_end *end, const struct probe *awaited, uint64_t deadline,
                  struct arrival *arrival, struct zf_error *error)
{
    struct zf_heard heard;

    do {
        *arrival = (struct arrival){0};
        if (!zf_listener_next(end->listener, deadline, &heard, error))
            return false;
        if (heard.size >= sizeof(arrival->probe))
            memcpy(&arrival->probe, heard.bytes, sizeof(arrival->probe));
    } while (heard.size && !is_awaited(&arrival->probe, awaited));
    if (!renew_clock(end, error))
        return false;
    arrival->size = heard.size;
    arrival->time = zf_master_clock_at(&end->clock, heard.arrived);
    return true;
}

bool zf_probe_reflect(struct zf_probe_end *end, uint64_t deadline, struct zf_error *error)
{
    struct arrival came;

    if (!await(end, &(struct probe){.reflector = digest(end->place.bridge)}, deadline, &came,
               error))
        return false;
    came.probe.is_answer = true;
    came.probe.arrived = came.time;
    return !came.size || send_stamped(end, &came.probe, came.size, error);
}

static bool exchange(struct zf_probe_end *end, const struct zf_probe_plan *plan,
                     struct probe *probe, struct arrival *answer, struct zf_error *error)
{
    *probe =
        (struct probe){PROBE_MAGIC, .reflector = digest(plan->peer), .number = ++end->last_number};

    struct probe awaited = *probe;
    awaited.is_answer = true;
    return send_stamped(end, probe, plan->size, error) &&
           (!plan->reflector ||
            zf_probe_reflect(plan->reflector, zf_now() + ANSWER_PATIENCE, error)) &&
           await(end, &awaited, zf_now() + ANSWER_PATIENCE, answer, error);
}

static bool share_time(const struct probe *ours, const struct probe *theirs)
{
    return ours->locked && theirs->locked && ours->domain == theirs->domain &&
           ours->from_alternate == theirs->from_alternate;
}

bool zf_probe_check(struct zf_probe_end *end, const struct zf_probe_plan *plan,
                    struct zf_error *error)
{
    const char *const need = "one-way latency needs both ends locked in one time domain";
    const char *own = end->place.bridge;
    struct arrival answer = {0};
    struct probe probe = {.locked = end->clock.locked};

    for (unsigned i = 0; i < FIRST_TRIES && probe.locked && !answer.size; i++) {
        if (!exchange(end, plan, &probe, &answer, error))
            return false;
    }
    if (probe.locked && !answer.size && plan->reflector)
        return zf_fail(error, "%s did not answer; see 'zfab show drops'", plan->peer);
    if (probe.locked && !answer.size)
        return zf_fail(error, "%s did not answer; on its node, run 'zfab bench reflect %s --as %s'",
                       plan->peer, end->place.group, plan->peer);
    if (!probe.locked || !answer.probe.locked)
        return zf_fail(error, "%s is not locked, and %s; see 'zfab show time'",
                       probe.locked ? plan->peer : own, need);
    if (probe.domain != answer.probe.domain)
        return zf_fail(error, "%s is in domain '%s' and %s in another, but %s", own,
                       end->clock.domain, plan->peer, need);
    return share_time(&probe, &answer.probe) ||
           zf_fail(error, "only %s follows the alternate grandmaster, so the two have no one time",
                   probe.from_alternate ? own : plan->peer);
}

static void add_latency(struct zf_histogram *latencies, struct zf_one_way *way, uint64_t sent,
                        uint64_t arrived)
{
    int64_t latency = (int64_t)(arrived - sent);

    way->negative += latency < 0;
    zf_histogram_add(latencies, latency < 0 ? 0 : latency);
}

bool zf_probe_measure(struct zf_probe_end *end, const struct zf_probe_plan *plan,
                      struct zf_probe_result *result, struct zf_error *error)
{
    struct zf_histogram *latencies = zf_alloc(2, sizeof(*latencies));
    uint64_t finish = zf_now() + plan->duration;
    struct arrival answer;
    struct probe probe;
    bool going = true;

    *result = (struct zf_probe_result){0};
    do {
        going = exchange(end, plan, &probe, &answer, error);
        if (!going)
            break;
        result->sent++;
        if (!answer.size) {
            result->lost++;
        } else if (!share_time(&probe, &answer.probe) || !end->clock.locked) {
            result->unsynchronised++;
        } else {
            add_latency(&latencies[0], &result->out, probe.sent, answer.probe.arrived);
            add_latency(&latencies[1], &result->back, answer.probe.sent, answer.time);
        }
        if (plan->interval)
            zf_sleep_until(ZF_MIN(zf_now() + plan->interval, finish));
    } while (zf_now() < finish && !plan->interrupted());
    result->out.latency = zf_latency_of(&latencies[0]);
    result->back.latency = zf_latency_of(&latencies[1]);
    free(latencies);
    return going;
}
