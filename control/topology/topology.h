/*
 * The topology file, parsed and checked. Everything here is read-only and has its defaults filled
 * in. Items keep the file's order and refer to each other by index.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/io_names.h"
#include "base/rules.h"
#include "base/stripes.h"

/* The index of something that is absent. */
#define ZF_NONE UINT32_MAX

#define ZF_NAME_MAX 63        /* bytes of UTF-8 */
#define ZF_TOPOLOGY_CIDS 4096 /* in each subnet */
#define ZF_TOPOLOGY_MAX_SUBNETS 1024
#define ZF_TOPOLOGY_MAX_COMPONENTS 65536
#define ZF_TOPOLOGY_MAX_SWITCH_INTERFACES 4096
#define ZF_TOPOLOGY_MAX_ENDPOINT_INTERFACES 32
#define ZF_TOPOLOGY_MAX_MEMORY (32 * ZF_TIB)
#define ZF_TOPOLOGY_MAX_BRIDGE_REGIONS 4096
#define ZF_TOPOLOGY_MAX_PARTITIONS 63
#define ZF_TOPOLOGY_MAX_ROUTERS_IN_A_ROW 8
#define ZF_TOPOLOGY_MAX_GROUPS 1023
#define ZF_TOPOLOGY_MAX_TIME_DOMAINS 32
#define ZF_TOPOLOGY_MAX_MEMBERSHIPS 4 /* time domains that one component is in */
#define ZF_TOPOLOGY_MAX_CHAIN 16      /* memories */
#define ZF_TOPOLOGY_MAX_BANKS 4096
#define ZF_TOPOLOGY_MAX_MEMORY_BANKS 16
#define ZF_TOPOLOGY_MAX_BRIDGE_BANKS 256
#define ZF_TOPOLOGY_MAX_ENCLOSURES 256
#define ZF_TOPOLOGY_MAX_ENCLOSED 64 /* components in one */

/* `links` and `power`, among a component's `events`. */
#define ZF_TOPOLOGY_VITAL_EVENTS (1U << 0 | 1U << 3)

/* A region takes its size rounded up to this from its memory. */
#define ZF_REGION_UNIT (4 * ZF_KIB)

enum zf_component_kind {
    ZF_KIND_BRIDGE,
    ZF_KIND_SWITCH,
    ZF_KIND_MEMORY,
    ZF_KIND_EXTERNAL,
    ZF_KIND_ROUTER, /* one side of one */
    ZF_KIND_IO,
};

enum zf_routing_engine {
    ZF_ROUTING_SHORTEST,
    ZF_ROUTING_UP_DOWN,
};

enum zf_lprt_mode {
    ZF_LPRT_SHARED,
    ZF_LPRT_PER_INTERFACE,
};

enum zf_manager_role {
    ZF_ROLE_NONE,
    ZF_ROLE_PRIMARY,
    ZF_ROLE_SECONDARY,
    ZF_ROLE_LOCAL,
};

/* What the bridge of a local manager says of its enclosure. */
struct zf_enclosure_spec {
    struct zf_component_list visible; /* these two as written; see `enclosed_by` */
    struct zf_component_list hidden;
    bool has_visible;
    bool has_hidden;
    bool has_admit;
    bool admit;              /* the fabric manager lets it join */
    const char *joins;       /* as written, or NULL */
    uint8_t fabric_uuid[16]; /* of the one fabric manager that it yields to; zero for none */
    uint8_t mgr_uuid[16];
};

/* Local accounts, each a name or a decimal ID. */
struct zf_account_list {
    const char *const *items;
    uint32_t count;
};

/* Key files as written, or NULL. */
struct zf_credential_spec {
    const char *identity;   /* see zf_topology_identity_path() */
    const char *public_key; /* that the manager expects, in place of a certificate */
    const char *vendor_key;
    bool has_authenticate; /* see zf_topology_challenges() */
    bool authenticate;
};

/* What a component takes Master Time from while it is a grandmaster. */
enum zf_clock_source {
    ZF_CLOCK_REALTIME,   /* the host's */
    ZF_CLOCK_OSCILLATOR, /* its own, with the offset and drift */
    ZF_CLOCK_DEVICE,     /* the PTP hardware clock that `source` names */
};

