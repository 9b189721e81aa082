/* The multicast tables of our own layout: a switch's MCPRT, and a bridge's table of groups. */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/values.h"
#include "dataplane/wire/multicast.h"

enum {
    ZF_MCPRT_BANK_BYTES = ZF_MGID_COUNT * ZF_MCPRT_ENTRY_BYTES,
    ZF_GROUP_NAME_BYTES = ZF_FIELD_SPAN(ZF_GROUP_ENTRY_Name),
};

/* The Multicast structure's ProjectLayoutUUID, and the Switch structure's MCEUUID. */
extern const uint8_t zf_multicast_layout_uuid[ZF_UUID_BYTES];

struct zf_group_entry {
    uint32_t ifaces;
    uint8_t akey;
    bool member;  /* otherwise it only records, on a manager's bridge, that the group exists */
    bool joined;  /* it is a member by a command, and not by the file */
    bool created; /* the group was made by a command */
    bool global;  /* it sends with subnet IDs */
    char name[ZF_GROUP_NAME_BYTES]; /* empty in an entry that is not in use */
    char partition[ZF_GROUP_NAME_BYTES];
};

struct zf_group_entry zf_group_entry_decode(const uint8_t *bytes);
void zf_group_entry_encode(const struct zf_group_entry *entry, uint8_t *bytes);
bool zf_group_entries_equal(const struct zf_group_entry *a, const struct zf_group_entry *b);

/*
 * From a Switch structure, or a Multicast one: 0 if it has no such table, or one of other layout.
 */
uint64_t zf_mcprt_address(const uint8_t *component_switch);
uint64_t zf_group_table_address(const uint8_t *multicast);

/* The entries that the Multicast structure says are in use. */
unsigned zf_group_table_count(const uint8_t *multicast);

static inline unsigned zf_mcprt_banks(unsigned iface_count)
{
    return (iface_count + ZF_MCPRT_BANK_IFACES - 1) / ZF_MCPRT_BANK_IFACES;
}
