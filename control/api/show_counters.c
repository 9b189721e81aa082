/* `zfab show counters` and `zfab show drops`. */
#include "base/text.h"
#include "control/api/handlers.h"
#include "control/api/show.h"

uint32_t zf_drops_count_items(struct zf_view *view)
{
    zf_node_collect_drops(view->node);
    return zf_engine_iface_count(zf_node_engine(view->node));
}

void zf_drops_add_rows(struct zf_view *view, uint32_t iface)
{
    struct zf_drops drops = zf_engine_drops(zf_node_engine(view->node), iface);

    for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++)
        if (drops.count[reason])
            zf_view_add(view,
                        json_pack("{s:s, s:s, s:o, s:s}", "where",
                                  zf_node_iface_name(view->node, iface).text, "reason",
                                  zf_drop_name(reason), "count", json_integer(drops.count[reason]),
                                  "meaning", zf_drop_meaning(reason)));
}

static void add_totals(struct zf_view *view, const char *where, struct zf_totals totals,
                       json_t *ecn_marks)
{
    zf_view_add(view, json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "where", where,
                                "received", json_integer(totals.received), "originated",
                                json_integer(totals.originated), "sent", json_integer(totals.sent),
                                "consumed", json_integer(totals.consumed), "dropped",
                                json_integer(totals.dropped), "retransmitted",
                                json_integer(totals.retransmitted), "ecn_marks", ecn_marks));
}

static void add_node_totals(struct zf_view *view)
{
    const struct zf_engine *engine = zf_node_engine(view->node);
    uint64_t ecn_marks = 0;

    for (uint32_t i = 0; i < zf_engine_iface_count(engine); i++)
        ecn_marks += zf_engine_drops(engine, i).ecn_marks;
    add_totals(view, "node", zf_engine_totals(engine), json_integer(ecn_marks));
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

    zf_view_add(
        view,
        json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "where",
                  zf_node_iface_name(view->node, iface).text, "rx_packets",
                  json_integer(rx[ZF_REQUESTS].packets + rx[ZF_RESPONSES].packets), "rx_bytes",
                  json_integer(rx[ZF_REQUESTS].bytes + rx[ZF_RESPONSES].bytes), "tx_packets",
                  json_integer(tx[ZF_REQUESTS].packets + tx[ZF_RESPONSES].packets), "tx_bytes",
                  json_integer(tx[ZF_REQUESTS].bytes + tx[ZF_RESPONSES].bytes), "ecn_marks",
                  json_integer(zf_engine_drops(zf_node_engine(view->node), iface).ecn_marks)));
}

/* The totals, then each component's interfaces. */
uint32_t zf_counters_count_items(struct zf_view *view)
{
    zf_node_collect_drops(view->node);
    return 1 + view->topology->component_count;
}

void zf_counters_add_rows(struct zf_view *view, uint32_t item)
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
