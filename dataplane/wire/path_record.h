/*
 * What a bridge asks its manager about IO units, as the payload of a Control Unreliable Write MSG.
 * The layout is project-defined, and docs/io-paths.md gives the protocol. These structures are that
 * layout, after four bytes of magic.
 */
#pragma once

#include "base/io_wire.h"
#include "dataplane/wire/codec.h"

enum {
    ZF_PATH_VERSION = 1,
    ZF_PATH_GUID_SIZE = 16,
    ZF_PATH_RECORDS_MAX = 5,
};

enum zf_path_type {
    ZF_PATH_GET_PATHS = 1,
    ZF_PATH_GET_PORTS,
    ZF_PATH_ANSWER = 0x80, /* added to the query's type */
};

enum zf_path_status {
    ZF_PATH_OK,
    ZF_PATH_UNKNOWN_PORT,
    ZF_PATH_NO_PATH,
    ZF_PATH_REFUSED,
    ZF_PATH_UNSUPPORTED,
};

struct zf_path_record {
    uint8_t guid[ZF_PATH_GUID_SIZE];
    uint64_t unit_serial;
    uint16_t dcid;
    uint16_t dsid;
    uint16_t unit_iface;
    uint8_t akey;
    uint8_t up;
    uint16_t host_iface; /* this and `links` are 0 in a list of ports */
    uint16_t links;
    uint32_t reserved;
};

struct zf_path_message {
    uint8_t version;
    uint8_t type;
    uint8_t status;
    uint8_t provisional; /* the manager is still at work, so a later answer may differ */
    uint32_t cursor;     /* where a list of ports starts; in an answer, goes on, or 0 at its end */
    uint8_t guid[ZF_PATH_GUID_SIZE]; /* of the port to which paths are wanted */
    uint16_t shared_links;
    uint16_t shared_switches;
    uint32_t count;
    struct zf_path_record records[ZF_PATH_RECORDS_MAX];
};

enum {
    ZF_PATH_MAGIC_SIZE = 4,
    ZF_PATH_RECORDS_AT = ZF_PATH_MAGIC_SIZE + offsetof(struct zf_path_message, records),
};

/* The first counts from the start of the payload, the second from that of a record. */
extern const struct zf_io_field zf_path_message_fields[];
extern const struct zf_io_field zf_path_record_fields[];

/* "Get PathRecord", ...; NULL if unknown. */
const char *zf_path_type_name(unsigned type);
const char *zf_path_status_text(unsigned status);

/* False for any other packet. Later versions keep these fields, and may add to the end. */
bool zf_path_message_find(const struct zf_wire_packet *wire, struct zf_path_message *message);

struct zf_path_packet {
    struct zf_header header;
    uint32_t id; /* the MSG ID, which an answer echoes */
    struct zf_path_message message;
};

size_t zf_path_packet_build(uint8_t out[ZF_PACKET_MAX], const struct zf_path_packet *packet);
bool zf_path_packet_parse(const uint8_t *bytes, size_t size, struct zf_path_packet *packet);
