#include "control/http/source_private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/http/secrets.h"
#include "control/layout/dump.h"
#include "control/protocol/protocol.h"

enum {
    ROWS_MAX = 100000, /* the routes of a large fabric are millions */
};

struct zf_http_source {
    struct zf_http_line *line;
    json_t *answers; /* by question, each [when it came, the answer] */
    bool invalid;
};

struct question {
    const char *subject;
    const char *component; /* or NULL */
    json_t *(*fetch)(struct zf_http_source *source, const struct question *question,
                     struct zf_error *error);
    json_t *arguments; /* for a `fetch` that needs more */
};

struct zf_http_source *zf_http_source_create(struct zf_http_line *line)
{
    return zf_copy(&(struct zf_http_source){line, zf_or_exit(json_object())},
                   sizeof(struct zf_http_source));
}

void zf_http_source_destroy(struct zf_http_source *source)
{
    json_decref(source->answers);
    free(source);
}

bool zf_http_source_expire(struct zf_http_source *source, uint64_t now)
{
    /* Objects keep their order, so the oldest is first. */
    for (void *at; (at = json_object_iter(source->answers));) {
        uint64_t came = json_integer_value(json_array_get(json_object_iter_value(at), 0));

        if (now < came + ZF_HTTP_FRESH)
            return true;
        json_object_del(source->answers, json_object_iter_key(at));
    }
    return false;
}

uint64_t zf_http_taken(const struct zf_http_source *source, const json_t *answer)
{
    json_t *answers = source->answers;

    for (void *at = json_object_iter(answers); at; at = json_object_iter_next(answers, at))
        if (json_array_get(json_object_iter_value(at), 1) == answer)
            return json_integer_value(json_array_get(json_object_iter_value(at), 0));
    return zf_now();
}

unsigned zf_http_failure_status(const struct zf_http_source *source)
{
    return source->invalid ? 404 : 503;
}

static json_t *call(struct zf_http_source *source, const char *name, json_t *arguments,
                    struct zf_error *error)
{
    return zf_http_line_call(source->line, name, arguments, &source->invalid, error);
}

static const json_t *ask(struct zf_http_source *source, const char *kind, struct question question,
                         struct zf_error *error)
{
    char *key =
        zf_format("%s %d %zu %s%s", kind, question.component != NULL, strlen(question.subject),
                  question.subject, question.component ? question.component : "");
    json_t *answer = json_array_get(json_object_get(source->answers, key), 1);

    if (!answer && (answer = question.fetch(source, &question, error)))
        json_object_set_new_nocheck(source->answers, key,
                                    zf_or_exit(json_pack("[Io]", (json_int_t)zf_now(), answer)));
    if (!answer)
        zf_http_hide_in_text(error->text);
    free(key);
    return answer;
}

static json_t *fetch_rows(struct zf_http_source *source, const struct question *question,
                          struct zf_error *error)
{
    json_t *rows = json_array();

    for (json_int_t from = 0; json_array_size(rows) <= ROWS_MAX;) {
        json_t *page =
            call(source, "show",
                 json_pack("{s:s, s:s*, s:I, s:b}", "topic", question->subject, "component",
                           question->component, "from", from, "brief", true),
                 error);

        if (!page) {
            json_decref(rows);
            return NULL;
        }
        json_array_extend(rows, json_object_get(page, "rows"));
        from = json_integer_value(json_object_get(page, "next"));
        json_decref(page);
        if (!from) {
            zf_http_hide_in_rows(rows);
            return rows;
        }
    }
    json_decref(rows);
    zf_error_set(error, "'%s' has more than %d rows; ask for one component's", question->subject,
                 ROWS_MAX);
    return NULL;
}

const json_t *zf_http_show(struct zf_http_source *source, const char *topic, const char *component,
                           struct zf_error *error)
{
    return ask(source, "show", (struct question){topic, component, fetch_rows}, error);
}

static json_t *fetch_status(struct zf_http_source *source,
                            ZF_UNUSED const struct question *question, struct zf_error *error)
{
    return call(source, "status", json_object(), error);
}

const json_t *zf_http_status(struct zf_http_source *source, struct zf_error *error)
{
    return ask(source, "status", (struct question){"", NULL, fetch_status}, error);
}

static json_t *fetch_topology(struct zf_http_source *source,
                              ZF_UNUSED const struct question *question, struct zf_error *error)
{
    json_t *result = call(source, "topology", json_object(), error);
    json_t *file = json_incref(json_object_get(result, "file"));

    json_decref(result);
    zf_http_hide_in_topology(file);
    return file;
}

const json_t *zf_http_topology(struct zf_http_source *source, struct zf_error *error)
{
    return ask(source, "topology", (struct question){"", NULL, fetch_topology}, error);
}

struct reading {
    struct zf_http_source *source;
    const char *component;
    bool out_of_band;
};

static json_t *read_arguments(const struct reading *reading, uint64_t address, size_t size)
{
    return json_pack("{s:s, s:o, s:I, s:b}", "component", reading->component, "address",
                     zf_json_address(address), "size", (json_int_t)size, "out_of_band",
                     reading->out_of_band);
}

static bool take_bytes(const json_t *result, void *bytes, size_t size, struct zf_error *error)
{
    size_t got = 0;

    zf_json_read_bytes(json_object_get(result, "data"), bytes, size, &got);
    return got == size || zf_fail(error, "the node sent %zu bytes in place of %zu", got, size);
}

static json_t *fetch_bytes(struct zf_http_source *source, const struct question *question,
                           struct zf_error *error)
{
    return call(source, "control-read", json_incref(question->arguments), error);
}

bool zf_http_read(struct zf_http_source *source, const char *component, bool out_of_band,
                  uint64_t address, void *bytes, size_t size, struct zf_error *error)
{
    char range[64];
    struct question question = {
        range, component, fetch_bytes,
        read_arguments(&(struct reading){source, component, out_of_band}, address, size)};

    snprintf(range, sizeof(range), "%" PRIx64 " %zu %d", address, size, out_of_band);

    const json_t *result = ask(source, "read", question, error);
    json_decref(question.arguments);
    return result && take_bytes(result, bytes, size, error);
}

/* A dump reads megabytes, of which only what they decode to is worth keeping. */
static bool read_control(void *context, uint64_t address, void *bytes, size_t size,
                         struct zf_error *error)
{
    const struct reading *reading = context;
    json_t *result =
        call(reading->source, "control-read", read_arguments(reading, address, size), error);
    bool read = result && take_bytes(result, bytes, size, error);

    json_decref(result);
    return read;
}

static json_t *fetch_control(struct zf_http_source *source, const struct question *question,
                             struct zf_error *error)
{
    const json_t *status = zf_http_status(source, error);
    const json_t *highest = json_object_get(status, "highest_sid");
    struct reading reading = {source, question->component, .out_of_band = true};
    struct zf_control_reader reader = {
        read_control, &reading,
        .sid_count = json_is_integer(highest) ? json_integer_value(highest) + 1 : 0};
    json_t *dump = status ? zf_control_dump(&reader, error) : NULL;

    if (status && !dump && !source->invalid && json_is_object(json_object_get(status, "manager"))) {
        reading.out_of_band = false;
        dump = zf_control_dump(&reader, error);
    }
    zf_http_hide_in_dump(dump);
    return dump;
}

const json_t *zf_http_control(struct zf_http_source *source, const char *component,
                              struct zf_error *error)
{
    return ask(source, "control", (struct question){"", component, fetch_control}, error);
}
