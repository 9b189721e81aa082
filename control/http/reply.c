#include "control/http/reply.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/printable.h"

const char *zf_http_parameter(const struct zf_http_request *request, const char *name)
{
    for (unsigned i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].name, name) == 0)
            return request->parameters[i].value;
    return NULL;
}

static void set_body(struct zf_http_reply *reply, unsigned status, const char *content_type,
                     char *body, size_t size)
{
    free(reply->content_type);
    free(reply->body);
    reply->status = status;
    reply->content_type = zf_strdup(content_type);
    reply->body = body;
    reply->size = size;
}

void zf_http_send(struct zf_http_reply *reply, unsigned status, const char *content_type,
                  const void *body, size_t size)
{
    set_body(reply, status, content_type, size ? zf_copy(body, size) : NULL, size);
}

void zf_http_send_json(struct zf_http_reply *reply, unsigned status, json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT | JSON_ENCODE_ANY);

    json_decref(body);
    if (text)
        set_body(reply, status, "application/json; charset=utf-8", text, strlen(text));
    else
        zf_http_send_error(reply, 500, "the answer cannot be written as JSON");
}

void zf_http_send_error(struct zf_http_reply *reply, unsigned status, const char *format, ...)
{
    char line[sizeof(struct zf_error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    /* It may quote the request, and be printed on a terminal. */
    zf_make_printable(line, "");
    set_body(reply, status, "text/plain; charset=utf-8", zf_format("%s\n", line), strlen(line) + 1);
}

void zf_http_set_header(struct zf_http_reply *reply, const char *name, const char *value)
{
    assert(reply->header_count < ZF_HTTP_HEADERS_MAX);
    reply->headers[reply->header_count++] =
        (struct zf_http_pair){zf_strdup(name), zf_strdup(value)};
}

const char *zf_http_reply_header(const struct zf_http_reply *reply, const char *name)
{
    for (unsigned i = 0; i < reply->header_count; i++)
        if (strcasecmp(reply->headers[i].name, name) == 0)
            return reply->headers[i].value;
    return NULL;
}

void zf_http_reply_clear(struct zf_http_reply *reply)
{
    for (unsigned i = 0; i < reply->header_count; i++) {
        free(reply->headers[i].name);
        free(reply->headers[i].value);
    }
    free(reply->content_type);
    free(reply->body);
    *reply = (struct zf_http_reply){0};
}
