#include "control/http/metrics.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/http/metric_table.h"

static void put_escaped(FILE *out, const char *text)
{
    for (size_t plain; *text; text += plain + (text[plain] != '\0')) {
        plain = strcspn(text, "\\\"\n");
        fwrite(text, 1, plain, out);
        if (text[plain])
            fprintf(out, "\\%c", text[plain] == '\n' ? 'n' : text[plain]);
    }
}

static void put_labels(FILE *out, const struct zf_metric *metric, const json_t *row)
{
    bool opened = false;

    for (unsigned i = 0; i < ZF_METRIC_LABELS && metric->labels[i].name; i++) {
        const struct zf_metric_label *label = &metric->labels[i];
        const json_t *value = json_object_get(row, label->key ? label->key : label->name);

        if (json_is_array(value))
            value = json_array_get(value, label->element);
        if (!json_is_string(value) && !json_is_integer(value))
            continue;
        fprintf(out, "%c%s=\"", opened ? ',' : '{', label->name);
        if (json_is_string(value))
            put_escaped(out, json_string_value(value));
        else
            fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        fputc('"', out);
        opened = true;
    }
    if (opened)
        fputc('}', out);
}

static bool holds_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static bool is_known(const json_t *value)
{
    return value && !json_is_null(value);
}

/* False if the row has no sample: what this node does not know is left out, and not given as 0. */
static bool value_of(const struct zf_metric *metric, const json_t *row, json_int_t *number)
{
    const json_t *value = metric->key ? json_object_get(row, metric->key) : json_true();

    if (!is_known(value) || (metric->beside && !is_known(json_object_get(row, metric->beside))) ||
        (metric->where && !holds_text(json_object_get(row, "where"), metric->where)))
        return false;
    if (metric->equals)
        *number = holds_text(value, metric->equals);
    else
        *number = json_is_boolean(value) ? json_is_true(value) : json_integer_value(value);
    return true;
}

/* In digits, since a double would lose nanoseconds. */
static void put_seconds(FILE *out, json_int_t nanoseconds)
{
    unsigned long long size =
        nanoseconds < 0 ? -(unsigned long long)nanoseconds : (unsigned long long)nanoseconds;

    fprintf(out, " %s%llu.%09llu\n", nanoseconds < 0 ? "-" : "", size / ZF_SECOND,
            size % ZF_SECOND);
}

static void put_sample(FILE *out, const struct zf_metric *metric, const json_t *row)
{
    json_int_t number;

    if (!value_of(metric, row, &number))
        return;
    fputs(metric->name, out);
    put_labels(out, metric, row);
    if (metric->nanoseconds)
        put_seconds(out, number);
    else
        fprintf(out, " %" JSON_INTEGER_FORMAT "\n", number);
}

static bool put_metric(FILE *out, const struct zf_metric *metric, struct zf_http_source *source,
                       struct zf_error *error)
{
    bool of_manager = strcmp(metric->topic, "manager") == 0;
    bool one_row = of_manager || strcmp(metric->topic, "status") == 0;
    const json_t *answer =
        one_row ? zf_http_status(source, error) : zf_http_show(source, metric->topic, NULL, error);

    if (!answer)
        return false;
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
            fnmatch("*_total", metric->name, 0) == 0 ? "counter" : "gauge");
    if (one_row)
        put_sample(out, metric, of_manager ? json_object_get(answer, "manager") : answer);
    for (size_t i = 0; i < json_array_size(answer); i++)
        put_sample(out, metric, json_array_get(answer, i));
    return true;
}

void zf_http_handle_metrics(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    if (strcmp(request->path, "/metrics") != 0) {
        zf_http_send_error(reply, 404, "there is nothing at %.200s; try /metrics", request->path);
        return;
    }

    char *text = NULL;
    size_t size = 0;
    FILE *out = zf_or_exit(open_memstream(&text, &size));
    struct zf_error error;
    bool whole = true;

    for (const struct zf_metric *metric = zf_metrics; whole && metric->name; metric++)
        whole = put_metric(out, metric, request->source, &error);
    if (fclose(out) != 0)
        whole = zf_fail(&error, "there is no memory for the answer");
    if (whole)
        zf_http_send(reply, 200, "text/plain; version=0.0.4; charset=utf-8", text, size);
    else
        zf_http_send_error(reply, 503, "%s", error.text);
    free(text);
}
