/* Samples a node's counters, and turns two samples into rates. */
#include "control/cli/top.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/fetch_rows.h"

/* A large fabric's topics take a while, so each has its own time. */
static bool add_topic(struct zf_client *client, json_t *sample, const char *topic,
                      struct zf_error *error)
{
    uint64_t start = zf_now();
    json_t *rows = zf_poll_rows(client, topic, error);
    uint64_t middle = start + (zf_now() - start) / 2;

    if (rows)
        json_object_set_new(sample, topic,
                            json_pack("{s:o, s:I}", "rows", rows, "time", (json_int_t)middle));
    return rows != NULL;
}

static const json_t *rows_in(const json_t *sample, const char *topic)
{
    return json_object_get(json_object_get(sample, topic), "rows");
}

/* NULL for a bridge's user, who sees only that bridge's counters. */
static const json_t *totals_in(const json_t *sample)
{
    const json_t *first = json_array_get(rows_in(sample, "counters"), 0);

    return json_object_get(first, "originated") ? first : NULL;
}

json_t *zf_top_sample(struct zf_client *client, struct zf_error *error)
{
    static const char *const anyones[] = {"counters", "drops", "components", "links", "managers"};
    json_t *sample = zf_client_call(client, "status", json_object(), error);
    bool taken = sample != NULL;

    for (size_t i = 0; taken && i < ZF_COUNT(anyones); i++)
        taken = add_topic(client, sample, anyones[i], error);
    /* Asking for what is the owner's alone would fill the audit log with refusals. */
    if (taken && totals_in(sample))
        taken = add_topic(client, sample, "workers", error) &&
                add_topic(client, sample, "ports", error);
    if (taken)
        return sample;
    json_decref(sample);
    return NULL;
}

/* A topic's rows, then and now. */
struct span {
    const json_t *before, *after;
    double seconds;
};

static json_int_t number(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

static struct span span_of(const json_t *before, const json_t *after, const char *topic)
{
    json_int_t time = number(json_object_get(after, topic), "time") -
                      number(json_object_get(before, topic), "time");

    return (struct span){rows_in(before, topic), rows_in(after, topic),
                         (double)ZF_MAX(time, 1) / ZF_SECOND};
}

/* A counter that is new, or lower since an `apply` replaced its component, began at 0. */
static double growth(const json_t *before, const json_t *after, const char *key)
{
    json_int_t then = number(before, key), now = number(after, key);

    return (double)(now >= then ? now - then : now);
}

static json_t *rounded(double value)
{
    return json_real(round(value * 1000) / 1000);
}

static void set_rate(json_t *row, const char *key, double amount, const struct span *span)
{
    json_object_set_new(row, key, rounded(amount / span->seconds));
}

static json_t *totals_json(const json_t *before, const json_t *after)
{
    static const char *const keys[] = {"received", "originated",    "sent",     "consumed",
                                       "dropped",  "retransmitted", "ecn_marks"};
    struct span span = span_of(before, after, "counters");
    json_t *totals = totals_in(after) ? json_object() : json_null();

    for (size_t i = 0; totals_in(after) && i < ZF_COUNT(keys); i++) {
        char *key = zf_format("%s_per_s", keys[i]);

        set_rate(totals, key, growth(totals_in(before), totals_in(after), keys[i]), &span);
        free(key);
    }
    return totals;
}

static json_t *workers_json(struct span span)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < json_array_size(span.after); i++) {
        const json_t *then = json_array_get(span.before, i), *now = json_array_get(span.after, i);
        double elapsed = fmax(growth(then, now, "elapsed_ns"), 1);
        json_t *row = json_pack("{s:i, s:o}", "worker", (int)i, "busy_percent",
                                rounded(fmin(100 * growth(then, now, "busy_ns") / elapsed, 100)));

        set_rate(row, "packets_per_s", growth(then, now, "packets"), &span);
        set_rate(row, "dropped_per_s", growth(then, now, "dropped"), &span);
        json_array_append_new(rows, row);
    }
    return rows;
}

static char *drop_key(const json_t *row)
{
    return zf_format("%s %s", zf_json_member(row, "where"), zf_json_member(row, "reason"));
}

/* Adds each place's rate to `by_place` too. */
static json_t *drops_json(struct span span, json_t *by_place)
{
    json_t *rows = json_array(), *earlier = json_object();

    for (size_t i = 0; i < json_array_size(span.before); i++) {
        char *key = drop_key(json_array_get(span.before, i));

        json_object_set(earlier, key, json_array_get(span.before, i));
        free(key);
    }
    for (size_t i = 0; i < json_array_size(span.after); i++) {
        json_t *row = json_copy(json_array_get(span.after, i));
        const char *where = zf_json_member(row, "where");
        char *key = drop_key(row);
        double dropped = growth(json_object_get(earlier, key), row, "count");

        set_rate(row, "dropped_per_s", dropped, &span);
        json_object_set_new(
            by_place, where,
            rounded(json_real_value(json_object_get(by_place, where)) + dropped / span.seconds));
        json_array_append_new(rows, row);
        free(key);
    }
    json_decref(earlier);
    return rows;
}

