/* Every key of the file, described once. These rows drive reading, printing and comparing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum zf_key_type {
    /* Numbers, between the row's `min` and `max` */
    ZF_KEY_NUMBER,
    ZF_KEY_HEX,
    ZF_KEY_SIZE,
    ZF_KEY_DURATION,
    ZF_KEY_RATE,
    /* Signed numbers, no further from 0 than `max`, and left unprinted if they are 0 */
    ZF_KEY_OFFSET,
    ZF_KEY_DRIFT,
    /* Other single values */
    ZF_KEY_PERCENT,
    ZF_KEY_BOOLEAN,
    ZF_KEY_KEYWORD,
    ZF_KEY_NAME,
    ZF_KEY_DEVICE,
    ZF_KEY_VDEV,
    ZF_KEY_PATH, /* as written: see zf_topology_path() */
    ZF_KEY_ACCOUNT,
    ZF_KEY_UUID,
    ZF_KEY_MAC,
    ZF_KEY_IPV4,
    ZF_KEY_IPV4_PREFIX,
    /* Names, stored as indices */
    ZF_KEY_NODE,
    ZF_KEY_PORT,
    ZF_KEY_COMPONENT,
    /* Lists */
    ZF_KEY_ENDS,
    ZF_KEY_VIA,
    ZF_KEY_WRITERS,
    ZF_KEY_READERS,
    ZF_KEY_ACCOUNTS,
    ZF_KEY_COMPONENTS, /* stored as a struct zf_component_list */
    ZF_KEY_KEYWORDS,   /* stored as a bit for each */
    /* An IO unit's, stored in its struct zf_io_spec */
    ZF_KEY_PORT_GUIDS,
    ZF_KEY_CONTROLLERS,
    /* A mapping with the keys of the row's `inner`, stored as a struct */
    ZF_KEY_SETTINGS,
    /* A top-level collection of items */
    ZF_KEY_SECTION,
};

enum zf_port_kind {
    ZF_PORT_KIND_RAW,
    ZF_PORT_KIND_UDP,
};

struct zf_key {
    const char *name;
    enum zf_key_type type;
    size_t offset; /* of its field in the item's struct */
    size_t size;
    size_t given_offset; /* of a bool that says whether the file has the key, unless 0 */
    size_t list_offset;  /* unless 0: a component may be a list, whose order counts, kept here */
    uint64_t min;
    uint64_t max;
    uint64_t initial;            /* the field when the key is absent; left unprinted if under min */
    const char *const *keywords; /* by enum value, then NULL; "" cannot be typed */
    unsigned kinds;              /* a bit for each kind of item that it applies to; 0 is all */
    unsigned required;           /* a bit for each kind that needs it */
    bool tacit;                  /* left unprinted, and so out of digests, if it is 0 */
    const struct zf_schema *inner;
    const char *example;
};

/* One sort of item: the whole file, a component, a port, a link or a region. */
struct zf_schema {
    const char *noun;
    const struct zf_key *keys;
    size_t key_count;
    const char *const *kind_phrases; /* "a bridge", ..., NULL; NULL for an item with one kind */
    const char *example;
    bool may_be_list; /* a list in place of its settings is the value of its first key */
};

extern const struct zf_schema zf_file_schema;
extern const struct zf_schema zf_component_schema;
extern const struct zf_schema zf_port_schema;
extern const struct zf_schema zf_link_schema;
extern const struct zf_schema zf_region_schema;
extern const struct zf_schema zf_partition_schema;
extern const struct zf_schema zf_group_schema;
extern const struct zf_schema zf_clock_schema;
extern const struct zf_schema zf_time_domain_schema;

/* In any letter case. NULL for an unknown key. */
const struct zf_key *zf_schema_find(const struct zf_schema *schema, const char *name);

/* In each table, the key that decides the kind comes before those that depend on it. */
unsigned zf_schema_kind(const struct zf_schema *schema, const void *item);

bool zf_key_applies(const struct zf_key *key, unsigned kind);

/* For a field that is an integer, an enum, a bool or an index. */
uint64_t zf_key_load(const struct zf_key *key, const void *item);
void zf_key_store(const struct zf_key *key, void *item, uint64_t value);
