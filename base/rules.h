/*
 * The file's sections about Control Space. The topology reads them, and the manager takes them
 * as policy. Each rule applies to some components, and uses the members that its kind has.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum zf_rule_kind {
    ZF_RULE_CONTROL,    /* grants groups of their Control Space */
    ZF_RULE_OPCODE_SET, /* limits the opcodes that they use with some peers */
    ZF_RULE_SERVICE,    /* gives them an entry in a Service UUID structure */
    ZF_RULE_VENDOR,     /* gives them a Vendor-Defined structure */
    ZF_RULE_CONTEXT,    /* gives them a context, to which some peers may send */
    ZF_RULE_KINDS,
};

enum zf_rule_opcode {
    ZF_RULE_READ,
    ZF_RULE_WRITE,
    ZF_RULE_WRITE_PARTIAL,
    ZF_RULE_CONTROL_READ,
    ZF_RULE_CONTROL_WRITE,
    ZF_RULE_ATOMIC,
    ZF_RULE_BUFFER,
    ZF_RULE_MESSAGE,
    ZF_RULE_INTERRUPT,
    ZF_RULE_POISON,
    ZF_RULE_OPCODE_COUNT,
};

/* For one component. */
enum {
    ZF_RULE_OPCODE_SETS_MAX = 3, /* besides the one that it uses with everyone else */
    ZF_RULE_SERVICES_MAX = 16,
    ZF_RULE_VENDORS_MAX = 8,
    ZF_RULE_WINDOWS_MAX = 2048, /* groups of others that it is granted, baselines included */
    ZF_RULE_HOLDERS_MAX = 4096, /* of its own groups, in a file with partitions */
};

enum {
    ZF_RULE_CONTEXTS_MAX = 4096,
    ZF_RULE_CONTEXT_ID_MAX = 0xffffff,
    ZF_RULE_CONTEXT_PEERS_MAX = 4096, /* for one component: its contexts, and its peers in each */
};

/* Components by index, in the order of the file's list. */
struct zf_component_list {
    const uint32_t *items;
    uint32_t count;
};

static inline bool zf_list_names(const struct zf_component_list *list, uint32_t component)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i] == component)
            return true;
    return false;
}

struct zf_rule {
    const char *name;
    struct zf_component_list components;

    bool has_groups;
    uint32_t groups; /* a bit for each enum zf_control_group */
    struct zf_component_list writers;
    struct zf_component_list readers;
    bool is_public; /* reading needs no R-Key */

    struct zf_component_list peers;
    bool has_opcodes;
    uint32_t opcodes; /* a bit for each enum zf_rule_opcode */

    bool has_uuid;
    uint8_t uuid[16];
    uint16_t class;
    uint64_t data;

    uint32_t id; /* of a context */
};

struct zf_rules {
    const struct zf_rule *items;
    uint32_t count;
    uint32_t implied; /* so many of them, the last, are not written in the file */
};

static inline uint32_t zf_rules_written(const struct zf_rules *rules)
{
    return rules->count - rules->implied;
}
