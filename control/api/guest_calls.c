/* The calls that a guest may make, and on what terms. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "control/api/guests.h"
#include "control/api/show.h"
#include "dataplane/wire/codes.h"

#define OWNERS "is for the node's owner and root"

/* The manager's packets carry its keys, and through its own bridge those of every tenant. */
#define MANAGEMENT_OPCLASSES (1U << ZF_OCL_CONTROL | 1U << ZF_OCL_DR)

/* The log gets only names that the file has, and no text of the guest's. */
static const char *known_name(const struct zf_api *api, const char *name)
{
    uint32_t component = name ? zf_topology_find_component(api->topology, name, NULL) : ZF_NONE;
    uint32_t interface;
    struct zf_error ignored;

    if (name && component == ZF_NONE &&
        !zf_topology_find_interface(api->topology, name, &component, &interface, &ignored))
        return NULL;
    return name ? api->topology->components[component].name : NULL;
}

static bool refuse_bridge(const struct zf_api *api, struct zf_call *call, const char *wanted)
{
    const json_t *own = zf_call_caller(call)->bridges;
    const char *name = known_name(api, wanted);

    return zf_guest_refuse(
        call, name,
        "your account may not act as %s, but only as a bridge that names it, such as %s",
        name ? name : "that", json_object_iter_key(json_object_iter((json_t *)own)));
}

static bool check_bridge(const struct zf_api *api, struct zf_call *call, const char *name)
{
    return zf_caller_has_bridge(zf_call_caller(call), name) || refuse_bridge(api, call, name);
}

static bool check_buffer(struct zf_call *call, const json_t *size)
{
    return json_integer_value(size) <= (json_int_t)ZF_GUEST_BUFFER_MAX ||
           zf_guest_refuse(call, NULL, "a buffer of more than %s " OWNERS,
                           zf_size_text(ZF_GUEST_BUFFER_MAX).text);
}

static bool permit_attach(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    const char *bridge = zf_json_member(request, "bridge");

    if (!check_bridge(api, call, bridge) ||
        !check_buffer(call, json_object_get(request, "data_size")))
        return false;
    json_object_set_new(zf_call_caller(call)->used, bridge, json_true());
    return true;
}

static bool permit_bridges(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    const char *region = zf_json_member(request, "region");
    const char *only = zf_json_member(request, "bridge");

    if (!region)
        zf_call_reject(call, "the request needs a region's name under \"region\"");
    else if (!json_object_get(request, "bridge") || check_bridge(api, call, only))
        zf_guest_find_region(api, call, region, only);
    return false;
}

/* With no bridge named, the handler looks only at the guest's own. */
static bool permit_optional_bridge(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    return !json_object_get(request, "bridge") ||
           check_bridge(api, call, zf_json_member(request, "bridge"));
}

static bool permit_bridge(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    return check_bridge(api, call, zf_json_member(request, "bridge"));
}

/* A request that names no component would get the samples of all. */
static bool permit_time(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    return check_bridge(api, call, zf_json_member(request, "component"));
}

static bool permit_show(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    const char *name = zf_json_member(request, "topic");
    struct zf_error error;
    const struct zf_topic *topic = zf_topic_find(name ? name : "", &error);

    if (topic)
        return zf_guest_view(api, call, name) ||
               zf_guest_refuse(call, NULL, "'show %s' " OWNERS, name);
    zf_call_reject(call, "%s", error.text);
    return false;
}

static bool permit_events(const struct zf_api *api, struct zf_call *call, ZF_UNUSED json_t *request)
{
    return zf_guest_view(api, call, "events");
}

static bool permit_trace(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    if (json_object_get(request, "at") || json_object_get(request, "packet"))
        return zf_guest_refuse(call, NULL, "a trace that starts midway " OWNERS);
    zf_guest_renew_trust(api, zf_call_caller(call));
    return check_bridge(api, call, zf_json_member(request, "from"));
}

static bool check_taps(const struct zf_api *api, struct zf_call *call)
{
    const struct zf_caller *caller = zf_call_caller(call);
    unsigned all = 0, own = 0;

    for (struct zf_call *other = NULL; (other = zf_server_next(api->server, other));) {
        bool captures = zf_call_caller(other)->captures && zf_call_holds(other);

        all += captures;
        own += captures && (zf_call_caller(other)->user == caller->user ||
                            zf_guests_share(zf_call_caller(other), caller));
    }
    if (own)
        return zf_guest_refuse(call, NULL, "a bridge's users have one capture at a time");
    return all < ZF_GUEST_CAPTURES ||
           zf_guest_refuse(call, NULL, "%d tenants are capturing already; try again later",
                           ZF_GUEST_CAPTURES);
}

