#include "control/api/show.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "control/api/banks.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/api/leases.h"
#include "control/api/multicast.h"
#include "control/api/orders.h"
#include "control/manager/leases.h"
#include "control/manager/orders.h"
#include "control/space/space.h"

/* A page ends after this long, so that the event loop keeps turning. */
#define PAGE_TIME (10 * ZF_MILLISECOND)
#define BRIEF_PAGE_TIME ZF_MILLISECOND

static void add_row(struct zf_view *view, json_t *row)
{
    json_array_append_new(view->rows, row);
}

static json_t *last_row(const struct zf_view *view)
{
    return json_array_get(view->rows, json_array_size(view->rows) - 1);
}

static json_t *cid_json(unsigned cid)
{
    return cid == ZF_CID_NONE ? json_null() : json_integer(cid);
}

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static const struct zf_component_spec *spec_of(const struct zf_view *view, uint32_t component)
{
    return component < view->topology->component_count ? &view->topology->components[component]
                                                       : NULL;
}

static const struct zf_hosted *hosted_of(const struct zf_view *view, uint32_t component)
{
    return spec_of(view, component) ? zf_node_hosted(view->node, component) : NULL;
}

unsigned zf_view_cid(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = spec_of(view, component);
    const struct zf_hosted *hosted = hosted_of(view, component);

    if (hosted)
        return zf_space_cid(hosted->space);
    if (spec && !spec->managed)
        return spec->has_cid ? spec->cid : ZF_CID_NONE;
    if (!view->manager)
        return ZF_CID_NONE;

    struct zf_component_status status = zf_manager_component(view->manager, component);
    return status.has_cid ? status.cid : ZF_CID_NONE;
}

unsigned zf_view_sid(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = spec_of(view, component);
    const struct zf_hosted *hosted = hosted_of(view, component);

    if (hosted && zf_space_gcid(hosted->space) != ZF_GCID_NONE)
        return zf_gcid_sid(zf_space_gcid(hosted->space));
    return spec ? spec->subnet : zf_manager_component(view->manager, component).sid;
}

uint32_t zf_view_gcid(const struct zf_view *view, uint32_t component)
{
    unsigned cid = zf_view_cid(view, component);

    return cid == ZF_CID_NONE ? ZF_GCID_NONE : zf_gcid(zf_view_sid(view, component), cid);
}

json_t *zf_view_subnet_json(const struct zf_view *view, unsigned sid)
{
    return view->topology->has_subnets || sid ? json_integer(sid) : NULL;
}

void zf_view_defer_to_manager(struct zf_view *view, const char *what)
{
    const struct zf_topology *topology = view->topology;

    if (topology->primary == ZF_NONE)
        zf_error_set(&view->note, "this node does not know %s; run the command on their nodes",
                     what);
    else
        zf_error_set(
            &view->note,
            "this node does not know %s; run the command on node '%s', which has the manager", what,
            zf_api_manager_node(view->node));
}

static const char *component_state(const struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = spec_of(view, component);
    const struct zf_hosted *hosted = hosted_of(view, component);

    if (hosted)
        return zf_api_state_name(zf_space_state(hosted->space));
    if (!view->manager || (spec && !spec->managed))
        return NULL;
    return zf_api_state_name(zf_manager_component(view->manager, component).state);
}

static uint32_t count_components(struct zf_view *view)
{
    return view->manager ? zf_manager_component_count(view->manager)
                         : view->topology->component_count;
}

static void add_component(struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = spec_of(view, component);
    const char *name = spec ? spec->name : zf_manager_component(view->manager, component).name;
    const char *node = spec ? view->topology->nodes[spec->node].name : "";

    if (zf_api_is_unlisted(view->node, component))
        return;
    if (!view->manager && spec && spec->node != zf_node_index(view->node))
        zf_view_defer_to_manager(view, "the state of other nodes' components");
    add_row(view, json_pack("{s:o, s:s, s:o*, s:o, s:s?, s:s?}", "name", zf_json_text(name), "kind",
                            zf_component_kind_name(spec ? spec->kind : ZF_KIND_EXTERNAL), "subnet",
                            zf_view_subnet_json(view, zf_view_sid(view, component)), "cid",
                            cid_json(zf_view_cid(view, component)), "state",
                            component_state(view, component), "node", *node ? node : NULL));
    if (view->topology->enclosure_count)
        json_object_set_new(json_array_get(view->rows, json_array_size(view->rows) - 1), "manager",
                            zf_json_text(spec ? zf_api_steward_name(view->node, component) : NULL));
    zf_view_note_quarantine(view, component, last_row(view));
}

