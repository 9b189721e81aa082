/* The protocol: paths, query parameters, headers and errors. */
#include "control/http/redfish/redfish.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/http/redfish/tree.h"
#include "control/protocol/protocol.h"

/* `key` is of DMTF's Base registry. Takes `arguments` and `text`. */
static void refuse(struct zf_http_reply *reply, unsigned status, const char *key, json_t *arguments,
                   json_t *text)
{
    json_t *code = json_sprintf("Base.1.16.%s", key);

    zf_http_send_json(reply, status,
                      json_pack("{s:{s:O, s:o, s:[{s:o, s:o, s:o}]}}", "error", "code", code,
                                "message", text, "@Message.ExtendedInfo", "@odata.type",
                                zf_redfish_type(ZF_REDFISH_Message), "MessageId", code,
                                "MessageArgs", arguments));
}

static void refuse_missing(struct zf_http_reply *reply, const char *path)
{
    refuse(reply, 404, "ResourceMissingAtURI", json_pack("[s]", path),
           json_sprintf("there is nothing at %s; follow the links from " ZF_REDFISH_ROOT, path));
}

static bool parse_count(const char *text, uint64_t *count)
{
    size_t digits = strspn(text, "0123456789");

    *count = strtoull(text, NULL, 10);
    return digits > 0 && !text[digits];
}

/* Redfish has a service ignore the parameters that it does not know, unless they start with '$'. */
static bool take_parameters(const struct zf_http_request *request, struct zf_http_reply *reply,
                            struct zf_query *query, bool *paged)
{
    for (unsigned i = 0; i < request->parameter_count; i++) {
        const char *name = request->parameters[i].name;
        const char *value = zf_http_parameter(request, name);
        uint64_t *count = strcmp(name, "$skip") == 0  ? &query->skip
                          : strcmp(name, "$top") == 0 ? &query->top
                                                      : NULL;

        if (name[0] != '$')
            continue;
        if (!count) {
            refuse(reply, 501, "QueryParameterUnsupported", json_pack("[o]", zf_json_text(name)),
                   json_string("the only query parameters are $skip and $top"));
            return false;
        }
        if (!parse_count(value, count)) {
            refuse(reply, 400, "QueryParameterValueFormatError",
                   json_pack("[o, s]", zf_json_text(value), name),
                   json_sprintf("%s takes a whole number, such as 10", name));
            return false;
        }
        *paged = true;
    }
    return true;
}

/* Cuts up `path`, which is empty or starts with a slash. */
static bool split(char *path, struct zf_query *query)
{
    for (strsep(&path, "/"); path;) {
        if (query->depth == ZF_REDFISH_DEPTH_MAX)
            return false;
        query->segments[query->depth++] = strsep(&path, "/");
    }
    return true;
}

static void send_resource(struct zf_http_reply *reply, json_t *resource)
{
    const char *type = zf_row_text(resource, "@odata.type");

    if (*type) {
        char *link = zf_redfish_described_by(type);

        zf_http_set_header(reply, "Link", link);
        free(link);
    }
    zf_http_send_json(reply, 200, json_incref(resource));
}

static void serve_tree(const struct zf_http_request *request, struct zf_http_reply *reply,
                       const char *uri)
{
    struct zf_query query = {request->source, uri, .top = UINT64_MAX};
    bool paged = false;

    if (!take_parameters(request, reply, &query, &paged))
        return;

    char *below_root = zf_strdup(uri + strlen(ZF_REDFISH_ROOT));
    json_t *resource = split(below_root, &query) ? zf_redfish_root(&query) : NULL;
    if (query.failed) {
        zf_http_set_header(reply, "Retry-After", "1");
        refuse(reply, 503, "ServiceTemporarilyUnavailable", json_pack("[s]", "1"),
               zf_json_text(query.failure.text));
    } else if (!resource || !zf_query_ends(&query)) {
        refuse_missing(reply, uri);
    } else if (paged && !json_object_get(resource, "Members")) {
        refuse(reply, 400, "QueryNotSupportedOnResource", json_array(),
               json_string("$skip and $top are only for collections"));
    } else {
        send_resource(reply, resource);
    }
    json_decref(resource);
    free(below_root);
}

static void send_metadata(struct zf_http_reply *reply)
{
    char *text = zf_redfish_metadata();

    zf_http_send(reply, 200, "application/xml", text, strlen(text));
    free(text);
}

void zf_redfish_handle(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    char *uri = zf_strdup(request->path);
    size_t length = strlen(uri);

    if (length && uri[length - 1] == '/')
        uri[length - 1] = '\0';
    zf_http_set_header(reply, "OData-Version", "4.0");
    zf_http_set_header(reply, "Allow", "GET, HEAD");
    if (strcmp(uri, "/redfish") == 0)
        zf_http_send_json(reply, 200, json_pack("{s:s}", "v1", ZF_REDFISH_ROOT "/"));
    else if (strcmp(uri, ZF_REDFISH_ROOT "/$metadata") == 0)
        send_metadata(reply);
    else if (strcmp(uri, ZF_REDFISH_ROOT) == 0 ||
             strncmp(uri, ZF_REDFISH_ROOT "/", strlen(ZF_REDFISH_ROOT "/")) == 0)
        serve_tree(request, reply, uri);
    else
        refuse_missing(reply, uri);
    free(uri);
}