static void set_drops(json_t *row, const json_t *by_place, const char *where)
{
    json_object_set_new(row, "dropped_per_s",
                        json_real(json_real_value(json_object_get(by_place, where))));
}

static json_t *interfaces_json(struct span span, const json_t *link_rows, const json_t *drops)
{
    json_t *rows = json_array();
    json_t *earlier = zf_rows_by(span.before, "where"), *links = zf_links_by_end(link_rows);

    for (size_t i = 0; i < json_array_size(span.after); i++) {
        const json_t *now = json_array_get(span.after, i);
        const char *where = zf_json_member(now, "where");

        if (!json_object_get(now, "rx_packets"))
            continue;

        const json_t *then = json_object_get(earlier, where), *link = json_object_get(links, where);
        const json_t *ends = json_object_get(link, "ends");
        bool is_first = json_equal(json_array_get(ends, 0), json_object_get(now, "where"));
        json_t *row =
            json_pack("{s:s, s:O?, s:s?}", "where", where, "peer", json_array_get(ends, is_first),
                      "state", zf_json_member(link, "state"));

        set_rate(row, "rx_packets_per_s", growth(then, now, "rx_packets"), &span);
        set_rate(row, "rx_bits_per_s", 8 * growth(then, now, "rx_bytes"), &span);
        set_rate(row, "tx_packets_per_s", growth(then, now, "tx_packets"), &span);
        set_rate(row, "tx_bits_per_s", 8 * growth(then, now, "tx_bytes"), &span);
        set_drops(row, drops, where);
        set_rate(row, "ecn_marks_per_s", growth(then, now, "ecn_marks"), &span);
        json_array_append_new(rows, row);
    }
    json_decref(earlier);
    json_decref(links);
    return rows;
}

static json_t *ports_json(struct span span, const json_t *drops)
{
    json_t *rows = json_array(), *earlier = zf_rows_by(span.before, "name");

    for (size_t i = 0; i < json_array_size(span.after); i++) {
        const json_t *now = json_array_get(span.after, i);
        const char *name = zf_json_member(now, "name");
        const json_t *then = json_object_get(earlier, name);
        json_t *row =
            json_pack("{s:s, s:s?, s:s?}", "name", name, "driver", zf_json_member(now, "driver"),
                      "state", zf_json_member(now, "state"));
        char *where = zf_format("port %s", name);

        set_rate(row, "rx_frames_per_s", growth(then, now, "rx_frames"), &span);
        set_rate(row, "tx_frames_per_s", growth(then, now, "tx_frames"), &span);
        set_drops(row, drops, where);
        json_array_append_new(rows, row);
        free(where);
    }
    json_decref(earlier);
    return rows;
}

/* Of those whose state this node knows. */
static json_t *tally(const json_t *rows, const char *up)
{
    int known = 0, good = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        known += zf_json_member(json_array_get(rows, i), "state") != NULL;
        good += zf_json_says(json_array_get(rows, i), "state", up);
    }
    return json_pack("{s:i, s:i}", "up", good, "known", known);
}

static const char *active_manager(const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_is_true(json_object_get(json_array_get(rows, i), "active")))
            return zf_json_member(json_array_get(rows, i), "component");
    return NULL;
}

json_t *zf_top_report(const json_t *before, const json_t *after)
{
    struct span counters = span_of(before, after, "counters");
    json_t *by_place = json_object();
    json_t *drops = drops_json(span_of(before, after, "drops"), by_place);
    json_t *report =
        json_pack("{s:s?, s:s?, s:o, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "fabric",
                  zf_json_member(after, "fabric"), "node", zf_json_member(after, "node"), "seconds",
                  rounded(counters.seconds), "manager", active_manager(rows_in(after, "managers")),
                  "components", tally(rows_in(after, "components"), "C-Up"), "links",
                  tally(rows_in(after, "links"), "up"), "totals", totals_json(before, after),
                  "workers", workers_json(span_of(before, after, "workers")), "interfaces",
                  interfaces_json(counters, rows_in(after, "links"), by_place), "drops", drops,
                  "ports", ports_json(span_of(before, after, "ports"), by_place));

    json_decref(by_place);
    return report;
}
