/*
 * Link messages, which are our own: what follows a link header of kind ZF_LINK_MESSAGE.
 *
 * A message is a list of records, each a type (1 byte), a length (2) and a value. It ends with the
 * frame or at type 0, so padding ends it. Numbers are big-endian; a text is its length (1) and its
 * bytes. A reader skips types that it does not know and bytes after the fields that it knows, so
 * releases can be mixed.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZF_RECORD_HEADER_SIZE = 3,
    ZF_SESSION_RECORD_SIZE = ZF_RECORD_HEADER_SIZE + 16,
    ZF_MESSAGE_MAX = 512,
    ZF_MESSAGE_SENT_MAX = 510, /* so that any but a probe fits the least MTU, with UDP and a seal */
    ZF_MESSAGE_NAME_SIZE = 64,
    ZF_MESSAGE_ITEM_SIZE = 160,
};

enum zf_message_type {
    ZF_MESSAGE_END,
    ZF_MESSAGE_SESSION,
    ZF_MESSAGE_HELLO,
    ZF_MESSAGE_DUPLICATE,
    ZF_MESSAGE_LINK,
    ZF_MESSAGE_PROBE,
    ZF_MESSAGE_PROBE_ACK,
    ZF_MESSAGE_ITEMS_WANTED,
    ZF_MESSAGE_ITEM,
    ZF_MESSAGE_FILE,
    ZF_MESSAGE_TYPES,
};

/* Starts every message on an established path. Alone, it is a keep-alive. */
struct zf_message_session {
    uint64_t from; /* the sender's session number */
    uint64_t to;   /* the receiver's */
};

struct zf_message_hello {
    uint64_t incarnation;  /* when the sending node started */
    uint64_t session;      /* grows each time that the sender loses the path */
    uint64_t peer_session; /* the receiver's, as last heard; or 0 */
    uint64_t file_digest;
    uint64_t keepalive; /* ns of silence after which the sender gives the path up */
    uint16_t path_id;   /* the link ID for messages to the sender */
    uint16_t mtu;
    uint8_t established; /* the sender needs no answer */
    char node[ZF_MESSAGE_NAME_SIZE];
    char port[ZF_MESSAGE_NAME_SIZE];
    char to_node[ZF_MESSAGE_NAME_SIZE];
    char to_port[ZF_MESSAGE_NAME_SIZE];
};

/* Tells a node that another process already is the node that it claims to be. */
struct zf_message_duplicate {
    uint64_t incarnation; /* of the one that came second */
    char node[ZF_MESSAGE_NAME_SIZE];
};

enum {
    ZF_PEER_STATE_VALID = 1,
    ZF_PEER_CID_VALID = 2,
    ZF_PEER_CLASS_VALID = 4,
    ZF_PEER_NONCE_VALID = 8,
    ZF_PEER_FABRIC_MANAGER = 16,
    ZF_PEER_IN_BAND_DISABLED = 32,
    ZF_PEER_RFC_DISABLED = 64,
    ZF_PEER_SID_VALID = 128,
};

/* The sender's end of one link. It is repeated until its version is acknowledged. */
struct zf_message_link {
    uint64_t serial;
    uint64_t peer_serial;
    uint16_t iface;
    uint16_t peer_iface;
    uint16_t link_id; /* for packets to the sender; 0 if its file has no such link */
    uint32_t version;
    uint32_t acknowledged; /* the receiver's version, as last heard */
    uint8_t answer_wanted;

    uint8_t flags; /* ZF_PEER_... */
    uint8_t c_state;
    uint16_t cid;
    uint16_t base_class;
    uint32_t component_incarnation;
    uint64_t nonce;
    uint32_t resets; /* how often the sender has asked for its peer to be reset */

    /* What users set on the live link. Both ends follow the greater `setting`. */
    uint64_t setting;
    uint8_t disabled;
    uint32_t loss; /* parts in a thousand million */
    uint32_t corrupt;
    uint32_t duplicate;
    uint64_t delay; /* ns */
    uint64_t jitter;
    uint64_t rate; /* bits a second */
    uint64_t seed;

    uint16_t sid; /* earlier releases leave it out */
};

/* A probe is padded until its frame fills this MTU. The acknowledgement is not. */
struct zf_message_probe {
    uint16_t mtu;
};

struct zf_message_items_wanted {
    uint32_t first;
};

/* One item of the sender's topology file, in the order of their names. */
struct zf_message_item {
    uint32_t index;
    uint32_t total;
    uint64_t digest;
    char name[ZF_MESSAGE_ITEM_SIZE];
};

/* What the sender's hello would say now. It is repeated until its version is acknowledged. */
struct zf_message_file {
    uint32_t version; /* how many files the sender has applied */
    uint32_t acknowledged;
    uint8_t answer_wanted;
    uint64_t digest;
    uint64_t keepalive;
};

struct zf_message_record {
    enum zf_message_type type;
    union {
        struct zf_message_session session;
        struct zf_message_hello hello;
        struct zf_message_duplicate duplicate;
        struct zf_message_link link;
        struct zf_message_probe probe;
        struct zf_message_items_wanted items_wanted;
        struct zf_message_item item;
        struct zf_message_file file;
    };
};

/* The layouts, in wire order. They drive the codec below. */

struct zf_message_field {
    const char *name;
    uint16_t offset; /* in struct zf_message_record */
    uint16_t size;   /* of the member; a number has as many bytes on the wire */
    bool is_text;
    bool is_optional; /* the record may end before it, and then it is 0 */
};

struct zf_message_layout {
    const char *name;
    const struct zf_message_field *fields;
    size_t field_count;
};

/* By type. ZF_MESSAGE_END has no fields. */
extern const struct zf_message_layout zf_message_layouts[ZF_MESSAGE_TYPES];

uint64_t zf_message_number(const struct zf_message_record *record,
                           const struct zf_message_field *field);

struct zf_message {
    size_t size;
    uint8_t bytes[ZF_MESSAGE_SENT_MAX];
};

/* False, with the message unchanged, if the record does not fit. */
bool zf_message_add(struct zf_message *message, const struct zf_message_record *record);

struct zf_message_reader {
    const uint8_t *at;
    size_t left;
    bool malformed; /* reading stopped at a record that is cut short, or has a bad text */
};

/* Reads the next record of a known type. False at the end. Texts have no control characters. */
bool zf_message_next(struct zf_message_reader *reader, struct zf_message_record *record);
