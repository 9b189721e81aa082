#include "control/http/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/http/address.h"

enum {
    TARGET_MAX = 2048
};

static const struct {
    const char *name, *value;
} default_headers[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

struct zf_http_exchange *zf_http_exchange_create(struct MHD_Connection *connection,
                                                 const char *target)
{
    struct zf_http_exchange *exchange = zf_alloc(1, sizeof(*exchange));

    exchange->connection = connection;
    exchange->job.request.target = zf_strdup(target ? target : "");
    return exchange;
}

void zf_http_exchange_destroy(struct zf_http_exchange *exchange)
{
    struct zf_http_request *request = &exchange->job.request;

    for (unsigned i = 0; i < request->parameter_count; i++) {
        free(request->parameters[i].name);
        free(request->parameters[i].value);
    }
    free((char *)request->target);
    zf_http_reply_clear(&exchange->job.reply);
    free(exchange);
}

static bool is_utf8(const char *text)
{
    json_t *string = json_string(text);
    bool valid = string != NULL;

    json_decref(string);
    return valid;
}

static enum MHD_Result add_parameter(void *context, ZF_UNUSED enum MHD_ValueKind kind,
                                     const char *name, const char *value)
{
    struct zf_http_job *job = context;
    struct zf_http_request *request = &job->request;

    if (request->parameter_count == ZF_HTTP_PARAMETERS_MAX)
        zf_http_send_error(&job->reply, 400, "a query has at most %d parameters",
                           ZF_HTTP_PARAMETERS_MAX);
    else if (!is_utf8(name) || (value && !is_utf8(value)))
        zf_http_send_error(&job->reply, 400, "the query must be UTF-8 text");
    else
        request->parameters[request->parameter_count++] =
            (struct zf_http_pair){zf_strdup(name), zf_strdup(value ? value : "")};
    return job->reply.status ? MHD_NO : MHD_YES;
}

static const char *header(const struct zf_http_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result count_host(void *count, ZF_UNUSED enum MHD_ValueKind kind, const char *name,
                                  ZF_UNUSED const char *value)
{
    *(unsigned *)count += strcasecmp(name, "Host") == 0;
    return MHD_YES;
}

/* NULL unless there is exactly one, since a proxy in front might have gone by another. */
static const char *only_host(const struct zf_http_exchange *exchange)
{
    unsigned count = 0;

    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, count_host, &count);
    return count == 1 ? header(exchange, "Host") : NULL;
}

static bool has_body(const struct zf_http_exchange *exchange)
{
    const char *length = header(exchange, "Content-Length");

    return header(exchange, "Transfer-Encoding") || (length && length[strspn(length, "0")]);
}

void zf_http_exchange_check(struct zf_http_exchange *exchange, const char *method, const char *path,
                            const char *names)
{
    struct zf_http_reply *reply = &exchange->job.reply;
    const char *target = exchange->job.request.target;
    const char *host = only_host(exchange);

    exchange->checked = true;
    exchange->job.request.path = path;
    if (!host)
        zf_http_send_error(reply, 400, "a request needs one Host header");
    else if (!zf_http_host_is_ours(host, names))
        zf_http_send_error(reply, 421,
                           "this server does not go by the name '%.80s'; use its IP address, or "
                           "give the name to 'zfab run --http-names'",
                           host);
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        zf_http_send_error(reply, 405, "this service only reads; use GET or HEAD");
    else if (has_body(exchange))
        zf_http_send_error(reply, 413, "a request may have no body");
    else if (strlen(target) > TARGET_MAX)
        zf_http_send_error(reply, 414, "a path and its query have at most %d bytes", TARGET_MAX);
    else if (path[0] != '/' || strstr(target, "%00") || !is_utf8(path))
        zf_http_send_error(reply, 400, "the path must be UTF-8 text that starts with '/'");
    else
        MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                  &exchange->job);
}

static void add_headers(struct MHD_Response *response, const struct zf_http_reply *reply)
{
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    for (unsigned i = 0; i < reply->header_count; i++)
        MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
    for (size_t i = 0; i < ZF_COUNT(default_headers); i++)
        if (!zf_http_reply_header(reply, default_headers[i].name))
            MHD_add_response_header(response, default_headers[i].name, default_headers[i].value);
    if (reply->status == 405 && !zf_http_reply_header(reply, "Allow"))
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    if (reply->status == 503 && !zf_http_reply_header(reply, "Retry-After"))
        MHD_add_response_header(response, "Retry-After", "1");
}

enum MHD_Result zf_http_exchange_answer(struct zf_http_exchange *exchange)
{
    struct zf_http_reply *reply = &exchange->job.reply;

    if (!reply->status)
        zf_http_send_error(reply, 500, "the request got no answer");

    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply->size, reply->body, MHD_RESPMEM_MUST_FREE);
    if (!response)
        return MHD_NO;
    reply->body = NULL;
    add_headers(response, reply);

    enum MHD_Result queued = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}
