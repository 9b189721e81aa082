/* What the files of this folder share. Others use topology.h. */
#pragma once

#include "base/text.h"
#include "control/topology/address.h"
#include "control/topology/document.h"
#include "control/topology/index.h"
#include "control/topology/rules.h"
#include "control/topology/topology.h"
#include "control/topology/warnings.h"

/*
 * These bound the memory and the time that reading takes, and nothing that runs. The first two
 * are more than ZF_DOCUMENT_MAX_VALUES can describe, unless regions are interleaved.
 */
#define ZF_TOPOLOGY_MAX_ENTRIES 700000 /* of one section */
#define ZF_TOPOLOGY_MAX_SHARES 350000  /* regions, an interleaved one once for each memory */
#define ZF_TOPOLOGY_MAX_GRANTS 4194304 /* of those */
#define ZF_TOPOLOGY_MAX_IO_UNITS 4096

/* A topology with what it owns, and its arrays writable. */
struct zf_topology_store {
    struct zf_topology topology;
    struct zf_component_spec *components;
    struct zf_link_spec *links;
    struct zf_port_spec *ports;
    struct zf_region_spec *regions;
    struct zf_region_spec *written_regions; /* as the file has them, and owning their lists */
    uint32_t written_region_count;
    struct zf_bank_spec *banks;
    struct zf_partition_spec *partitions;
    struct zf_group_spec *groups;
    struct zf_time_domain_spec *time_domains;
    struct zf_node_spec *nodes;
    char **strings;
    size_t string_count;
    struct zf_warnings warnings;
    struct zf_index component_names;
    struct zf_index port_names;
    struct zf_index region_names;
    struct zf_index partition_names;
    struct zf_index group_names;
    struct zf_index time_domain_names;
    struct zf_index node_names;
    struct zf_index serials;
    struct zf_index linked_interfaces; /* uint32_t[2] {component, interface} to a link */
};

/* A file on its way to being a topology. */
struct zf_reader {
    struct zf_topology_store *store;
    struct zf_topology *topology;
    /* The file's sections, never NULL. Item i of a topology is entry i of its section. */
    const struct zf_yaml *ports;
    const struct zf_yaml *components;
    const struct zf_yaml *links;
    const struct zf_yaml *regions;
    const struct zf_yaml *partitions;
    const struct zf_yaml *groups;
    const struct zf_yaml *time_domains;
    const struct zf_yaml *rules[ZF_RULE_KINDS];
    struct zf_index spellings; /* the names that are not ASCII, to their place in `declared` */
    const struct zf_yaml **declared;
    uint32_t declared_count;
    const struct zf_yaml *twin_nodes[2]; /* two whose names look the same, or NULL */
    struct zf_position at;               /* of the error */
    struct zf_error *error;
};

/* Gives a place to the error that is already set, and returns false. */
static inline bool zf_blame(struct zf_reader *reader, const struct zf_yaml *place)
{
    reader->at = place->at;
    return false;
}

#define zf_refuse(reader, place, ...) \
    (zf_error_set((reader)->error, __VA_ARGS__), zf_blame(reader, place))

#define zf_refuse_component(reader, index, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->components, index, key), __VA_ARGS__)

/* read.c: fills the topology with what the file says, checking each item by itself. */
bool zf_read_file(struct zf_reader *reader, const struct zf_yaml *root);

/* Where an item of a named section sets `key`; failing that, where the item is named. */
const struct zf_yaml *zf_item_place(const struct zf_yaml *section, uint32_t item, const char *key);

bool zf_item_sets(const struct zf_yaml *section, uint32_t item, const char *key);

/* chains.c: comes first, since the regions of those memories are not the manager's. */
bool zf_mark_direct_memories(struct zf_reader *reader);

/* banks.c */
bool zf_region_is_direct(const struct zf_topology *topology, const struct zf_region_spec *region);

/* pools.c: makes the topology's regions from the written ones, before any check. */
bool zf_expand_regions(struct zf_reader *reader);

/* zf_item_place() for one of the topology's regions, which are not one to an entry. */
const struct zf_yaml *zf_region_place(const struct zf_reader *reader, uint32_t index,
                                      const char *key);

/* value.c: parses a key's single value into its field of `item`. */
bool zf_read_value(struct zf_reader *reader, const struct zf_key *key, const char *text,
                   void *item);

