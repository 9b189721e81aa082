/* The way between the ends: links, switches and loops. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/api/trace.h"
#include "control/topology/link_ends.h"
#include "dataplane/endpoint/what_if.h"
#include "dataplane/relay/decision.h"

/* A switch decides by nothing else that changes on the way, except that the deadline runs out. */
struct visit {
    uint32_t iface;
    unsigned vc;
    bool request;
};

struct visits {
    struct visit *items;
    size_t count;
};

/* False if the link loses every packet. */
static bool survives(struct zf_trace *trace, struct zf_link_end near, uint32_t link)
{
    const struct zf_impairment_spec *faults =
        &zf_node_link_settings(trace->api->node, link)->impairments;

    if (faults->loss >= 1) {
        zf_trace_drop(trace, near, ZF_DROP_IMPAIRED_LOSS);
        return false;
    }
    if (faults->loss > 0 || faults->corrupt > 0)
        zf_trace_set(trace, "note",
                     json_sprintf("the link loses %s of packets and corrupts %s",
                                  zf_percent_text(faults->loss).text,
                                  zf_percent_text(faults->corrupt).text));
    return true;
}

void zf_trace_leave(struct zf_trace *trace, struct zf_link_end egress)
{
    const struct zf_topology *topology = trace->api->topology;
    uint32_t link = zf_topology_link_at(topology, egress.component, egress.interface);

    zf_trace_set(trace, "egress", json_integer(egress.interface));
    zf_trace_set(trace, "verdict", json_string("sent"));
    if (link == ZF_NONE) {
        zf_trace_drop(trace, egress, ZF_DROP_LINK_DOWN);
        return;
    }
    trace->at = *zf_link_far_end(&topology->links[link], egress);

    struct zf_link_end near =
        zf_node_hosted(trace->api->node, egress.component) ? egress : trace->at;
    if (!zf_node_link_up(trace->api->node, link))
        zf_trace_drop(trace, near, ZF_DROP_LINK_DOWN);
    else
        trace->travelling = survives(trace, near, link);
}

struct zf_row_name zf_trace_row(const struct zf_trace *trace, unsigned sid, bool relayed)
{
    static const char *const tables[2][2] = {{"SSDT", "MSDT"}, {"LPRT", "MPRT"}};
    uint32_t destination = zf_packet_destination(trace->bytes, sid);
    bool abroad = zf_gcid_sid(destination) != sid;
    struct zf_row_name name;

    snprintf(name.table, sizeof(name.table), "%s", tables[relayed][abroad]);
    snprintf(name.text, sizeof(name.text), "%s[%u]", name.table,
             abroad ? zf_gcid_sid(destination) : zf_gcid_cid(destination));
    return name;
}

static json_t *describe_route(const struct zf_trace *trace, const struct zf_relay_table *ingress,
                              uint16_t route, const struct zf_verdict *verdict)
{
    struct zf_row_name row = zf_trace_row(trace, ingress->settings.sid, true);
    unsigned egress = zf_route_egress(route);
    const char *longer = route & ZF_ROUTE_SHORTEST ? "" : " (longer)";
    bool unlinked = egress >= ingress->iface_count ||
                    !zf_iface_link(&trace->ifaces[ingress->first_iface + egress]);

    if (verdict->action != ZF_RELAY_FORWARD)
        return json_sprintf("%s: interface %u%s, but %s", row.text, egress, longer,
                            unlinked ? "its link is down" : zf_drop_name(verdict->drop));
    return json_sprintf("%s: interface %u%s, VCAT[%u][%u]: VC %u", row.text, egress, longer,
                        zf_packet_vc(trace->bytes), zf_route_vc_action(route), verdict->vc);
}

static bool same_verdict(const struct zf_verdict *a, const struct zf_verdict *b)
{
    return a->action == b->action && a->drop == b->drop && a->egress == b->egress && a->vc == b->vc;
}

/* Lists the row's routes, and picks out the one that explains the verdict. False if none does. */
static bool explain_row(struct zf_trace *trace, const struct zf_relay_table *ingress,
                        const struct zf_verdict *verdict)
{
    const struct zf_switch_iface *settings = &ingress->settings;
    struct zf_row_name name = zf_trace_row(trace, settings->sid, true);
    bool abroad = zf_gcid_sid(zf_packet_destination(trace->bytes, settings->sid)) != settings->sid;
    uint64_t row = !abroad          ? zf_routes_row(settings->lprt, zf_packet_dcid(trace->bytes))
                   : settings->mprt ? settings->mprt->rows[zf_packet_dsid(trace->bytes)]
                                    : 0;
    struct zf_verdict by_lprt =
        abroad ? zf_relay_by_row(trace->ifaces, ingress, trace->bytes,
                                 zf_relay_subnet_row(settings->mprt, settings->cid, trace->bytes))
               : zf_relay_by_lprt(trace->ifaces, ingress, trace->bytes);
    bool explained = false;

    if (zf_relay_admit(ingress, trace->bytes) || !same_verdict(verdict, &by_lprt))
        return false;
    zf_trace_hop(trace, trace->at, name.table, json_sprintf("%s: no valid route", name.text));
    for (; row; row >>= ZF_ROUTE_BITS) {
        struct zf_verdict tried = zf_relay_try_route(trace->ifaces, ingress, trace->bytes, row);
        json_t *text = describe_route(trace, ingress, row, &tried);

        if (!explained && same_verdict(&tried, verdict)) {
            explained = true;
            zf_trace_set(trace, "entry", text);
        } else {
            zf_trace_alternative(trace, text);
        }
    }
    return true;
}

