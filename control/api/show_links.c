/* The topics about what joins components and nodes: links, ports and peers. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "control/api/handlers.h"
#include "control/api/links.h"
#include "control/api/show.h"
#include "control/manager/manager.h"
#include "control/topology/address.h"
#include "dataplane/engine/port_stamping.h"

/* The index says which of the file's links the manager has found to be up. */
uint32_t zf_links_count_items(struct zf_view *view)
{
    view->index = zf_api_found_links(view->node);
    return view->topology->link_count;
}

/* NULL if this node cannot tell. */
static const char *link_state(const struct zf_view *view, uint32_t link, struct zf_error *why)
{
    const struct zf_link_end *ends = view->topology->links[link].ends;

    if (zf_node_link_settings(view->node, link)) {
        if (zf_node_link_up(view->node, link))
            return "up";
        zf_api_explain_link(view->node, link, why);
        return "down";
    }
    if (((const bool *)view->index)[link])
        return "up";
    if (!view->manager || zf_link_is_direct(&view->topology->links[link]) ||
        !(zf_api_explores(view->node, ends[0].component) ||
          zf_api_explores(view->node, ends[1].component)))
        return NULL;

    unsigned side = !zf_manager_component(view->manager, ends[0].component).found;
    if (zf_manager_component(view->manager, ends[side].component).found)
        zf_error_set(why, "the manager finds nothing across it; node %s knows why",
                     zf_api_node_of(view->topology, ends[side].component));
    else
        zf_error_set(why, "the manager reaches neither end");
    return "down";
}

static json_t *text_if(bool present, struct zf_text text)
{
    return present ? json_string(text.text) : json_null();
}

static json_t *impairments_json(const struct zf_impairment_spec *spec)
{
    bool random = spec->loss > 0 || spec->corrupt > 0 || spec->duplicate > 0 || spec->jitter;

    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "loss",
                     text_if(spec->loss > 0, zf_percent_text(spec->loss)), "corrupt",
                     text_if(spec->corrupt > 0, zf_percent_text(spec->corrupt)), "duplicate",
                     text_if(spec->duplicate > 0, zf_percent_text(spec->duplicate)), "delay",
                     text_if(spec->delay, zf_duration_text(spec->delay)), "jitter",
                     text_if(spec->jitter, zf_duration_text(spec->jitter)), "rate",
                     text_if(spec->rate, zf_rate_text(spec->rate)), "seed",
                     random ? json_sprintf("%" PRIu64, spec->seed) : json_null());
}

/* Null where there is nothing to say, which keeps the columns out of a healthy fabric's table. */
static void add_standing(const struct zf_view *view, const struct zf_link_end *end, json_t *row)
{
    struct zf_link_standing standing = {0};

    if (view->manager)
        standing =
            zf_manager_link_standing(view->manager, end->component, end->interface, zf_now());
    json_object_set_new(row, "penalty",
                        standing.damped ? json_integer(standing.penalty) : json_null());
    json_object_set_new(row, "held",
                        zf_json_text(!standing.held    ? NULL
                                     : standing.damped ? "flapping"
                                                       : "asleep"));
}

void zf_links_add_rows(struct zf_view *view, uint32_t link)
{
    const struct zf_link_end *ends = view->topology->links[link].ends;
    const struct zf_link_settings *settings = zf_node_link_settings(view->node, link);
    struct zf_error why = {""};
    json_t *row = json_pack(
        "{s:[ss], s:s?, s:o}", "ends", zf_topology_end_text(view->topology, &ends[0]).text,
        zf_topology_end_text(view->topology, &ends[1]).text, "state", link_state(view, link, &why),
        "disabled", settings ? json_boolean(settings->disabled) : json_null());

    json_object_update_new(
        row, impairments_json(settings ? &settings->impairments : &(struct zf_impairment_spec){0}));
    add_standing(view, ends, row);
    if (view->topology->has_chains)
        json_object_set_new(
            row, "opclass",
            json_string(zf_link_is_direct(&view->topology->links[link]) ? "p2p64" : "explicit"));
    json_object_set_new(row, "why", zf_json_text(why.text[0] ? why.text : NULL));
    zf_view_add(view, row);
    if (settings)
        return;
    if (view->manager)
        zf_error_set(&view->note, "only a node that has an end of a link knows its impairments");
    else
        zf_view_defer_to_manager(view, "the links that have no end here");
}

static json_t *mac_json(const uint8_t *mac)
{
    return json_string(zf_mac_text(mac).text);
}

uint32_t zf_ports_count_items(struct zf_view *view)
{
    return view->topology->port_count;
}

void zf_ports_add_rows(struct zf_view *view, uint32_t index)
{
    const struct zf_port_spec *spec = &view->topology->ports[index];
    const struct zf_port *port = zf_node_port(view->node, index);
    if (!port)
        return;

    struct zf_port_status status = zf_port_status(port);
    const struct zf_device *device = zf_port_device(port);
    zf_view_add(view,
                json_pack("{s:s, s:s, s:s?, s:o, s:s, s:i, s:i, s:I, s:I, s:i, s:o}", "name",
                          spec->name, "driver", status.driver, "device", spec->device, "mac",
                          mac_json(status.mac), "state", status.carrier ? "up" : "down", "mtu",
                          (int)status.mtu, "queues", (int)device->rx_queues, "rx_frames",
                          (json_int_t)status.rx_frames, "tx_frames", (json_int_t)status.tx_frames,
                          "buffers_in_use", (int)status.buffers_in_use, "why",
                          zf_json_text(device->why && *device->why ? device->why : NULL)));
}

void zf_stamps_add_rows(struct zf_view *view, uint32_t index)
{
    const struct zf_port *port = zf_node_port(view->node, index);
    if (!port)
        return;

    struct zf_port_stamping stamps = zf_port_stamping(port);
    zf_view_add(view,
                json_pack("{s:s, s:s, s:s, s:I, s:I, s:I, s:o}", "port",
                          view->topology->ports[index].name, "sending",
                          zf_stamp_kind_name(stamps.sending), "receiving",
                          zf_stamp_kind_name(stamps.receiving), "taken", (json_int_t)stamps.taken,
                          "missing", (json_int_t)stamps.missing, "stale", (json_int_t)stamps.stale,
                          "why", zf_json_text(stamps.why)));
}

uint32_t zf_peers_count_items(struct zf_view *view)
{
    return zf_ports_peer_count(zf_node_ports(view->node));
}

void zf_peers_add_rows(struct zf_view *view, uint32_t index)
{
    struct zf_peer_status peer = zf_ports_peer(zf_node_ports(view->node), index);
    const struct zf_port_spec *theirs = &view->topology->ports[peer.peer_port];

    zf_view_add(view, json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o}", "node",
                                view->topology->nodes[theirs->node].name, "port",
                                view->topology->ports[peer.port].name, "peer_port", theirs->name,
                                "state", peer.up ? "up" : "down", "mac",
                                peer.mac_known ? mac_json(peer.mac) : json_null(), "mtu",
                                peer.up ? json_integer(peer.mtu) : json_null(), "problem",
                                zf_json_text(peer.problem.text[0] ? peer.problem.text : NULL)));
}
