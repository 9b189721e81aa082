/*
 * The messages between a host and an IO unit. Their layouts are our own, and docs/io.md has them.
 * Each is one reliable Write MSG packet in context 0 (host_io.h). Numbers are little-endian.
 *
 * An answer echoes the header of its question, but for `type` and `status`. Messages that are in
 * flight together arrive in any order, so PARAMETERS waits until READY has been acknowledged.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/io_names.h"

enum {
    ZF_IO_VERSION = 1,
    ZF_IO_BLOCK_VERSION = 1, /* in PrivateData */
    ZF_IO_MESSAGE_MAX = 256,
    ZF_IO_HEADER_SIZE = 24,
    ZF_IO_ENTRIES_PER_MESSAGE = 4,
    ZF_IO_DEPTH_MAX = 64,            /* commands in flight on one connection */
    ZF_IO_TRANSFER_MAX = 256 * 1024, /* bytes in one command */
    ZF_IO_CONNECTIONS_MAX = 256,     /* of one IO unit */
};

enum zf_io_type {
    /* Step 2 */
    ZF_IO_GET_UNIT_INFO = 1,
    ZF_IO_UNIT_INFO,
    ZF_IO_GET_PROFILE,
    ZF_IO_PROFILE,
    /* Step 3 */
    ZF_IO_GET_SERVICES,
    ZF_IO_SERVICES,
    /* Step 4. A REQUEST gets a REPLY or a REJECT, and READY no answer. */
    ZF_IO_REQUEST,
    ZF_IO_REPLY,
    ZF_IO_REJECT,
    ZF_IO_READY,
    /* Step 5 */
    ZF_IO_PARAMETERS,
    ZF_IO_PARAMETERS_REPLY,
    /* In use. Whatever names a connection that the unit lacks is answered with NO_CONNECTION. */
    ZF_IO_COMMAND,
    ZF_IO_RESPONSE,
    ZF_IO_PING,
    ZF_IO_PONG,
    /* From the host. The answer comes once none of the connection's commands can take effect. */
    ZF_IO_DISCONNECT,
    ZF_IO_DISCONNECTED,
    ZF_IO_TYPE_END,
};

enum zf_io_status {
    ZF_IO_OK,
    ZF_IO_INVALID,       /* a field has a value that the protocol does not allow */
    ZF_IO_NO_PORT,       /* the unit has no such port GUID */
    ZF_IO_NO_CONTROLLER, /* nor that slot or controller GUID */
    ZF_IO_NO_SERVICE,
    ZF_IO_NO_UNIT,
    ZF_IO_NO_CONNECTION, /* it was closed, replaced or timed out, or the IO unit was reset */
    ZF_IO_STALE,         /* the nexus has a connection of this generation or a later one */
    ZF_IO_NO_RESOURCES,  /* too many connections, or more commands than were agreed */
    ZF_IO_BAD_VERSION,
    ZF_IO_OUT_OF_RANGE, /* past the logical unit's end; nothing was done */
    ZF_IO_READ_ONLY,
    ZF_IO_PATH_FAILED,    /* the data could not be moved; the logical unit is as it was */
    ZF_IO_BUFFER_REFUSED, /* the host's bridge refused the R-Key or the address; likewise */
    ZF_IO_MEDIA_FAILED,
    ZF_IO_MEDIA_FULL,
    ZF_IO_STATUS_END,
};

enum zf_io_op {
    ZF_IO_INQUIRE = 1, /* the response has the logical unit's size and flags */
    ZF_IO_READ,
    ZF_IO_WRITE,
    ZF_IO_FLUSH, /* makes durable each write that was answered before it was sent, by any host */
};

enum {
    ZF_IO_DURABLE = 1,        /* in a write's `flags`: it is answered once it is on the disk */
    ZF_IO_UNIT_READ_ONLY = 1, /* in a response's */
};

struct zf_io_service_entry {
    char name[ZF_IO_SERVICE_NAME_MAX + 1];
    uint64_t id;
};

