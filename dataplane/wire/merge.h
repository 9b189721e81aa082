/*
 * What a local manager and a fabric manager say to each other, as the payload of a Write MSG. The
 * layout is project-defined, and docs/merging.md gives the protocol.
 */
#pragma once

#include "dataplane/wire/header.h"

#define ZF_MERGE_VERSION 1
#define ZF_MERGE_CIDS_MAX 64

enum zf_merge_type {
    ZF_MERGE_HELLO = 1, /* fabric: who is there? */
    ZF_MERGE_REQUEST,   /* local: I own this enclosure */
    ZF_MERGE_OFFER,     /* fabric: hand it over, and use these CIDs */
    ZF_MERGE_JOINED,    /* local: I have handed it over */
    ZF_MERGE_REFUSE,
};

enum zf_merge_reason {
    ZF_MERGE_NO_REASON,
    ZF_MERGE_UNKNOWN_ENCLOSURE,
    ZF_MERGE_NOT_ADMITTED,
    ZF_MERGE_WRONG_LOCAL_UUID,
    ZF_MERGE_WRONG_FABRIC_UUID,
    ZF_MERGE_OTHER_MEMBERS,
    ZF_MERGE_TWO_LOCALS,
    ZF_MERGE_OTHER_VERSION,
    ZF_MERGE_NO_CIDS,
    ZF_MERGE_HIDDEN_IN_THE_WAY,
};

struct zf_merge_message {
    uint8_t version;
    uint8_t type;
    uint8_t reason;
    uint8_t from_local;
    uint8_t mgr_uuid[16]; /* the sender's */
    uint64_t serial;      /* of the local manager's bridge; 0 in a hello */
    uint64_t life;        /* the sender's, which a restart changes */
    uint64_t number;      /* counts the sender's messages in that life */
    uint64_t echo_life;   /* these two of the message that it answers, or 0 */
    uint64_t echo_number;
    uint64_t roster;   /* a digest of the enclosure's serial numbers, and of which are hidden */
    uint64_t revision; /* of the fabric manager's work on it: offered, or followed. 0 for none */
    uint32_t cid_count;
    uint16_t cids[ZF_MERGE_CIDS_MAX]; /* of all its members, by rising serial number */
};

/* The fields between the magic and the CIDs, in wire order. Numbers are little-endian. */
struct zf_merge_field {
    const char *name;
    const char *title;
    uint8_t size;
    uint8_t offset; /* in struct zf_merge_message */
    const char *(*value_name)(unsigned value);
};

enum {
    ZF_MERGE_MAGIC_SIZE = 4,
    ZF_MERGE_FIELD_COUNT = 13,
};

extern const struct zf_merge_field zf_merge_fields[ZF_MERGE_FIELD_COUNT];

size_t zf_merge_encode(uint8_t out[ZF_PAYLOAD_MAX], const struct zf_merge_message *message);

/* Every version has these fields, and may add more after the CIDs. */
bool zf_merge_decode(const uint8_t *bytes, size_t size, struct zf_merge_message *message);

/* "offer", "not-admitted"; NULL if unknown. */
const char *zf_merge_type_name(unsigned type);
const char *zf_merge_reason_name(unsigned reason);
