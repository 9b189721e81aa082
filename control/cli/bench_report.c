/* A bench's report as JSON: its setting, and the means to fill and read it. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/printable.h"
#include "control/cli/bench.h"

void zf_put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

void zf_put_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

json_t *zf_clean_text(const char *text)
{
    char *clean = zf_strdup(text);

    zf_make_printable(clean, "");

    json_t *cleaned = json_string(clean);
    free(clean);
    return cleaned;
}

void zf_put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, zf_clean_text(text));
}

void zf_put_latency(json_t *row, const struct zf_latency *latency)
{
    json_t *object = json_object();

    zf_put_count(object, "samples", latency->samples);
    if (latency->samples) {
        zf_put_count(object, "min", latency->min);
        zf_put_count(object, "p50", latency->p50);
        zf_put_count(object, "p90", latency->p90);
        zf_put_count(object, "p99", latency->p99);
        zf_put_count(object, "p99_9", latency->p999);
        zf_put_count(object, "max", latency->max);
    }
    json_object_set_new(row, "latency_ns", object);
}

void zf_put_line_shares(json_t *row, double frames_per_second, double size)
{
    double of_one_gigabit = 100 * frames_per_second / zf_line_frames(1e9, size);

    json_object_set_new(row, "line_percent",
                        json_pack("{s:f, s:f, s:f}", "10gbe", of_one_gigabit / 10, "25gbe",
                                  of_one_gigabit / 25, "100gbe", of_one_gigabit / 100));
}

json_t *zf_get(const json_t *object, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        json_t *value = json_object_getn(object, path, length);

        if (!path[length])
            return value;
        object = value;
        path += length + 1;
    }
}

double zf_get_number(const json_t *object, const char *path)
{
    return json_number_value(zf_get(object, path));
}

const char *zf_get_text(const json_t *object, const char *path)
{
    const char *text = json_string_value(zf_get(object, path));

    return text ? text : "";
}

static json_t *describe_nic(const struct zf_bench_nic *nic)
{
    json_t *object = json_object();

    zf_put_text(object, "driver", nic->driver);
    zf_put_text(object, "model", nic->model);
    zf_put_text(object, "firmware", nic->firmware);
    json_object_set_new(object, "speed_bps",
                        nic->speed ? json_integer((json_int_t)nic->speed) : json_null());
    return object;
}

json_t *zf_bench_new_report(const struct zf_invocation *invocation,
                            const struct zf_bench_setting *setting,
                            const struct zf_bench_options *options)
{
    const char *title = zf_option_value(invocation, "title");
    json_t *report = json_object();

    if (title)
        zf_put_text(report, "title", title);
    zf_put_text(report, "zfab", ZF_VERSION);
    zf_put_text(report, "dpdk", setting->dpdk);
    zf_put_text(report, "kernel", setting->kernel);
    zf_put_text(report, "cpu", setting->cpu);
    zf_put_text(report, "ecrc", setting->ecrc);
    zf_put_text(report, "driver", setting->tx.driver);
    json_object_set_new(report, "nic",
                        json_pack("{s:o, s:o}", "tx", describe_nic(&setting->tx), "rx",
                                  describe_nic(&setting->rx)));
    json_object_set_new(report, "shared_core", json_boolean(setting->shared_core));
    zf_put_count(report, "tsc_hz", setting->tsc_hz);
    zf_put_count(report, "workers", setting->workers);
    zf_put_count(report, "flows", options->more_flows + 1);
    zf_put_count(report, "seed", options->seed);
    zf_put_count(report, "duration_ns", options->duration);
    json_object_set_new(report, "results", json_array());
    return report;
}

void zf_bench_print_heading(FILE *out, const json_t *report)
{
    if (zf_get(report, "title"))
        fprintf(out, "%s\n", zf_get_text(report, "title"));
    fprintf(out, "zfab %s, DPDK %s, %s\n", zf_get_text(report, "zfab"), zf_get_text(report, "dpdk"),
            zf_get_text(report, "cpu"));
}