/* Interfaces, as zf_io_by() gives them; 0 for any, or for no alternate. */
struct zf_io_path_ends {
    uint8_t host;
    uint8_t unit;
};

struct zf_io_request {
    uint64_t service_id;
    uint64_t controller;
    struct zf_port_guid port;
    /*
     * A host draws `nexus` at random when it opens a target, and raises `generation` each time that
     * it connects anew. The unit ends the nexus's earlier connections before it replies.
     */
    uint64_t nexus;
    uint32_t generation;
    struct zf_io_path_ends primary; /* that this connection uses */
    struct zf_io_path_ends alternate;
    /* PrivateData: the host's window. */
    uint32_t version;
    uint32_t rkey;
    uint64_t address;
    uint64_t size;
};

/* As a REPLY's PrivateData, the most that the unit allows; then what is asked for, and agreed. */
struct zf_io_parameters {
    uint32_t version; /* REPLY only */
    uint32_t depth;
    uint32_t transfer;
    uint32_t unit_count; /* PARAMETERS_REPLY only */
};

struct zf_io_command {
    uint8_t op;
    uint8_t flags;
    uint16_t unit;
    uint32_t size;
    uint64_t offset;
    uint64_t address; /* of the data, within the window */
};

struct zf_io_message {
    uint8_t type;
    uint8_t status;
    uint8_t answer_by;   /* the unit's interface, as zf_io_by() gives it; 0 for any */
    uint32_t channel;    /* the host's */
    uint64_t connection; /* given by the REPLY; 0 before that */
    uint64_t tag;        /* the host's to choose */
    union {
        struct {
            uint32_t change_id; /* differs after the controllers have changed */
            uint32_t slots;     /* bit N: slot N has a controller */
        } unit_info;
        struct { /* GET_PROFILE has only `slot` */
            uint8_t slot;
            uint8_t service_count;
            uint16_t unit_count;
            uint64_t guid;
            char name[ZF_IO_CONTROLLER_NAME_MAX + 1];
        } profile;
        struct { /* GET_SERVICES has only `slot` and `first` */
            uint8_t slot;
            uint8_t first;
            uint8_t count;
            struct zf_io_service_entry entries[ZF_IO_ENTRIES_PER_MESSAGE];
        } services;
        struct zf_io_request request;
        struct zf_io_parameters parameters;
        struct zf_io_command command;
        struct {
            uint8_t op;
            uint8_t flags;
            uint16_t unit;
            uint64_t unit_size; /* also after OUT_OF_RANGE */
        } response;
    };
};

/* Returns the size. */
size_t zf_io_encode(const struct zf_io_message *message, uint8_t out[ZF_IO_MESSAGE_MAX]);

/* False for another version, an unknown type, or too few bytes. Bytes past the last are ignored. */
bool zf_io_decode(const uint8_t *bytes, size_t size, struct zf_io_message *message);

/* "out of range", ... */
const char *zf_io_status_text(unsigned status);

/* The layouts, from which the codec and the dissectors work. */

enum zf_io_field_form {
    ZF_IO_AS_NUMBER,
    ZF_IO_AS_HEX,
    ZF_IO_AS_TEXT, /* padded with zeros, of which there need be none */
    ZF_IO_AS_PORT_GUID,
};

struct zf_io_field {
    const char *name; /* NULL after the last */
    uint8_t at;       /* in the message */
    uint8_t size;
    enum zf_io_field_form form;
    uint16_t member; /* its offset in a struct zf_io_message */
};

struct zf_io_layout {
    const char *name;
    unsigned step;                    /* from 2 to 5; 0 once the connection is in use */
    const struct zf_io_field *fields; /* after the header */
};

/* But for byte 0, which is ZF_IO_VERSION. */
extern const struct zf_io_field zf_io_header_fields[];

/* NULL for an unknown type. */
const struct zf_io_layout *zf_io_layout_of(unsigned type);