struct zf_clock_spec {
    int64_t offset;         /* of its oscillator from the host's clock at the start, in ns */
    int64_t drift;          /* in parts per billion */
    const char *source;     /* as written, or NULL: see zf_clock_source() */
    int64_t source_offset;  /* added to the source's time, in ns */
    bool has_source_offset; /* if not, a PTP hardware clock is taken to keep TAI */
};

enum zf_clock_source zf_clock_source(const struct zf_clock_spec *clock);

struct zf_logical_unit_spec {
    const char *file; /* as written */
    uint64_t size;    /* 0 unless the file is to be made if it is missing */
    bool read_only;
};

struct zf_controller_spec {
    const char *name;
    uint64_t guid;
    const char *services[ZF_IO_SERVICES_MAX]; /* a name may be repeated */
    uint32_t service_count;
    const struct zf_logical_unit_spec *units;
    uint32_t unit_count;
};

struct zf_io_spec {
    const struct zf_port_guid *ports; /* port N is at interface N modulo their number */
    uint32_t port_count;
    bool has_ports; /* if not, each interface has one that derives from the serial number */
    const struct zf_controller_spec *controllers;
    uint32_t controller_count;
    uint32_t unit_count; /* of them all */
};

/* As files would write them, so in any order. */
bool zf_io_controllers_equal(const struct zf_io_spec *one, const struct zf_io_spec *other);

struct zf_component_spec {
    const char *name;
    enum zf_component_kind kind;
    uint32_t interfaces;    /* at least 1 */
    enum zf_lprt_mode lprt; /* switches only */
    bool has_cid;
    uint16_t cid;
    uint16_t subnet;
    enum zf_manager_role manager;
    struct zf_enclosure_spec enclosure;
    uint32_t enclosed_by;         /* the bridge of its local manager, or ZF_NONE */
    bool hidden;                  /* from the fabric manager */
    struct zf_account_list users; /* who may act as a bridge, besides the node's owner */
    const char *group;            /* whose members may too; or NULL */
    bool has_events;
    uint32_t events;  /* that its manager gets, as bits in the order of enum zf_event_kind */
    uint64_t size;    /* of a memory; of an external, 0 unless the file gives one */
    const char *file; /* a memory's persistent media, as written; or NULL */
    uint64_t read_latency;
    uint64_t write_latency;
    uint32_t port; /* that an external is behind */
    bool managed;  /* the manager configures it: not an external by default, nor a `direct` one */
    bool direct;   /* a memory whose links are point to point */
    bool in_chain; /* which lead to a bridge, as they do in any file that is valid */
    uint8_t responder; /* its number in that chain */
    uint32_t node;
    uint64_t serial; /* from the fabric's and the component's names; unique, never 0 */
    struct zf_credential_spec credentials;
    struct zf_clock_spec clock;
    struct zf_io_spec io;
    uint32_t time_domains;    /* bit N: it is a member of time domain N; the lowest is its own */
    uint64_t partitions;      /* bit N: it is a member of partition N */
    const char *far_side;     /* named by a router's near side; otherwise NULL */
    uint32_t other_side;      /* of either side of a router; otherwise ZF_NONE */
    uint32_t inner_interface; /* a side's, whose link leads to the other side */
    bool leased;              /* a memory, whole, as the region of its own name */
    struct zf_component_list lessees;
};

static inline bool zf_is_far_side(const struct zf_component_spec *component)
{
    return component->kind == ZF_KIND_ROUTER && !component->far_side;
}

enum zf_port_driver {
    ZF_DRIVER_AUTO, /* the best that works */
    ZF_DRIVER_AF_PACKET,
    ZF_DRIVER_AF_XDP,
    ZF_DRIVER_PCI,
};

enum zf_port_stamps {
    ZF_STAMPS_AUTO, /* the best that works */
    ZF_STAMPS_HARDWARE,
    ZF_STAMPS_KERNEL,
    ZF_STAMPS_SOFTWARE,
};

struct zf_ipv4_prefix {
    uint32_t address; /* host byte order */
    uint8_t length;
};

