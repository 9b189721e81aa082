#include "control/http/json_api.h"

#include <string.h>

#define SHOW "/api/show/"

static void send_answer(const struct zf_http_request *request, struct zf_http_reply *reply,
                        const json_t *answer, const struct zf_error *error)
{
    if (answer)
        zf_http_send_json(reply, 200, json_incref((json_t *)answer));
    else
        zf_http_send_error(reply, zf_http_failure_status(request->source), "%s", error->text);
}

static void send_choices(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    zf_http_send_error(reply, 404,
                       "there is nothing at %.200s; try /api/status, /api/topology, " SHOW
                       "TOPIC or /api/control?component=NAME",
                       request->path);
}

void zf_http_handle_api(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    struct zf_http_source *source = request->source;
    struct zf_error error;

    if (strcmp(request->path, "/api/status") == 0)
        send_answer(request, reply, zf_http_status(source, &error), &error);
    else if (strcmp(request->path, "/api/topology") == 0)
        send_answer(request, reply, zf_http_topology(source, &error), &error);
    else if (strncmp(request->path, SHOW, strlen(SHOW)) == 0)
        send_answer(request, reply,
                    zf_http_show(source, request->path + strlen(SHOW),
                                 zf_http_parameter(request, "component"), &error),
                    &error);
    else
        send_choices(request, reply);
}

void zf_http_handle_control(const struct zf_http_request *request, struct zf_http_reply *reply)
{
    const char *component = zf_http_parameter(request, "component");
    struct zf_error error;

    if (strcmp(request->path, "/api/control") != 0)
        send_choices(request, reply);
    else if (!component)
        zf_http_send_error(reply, 400, "name a component, as in /api/control?component=sw0");
    else
        send_answer(request, reply, zf_http_control(request->source, component, &error), &error);
}