static uint32_t count_regions(struct zf_view *view)
{
    return view->topology->region_count + view->topology->bank_count;
}

static bool is_in_force(const struct zf_view *view, const struct zf_region_spec *region,
                        uint32_t component)
{
    uint32_t index = region - view->topology->regions;

    if (!view->manager)
        return !region->leased;
    return !zf_manager_is_revoked(view->manager, index, component) &&
           !zf_manager_withholds(view->manager, index, component);
}

/* An interleaved region has a row for each memory, with that one's address and keys. */
static void note_stripes(const struct zf_stripes *stripes, json_t *row)
{
    if (!stripes->ways)
        return;
    json_object_set_new(row, "way", json_integer(stripes->way));
    json_object_set_new(row, "interleave", count_json(stripes->size));
}

static json_t *grantees(const struct zf_view *view, const struct zf_region_spec *region,
                        bool writable)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < region->grant_count; i++)
        if (region->grants[i].writable == writable &&
            is_in_force(view, region, region->grants[i].component))
            json_array_append_new(
                names, json_string(view->topology->components[region->grants[i].component].name));
    return names;
}

static json_t *rkey_json(const struct zf_region_status *status, uint32_t rkey)
{
    return status->mapped ? json_sprintf("0x%08x", rkey) : json_null();
}

static void add_managed_region(struct zf_view *view, uint32_t index)
{
    const struct zf_region_spec *region = &view->topology->regions[index];
    struct zf_steward steward = zf_fabric_region_steward(zf_node_fabric(view->node), index);
    struct zf_region_status status = {0};

    if (zf_api_is_unlisted(view->node, region->memory))
        return;
    if (steward.manager)
        status = zf_manager_region(steward.manager, steward.index);
    else
        zf_view_defer_to_manager(view, "the addresses and keys of regions");
    add_row(view,
            json_pack("{s:s, s:s, s:o*, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "name",
                      region->name, "memory", view->topology->components[region->memory].name,
                      "subnet", zf_view_subnet_json(view, zf_view_sid(view, region->memory)), "cid",
                      cid_json(status.mapped ? status.cid : zf_view_cid(view, region->memory)),
                      "address", status.mapped ? zf_json_address(status.address) : json_null(),
                      "size", count_json(ZF_WHOLE_SIZE(region)), "ro_rkey",
                      rkey_json(&status, status.ro_rkey), "rw_rkey",
                      rkey_json(&status, status.rw_rkey), "read_write",
                      grantees(view, region, true), "read_only", grantees(view, region, false),
                      "presents", region->presents));
    note_stripes(&region->stripes, last_row(view));
    zf_view_note_revocations(view, index, last_row(view));
    if (view->topology->bank_count)
        json_object_update_new(last_row(view), json_pack("{s:s, s:n, s:n}", "protocol", "Core64",
                                                         "responder", "bank"));
}

static void add_region(struct zf_view *view, uint32_t item)
{
    if (item < view->topology->region_count)
        add_managed_region(view, item);
    else
        zf_banks_add_row(view, item - view->topology->region_count);
}

static uint32_t count_ifaces(struct zf_view *view)
{
    zf_node_collect_drops(view->node);
    return zf_engine_iface_count(zf_node_engine(view->node));
}

static void add_drops(struct zf_view *view, uint32_t iface)
{
    struct zf_drops drops = zf_engine_drops(zf_node_engine(view->node), iface);

    for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++)
        if (drops.count[reason])
            add_row(view, json_pack("{s:s, s:s, s:o, s:s}", "where",
                                    zf_node_iface_name(view->node, iface).text, "reason",
                                    zf_drop_name(reason), "count", count_json(drops.count[reason]),
                                    "meaning", zf_drop_meaning(reason)));
}