struct zf_port_spec {
    const char *name;
    const char *device; /* an interface name, or a PCI address as 0000:3b:00.0; NULL with vdev */
    const char *vdev;   /* NULL with device */
    enum zf_port_driver driver; /* ZF_DRIVER_PCI exactly when `device` is a PCI address */
    uint32_t node;
    bool udp; /* else raw Ethernet */
    struct zf_ipv4_prefix address;
    uint32_t gateway; /* host byte order; 0 when the file gives none */
    uint16_t udp_port;
    uint16_t ethertype;
    uint16_t vlan;   /* 0: untagged */
    uint32_t mtu;    /* 0: the device's own */
    uint32_t queues; /* 0: as many as suit the device and the workers */
    enum zf_port_stamps timestamps;
    bool has_peer_mac;
    uint8_t peer_mac[6];
};

enum zf_link_kind {
    ZF_LINK_IN_NODE,       /* no port */
    ZF_LINK_BETWEEN_NODES, /* each end has a port on its own node */
    ZF_LINK_TO_EXTERNAL,   /* the end that is not the external has the port */
};

struct zf_link_end {
    uint32_t component;
    uint32_t interface;
    uint32_t port; /* by which this end's packets leave its node, or ZF_NONE */
};

/* Each applies to both directions. All zero, but for the seed, is a perfect link. */
struct zf_impairment_spec {
    double loss; /* probabilities, from 0 to 1 */
    double corrupt;
    double duplicate;
    uint64_t delay;
    uint64_t jitter;
    uint64_t rate; /* bits a second; 0 is unlimited */
    uint64_t seed; /* by default from the fabric's seed and the names of the ends */
};

enum zf_link_opclass {
    ZF_OPCLASS_EXPLICIT,
    ZF_OPCLASS_P2P64,
};

struct zf_link_spec {
    enum zf_link_opclass opclass;
    enum zf_link_kind kind;
    struct zf_link_end ends[2];
    /* Between nodes: counts from 1, whatever the order of the file; a node starts with these. */
    uint16_t id;
    struct zf_impairment_spec impairments;
};

static inline bool zf_link_is_direct(const struct zf_link_spec *link)
{
    return link->opclass == ZF_OPCLASS_P2P64;
}

struct zf_grant_spec {
    uint32_t component; /* a bridge, or an external that is managed or has a CID */
    bool writable;
};

/*
 * A region, or one memory's share of it. An interleaved one is several in a row, of one name and
 * with the same grants; its name finds the first.
 */
struct zf_region_spec {
    const char *name;
    uint32_t memory; /* a memory, or an external that is managed or has a CID */
    uint64_t size;   /* as written, not rounded */
    const struct zf_grant_spec *grants;
    uint32_t grant_count;
    uint32_t ro_rkey; /* 0 unless pinned */
    uint32_t rw_rkey;
    const char *presents; /* where `memory` is a router; otherwise NULL */
    uint32_t source;      /* the region of that name, or ZF_NONE */
    struct zf_stripes stripes;
    struct zf_component_list memories; /* empty unless the file has a list */
    bool leased; /* each grant is to a lessee, and in force only while that holds the lease */
    struct zf_component_list lessees;
    bool whole_module; /* it stands for a memory that has 'lease', and is not among the file's */
    uint32_t item;     /* otherwise its place among those */
    bool coherent;     /* only a bank's can be */
};

/* A region of a memory on point-to-point links. It is not among a topology's `regions`. */
struct zf_bank_spec {
    const struct zf_region_spec *region;
    uint64_t address; /* in each bridge that is granted it */
    uint64_t media_offset;
    uint32_t number; /* in its memory */
};

struct zf_partition_spec {
    const char *name;
    struct zf_component_list members;
    uint8_t akey; /* 0 unless pinned */
};

/* A multicast group. */
struct zf_group_spec {
    const char *name;
    struct zf_component_list members;
    const char *partition; /* NULL exactly if the file has none */
    uint16_t mgid;         /* 0 unless pinned */
};

enum zf_time_granularity {
    ZF_GRANULARITY_NS,
    ZF_GRANULARITY_PS,
};

