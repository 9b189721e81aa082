/* Each link has interfaces of its own and, where it leaves a node, ports that can talk. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"

/* The ports that a link between nodes could use on one node. */
struct port_choice {
    uint32_t count;
    uint32_t ports[2]; /* the first ones */
};

struct wiring {
    struct zf_reader *reader;
    const struct zf_topology *topology;
    struct port_choice *choices; /* by node */
    uint32_t *links_of;          /* by component: a count */
    uint32_t *interfaces_used;   /* by component: the highest, plus one */
    uint32_t between_nodes;
    /* The link being checked */
    struct zf_link_spec *link;
    const struct zf_yaml *source;
};

static const struct zf_component_spec *component_at(const struct wiring *wiring, size_t side)
{
    return &wiring->topology->components[wiring->link->ends[side].component];
}

static const char *node_name(const struct wiring *wiring, uint32_t node)
{
    return wiring->topology->nodes[node].name;
}

static const struct zf_yaml *end_place(const struct wiring *wiring, size_t side)
{
    const struct zf_yaml *ends = zf_yaml_get(wiring->source, "ends");

    return (ends ? ends : wiring->source)->items[side];
}

static uint32_t interface_limit(const struct zf_component_spec *component)
{
    bool endpoint = component->kind != ZF_KIND_SWITCH && component->kind != ZF_KIND_EXTERNAL;

    return endpoint ? ZF_TOPOLOGY_MAX_ENDPOINT_INTERFACES : ZF_TOPOLOGY_MAX_SWITCH_INTERFACES;
}

static bool claim_interface(struct wiring *wiring, uint32_t index, size_t side)
{
    struct zf_reader *reader = wiring->reader;
    const struct zf_link_end *end = &wiring->link->ends[side];
    const struct zf_component_spec *component = component_at(wiring, side);
    const struct zf_yaml *place = end_place(wiring, side);
    uint32_t key[2] = {end->component, end->interface};
    uint32_t other = zf_index_add(&reader->store->linked_interfaces, key, sizeof(key), index);

    if (end->interface >= interface_limit(component))
        return zf_refuse(reader, place, "there is no %.80s: %s has at most %u interfaces, from 0",
                         place->text, zf_component_schema.kind_phrases[component->kind],
                         interface_limit(component));
    if (component->interfaces && end->interface >= component->interfaces)
        return zf_refuse(reader, place,
                         "there is no %.80s: '%s' has 'interfaces: %u', numbered from 0; raise or "
                         "remove that",
                         place->text, component->name, component->interfaces);
    if (other == index)
        return zf_refuse(reader, place, "this links the interface %.80s to itself; change one end",
                         place->text);
    if (other != ZF_NONE)
        return zf_refuse(reader, place,
                         "the interface %.80s is used twice (first on line %u); give each link "
                         "its own",
                         place->text, reader->links->items[other]->at.line);
    if (++wiring->links_of[end->component] > 1 && component->kind == ZF_KIND_EXTERNAL)
        return zf_refuse(reader, place,
                         "the external '%s' has a second link, but its port carries one; declare "
                         "another external on another port",
                         component->name);
    wiring->interfaces_used[end->component] =
        ZF_MAX(wiring->interfaces_used[end->component], end->interface + 1);
    return true;
}

static bool wire_external(struct wiring *wiring, size_t external_side)
{
    const struct zf_component_spec *external = component_at(wiring, external_side);
    const struct zf_component_spec *ours = component_at(wiring, !external_side);

    if (ours->kind == ZF_KIND_EXTERNAL)
        return zf_refuse(wiring->reader, wiring->source,
                         "'%s' and '%s' are both external, so nothing here would carry this link; "
                         "put a switch between them",
                         ours->name, external->name);
    if (ours->node != external->node)
        return zf_refuse(wiring->reader, wiring->source,
                         "'%s' is behind a port of node '%s', but '%s' is on '%s'; link it to a "
                         "component of its own node",
                         external->name, node_name(wiring, external->node), ours->name,
                         node_name(wiring, ours->node));
    wiring->link->kind = ZF_LINK_TO_EXTERNAL;
    wiring->link->ends[!external_side].port = external->port;
    return true;
}

