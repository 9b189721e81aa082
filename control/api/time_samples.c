#include "control/api/time_samples.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/api/show.h"
#include "control/node/clocks.h"
#include "control/node/managers.h"

enum {
    SAMPLES_KEPT = 65536,
    SAMPLES_FOR_AN_ENTRY = 16, /* of the logs, where `run --retain` sets their length */
    ROWS_AT_ONCE = 256,
};

/* Spans are in nanoseconds, and NAN where there is none. */
struct record {
    uint64_t serial;    /* of the component, whose index `zfab apply` may change */
    uint32_t component; /* that index */
    struct zf_time_domain_id domain;
    int64_t time; /* CLOCK_REALTIME */
    double offset, error;
    float raw_delay, path_delay, frequency;
    uint8_t structure;
    uint8_t state;
    uint8_t stamps;
    bool used;
};

struct zf_time_samples {
    struct zf_node *node;
    struct record *ring; /* NULL until the first sample */
    uint64_t length;
    uint64_t end; /* how many there have been */
};

static struct record describe(const struct zf_node *node, uint32_t component, unsigned structure,
                              const struct zf_keeper *keeper, uint64_t host)
{
    struct zf_time_status status = zf_keeper_status(keeper);
    int64_t time = (int64_t)host + zf_fabric_realtime_offset(zf_node_fabric(node));

    return (struct record){
        .serial = zf_node_topology(node)->components[component].serial,
        .component = component,
        .domain = zf_keeper_settings(keeper)->domain,
        .time = time,
        .offset = NAN,
        .error = zf_picos_to_ns(zf_keeper_time(keeper, host) - zf_picos_of(time)),
        .raw_delay = NAN,
        .path_delay =
            status.has_sample && status.feed != ZF_FEED_SOURCE ? (float)status.path_delay : NAN,
        .frequency = status.state != ZF_TIME_UNLOCKED ? (float)status.frequency : NAN,
        .structure = structure,
        .state = status.state,
        .stamps = ZF_STAMP_NONE,
    };
}

static void keep(void *context, uint32_t component, unsigned structure,
                 const struct zf_keeper *keeper, const struct zf_time_sample *sample)
{
    struct zf_time_samples *samples = context;
    struct record record =
        describe(samples->node, component, structure, keeper, sample ? sample->host : zf_now());

    if (sample) {
        record.offset = sample->offset;
        record.error = zf_picos_to_ns(sample->clock - zf_picos_of(record.time));
        record.raw_delay = sample->iface != ZF_PT_NO_IFACE ? (float)sample->delay : NAN;
        record.stamps = sample->stamps;
        record.used = sample->verdict == ZF_TIME_USED;
    }
    if (!samples->ring)
        samples->ring = zf_alloc(samples->length, sizeof(record));
    samples->ring[samples->end++ % samples->length] = record;
}

struct zf_time_samples *zf_time_samples_start(struct zf_node *node)
{
    struct zf_time_samples *samples = zf_alloc(1, sizeof(*samples));

    samples->node = node;
    samples->length =
        zf_node_retain(node) ? zf_node_retain(node) * SAMPLES_FOR_AN_ENTRY : SAMPLES_KEPT;
    zf_fabric_observe_time(zf_node_fabric(node), (struct zf_time_observer){keep, samples});
    return samples;
}

void zf_time_samples_stop(struct zf_time_samples *samples)
{
    zf_fabric_observe_time(zf_node_fabric(samples->node), (struct zf_time_observer){0});
    free(samples->ring);
    free(samples);
}

/* Adding zero turns -0.0 into 0.0. */
static json_t *to_a_tenth(double value)
{
    return isnan(value) ? json_null() : json_real(nearbyint(value * 10) / 10 + 0.0);
}

