/* Each Precision Time clock on this node. docs/time.md explains the keys. */
#include "control/api/show.h"

#include "control/api/handlers.h"
#include "control/node/clocks.h"
#include "control/node/managers.h"
#include "control/topology/link_ends.h"
#include "dataplane/engine/timed.h"
#include "dataplane/wire/gcid.h"

uint32_t zf_time_count_items(struct zf_view *view)
{
    if (view->topology->time_domain_count && view->topology->node_count > 1)
        zf_error_set(&view->note, "each node shows the clocks of its own components");
    return view->topology->component_count;
}

/* A member's first structure is for the first domain that has it. ZF_NONE unless that is `id`. */
static uint32_t own_domain(const struct zf_view *view, uint32_t component,
                           struct zf_time_domain_id id)
{
    uint32_t domains = view->topology->components[component].time_domains;
    const struct zf_keeper *keeper = zf_fabric_keeper(zf_node_fabric(view->node), component, 0);

    return domains && keeper && zf_time_domain_equal(zf_keeper_settings(keeper)->domain, id)
               ? (uint32_t)__builtin_ctz(domains)
               : ZF_NONE;
}

/* One that has lost its power has no CID, but the manager remembers it. */
static bool has_id(const struct zf_view *view, uint32_t grandmaster, struct zf_time_domain_id id)
{
    unsigned cid = zf_view_cid(view, grandmaster);

    if (cid == ZF_CID_NONE && view->manager) {
        struct zf_component_status status = zf_manager_component(view->manager, grandmaster);

        cid = status.has_cid ? status.cid : ZF_CID_NONE;
    }

    struct zf_time_domain_id own = {cid, zf_view_sid(view, grandmaster), true};
    return cid != ZF_CID_NONE && zf_time_domain_equal(own, id);
}

/* Registers name a domain by its grandmaster's CID, which only some nodes know. */
static uint32_t find_domain(const struct zf_view *view, uint32_t component,
                            struct zf_time_domain_id id)
{
    const struct zf_topology *topology = view->topology;
    uint32_t found = topology->time_domain_count == 1 ? 0 : own_domain(view, component, id);

    for (uint32_t i = 0; found == ZF_NONE && i < topology->time_domain_count; i++)
        if (has_id(view, topology->time_domains[i].grandmaster, id))
            found = i;
    for (uint32_t i = 0;
         found == ZF_NONE && topology->time_domain_count && i < topology->component_count; i++)
        found = own_domain(view, i, id);
    return found;
}

json_t *zf_time_domain_json(const struct zf_view *view, uint32_t component,
                            const struct zf_time_domain_id *id)
{
    uint32_t domain = find_domain(view, component, *id);

    return domain != ZF_NONE ? json_string(view->topology->time_domains[domain].name)
                             : json_sprintf("CID %s", zf_gcid_text(zf_gcid(id->sid, id->cid)).text);
}

/* A grandmaster's source, or the neighbour that it follows. */
static json_t *source_json(const struct zf_view *view, uint32_t component,
                           const struct zf_time_status *status)
{
    const struct zf_topology *topology = view->topology;
    const char *own = topology->components[component].clock.source;

    if (status->feed == ZF_FEED_SOURCE)
        return json_string(own ? own : "realtime");
    if (status->feed == ZF_FEED_NONE || status->iface >= topology->components[component].interfaces)
        return json_null();

    uint32_t feeder = zf_topology_neighbour(topology, component, status->iface);
    return feeder == ZF_NONE ? json_null() : json_string(topology->components[feeder].name);
}

/* Those of the link that it follows, or else of its best link. */
static const char *stamps_name(const struct zf_view *view, uint32_t component,
                               const struct zf_time_status *status)
{
    uint32_t first = zf_node_hosted(view->node, component)->first_iface;
    enum zf_stamp_kind kind = status->has_sample ? status->stamps : ZF_STAMP_NONE;

    if (kind != ZF_STAMP_NONE)
        return zf_stamp_kind_name(kind);
    kind = ZF_STAMP_SOFTWARE;
    for (uint32_t i = 0; i < view->topology->components[component].interfaces; i++) {
        enum zf_stamp_kind own = zf_engine_stamp_status(zf_node_engine(view->node), first + i).kind;

        kind = ZF_MAX(kind, own);
    }
    return zf_stamp_kind_name(kind);
}

static json_t *rounded(bool known, double value)
{
    return known ? json_integer(llround(value)) : json_null();
}

static json_t *error_json(const struct zf_view *view, const struct zf_keeper *keeper)
{
    uint64_t now = zf_now();
    zf_picos real = (zf_picos)now + zf_fabric_realtime_offset(zf_node_fabric(view->node));
    zf_picos time =
        zf_time_to_units(zf_keeper_time(keeper, now), (struct zf_granularity){false, 1});

    return json_integer((json_int_t)(time - real));
}

static json_t *clock_row(const struct zf_view *view, uint32_t component,
                         const struct zf_keeper *keeper)
{
    struct zf_time_status status = zf_keeper_status(keeper);
    bool fed = status.feed != ZF_FEED_NONE;
    json_t *row = json_object();

    json_object_set_new(row, "component", json_string(view->topology->components[component].name));
    json_object_set_new(row, "domain",
                        zf_time_domain_json(view, component, &zf_keeper_settings(keeper)->domain));
    json_object_set_new(row, "role", json_string(zf_keeper_role(keeper)));
    json_object_set_new(row, "locked", json_boolean(status.state == ZF_TIME_LOCKED));
    json_object_set_new(row, "state", json_string(zf_time_state_name(status.state)));
    json_object_set_new(row, "source", source_json(view, component, &status));
    json_object_set_new(row, "grandmaster",
                        fed ? json_string(status.from_alternate ? "alternate" : "primary")
                            : json_null());
    json_object_set_new(row, "hops", rounded(fed, status.hops));
    json_object_set_new(row, "timestamps", json_string(stamps_name(view, component, &status)));
    json_object_set_new(row, "error_ns", error_json(view, keeper));
    json_object_set_new(row, "offset_ns", rounded(status.has_sample, status.offset));
    json_object_set_new(
        row, "path_delay_ns",
        rounded(status.has_sample && status.feed != ZF_FEED_SOURCE, status.path_delay));
    json_object_set_new(row, "frequency_ppb",
                        rounded(status.state != ZF_TIME_UNLOCKED, status.frequency));
    json_object_set_new(row, "samples", json_integer((json_int_t)status.counts.used));
    json_object_set_new(row, "rejected", json_integer((json_int_t)status.counts.rejected));
    json_object_set_new(row, "unstamped", json_integer((json_int_t)status.counts.unstamped));
    json_object_set_new(row, "lost", json_integer((json_int_t)status.counts.lost));
    return row;
}

void zf_time_add_rows(struct zf_view *view, uint32_t component)
{
    for (unsigned i = 0; i < ZF_PT_STRUCTURES; i++) {
        const struct zf_keeper *keeper = zf_fabric_keeper(zf_node_fabric(view->node), component, i);

        if (keeper)
            zf_view_add(view, clock_row(view, component, keeper));
    }
}