/* A Precision Time domain. */
struct zf_time_domain_spec {
    const char *name;
    uint32_t grandmaster;
    uint32_t alternate;               /* or ZF_NONE */
    struct zf_component_list members; /* as written; see a component's `time_domains` */
    bool has_members;
    enum zf_time_granularity granularity;
    uint64_t interval; /* between a requester's exchanges */
};

struct zf_node_spec {
    const char *name; /* "" for the one node of a file that names none */
};

struct zf_topology {
    const char *fabric;
    uint16_t fabric_id;   /* from the name; never 0 */
    uint8_t mgr_uuid[16]; /* from the fabric's and the primary's names; zero with no primary */
    uint32_t primary;     /* the component that is primary manager, or ZF_NONE */
    uint32_t secondary;   /* likewise; there is none without a primary */
    uint64_t keepalive;   /* how long a silent link between nodes stays up */
    const char *audit;    /* the path of the audit log, as written; or NULL */
    enum zf_routing_engine routing;
    bool has_chains;  /* some link is point to point */
    bool has_subnets; /* some component is in another than 0 */
    uint64_t sweep;   /* the period of the manager's sweep; 0 for none */
    uint64_t damping; /* the half-life of a flapping link's penalty; 0 for no damping */
    uint64_t seed;
    const char *authority;  /* the public key that certifies components, or NULL */
    const char *identities; /* the directory of their secret keys, or NULL */
    const char *vendor_key; /* the components' default, or NULL */
    const char *key_file;   /* with which nodes authenticate their frames, or NULL */
    const char *directory;  /* where its relative paths start, or NULL for the working directory */

    const struct zf_component_spec *components;
    const struct zf_link_spec *links;
    const struct zf_port_spec *ports;
    const struct zf_region_spec *regions;
    const struct zf_bank_spec *banks;
    const struct zf_partition_spec *partitions;
    const struct zf_group_spec *groups;
    const struct zf_time_domain_spec *time_domains;
    const struct zf_node_spec *nodes;
    struct zf_rules rules[ZF_RULE_KINDS];
    uint32_t component_count;
    uint32_t link_count;
    uint32_t port_count;
    uint32_t region_count;
    uint32_t bank_count;
    uint32_t partition_count;
    uint32_t group_count;
    uint32_t time_domain_count;
    uint32_t enclosure_count; /* bridges with a local manager */
    uint32_t node_count;      /* at least 1 */
};

/* Both return NULL with "FILE:LINE:COLUMN: cause". `path` may be a pipe. */
struct zf_topology *zf_topology_load(const char *path, struct zf_error *error);
struct zf_topology *zf_topology_parse(const char *text, size_t length, const char *display_name,
                                      struct zf_error *error);

/* The first half of zf_topology_load(). Release the text with free(). */
char *zf_topology_read_text(const char *path, size_t *length, struct zf_error *error);

/*
 * The absolute directory of a topology file; for a pipe, the working one. Release it with free().
 */
char *zf_topology_directory_of(const char *path);

/* For one that was parsed from text. zf_topology_load() does it itself. `directory` may be NULL. */
void zf_topology_set_directory(struct zf_topology *topology, const char *directory);

/* Where a path that the file gives leads. Release it with free(). */
char *zf_topology_path(const struct zf_topology *topology, const char *path);

/* Whether the component must prove its identity before the manager admits it. */
bool zf_topology_challenges(const struct zf_topology *topology, uint32_t component);

/* The file of its secret key, or NULL if it has none. Release it with free(). */
char *zf_topology_identity_path(const struct zf_topology *topology, uint32_t component);

/* `topology` may be NULL. */
void zf_topology_free(struct zf_topology *topology);

/* "bridge", "switch", ... as in the file. */
const char *zf_component_kind_name(enum zf_component_kind kind);
const char *zf_port_driver_name(enum zf_port_driver driver);

/*
 * Look-ups return an index, or ZF_NONE. Then `error`, unless it is NULL, says so and suggests the
 * nearest name. Only that suggestion takes time in proportion to the topology.
 */
uint32_t zf_topology_find_component(const struct zf_topology *topology, const char *name,
                                    struct zf_error *error);
uint32_t zf_topology_find_region(const struct zf_topology *topology, const char *name,
                                 struct zf_error *error);