static json_t *row_of(const struct zf_api *api, uint32_t component, const struct record *record)
{
    struct zf_view view = {api->node, api->topology, zf_node_manager(api->node)};

    return json_pack(
        "{s:I, s:s, s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "time_ns",
        (json_int_t)record->time, "component", api->topology->components[component].name, "domain",
        zf_time_domain_json(&view, component, &record->domain), "state",
        zf_time_state_name(record->state), "locked", record->state == ZF_TIME_LOCKED, "offset_ns",
        to_a_tenth(record->offset), "used",
        isnan(record->offset) ? json_null() : json_boolean(record->used), "raw_delay_ns",
        to_a_tenth(record->raw_delay), "path_delay_ns", to_a_tenth(record->path_delay),
        "frequency_ppb", to_a_tenth(record->frequency), "error_ns", to_a_tenth(record->error),
        "timestamps", record->stamps == ZF_STAMP_NONE ? NULL : zf_stamp_kind_name(record->stamps));
}

static uint64_t oldest(const struct zf_time_samples *samples)
{
    return samples->end - ZF_MIN(samples->end, samples->length);
}

/* Returns the number of the first sample that it has not looked at. */
static uint64_t add_samples(const struct zf_api *api, uint32_t only, uint64_t from, json_t *rows)
{
    const struct zf_time_samples *samples = api->time_samples;

    for (; from < samples->end && json_array_size(rows) < ROWS_AT_ONCE; from++) {
        const struct record *record = &samples->ring[from % samples->length];

        if (only != ZF_NONE && record->serial != api->topology->components[only].serial)
            continue;

        uint32_t component = zf_topology_find_serial(api->topology, record->serial);
        if (component != ZF_NONE)
            json_array_append_new(rows, row_of(api, component, record));
    }
    return from;
}

/* Adds a row for each clock that has no sample numbered `since` or more, up to a page of them. */
static void add_silent(const struct zf_api *api, uint32_t only, uint64_t since, json_t *rows)
{
    const struct zf_time_samples *samples = api->time_samples;
    uint32_t count = api->topology->component_count;
    uint8_t *heard = zf_alloc(count, 1); /* a bit for each structure */

    for (uint64_t at = ZF_MAX(since, oldest(samples)); at < samples->end; at++) {
        const struct record *record = &samples->ring[at % samples->length];

        if (record->component < count)
            heard[record->component] |= 1U << record->structure;
    }
    for (uint32_t i = 0; i < count && json_array_size(rows) < 4 * ROWS_AT_ONCE; i++) {
        for (unsigned n = 0; n < ZF_PT_STRUCTURES && (only == ZF_NONE || only == i); n++) {
            const struct zf_keeper *keeper = zf_fabric_keeper(zf_node_fabric(api->node), i, n);

            if (keeper && !(heard[i] >> n & 1)) {
                struct record record = describe(api->node, i, n, keeper, zf_now());

                json_array_append_new(rows, row_of(api, i, &record));
            }
        }
    }
    free(heard);
}

static const char *explain_silence(const struct zf_topology *topology, uint32_t only)
{
    if (!topology->time_domain_count)
        return "the file has no 'time' section, so no clock runs unless someone else sets one up";
    return only != ZF_NONE && !topology->components[only].time_domains
               ? "the file puts that component in no time domain"
               : NULL;
}

void zf_handle_time_samples(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const struct zf_time_samples *samples = api->time_samples;
    const json_t *asked = json_object_get(request, "from");
    const json_t *since = json_object_get(request, "silent_since");
    uint64_t from =
        asked ? ZF_MIN((uint64_t)json_integer_value(asked), samples->end) : samples->end;
    uint64_t first = ZF_MAX(from, oldest(samples));
    uint32_t only = ZF_NONE;

    if (json_object_get(request, "component")) {
        only = zf_api_component(api, call, request, "component");
        if (only == ZF_NONE || !zf_api_hosted(api, call, only))
            return;
    }

    json_t *rows = json_array();
    uint64_t next = add_samples(api, only, first, rows);
    if (since && next == samples->end)
        add_silent(api, only, json_integer_value(since), rows);
    zf_call_reply(call,
                  json_pack("{s:o, s:I, s:b, s:I, s:s?}", "rows", rows, "next", (json_int_t)next,
                            "more", next < samples->end, "missed", (json_int_t)(first - from),
                            "note", explain_silence(api->topology, only)));
}