static bool choose_port(struct wiring *wiring, size_t side)
{
    const struct zf_port_spec *ports = wiring->topology->ports;
    uint32_t node = component_at(wiring, side)->node;
    const struct port_choice *choice = &wiring->choices[node];

    if (choice->count == 0)
        return zf_refuse(wiring->reader, end_place(wiring, side),
                         "this link leaves node '%s', which has no port; add one to 'ports', as in "
                         "'p0: {device: eth1, node: %s}'",
                         node_name(wiring, node), node_name(wiring, node));
    if (choice->count > 1)
        return zf_refuse(wiring->reader, end_place(wiring, side),
                         "this link leaves node '%s', which has several ports, such as '%s' and "
                         "'%s'; choose with {ends: [A.i, B.j], via: [PORT, PORT]}",
                         node_name(wiring, node), ports[choice->ports[0]].name,
                         ports[choice->ports[1]].name);
    wiring->link->ends[side].port = choice->ports[0];
    return true;
}

/* A port belongs to one node, so `via` means the same in either order. */
static bool match_ports_to_ends(struct wiring *wiring, const struct zf_yaml *via)
{
    const struct zf_port_spec *ports = wiring->topology->ports;
    struct zf_link_end *ends = wiring->link->ends;
    uint32_t given[2] = {ends[0].port, ends[1].port};

    for (size_t side = 0; side < 2; side++) {
        const struct zf_component_spec *component = component_at(wiring, side);

        ends[side].port = ports[given[0]].node == component->node ? given[0] : given[1];
        if (ports[ends[side].port].node != component->node)
            return zf_refuse(wiring->reader, via->items[side],
                             "'via' needs a port of node '%s', where '%s' is, but '%s' is on '%s'",
                             node_name(wiring, component->node), component->name,
                             ports[given[side]].name, node_name(wiring, ports[given[side]].node));
    }
    return true;
}

/* VLANs may differ: a switch between the servers can add or rewrite the tag. */
static bool check_ports_agree(struct wiring *wiring)
{
    const struct zf_port_spec *a = &wiring->topology->ports[wiring->link->ends[0].port];
    const struct zf_port_spec *b = &wiring->topology->ports[wiring->link->ends[1].port];
    const char *problem = NULL;

    if (a->udp != b->udp)
        problem = "one uses UDP and the other raw Ethernet; give both an 'address', or neither";
    else if (a->ethertype != b->ethertype)
        problem = "their EtherTypes differ; give both the same 'ethertype'";
    else if (a->udp_port != b->udp_port)
        problem = "their UDP ports differ; give both the same 'udp_port'";
    else if (a->udp && a->address.address == b->address.address)
        problem = "they have the same 'address'; give each its own";
    if (problem)
        return zf_refuse(wiring->reader, wiring->source,
                         "ports '%s' and '%s' cannot carry this link: %s", a->name, b->name,
                         problem);
    return true;
}

static bool wire_between_nodes(struct wiring *wiring, const struct zf_yaml *via)
{
    wiring->link->kind = ZF_LINK_BETWEEN_NODES;
    if (++wiring->between_nodes > UINT16_MAX)
        return zf_refuse(wiring->reader, wiring->source,
                         "the file passes the limit of %d links between nodes", UINT16_MAX);

    bool has_ports =
        via ? match_ports_to_ends(wiring, via) : choose_port(wiring, 0) && choose_port(wiring, 1);
    return has_ports && check_ports_agree(wiring);
}

static bool check_link(struct wiring *wiring, uint32_t index)
{
    wiring->link = &wiring->reader->store->links[index];
    wiring->source = wiring->reader->links->items[index];
    if (!claim_interface(wiring, index, 0) || !claim_interface(wiring, index, 1))
        return false;
    if (!zf_yaml_get(wiring->source, "seed"))
        wiring->link->impairments.seed = zf_derive_link_seed(wiring->topology, wiring->link);

    const struct zf_component_spec *a = component_at(wiring, 0);
    const struct zf_component_spec *b = component_at(wiring, 1);
    const struct zf_yaml *via = zf_yaml_get(wiring->source, "via");
    bool external = a->kind == ZF_KIND_EXTERNAL || b->kind == ZF_KIND_EXTERNAL;

    if (!external && a->node != b->node)
        return wire_between_nodes(wiring, via);
    if (via)
        return zf_refuse(wiring->reader, via, "'via' is for links between nodes, and %s; remove it",
                         external ? "an external has its own 'port'" : "both ends are on one node");
    return !external || wire_external(wiring, b->kind == ZF_KIND_EXTERNAL);
}

