/*
 * multicast.unrel_write_msg. A message is cut into pieces of ZF_PAYLOAD_MAX bytes and a last one.
 * No source defines the units of `msg_size` and `woff`, so here both count those pieces.
 */
#pragma once

#include "dataplane/wire/header.h"

enum {
    ZF_MGID_MANAGERS = 0, /* for managers that look for each other; never a group's */
    ZF_MGID_COUNT = 1024, /* that our tables have rows for */
    /* An MCPRT is made of banks. Each has a word for every MGID, with a bit for each interface. */
    ZF_MCPRT_BANK_IFACES = 32,
    ZF_MCPRT_BANKS = 128,
};

struct zf_group_packet {
    struct zf_header header; /* `dcid` is the MGID, and `dsid` the global multicast prefix */
    uint32_t message_id;
    uint16_t pieces; /* of the whole message; 0 counts as 1 */
    uint16_t piece;  /* which of them this is, from 0 */
    uint16_t size;   /* from 1 to ZF_PAYLOAD_MAX */
    const uint8_t *payload;
};

static inline bool zf_packet_is_multicast(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_MULTICAST;
}

/* Where an MCPRT has the word that holds an interface's bit for a group. */
static inline unsigned zf_mcprt_index(unsigned mgid, unsigned iface)
{
    return iface / ZF_MCPRT_BANK_IFACES * ZF_MGID_COUNT + mgid;
}

static inline uint32_t zf_mcprt_bit(unsigned iface)
{
    return 1U << iface % ZF_MCPRT_BANK_IFACES;
}

/* Sets the OpClass and opcode itself, seals the packet and returns its size. */
size_t zf_group_packet_build(uint8_t *out, const struct zf_group_packet *packet);

/* False for another kind, or a length that does not fit. The payload points into `bytes`. */
bool zf_group_packet_parse(const uint8_t *bytes, size_t size, struct zf_group_packet *packet);
