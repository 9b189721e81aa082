/* A running node knows its peers. For one that is not, their greetings are listened for. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/doctor.h"
#include "control/link/host_ip.h"
#include "control/node/ports.h"
#include "control/topology/address.h"
#include "dataplane/wire/message.h"
#include "dataplane/wire/seal.h"

/* A node that misses a peer greets it five times a second. */
#define LISTENING_TIME (700 * ZF_MILLISECOND)

/* A port of another node that some link leads to. */
struct far_port {
    const struct zf_port_spec *spec;
    const char *node;
    bool heard;
};

struct far_ports {
    struct far_port *items;
    size_t count;
    size_t heard;
};

static void add_once(struct far_ports *far, const struct zf_topology *topology, uint32_t port)
{
    const struct zf_port_spec *spec = &topology->ports[port];

    for (size_t i = 0; i < far->count; i++) {
        if (far->items[i].spec == spec)
            return;
    }
    *ZF_APPEND(far->items, far->count) = (struct far_port){spec, topology->nodes[spec->node].name};
}

static struct far_ports list_far_ports(const struct zf_topology *topology, uint32_t port)
{
    struct far_ports far = {0};

    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_spec *link = &topology->links[i];

        for (unsigned end = 0; link->kind == ZF_LINK_BETWEEN_NODES && end < 2; end++) {
            if (link->ends[end].port == port)
                add_once(&far, topology, link->ends[!end].port);
        }
    }
    return far;
}

static void take_frame(struct far_ports *far, const struct zf_topology *topology,
                       const uint8_t *frame, struct zf_frame_view view)
{
    if (!zf_frame_look_inside(frame, &view))
        return;

    struct zf_link_header header = zf_link_header_load(frame + view.offset);
    struct zf_message_reader reader = {frame + view.offset + ZF_LINK_HEADER_SIZE,
                                       view.size - ZF_LINK_HEADER_SIZE};
    struct zf_message_record record;

    if (header.kind != ZF_LINK_MESSAGE || header.fabric_id != topology->fabric_id ||
        !zf_message_next(&reader, &record) || record.type != ZF_MESSAGE_HELLO)
        return;
    for (struct far_port *each = far->items; each < far->items + far->count; each++) {
        if (!each->heard && strcmp(each->spec->name, record.hello.port) == 0) {
            each->heard = true;
            far->heard++;
        }
    }
}

/* False if the port is not one that can be listened to without opening it. */
static bool listen_for_greetings(struct far_ports *far, const struct zf_topology *topology,
                                 uint32_t port)
{
    struct zf_device_config config = zf_ports_device_config(topology, port, 1);
    struct zf_netdev netdev;

    if (!zf_netdev_find(config.name, &netdev) || !netdev.carrier)
        return false;

    struct pollfd wire = {socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), POLLIN};
    if (wire.fd < 0)
        return false;

    bool open =
        zf_netdev_filter(wire.fd, &config.framing) && zf_netdev_bind(wire.fd, &netdev, true);
    uint64_t end = zf_now() + LISTENING_TIME;
    /* The filter has checked the tag, which the kernel then leaves out. */
    config.framing.any_vlan = true;
    for (uint64_t now; open && far->heard < far->count && (now = zf_now()) < end;) {
        uint8_t frame[ZF_FRAME_HEADER_MAX + ZF_SEAL_SIZE + ZF_MESSAGE_MAX];

        poll(&wire, 1, (int)((end - now) / ZF_MILLISECOND) + 1);
        ssize_t size = recv(wire.fd, frame, sizeof(frame), 0);
        if (size > 0)
            take_frame(far, topology, frame, zf_frame_open(&config.framing, frame, size));
    }
    close(wire.fd);
    return open;
}

static bool has_route(const struct zf_port_spec *ours, const struct zf_port_spec *theirs)
{
    uint64_t difference = ours->address.address ^ theirs->address.address;

    return !ours->udp || ours->has_peer_mac || ours->gateway ||
           difference >> (32 - ours->address.length) == 0 ||
           (ours->device && zf_host_ip_gateway(ours->device, theirs->address.address));
}

static void suggest_starting(struct zf_inspection *findings, const struct zf_patient *patient,
                             const char *node)
{
    zf_inspection_fix(findings, "zfab run %s --node %s --detach", zf_shell_word(patient->path).text,
                      zf_shell_word(node).text);
}

static void inspect_before_start(struct zf_inspection *findings, const struct zf_patient *patient,
                                 uint32_t port)
{
    const struct zf_topology *topology = patient->topology;
    struct far_ports far = list_far_ports(topology, port);
    bool listened = far.count && listen_for_greetings(&far, topology, port);

    for (const struct far_port *each = far.items; each < far.items + far.count; each++) {
        if (!has_route(&topology->ports[port], each->spec)) {
            zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "peers",
                              "there is no route to node %s at %s; give the port a `gateway`",
                              each->node, zf_ipv4_text(each->spec->address.address).text);
        } else if (each->heard) {
            zf_inspection_add(findings, ZF_SEVERITY_OK, "peers", "node %s is heard", each->node);
        } else if (listened) {
            zf_inspection_add(findings, ZF_SEVERITY_WARNING, "peers",
                              "node %s is not heard; start it on its server, or check the network",
                              each->node);
            suggest_starting(findings, patient, each->node);
        } else {
            zf_inspection_add(findings, ZF_SEVERITY_WARNING, "peers",
                              "node %s can be looked for only once this node runs", each->node);
            suggest_starting(findings, patient, topology->nodes[patient->node].name);
        }
    }
    free(far.items);
}

static void report_row(struct zf_inspection *findings, const struct zf_patient *patient,
                       const json_t *row)
{
    const char *node = zf_json_member(row, "node");
    const char *problem = zf_json_member(row, "problem");

    if (!problem) {
        zf_inspection_add(findings, ZF_SEVERITY_OK, "peers", "node %s answers, with an MTU of %d",
                          node, (int)json_integer_value(json_object_get(row, "mtu")));
        return;
    }
    zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "peers", "%s", problem);
    if (strstr(problem, "zfab run"))
        suggest_starting(findings, patient, node);
}

void zf_doctor_inspect_peers(struct zf_inspection *findings, const struct zf_patient *patient,
                             uint32_t port)
{
    if (!patient->peers)
        inspect_before_start(findings, patient, port);
    for (size_t i = 0; i < json_array_size(patient->peers); i++) {
        const json_t *row = json_array_get(patient->peers, i);
        const char *ours = zf_json_member(row, "port");

        if (ours && zf_json_member(row, "node") &&
            strcmp(ours, patient->topology->ports[port].name) == 0)
            report_row(findings, patient, row);
    }
}