static void add_totals(struct zf_view *view, const char *where, struct zf_totals totals,
                       json_t *ecn_marks)
{
    add_row(view,
            json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "where", where, "received",
                      count_json(totals.received), "originated", count_json(totals.originated),
                      "sent", count_json(totals.sent), "consumed", count_json(totals.consumed),
                      "dropped", count_json(totals.dropped), "retransmitted",
                      count_json(totals.retransmitted), "ecn_marks", ecn_marks));
}

static void add_node_totals(struct zf_view *view)
{
    const struct zf_engine *engine = zf_node_engine(view->node);
    uint64_t ecn_marks = 0;

    for (uint32_t i = 0; i < zf_engine_iface_count(engine); i++)
        ecn_marks += zf_engine_drops(engine, i).ecn_marks;
    add_totals(view, "node", zf_engine_totals(engine), count_json(ecn_marks));
    for (unsigned i = 0; i < zf_engine_worker_count(engine); i++) {
        struct zf_text name;

        snprintf(name.text, sizeof(name.text), "worker %u", i);
        add_totals(view, name.text, zf_engine_worker_load(engine, i).totals, json_null());
    }
}

static void add_traffic(struct zf_view *view, uint32_t iface)
{
    struct zf_traffic traffic = zf_engine_traffic(zf_node_engine(view->node), iface);
    const struct zf_volume *rx = traffic.rx, *tx = traffic.tx;

    add_row(view,
            json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "where",
                      zf_node_iface_name(view->node, iface).text, "rx_packets",
                      count_json(rx[ZF_REQUESTS].packets + rx[ZF_RESPONSES].packets), "rx_bytes",
                      count_json(rx[ZF_REQUESTS].bytes + rx[ZF_RESPONSES].bytes), "tx_packets",
                      count_json(tx[ZF_REQUESTS].packets + tx[ZF_RESPONSES].packets), "tx_bytes",
                      count_json(tx[ZF_REQUESTS].bytes + tx[ZF_RESPONSES].bytes), "ecn_marks",
                      count_json(zf_engine_drops(zf_node_engine(view->node), iface).ecn_marks)));
}

/* The totals, then each component's interfaces. */
static uint32_t count_counters(struct zf_view *view)
{
    zf_node_collect_drops(view->node);
    return 1 + view->topology->component_count;
}

static void add_counters(struct zf_view *view, uint32_t item)
{
    if (item == 0) {
        add_node_totals(view);
        return;
    }

    uint32_t component = item - 1;
    const struct zf_hosted *hosted = zf_node_hosted(view->node, component);
    for (uint32_t i = 0; hosted && i < view->topology->components[component].interfaces; i++)
        if (zf_topology_link_at(view->topology, component, i) != ZF_NONE)
            add_traffic(view, hosted->first_iface + i);
}

const struct zf_topic zf_topics[] = {
    {"components", "Each component's kind, CID and state", true, count_components, add_component},
    {"links", "Each link's state and impairments, and why it is down", false, zf_links_count_items,
     zf_links_add_rows},
    {"regions", "Each region's memory, address, R-Keys and users", false, count_regions,
     add_region},
    {"leases", "Each region and memory that is for lease, and who has it", false,
     zf_leases_count_items, zf_leases_add_rows},
    {"multicast", "Each multicast group's members and tree", false, zf_groups_count_items,
     zf_groups_add_rows},
    {"control", "Who is granted which groups of each component's Control Space", true,
     zf_control_count_items, zf_control_add_rows},
    {"services", "The Service UUID and Vendor-Defined structures that were found", true,
     zf_services_count_items, zf_services_add_rows},
    {"partitions", "Each partition's Access Key and members", false, zf_partitions_count_items,
     zf_partitions_add_rows},
    {"ports", "This node's network ports", false, zf_ports_count_items, zf_ports_add_rows},
    {"stamps", "What stamps the Precision Time packets on this node's ports", false,
     zf_ports_count_items, zf_stamps_add_rows},
    {"peers", "The other nodes that this one has links to", false, zf_peers_count_items,
     zf_peers_add_rows},
    {"drops", "Dropped packets, by place and reason", false, count_ifaces, add_drops},
    {"routes", "The valid entries of the LPRTs and SSDTs on this node", true, zf_routes_count_items,
     zf_routes_add_rows},
    {"discovery", "How far the manager got with each component, and what stopped it", true,
     zf_discovery_count_items, zf_discovery_add_rows},
    {"media", "This node's memories: their files, health, latency and poison", true,
     zf_media_count_items, zf_media_add_rows},
    {"io", "This node's IO units: their ports and connections", true, zf_io_count_items,
     zf_io_add_rows},
    {"units", "Their logical units: files, sizes and commands", true, zf_io_count_items,
     zf_units_add_rows},
    {"managers", "The fabric's managers and the local ones, and which are active", false,
     zf_managers_count_items, zf_managers_add_rows},
    {"events", "What has happened, and what the manager did about it", false, zf_events_count_items,
     zf_events_add_rows},
    {"time", "Each Precision Time clock's role, source, lock and error", true, zf_time_count_items,
     zf_time_add_rows},
    {"counters", "Packets of the node, each worker and each linked interface", false,
     count_counters, add_counters},
    {"workers", "How busy each of this node's workers has been", false, zf_workers_count_items,
     zf_workers_add_rows},
    {"topology", "What was discovered, as a file that 'run' accepts"},
    {NULL},
};