/* With none named, a capture would take every interface. */
static bool confine_interfaces(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    struct zf_caller *caller = zf_call_caller(call);
    const json_t *named = json_object_get(request, "interfaces");

    if (!json_array_size(named)) {
        json_t *all = json_array();

        for (void *at = json_object_iter(caller->bridges); at;
             at = json_object_iter_next(caller->bridges, at))
            if (zf_guest_is_trusted(api, json_object_iter_key(at)))
                json_array_append_new(all, json_string(json_object_iter_key(at)));
        json_object_set_new(request, "interfaces", all);
        named = all;
        if (!json_array_size(all))
            return zf_guest_refuse(call, NULL, "a capture on a bridge in quarantine " OWNERS);
    }
    for (size_t i = 0; i < json_array_size(named); i++) {
        const char *name = json_string_value(json_array_get(named, i));
        const char *bridge = known_name(api, name);

        if (!zf_caller_has_bridge(caller, bridge))
            return zf_guest_refuse(call, bridge, "a capture beyond your own bridges " OWNERS);
        if (!zf_guest_is_trusted(api, bridge))
            return zf_guest_refuse(call, bridge, "a capture on a bridge in quarantine " OWNERS);
        json_object_set_new(caller->used, bridge, json_true());
    }
    return true;
}

/* Likewise. Numbers that are no OpClass are left for the handler to reject. */
static bool confine_opclasses(struct zf_call *call, json_t *request)
{
    const json_t *named = json_object_get(request, "opclasses");

    for (size_t i = 0; i < json_array_size(named); i++) {
        uint64_t ocl = json_integer_value(json_array_get(named, i));

        if (ocl < ZF_OCL_COUNT && (MANAGEMENT_OPCLASSES >> ocl & 1))
            return zf_guest_refuse(call, NULL, "a capture of control packets " OWNERS);
    }
    if (json_array_size(named))
        return true;

    json_t *all = json_array();
    for (unsigned ocl = 0; ocl < ZF_OCL_COUNT; ocl++)
        if (!(MANAGEMENT_OPCLASSES >> ocl & 1))
            json_array_append_new(all, json_integer(ocl));
    json_object_set_new(request, "opclasses", all);
    return true;
}

static bool permit_capture(const struct zf_api *api, struct zf_call *call, json_t *request)
{
    if (json_array_size(json_object_get(request, "ports")))
        return zf_guest_refuse(call, NULL, "a capture on a port " OWNERS);
    if (!confine_interfaces(api, call, request) || !confine_opclasses(call, request) ||
        !check_buffer(call, json_object_get(request, "buffer")) || !check_taps(api, call))
        return false;
    zf_call_caller(call)->captures = true;
    return true;
}

static const struct {
    const char *name;
    bool (*permit)(const struct zf_api *api, struct zf_call *call, json_t *request); /* or NULL */
    zf_censor *censor;                                                               /* or NULL */
} calls[] = {
    {"status"},
    {"settle"},
    {"wait", NULL, zf_guest_censor_wait},
    {"show", permit_show},
    {"events", permit_events},
    {"audit", NULL, zf_guest_censor_audit},
    {"bridges", permit_bridges},
    {"holdings", permit_optional_bridge},
    {"io-bridges", permit_optional_bridge},
    {"control-windows", permit_bridge},
    {"attach", permit_attach},
    {"membership", permit_optional_bridge},
    {"context", permit_optional_bridge},
    {"lease", permit_optional_bridge},
    {"io-paths", permit_bridge},
    {"master-time", permit_time},
    {"time-samples", permit_time},
    {"trace", permit_trace, zf_guest_censor_trace},
    {"interfaces", NULL, zf_guest_censor_interfaces},
    {"capture", permit_capture},
};

bool zf_guest_permit(void *api, struct zf_call *call, const char *name, json_t *request)
{
    const char *subject = zf_json_member(request, "component");

    for (size_t i = 0; i < ZF_COUNT(calls); i++) {
        if (strcmp(calls[i].name, name) != 0)
            continue;
        zf_call_set_censor(call, calls[i].censor, NULL);
        return !calls[i].permit || calls[i].permit(api, call, request);
    }
    return zf_guest_refuse(
        call, known_name(api, subject ? subject : zf_json_member(request, "interface")),
        "the call '%s' " OWNERS, name);
}