static bool settle_interfaces(struct wiring *wiring, uint32_t index)
{
    struct zf_reader *reader = wiring->reader;
    struct zf_component_spec *component = &reader->store->components[index];

    if (component->interfaces > interface_limit(component))
        return zf_refuse(reader, zf_item_place(reader->components, index, "interfaces"),
                         "interfaces: %u is out of range for %s; use 1 to %u",
                         component->interfaces, zf_component_schema.kind_phrases[component->kind],
                         interface_limit(component));
    if (component->kind == ZF_KIND_EXTERNAL && !wiring->links_of[index])
        return zf_refuse(reader, zf_item_place(reader->components, index, NULL),
                         "the external '%s' has no link; add one, as in [%s.0, sw0.1]",
                         component->name, component->name);
    if (!component->interfaces)
        component->interfaces = ZF_MAX(wiring->interfaces_used[index], 1);
    return true;
}

static void offer_port(struct port_choice *choice, uint32_t port)
{
    if (choice->count < ZF_COUNT(choice->ports))
        choice->ports[choice->count] = port;
    choice->count++;
}

/* A port with an external behind it is a choice only on a node that has no other. */
static struct port_choice *find_port_choices(const struct zf_topology *topology)
{
    struct port_choice *choices = zf_alloc(topology->node_count, sizeof(*choices));
    struct port_choice *spare = zf_alloc(topology->node_count, sizeof(*spare));
    bool *taken = zf_alloc(topology->port_count, sizeof(*taken));

    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (topology->components[i].port != ZF_NONE)
            taken[topology->components[i].port] = true;
    }
    for (uint32_t i = 0; i < topology->port_count; i++)
        offer_port(&(taken[i] ? spare : choices)[topology->ports[i].node], i);
    for (uint32_t i = 0; i < topology->node_count; i++) {
        if (!choices[i].count)
            choices[i] = spare[i];
    }
    free(taken);
    free(spare);
    return choices;
}

struct named_link {
    struct zf_link_name name;
    struct zf_link_spec *link;
};

static int compare_named_links(const void *a, const void *b)
{
    return strcmp(((const struct named_link *)a)->name.text,
                  ((const struct named_link *)b)->name.text);
}

static void number_links(struct wiring *wiring)
{
    struct named_link *named = zf_alloc(wiring->between_nodes, sizeof(*named));
    size_t count = 0;

    for (uint32_t i = 0; i < wiring->topology->link_count; i++) {
        struct zf_link_spec *link = &wiring->reader->store->links[i];

        if (link->kind == ZF_LINK_BETWEEN_NODES)
            named[count++] = (struct named_link){zf_link_name(wiring->topology, link), link};
    }
    qsort(named, count, sizeof(*named), compare_named_links);
    for (size_t i = 0; i < count; i++)
        named[i].link->id = (uint16_t)(i + 1);
    free(named);
}

bool zf_check_links(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    struct wiring wiring = {
        .reader = reader,
        .topology = topology,
        .choices = find_port_choices(topology),
        .links_of = zf_alloc(topology->component_count, sizeof(uint32_t)),
        .interfaces_used = zf_alloc(topology->component_count, sizeof(uint32_t)),
    };
    bool valid = true;

    for (uint32_t i = 0; valid && i < topology->link_count; i++)
        valid = check_link(&wiring, i);
    for (uint32_t i = 0; valid && i < topology->component_count; i++)
        valid = settle_interfaces(&wiring, i);
    if (valid)
        number_links(&wiring);
    free(wiring.choices);
    free(wiring.links_of);
    free(wiring.interfaces_used);
    return valid;
}