uint32_t zf_topology_find_port(const struct zf_topology *topology, const char *name,
                               struct zf_error *error);
uint32_t zf_topology_find_node(const struct zf_topology *topology, const char *name,
                               struct zf_error *error);
uint32_t zf_topology_find_partition(const struct zf_topology *topology, const char *name,
                                    struct zf_error *error);
uint32_t zf_topology_find_serial(const struct zf_topology *topology, uint64_t serial);

/* NULL if there is none of that name. The second finds a region whether or not it is a bank. */
const struct zf_bank_spec *zf_topology_find_bank(const struct zf_topology *topology,
                                                 const char *name);
const struct zf_region_spec *zf_topology_any_region(const struct zf_topology *topology,
                                                    const char *name, struct zf_error *error);

/* NULL if the component has none. */
const struct zf_grant_spec *zf_region_grant(const struct zf_region_spec *region,
                                            uint32_t component);

/* The interfaces at the two ends of the point-to-point links from a bridge to a memory. */
struct zf_direct_way {
    uint32_t bridge_interface;
    uint32_t memory_interface;
};

bool zf_topology_direct_way(const struct zf_topology *topology, uint32_t bridge, uint32_t memory,
                            struct zf_direct_way *way);

/* The bridge's interface that such links lead to from this one of a memory; or NULL. */
const struct zf_link_end *zf_topology_chain_head(const struct zf_topology *topology,
                                                 uint32_t memory, uint32_t interface);

/* Whether the component is of a kind that can be in a multicast group. */
bool zf_topology_may_join(const struct zf_topology *topology, uint32_t component,
                          struct zf_error *error);

/* Checks that no router stands between `member` and any of the others. */
bool zf_topology_may_share_group(const struct zf_topology *topology, const char *group,
                                 uint32_t member, const struct zf_component_list *others,
                                 struct zf_error *error);

/* Checks that all are in `*partition`; if that is NULL, sets it to the first that they share. */
bool zf_topology_place_group(const struct zf_topology *topology, const char *group,
                             const struct zf_component_list *members, const char **partition,
                             struct zf_error *error);

/* The partitions that a component is in: bit N for partition N. */
uint64_t zf_topology_partitions_of(const struct zf_topology *topology, uint32_t component);

/* Whether two components share a partition, as all do in a file that has none. */
bool zf_topology_may_talk(const struct zf_topology *topology, uint32_t one, uint32_t other);

/* Reads "A.i". The interface exists, but need not have a link. */
bool zf_topology_find_interface(const struct zf_topology *topology, const char *text,
                                uint32_t *component, uint32_t *interface, struct zf_error *error);

/* The link on an interface, or ZF_NONE. */
uint32_t zf_topology_link_at(const struct zf_topology *topology, uint32_t component,
                             uint32_t interface);

/* Sets "loss", "delay", ... from text as the file has it. A rate may also be 0, for no limit. */
bool zf_impairment_read(struct zf_impairment_spec *impairments, const char *name, const char *text,
                        struct zf_error *error);

/* Whether an entry of `users` or `group` is a number, and which. */
bool zf_account_is_id(const char *account, uint32_t *id);

/* How many ports a node has. */
unsigned zf_topology_ports_on(const struct zf_topology *topology, uint32_t node);

struct zf_end_text {
    char text[ZF_NAME_MAX + 12];
};

/* "A.i" */
struct zf_end_text zf_topology_end_text(const struct zf_topology *topology,
                                        const struct zf_link_end *end);

/* YAML with the defaults filled in, which parses back to the same fabric. */
void zf_topology_print(const struct zf_topology *topology, FILE *out);

/* The same as a new jansson object, whose text is also a topology file. */
struct json_t *zf_topology_to_json(const struct zf_topology *topology);

/* One item of a file, for telling where the files on two servers differ. */
struct zf_topology_digest {
    /* "component mem0", "link a.0-b.1", or "file settings" for the top-level keys */
    char name[2 * sizeof(struct zf_end_text) + 8];
    uint64_t digest;
};

/*
 * Every item, sorted by name with strcmp. The order and spelling of the file make no difference.
 * Release the array with free().
 */
struct zf_topology_digest *zf_topology_digests(const struct zf_topology *topology, size_t *count);