static json_t *describe_check(const struct zf_trace *trace, const struct zf_verdict *verdict)
{
    if (verdict->action == ZF_RELAY_FORWARD)
        return json_string("directed relay");
    if (verdict->drop == ZF_DROP_BAD_AKEY)
        return json_sprintf("IngressAKeyMask lacks Access Key %u", zf_packet_akey(trace->bytes));
    if (verdict->drop == ZF_DROP_OPCLASS_FILTERED)
        return json_string("ICAP1Control filters it");
    return NULL;
}

static void relay(struct zf_trace *trace, uint32_t iface)
{
    const struct zf_relay_table *ingress = zf_iface_table(&trace->ifaces[iface]);
    struct zf_verdict verdict = zf_relay_decide(trace->ifaces, iface, trace->bytes, trace->size);

    if (verdict.action == ZF_RELAY_TO_SWITCH) {
        zf_trace_reach_control(trace);
        return;
    }
    if (!explain_row(trace, ingress, &verdict))
        zf_trace_hop(trace, trace->at, NULL, describe_check(trace, &verdict));
    if (verdict.action == ZF_RELAY_DROP) {
        zf_trace_drop(trace, trace->at, verdict.drop);
        return;
    }
    zf_relay_rewrite(trace->bytes, trace->size, &verdict);
    zf_trace_leave(trace,
                   (struct zf_link_end){trace->at.component, trace->ifaces[verdict.egress].number});
}

/* A packet with a deadline goes round until that runs out, which shows where it is counted. */
static void watch_for_loop(struct zf_trace *trace, struct visits *visits, uint32_t iface)
{
    struct visit now = {iface, zf_packet_vc(trace->bytes), zf_packet_is_request(trace->bytes)};

    for (size_t i = 0; i < visits->count; i++) {
        const struct visit *then = &visits->items[i];

        if (then->iface != now.iface || then->vc != now.vc || then->request != now.request)
            continue;
        zf_trace_hop(trace, trace->at, NULL, json_string("it has been here before"));
        zf_trace_set(trace, "verdict", json_string("loops"));
        json_object_set_new(trace->result, "loop", json_true());
        trace->looping = true;
        if (!zf_packet_deadline(trace->bytes))
            zf_trace_drop(trace, trace->at, ZF_DROP_FORWARDING_LOOP);
        return;
    }
    *ZF_APPEND(visits->items, visits->count) = now;
}

static void hand_on(struct zf_trace *trace)
{
    zf_trace_hop(trace, trace->at, NULL, NULL);
    zf_trace_end(trace, "continues", trace->at, NULL, NULL);
    if (json_is_null(json_object_get(trace->result, "reason")))
        json_object_set_new(trace->result, "verdict", json_string("continues"));
    json_object_set_new(trace->result, "continue",
                        json_pack("{s:s, s:s, s:o}", "node",
                                  zf_api_node_of(trace->api->topology, trace->at.component), "at",
                                  zf_trace_place(trace, trace->at).text, "packet",
                                  zf_json_bytes(trace->bytes, trace->size)));
}

static bool passes_through_endpoint(const struct zf_trace *trace, uint32_t iface)
{
    return zf_endpoint_offers_to_relay(zf_endpoint_settings(trace->ifaces[iface].component),
                                       trace->bytes) &&
           zf_relay_decide(trace->ifaces, iface, trace->bytes, trace->size).action !=
               ZF_RELAY_TO_SWITCH;
}

void zf_trace_follow(struct zf_trace *trace)
{
    struct visits visits = {0};

    while (trace->travelling) {
        const struct zf_hosted *hosted = zf_node_hosted(trace->api->node, trace->at.component);
        enum zf_component_kind kind = trace->api->topology->components[trace->at.component].kind;

        if (kind == ZF_KIND_EXTERNAL) {
            zf_trace_reach_external(trace);
        } else if (!hosted) {
            hand_on(trace);
        } else if (kind != ZF_KIND_SWITCH &&
                   !passes_through_endpoint(trace, hosted->first_iface + trace->at.interface)) {
            zf_trace_reach_endpoint(trace);
        } else {
            if (!trace->looping)
                watch_for_loop(trace, &visits, hosted->first_iface + trace->at.interface);
            if (trace->travelling)
                relay(trace, hosted->first_iface + trace->at.interface);
        }
    }
    free(visits.items);
}
