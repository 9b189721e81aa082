#include "control/api/show.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "control/api/enclosures.h"
#include "control/api/handlers.h"
#include "control/api/leases.h"
#include "control/api/multicast.h"
#include "control/api/orders.h"

/* A page ends after this long, so that the event loop keeps turning. */
#define PAGE_TIME (10 * ZF_MILLISECOND)
#define BRIEF_PAGE_TIME ZF_MILLISECOND

const struct zf_topic zf_topics[] = {
    {"components", "Each component's kind, CID and state", true, zf_components_count_items,
     zf_components_add_rows},
    {"links", "Each link's state and impairments, and why it is down", false, zf_links_count_items,
     zf_links_add_rows},
    {"regions", "Each region's memory, address, R-Keys and users", false, zf_regions_count_items,
     zf_regions_add_rows},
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
    {"drops", "Dropped packets, by place and reason", false, zf_drops_count_items,
     zf_drops_add_rows},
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
     zf_counters_count_items, zf_counters_add_rows},
    {"workers", "How busy each of this node's workers has been", false, zf_workers_count_items,
     zf_workers_add_rows},
    {"resources", "The memory, buffers, descriptors and threads that this node holds", false,
     zf_resources_count_items, zf_resources_add_rows},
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
                     item < end ? json_integer(item) : json_null(), "note",
                     zf_json_text(view.note.text[0] ? view.note.text : NULL));
}

/* Their rows come from the manager, whichever node has the component. */
static bool is_the_managers(const struct zf_topic *topic)
{
    return topic->add_rows == zf_discovery_add_rows || topic->add_rows == zf_control_add_rows ||
           topic->add_rows == zf_services_add_rows;
}

/* Of components on other nodes, the manager knows the state but not what their tables hold. */
static void show_component(const struct zf_api *api, struct zf_call *call,
                           const struct zf_topic *topic, uint32_t component)
{
    const struct zf_component_spec *spec = &api->topology->components[component];
    bool known = spec->node == zf_node_index(api->node) || is_the_managers(topic) ||
                 (topic->add_rows == zf_components_add_rows &&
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