const struct zf_topic *zf_topic_find(const char *name, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = name};

    for (const struct zf_topic *topic = zf_topics; topic->name; topic++) {
        if (strcmp(topic->name, name) == 0)
            return topic;
        zf_nearest_offer(&nearest, topic->name);
    }
    zf_error_set(error, "there is no topic '%s'", name);
    zf_nearest_suggest(&nearest, error);
    return NULL;
}

static json_t *make_page(const struct zf_api *api, const struct zf_topic *topic, uint64_t item,
                         uint64_t end, uint64_t time)
{
    struct zf_view view = {api->node, api->topology, zf_node_manager(api->node), json_array()};
    uint32_t count = topic->count_items(&view);
    uint64_t deadline = zf_now() + time;

    end = ZF_MIN(end, count);
    while (item < end) {
        topic->add_rows(&view, item++);
        if (zf_now() >= deadline)
            break;
    }
    free(view.index);
    return json_pack("{s:o, s:o, s:o}", "rows", view.rows, "next",
                     item < end ? count_json(item) : json_null(), "note",
                     zf_json_text(view.note.text[0] ? view.note.text : NULL));
}

/* Of components on other nodes, the manager knows the state but not what their tables hold. */
static void show_component(const struct zf_api *api, struct zf_call *call,
                           const struct zf_topic *topic, uint32_t component)
{
    const struct zf_component_spec *spec = &api->topology->components[component];
    bool known = spec->node == zf_node_index(api->node) ||
                 topic->add_rows == zf_discovery_add_rows ||
                 (topic->add_rows == add_component &&
                  (zf_node_manager(api->node) || spec->kind == ZF_KIND_EXTERNAL));

    if (zf_api_refuse_hidden(api->node, call, component))
        return;
    if (known || zf_api_hosted(api, call, component))
        zf_call_reply(call, make_page(api, topic, component, component + 1, PAGE_TIME));
}

void zf_handle_show(void *context, struct zf_call *call, const json_t *request)
{
    const char *name = zf_json_member(request, "topic");
    struct zf_error error;
    const struct zf_topic *topic = zf_topic_find(name ? name : "", &error);

    if (!topic) {
        zf_call_reject(call, "%s", error.text);
    } else if (!topic->add_rows) {
        zf_call_reject(call, "'%s' has no rows; it is a call of its own", name);
    } else if (!json_object_get(request, "component")) {
        uint64_t from = json_integer_value(json_object_get(request, "from"));
        bool brief = json_is_true(json_object_get(request, "brief"));

        zf_call_reply(
            call, make_page(context, topic, from, UINT32_MAX, brief ? BRIEF_PAGE_TIME : PAGE_TIME));
    } else if (!topic->by_component) {
        zf_call_reject(call, "'show %s' takes no component", name);
    } else {
        uint32_t component = zf_api_component(context, call, request, "component");

        if (component != ZF_NONE)
            show_component(context, call, topic, component);
    }
}