/* accounts.c */
bool zf_read_account(struct zf_reader *reader, const char *text, const char **account);
bool zf_read_accounts(struct zf_reader *reader, const struct zf_key *key,
                      const struct zf_yaml *list, void *item);

/* A value of one of the number types, as the file spells it. */
struct zf_text zf_value_text(const struct zf_key *key, uint64_t value);

/* spelling.c */

/* Notes a name of a "component", a "node", ..., and warns if it is hardly what was meant. */
void zf_declare_name(struct zf_reader *reader, const char *noun, const struct zf_yaml *name);

/*
 * `name`, or the declared one that looks the same if only that exists. Keyboards and systems differ
 * on whether a letter and its accent are one character or two, and nobody can see which.
 */
const char *zf_declared_spelling(struct zf_reader *reader, const char *noun, const char *name);

/* Warns if a key's valid value is hardly what was meant. */
void zf_review_value(struct zf_reader *reader, const struct zf_key *key,
                     const struct zf_yaml *value);

/* Adds to the error that two nodes look like one, if they do, which may well be its cause. */
void zf_note_twin_nodes(const struct zf_reader *reader);

/* zf_nearest_suggest(), naming a letter that only looks like ASCII. */
bool zf_suggest_nearest(const struct zf_nearest *nearest, struct zf_error *error);

/* Ends an error with the nearest of `words` to `wrong` or, with none near, with all of them. */
void zf_suggest_word(const char *wrong, const char *const *words, struct zf_error *error);

/* The rules between items, and the defaults that depend on them. load.c has their order. */
bool zf_check_ports(struct zf_reader *reader);
bool zf_check_components(struct zf_reader *reader);
bool zf_check_chains(struct zf_reader *reader);
bool zf_check_subnets(struct zf_reader *reader);
bool zf_check_links(struct zf_reader *reader);
bool zf_check_enclosures(struct zf_reader *reader);
bool zf_check_routers(struct zf_reader *reader);
bool zf_check_partitions(struct zf_reader *reader);
bool zf_check_groups(struct zf_reader *reader);
bool zf_check_time(struct zf_reader *reader);
bool zf_check_pools(struct zf_reader *reader);
bool zf_check_regions(struct zf_reader *reader);
bool zf_check_banks(struct zf_reader *reader);
bool zf_check_presented_regions(struct zf_reader *reader);
bool zf_check_security(struct zf_reader *reader);

/* rules.c */
bool zf_check_rules(struct zf_reader *reader);
bool zf_check_contexts(struct zf_reader *reader);
void zf_rules_release(const struct zf_rules *rules);

enum zf_joining {
    ZF_BY_ANY_LINK,
    ZF_WITHIN_SUBNETS,
    ZF_FOR_DATA, /* by any link but those inside routers */
};

/* For zf_set_root(): which components links join. Release it with free(). */
uint32_t *zf_find_parts(const struct zf_topology *topology, enum zf_joining joining);

/* Whether the manager gives it a CID and routes to it. */
static inline bool zf_component_is_routed(const struct zf_component_spec *component)
{
    return component->managed || component->has_cid;
}

/* store.c */
const char *zf_store_string(struct zf_topology_store *store, const char *text);

/* The index of a node, which is added if it is new. */
uint32_t zf_store_node(struct zf_topology_store *store, const char *name);

/* Reads "A.i" without asking whether A has that many interfaces. */
bool zf_parse_end(const struct zf_topology *topology, const char *text, struct zf_link_end *end,
                  struct zf_error *error);

/* identity.c: what derives from names. Other releases must derive the same. */
uint64_t zf_hash_text(uint64_t seed, const char *text);
uint16_t zf_derive_fabric_id(const char *fabric);
uint64_t zf_derive_serial(const char *fabric, const char *component);
void zf_derive_mgr_uuid(const char *fabric, const char *primary, uint8_t uuid[16]);
uint64_t zf_derive_link_seed(const struct zf_topology *topology, const struct zf_link_spec *link);

struct zf_link_name {
    char text[2 * sizeof(struct zf_end_text)];
};

/* "a.0-b.1", whichever end the file puts first. */
struct zf_link_name zf_link_name(const struct zf_topology *topology,
                                 const struct zf_link_spec *link);

/* export.c: zf_topology_to_json, but with sizes as "1GiB" for people, if they are to read it. */
struct json_t *zf_export(const struct zf_topology *topology, bool for_people);
