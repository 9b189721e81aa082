/* A component's Master Time, as a line that a program can follow by the host's monotonic clock. */
#include "control/api/show.h"
#include "control/api/time_samples.h"
#include "control/node/clocks.h"
#include "control/node/managers.h"
#include "dataplane/wire/gcid.h"

/* The line goes through the present, and through what the clock will show this much later. */
#define SPAN (10 * ZF_MILLISECOND)

static bool comes_from_this_host(const struct zf_api *api, uint32_t component, bool by_alternate)
{
    const struct zf_topology *topology = api->topology;
    uint32_t domains = topology->components[component].time_domains;

    if (!domains)
        return false;

    const struct zf_time_domain_spec *domain = &topology->time_domains[__builtin_ctz(domains)];
    uint32_t source = by_alternate ? domain->alternate : domain->grandmaster;
    return source != ZF_NONE && zf_node_hosted(api->node, source) &&
           zf_clock_source(&topology->components[source].clock) == ZF_CLOCK_REALTIME;
}

static json_t *describe(const struct zf_api *api, uint32_t component,
                        const struct zf_keeper *keeper)
{
    struct zf_time_status status = zf_keeper_status(keeper);
    struct zf_time_domain_id id = zf_keeper_settings(keeper)->domain;
    struct zf_view view = {api->node, api->topology, zf_node_manager(api->node)};
    uint64_t now = zf_now();
    zf_picos time = zf_keeper_time(keeper, now);
    double gained = zf_picos_to_ns(zf_keeper_time(keeper, now + SPAN) - time) - SPAN;

    return json_pack("{s:o, s:I, s:b, s:b, s:b, s:I, s:I, s:f}", "domain",
                     zf_time_domain_json(&view, component, &id), "domain_id",
                     (json_int_t)zf_gcid(id.sid, id.cid), "locked", status.state == ZF_TIME_LOCKED,
                     "from_alternate", status.from_alternate, "from_this_host",
                     comes_from_this_host(api, component, status.from_alternate), "monotonic_ns",
                     (json_int_t)now, "master_ns", (json_int_t)(time / ZF_PICOS_PER_NS), "gain_ppb",
                     gained / SPAN * ZF_SECOND);
}

void zf_handle_master_time(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    uint32_t component = zf_api_component(api, call, request, "component");

    if (component == ZF_NONE || !zf_api_hosted(api, call, component))
        return;

    const struct zf_keeper *keeper = zf_fabric_keeper(zf_node_fabric(api->node), component, 0);
    zf_call_reply(call, keeper ? describe(api, component, keeper)
                               : json_pack("{s:n, s:b}", "domain", "locked", false));
}
