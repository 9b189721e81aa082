#include "control/http/page/page.h"

#include <string.h>

#include "base/alloc.h"
#include "control/http/page/files.h"

#define FOLDER "/page/"

/* With Trusted Types required and none allowed, the browser refuses to parse a string as markup. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const struct {
    const char *ending;
    const char *type;
} types[] = {
    {".css", "text/css; charset=utf-8"},
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const char *const topics[] = {"components", "links",    "counters", "drops",
                                     "events",     "managers", "discovery"};

static const char *type_of(const struct zf_page_file *file)
{
    for (size_t i = 0; i < ZF_COUNT(types); i++)
        if (strcmp(strchrnul(file->name, '.'), types[i].ending) == 0)
            return types[i].type;
    return "application/octet-stream";
}

static const struct zf_page_file *find_file(const char *path)
{
    if (strcmp(path, "/") == 0)
        path = FOLDER "index.html";
    if (strncmp(path, FOLDER, strlen(FOLDER)) != 0)
        return NULL;
    for (const struct zf_page_file *file = zf_page_files; file->name; file++)
        if (strcmp(file->name, path + strlen(FOLDER)) == 0)
            return file;
    return NULL;
}

void zf_page_handle_file(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    const struct zf_page_file *file = find_file(request->path);

    if (!file) {
        zf_http_send_error(reply, 404, "there is nothing at %.200s; the page is at /",
                           request->path);
        return;
    }
    zf_http_set_header(reply, "Content-Security-Policy", POLICY);
    zf_http_send(reply, 200, type_of(file), file->bytes, file->size);
}

/* Nulls are most of a healthy link's row. */
static json_t *without_nulls(const json_t *rows)
{
    json_t *copies = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i), *copy = json_object();

        for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
            if (!json_is_null(json_object_iter_value(at)))
                json_object_set_nocheck(copy, json_object_iter_key(at), json_object_iter_value(at));
        json_array_append_new(copies, copy);
    }
    return copies;
}

static json_t *read_topics(struct zf_http_source *source, struct zf_error *error)
{
    json_t *read = json_object();

    for (size_t i = 0; i < ZF_COUNT(topics); i++) {
        const json_t *rows = zf_http_show(source, topics[i], NULL, error);

        if (!rows) {
            json_decref(read);
            return NULL;
        }
        json_object_set_new(read, topics[i],
                            json_pack("{s:o, s:f}", "rows", without_nulls(rows), "taken",
                                      (double)zf_http_taken(source, rows) / ZF_SECOND));
    }
    return read;
}

void zf_page_handle_reading(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    struct zf_error error;
    const json_t *status = zf_http_status(request->source, &error);
    json_t *read = status ? read_topics(request->source, &error) : NULL;

    if (!read) {
        zf_http_send_error(reply, zf_http_failure_status(request->source), "%s", error.text);
        return;
    }
    zf_http_send_json(reply, 200,
                      json_pack("{s:O?, s:O?, s:o}", "fabric", json_object_get(status, "fabric"),
                                "node", json_object_get(status, "node"), "topics", read));
}
