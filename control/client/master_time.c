#include "control/client/master_time.h"

bool zf_master_clock_fetch(struct zf_client *client, const char *component,
                           struct zf_master_clock *clock, struct zf_error *error)
{
    json_t *reply =
        zf_client_call(client, "master-time", json_pack("{s:s}", "component", component), error);

    if (!reply)
        return false;

    const char *domain = zf_json_member(reply, "domain");
    *clock = (struct zf_master_clock){
        .domain_id = json_integer_value(json_object_get(reply, "domain_id")),
        .from_alternate = json_is_true(json_object_get(reply, "from_alternate")),
        .locked = json_is_true(json_object_get(reply, "locked")),
        .from_this_host = json_is_true(json_object_get(reply, "from_this_host")),
        .host = json_integer_value(json_object_get(reply, "monotonic_ns")),
        .time = json_integer_value(json_object_get(reply, "master_ns")),
        .gain = json_number_value(json_object_get(reply, "gain_ppb")) / ZF_SECOND,
    };
    snprintf(clock->domain, sizeof(clock->domain), "%s", domain ? domain : "");
    json_decref(reply);
    return true;
}
