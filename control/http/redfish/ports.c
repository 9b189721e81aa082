/* A Port for each interface, and its PortMetrics. */
#include "control/http/redfish/tables.h"
#include "control/http/redfish/tree.h"

struct port {
    struct zf_query *query;
    const json_t *component;
    uint32_t number;
    const json_t *link; /* its row of `show links`, or NULL */
    struct zf_redfish_end far;
    struct zf_registers registers;
    bool readable; /* and so `iface` is valid */
    uint8_t iface[ZF_IFACE_BYTES];
};

static void find_link(struct port *port)
{
    const json_t *links = zf_query_show(port->query, "links");
    const char *name = zf_row_text(port->component, "name");

    for (size_t i = 0; i < 2 * json_array_size(links) && !port->link; i++) {
        const json_t *link = json_array_get(links, i / 2);
        uint32_t interface;

        if (zf_redfish_link_leaves(link, i % 2, name, &interface, &port->far) &&
            interface == port->number)
            port->link = link;
    }
}

static json_t *link_state(const char *link_status, const char *state, const char *health)
{
    return json_pack("{s:s, s:o}", "LinkStatus", link_status, "Status",
                     zf_redfish_status(state, health));
}

static json_t *condition(const struct port *port)
{
    const json_t *link = port->link;

    if (!link)
        return link_state("NoLink", "Absent", NULL);
    if (json_is_true(json_object_get(link, "disabled")))
        return link_state("LinkDown", "Disabled", "Warning");
    if (zf_row_is(link, "state", "down"))
        return link_state("LinkDown", "UnavailableOffline", "Critical");
    if (!zf_row_is(link, "state", "up"))
        return json_object();
    if (!zf_row_is(link, "held", ""))
        return link_state("LinkUp", "StandbySpare",
                          zf_row_is(link, "held", "flapping") ? "Warning" : "OK");
    if (port->readable && !zf_field_get(port->iface, ZF_IFACE_IControl_IfaceEnb))
        return link_state("LinkUp", "StandbyOffline", "OK");
    return link_state("LinkUp", "Enabled", "OK");
}

/* What only a node with an end of the link knows. */
static json_t *link_settings(const json_t *link)
{
    const json_t *disabled = json_object_get(link, "disabled");
    const char *why = zf_row_text(link, "why");
    const char *state = json_is_true(disabled) ? "Disabled" : "Enabled";
    struct zf_error ignored;
    uint64_t rate = 0;

    zf_parse_rate(zf_row_text(link, "rate"), &rate, &ignored);
    return json_pack("{s:s*, s:s*, s:o*}", "LinkState", json_is_boolean(disabled) ? state : NULL,
                     "Description", *why ? why : NULL, "CurrentSpeedGbps",
                     rate ? json_real((double)rate / 1e9) : NULL);
}

static json_t *port_links(const struct port *port, const json_t *peer)
{
    struct zf_query *query = port->query;
    bool to_switch = peer && zf_redfish_home(peer) == ZF_HOME_SWITCHES;
    /* The Endpoint that is reached through a switch's port, or that an adapter's belongs to. */
    const json_t *endpoint =
        zf_redfish_home(port->component) == ZF_HOME_SWITCHES ? peer : port->component;
    json_t *links = json_object();

    if (endpoint)
        json_object_set_new(
            links, "AssociatedEndpoints",
            json_pack("[o]", zf_link_in_fabric(query, "Endpoints", zf_row_text(endpoint, "name"))));
    if (peer)
        json_object_set_new(links, to_switch ? "ConnectedSwitchPorts" : "ConnectedPorts",
                            json_pack("[o]", zf_link_port(query, peer, port->far.interface)));
    if (to_switch)
        json_object_set_new(links, "ConnectedSwitches",
                            json_pack("[o]", zf_link_device(query, peer)));
    return links;
}

static const char *port_type(const struct port *port, const json_t *peer)
{
    if (!port->link)
        return "UnconfiguredPort";
    return zf_redfish_home(port->component) == ZF_HOME_SWITCHES &&
                   zf_redfish_home(peer) == ZF_HOME_SWITCHES
               ? "InterswitchPort"
               : "BidirectionalPort";
}

