/* What an editor says of each key. docs/topology.md has the details. */
#include <string.h>

#include "base/macros.h"
#include "control/topology/json_schema.h"

static const struct {
    const char *noun; /* of its schema */
    const char *key;
    const char *meaning;
} meanings[] = {
    {"file", "fabric", "The fabric's name. Labs that share a LAN need different names"},
    {"file", "keepalive", "How long a silent link between nodes stays up"},
    {"file", "routing", "The manager's routing engine"},
    {"file", "sweep", "The time in which the manager reads every component once; 0 for never"},
    {"file", "damping", "The half-life of a flapping link's penalty; 0 for no damping"},
    {"file", "seed", "Seeds the impairments of every link"},
    {"file", "authority", "The public key that must have certified each component"},
    {"file", "identities", "The directory of the components' secret keys"},
    {"file", "vendor_key", "The public key that must have signed components' firmware"},
    {"file", "key_file", "A key with which nodes authenticate their frames"},
    {"file", "audit", "The file to which each node appends its audit log"},
    {"file", "ports", "What joins each node to the world, by name"},
    {"file", "components", "Bridges, switches, memories, routers, IO units and externals, by name"},
    {"file", "links", "Pairs of interfaces that are joined"},
    {"file", "regions", "Ranges of memory that bridges are granted, by name"},
    {"file", "partitions", "Tenants, each with its members"},
    {"file", "multicast", "Multicast groups, each with its members"},
    {"file", "time", "Precision Time domains, by name"},
    {"file", "control", "Grants of Control Space, by name"},
    {"file", "opcode_sets", "Limits on the opcodes that components use with some peers"},
    {"file", "contexts", "Contexts for messages and interrupts, by name"},
    {"file", "services", "The services that components announce"},
    {"file", "vendor", "Components' Vendor-Defined structures"},

    {"component", "kind",
     "What it is. A bridge is a host's requester; zfab does not run an external"},
    {"component", "interfaces", "How many it has; by default, as many as its links use"},
    {"component", "lprt", "Whether a switch has one routing table, or one for each interface"},
    {"component", "cid", "Pins its component ID, within its subnet"},
    {"component", "subnet", "Its subnet's ID"},
    {"component", "manager", "The manager that runs behind a bridge"},
    {"component", "users", "The local accounts that may act as a bridge"},
    {"component", "group", "A local group whose members may act as a bridge"},
    {"component", "visible", "The members of a local manager's enclosure that join a fabric"},
    {"component", "hidden", "The members of a local manager's enclosure that stay its own"},
    {"component", "admit", "Whether the fabric manager lets a local manager's enclosure join"},
    {"component", "joins", "The MGR-UUID of the only fabric manager that a local one yields to"},
    {"component", "events", "The kinds of event that a bridge's manager gets"},
    {"component", "size", "A memory's capacity"},
    {"component", "lease", "The bridges that may lease the whole of a memory"},
    {"component", "file", "A memory's persistent media, relative to this file"},
    {"component", "read_latency", "How long each read waits for the media"},
    {"component", "write_latency", "How long each write waits for the media"},
    {"component", "port", "The port that an external is behind"},
    {"component", "managed", "Whether the manager discovers and configures an external"},
    {"component", "port_guids", "An IO unit's port GUIDs, dealt out to its interfaces in turn"},
    {"component", "controllers", "An IO unit's controllers, by name"},
    {"component", "far_side", "Makes this the near side of a router, and names the other"},
    {"component", "identity", "The file of its secret key"},
    {"component", "public_key", "The key by which it must prove its identity"},
    {"component", "authenticate", "Whether it must prove its identity"},
    {"component", "vendor_key", "The key that must have signed its firmware"},
    {"component", "clock", "Its oscillator and source of time"},
    {"component", "node", "The server that hosts it"},

    {"port", "device", "An interface name, or a PCI address"},
    {"port", "vdev", "A DPDK virtual device string, in place of a device"},
    {"port", "driver", "What drives the device; by default, the best that works"},
    {"port", "node", "Its server"},
    {"port", "address", "An IPv4 address with its prefix length, which selects UDP"},
    {"port", "gateway", "The router, for UDP"},
    {"port", "udp_port", "The port number, for UDP"},
    {"port", "ethertype", "The EtherType, for raw Ethernet"},
    {"port", "vlan", "An 802.1Q tag"},
    {"port", "mtu", "The MTU, in place of the device's"},
    {"port", "queues", "How many queues; by default, to suit the device and the workers"},
    {"port", "timestamps", "What stamps Precision Time packets"},
    {"port", "peer_mac", "Where frames go; by default it is found automatically"},

    {"link", "ends", "Two interfaces, each as COMPONENT.NUMBER"},
    {"link", "via", "Between nodes: a port on each end's node"},
    {"link", "opclass", "p2p64 makes it a point-to-point link to a memory"},
    {"link", "loss", "The share of packets that is dropped"},
    {"link", "corrupt", "The share of packets that is damaged"},
    {"link", "duplicate", "The share of packets that is sent twice"},
    {"link", "delay", "Added latency"},
    {"link", "jitter", "Random variation of the latency"},
    {"link", "rate", "A speed limit"},
    {"link", "seed", "Seeds this link's impairments"},

    {"region", "memory", "The component that holds it, or a list to interleave it over"},
    {"region", "size", "How much of the memory it takes"},
    {"region", "interleave", "With a list of memories, the size of a stripe"},
    {"region", "lease", "The bridges that may lease it, one at a time"},
    {"region", "presents", "Where the memory is a router: the region beyond it"},
    {"region", "coherent", "On a p2p64 link: bridges cache its lines, by P2P-Coherency"},
    {"region", "read-write", "The bridges and externals that may read and write it"},
    {"region", "read-only", "Those that may only read it"},
    {"region", "ro_rkey", "Pins the read-only R-Key, for replayed traffic"},
    {"region", "rw_rkey", "Pins the read-write R-Key, for replayed traffic"},

    {"group", "members", "Who gets its messages"},
    {"group", "mgid", "Pins its multicast group ID"},
    {"group", "partition", "The partition that it is in"},

    {"partition", "members", "The tenant's components"},
    {"partition", "akey", "Pins its Access Key"},

    {"clock", "offset", "How far the oscillator is from the host's clock at the start"},
    {"clock", "drift", "How much faster it runs"},
    {"clock", "source", "What a grandmaster follows: realtime, oscillator or a PTP hardware clock"},
    {"clock", "source_offset", "Added to the source's time"},

    {"time domain", "grandmaster", "The component whose time the others follow"},
    {"time domain", "alternate", "The one that they follow when they lose it"},
    {"time domain", "members", "Who follows; by default, all that no other domain names"},
    {"time domain", "granularity", "The unit of the times in packets"},
    {"time domain", "interval", "The time between a member's exchanges"},

    {"control grant", "components", "Whose Control Space is granted"},
    {"control grant", "groups", "Which groups of structures"},
    {"control grant", "read-write", "Who may read and write them"},
    {"control grant", "read-only", "Who may only read them"},
    {"control grant", "public", "Whether anyone may read them"},

    {"set of opcodes", "components", "Whose opcodes are limited"},
    {"set of opcodes", "peers", "With which peers"},
    {"set of opcodes", "opcodes", "Those that stay enabled"},

    {"service", "components", "Who announces it"},
    {"service", "uuid", "The service's UUID"},
    {"service", "class", "Its class"},

    {"vendor structure", "components", "Who has it"},
    {"vendor structure", "uuid", "The UUID that says what it holds"},
    {"vendor structure", "data", "What it holds"},

    {"context", "receivers", "The bridges that may receive in it"},
    {"context", "senders", "The bridges that may send to them"},
    {"context", "id", "Pins its context ID"},
};

const char *zf_key_meaning(const struct zf_schema *schema, const struct zf_key *key)
{
    for (size_t i = 0; i < ZF_COUNT(meanings); i++)
        if (strcmp(meanings[i].noun, schema->noun) == 0 && strcmp(meanings[i].key, key->name) == 0)
            return meanings[i].meaning;
    return NULL;
}