static json_t *port_resource(struct port *port)
{
    struct zf_query *query = port->query;
    char name[ZF_REDFISH_NAME_MAX + 16];

    find_link(port);

    const json_t *peer = port->link ? zf_redfish_component(query, port->far.component) : NULL;
    json_t *properties = json_pack(
        "{s:o, s:s, s:s, s:s}", "PortId", json_sprintf("%u", port->number), "PortProtocol", "GenZ",
        "LinkNetworkTechnology", "GenZ", "PortType", port_type(port, peer));
    json_object_update_new(properties, condition(port));
    json_object_update_new(properties, link_settings(port->link));
    if (port->readable)
        json_object_update_new(
            properties,
            json_pack("{s:b, s:o*, s:o*}", "InterfaceEnabled",
                      (int)zf_field_get(port->iface, ZF_IFACE_IControl_IfaceEnb), "GenZ",
                      zf_redfish_table_links(&port->registers, port->iface), "Metrics",
                      zf_pointer_get(port->iface, ZF_IFACE_ISTATSPTR)
                          ? zf_query_child(query, "Metrics")
                          : NULL));
    json_object_set_new(properties, "Links", port_links(port, peer));
    snprintf(name, sizeof(name), "%s.%u", zf_row_text(port->component, "name"), port->number);
    return zf_query_resource(query, ZF_REDFISH_Port, name, properties);
}

static json_t *sum(const uint8_t *statistics, zf_control_field one, zf_control_field other)
{
    uint64_t total = zf_field_get(statistics, one) + zf_field_get(statistics, other);

    return json_integer((json_int_t)ZF_MIN(total, (uint64_t)INT64_MAX));
}

static json_t *genz_metrics(const uint8_t *statistics)
{
    static const struct {
        const char *property;
        zf_control_field field;
    } counters[] = {
        {"PacketCRCErrors", ZF_ISTATS_PCRCErrors},
        {"EndToEndCRCErrors", ZF_ISTATS_ECRCErrors},
        {"TXStompedECRC", ZF_ISTATS_TxStompedECRC},
        {"RXStompedECRC", ZF_ISTATS_RxStompedECRC},
        {"NonCRCTransientErrors", ZF_ISTATS_NonCRCTransientErrors},
        {"LLRRecovery", ZF_ISTATS_LLRRecovery},
        {"PacketDeadlineDiscards", ZF_ISTATS_PktDeadlineDiscards},
        {"MarkedECN", ZF_ISTATS_MarkedECN},
        {"ReceivedECN", ZF_ISTATS_ReceivedECN},
        {"LinkNTE", ZF_ISTATS_LinkNTE},
        {"AccessKeyViolations", ZF_ISTATS_AKEYViolations},
    };
    json_t *metrics = json_object();

    for (size_t i = 0; i < ZF_COUNT(counters); i++)
        json_object_set_new(metrics, counters[i].property,
                            json_integer((json_int_t)zf_field_get(statistics, counters[i].field)));
    return metrics;
}

static json_t *metrics_resource(struct port *port)
{
    uint8_t counts[ZF_ISTATS_BYTES];

    if (!zf_registers_statistics(&port->registers, port->iface, counts))
        return zf_registers_give_up(&port->registers);

    json_t *properties = json_pack("{s:o}", "GenZ", genz_metrics(counts));
    if (zf_pointer_get(counts, ZF_HEADER_Size) >= ZF_ISTATS_BYTES)
        json_object_update_new(
            properties,
            json_pack(
                "{s:o, s:o, s:{s:o, s:o}}", "RXBytes",
                sum(counts, ZF_ISTATS_TotalRecvReqBytes, ZF_ISTATS_TotalRecvRspBytes), "TXBytes",
                sum(counts, ZF_ISTATS_TotalXmitReqBytes, ZF_ISTATS_TotalXmitRspBytes), "Networking",
                "RXFrames", sum(counts, ZF_ISTATS_TotalRecvReqs, ZF_ISTATS_TotalRecvRsps),
                "TXFrames", sum(counts, ZF_ISTATS_TotalXmitReqs, ZF_ISTATS_TotalXmitRsps)));
    return zf_query_resource(port->query, ZF_REDFISH_PortMetrics, "Interface Statistics",
                             properties);
}

json_t *zf_redfish_ports(struct zf_query *query, const json_t *component)
{
    struct port port = {query, component};
    bool opened = zf_registers_open(&port.registers, query, component);
    uint32_t count =
        opened ? zf_count_get(port.registers.core, ZF_CORE_MaxInterface)
               : (uint64_t)json_integer_value(json_object_get(
                     zf_query_settings(query, zf_row_text(component, "name")), "interfaces"));

    if (zf_query_ends(query))
        return zf_query_numbered(query, ZF_REDFISH_Port, "Interfaces", count);
    if (!zf_query_take_number(query, count, &port.number))
        return NULL;
    port.readable = opened && zf_registers_interface(&port.registers, port.number, port.iface);
    if (zf_query_ends(query))
        return port_resource(&port);
    if (!port.readable)
        return zf_registers_give_up(&port.registers);
    if (zf_query_take(query, "Metrics"))
        return metrics_resource(&port);
    return zf_redfish_tables(&port.registers, port.iface);
}
