/* Every field that some packet kind has, under its Gen-Z 1.1 name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum zf_wire_format {
    ZF_WIRE_NUMBER, /* up to 32 bits, in decimal */
    ZF_WIRE_HEX,    /* up to 64 bits, too many for a JSON number: "0x1000" */
    ZF_WIRE_BYTES,  /* two hex digits a byte, in wire order */
    ZF_WIRE_UUID,
};

/* A flag whose meaning is not public has its abbreviation for a title. */
#define ZF_WIRE_FIELDS(X)                                                  \
    X(DCID, "dcid", "Destination CID", NUMBER, NULL)                       \
    X(MGID, "mgid", "Multicast group ID", NUMBER, NULL)                    \
    X(LEN, "len", "Length in words", NUMBER, NULL)                         \
    X(VC, "vc", "Virtual channel", NUMBER, NULL)                           \
    X(OPCODE, "opcode", "Opcode", NUMBER, NULL)                            \
    X(PCRC, "pcrc", "Prelude CRC", NUMBER, NULL)                           \
    X(OCL, "ocl", "OpClass", NUMBER, zf_ocl_name)                          \
    X(TAG, "tag", "Tag", NUMBER, NULL)                                     \
    X(SCID, "scid", "Source CID", NUMBER, NULL)                            \
    X(AKEY, "akey", "Access Key", NUMBER, NULL)                            \
    X(DEADLINE, "deadline", "Deadline", NUMBER, NULL)                      \
    X(ECN, "ecn", "Congestion seen", NUMBER, NULL)                         \
    X(GC, "gc", "Subnet IDs present", NUMBER, NULL)                        \
    X(NH, "nh", "Next Header present", NUMBER, NULL)                       \
    X(PM, "pm", "Performance marker", NUMBER, NULL)                        \
    X(DSID, "dsid", "Destination SID", NUMBER, NULL)                       \
    X(GMCP, "gmcp", "Global multicast prefix", NUMBER, NULL)               \
    X(SSID, "ssid", "Source SID", NUMBER, NULL)                            \
    X(LP, "lp", "LPD field present", NUMBER, NULL)                         \
    X(TA, "ta", "Translated address", NUMBER, NULL)                        \
    X(RK, "rk", "R-Key present", NUMBER, NULL)                             \
    X(TC, "tc", "Target cache", NUMBER, NULL)                              \
    X(NS, "ns", "No snoop", NUMBER, NULL)                                  \
    X(UN, "un", "Unreliable", NUMBER, NULL)                                \
    X(PU, "pu", "Persistent update", NUMBER, NULL)                         \
    X(RC, "rc", "RC flag", NUMBER, NULL)                                   \
    X(MS, "ms", "Meta size", NUMBER, NULL)                                 \
    X(PD, "pd", "PD flag", NUMBER, NULL)                                   \
    X(FPS, "fps", "Forward progress screen", NUMBER, NULL)                 \
    X(RD_SIZE, "rd_size", "Read size", NUMBER, NULL)                       \
    X(PAD_CNT, "pad_cnt", "Padding bytes", NUMBER, NULL)                   \
    X(RKEY, "rkey", "R-Key", NUMBER, NULL)                                 \
    X(ADDR, "addr", "Address", HEX, NULL)                                  \
    X(MASK, "mask", "Byte mask", HEX, NULL)                                \
    X(PAYLOAD, "payload", "Payload", BYTES, NULL)                          \
    X(REASON, "reason", "Reason", NUMBER, zf_reason_name)                  \
    X(RS, "rs", "Reason-specific", NUMBER, NULL)                           \
    X(RNR_QD, "rnr_qd", "Retry interval or queue depth", NUMBER, NULL)     \
    X(DR, "dr", "Directed relay", NUMBER, NULL)                            \
    X(DR_IFACE, "dr_iface", "Directed relay interface", NUMBER, NULL)      \
    X(MGR_UUID, "mgr_uuid", "Manager UUID", UUID, NULL)                    \
    X(CV, "cv", "CID valid", NUMBER, NULL)                                 \
    X(SV, "sv", "SID valid", NUMBER, NULL)                                 \
    X(IV, "iv", "Interface or instance ID valid", NUMBER, NULL)            \
    X(EVENT, "event", "Event", NUMBER, zf_event_name)                      \
    X(RC_CID, "rc_cid", "Root cause CID", NUMBER, NULL)                    \
    X(RC_SID, "rc_sid", "Root cause SID", NUMBER, NULL)                    \
    X(IFACE_ID, "iface_id", "Interface", NUMBER, NULL)                     \
    X(EVENT_ID, "event_id", "Event ID", NUMBER, NULL)                      \
    X(ES, "es", "Event-specific", NUMBER, NULL)                            \
    X(MSG_SIZE, "msg_size", "Message size", NUMBER, NULL)                  \
    X(MSG_ID, "msg_id", "Message ID", NUMBER, NULL)                        \
    X(RSP_CTXID, "rsp_ctxid", "Responder context", NUMBER, NULL)           \
    X(REQ_CTXID, "req_ctxid", "Requester context", NUMBER, NULL)           \
    X(VECTOR, "vector", "Interrupt vector", NUMBER, NULL)                  \
    X(COOKIE, "cookie", "Notification cookie", NUMBER, NULL)               \
    X(WOFF, "woff", "Write offset", NUMBER, NULL)                          \
    X(CH, "ch", "CH flag", NUMBER, NULL)                                   \
    X(SDR, "sdr", "SDR flag", NUMBER, NULL)                                \
    X(ER, "er", "ER flag", NUMBER, NULL)                                   \
    X(CA, "ca", "CA flag", NUMBER, NULL)                                   \
    X(INSTANCE_ID, "instance_id", "Instance ID", NUMBER, NULL)             \
    X(RT, "rt", "Receive tag present", NUMBER, NULL)                       \
    X(RCV_TAG, "rcv_tag", "Receive tag", BYTES, NULL)                      \
    X(NP, "np", "NP flag", NUMBER, NULL)                                   \
    X(TP, "tp", "Times present", NUMBER, NULL)                             \
    X(GU, "gu", "Time unit", NUMBER, NULL)                                 \
    X(GTC_CID, "gtc_cid", "Grandmaster CID", NUMBER, NULL)                 \
    X(GTC_SID, "gtc_sid", "Grandmaster SID", NUMBER, NULL)                 \
    X(MASTER_TIME, "master_time", "Master time", HEX, NULL)                \
    X(PROP_DELAY, "prop_delay", "Propagation delay", NUMBER, NULL)         \
    X(WORD_SIZE, "word_size", "Word size", NUMBER, zf_word_size_name)      \
    X(SIGNED, "signed", "Signed comparison", NUMBER, NULL)                 \
    X(OPERAND, "operand", "Operand", HEX, NULL)                            \
    X(EXPECTED, "expected", "Expected value", HEX, NULL)                   \
    X(OLD, "old", "Old value", HEX, NULL)                                  \
    X(SIZE, "size", "Bytes to move", NUMBER, NULL)                         \
    X(PIECE, "piece", "Piece of a large read", NUMBER, NULL)               \
    X(TB, "tb", "Two buffers", NUMBER, NULL)                               \
    X(OTHER_CID, "other_cid", "Other party's CID", NUMBER, NULL)           \
    X(OTHER_SID, "other_sid", "Other party's SID", NUMBER, NULL)           \
    X(OTHER_RKEY, "other_rkey", "Other buffer's R-Key", NUMBER, NULL)      \
    X(OTHER_ADDR, "other_addr", "Other buffer's address", HEX, NULL)       \
    X(SOD_ID, "sod_id", "Strong ordering domain", NUMBER, NULL)            \
    X(SOD_SEQ, "sod_seq", "Place in the domain", NUMBER, NULL)             \
    X(SOD_OPEN, "sod_open", "Unconfirmed before it", NUMBER, NULL)         \
    X(INCARNATION, "incarnation", "Responder's incarnation", NUMBER, NULL) \
    X(HELD, "held", "Held for its turn", NUMBER, NULL)                     \
    X(MEDIA_ADDR, "media_addr", "Translated page", HEX, NULL)              \
    X(WRITABLE, "writable", "May be written", NUMBER, NULL)                \
    X(LIFETIME, "lifetime", "Milliseconds in a cache", NUMBER, NULL)       \
    X(DIFFERENT, "different", "Places that differ", NUMBER, NULL)          \
    X(STRIDE, "stride", "Bytes from place to place", NUMBER, NULL)         \
    X(FOUND, "found", "Places found", NUMBER, NULL)                        \
    X(FIRST, "first", "Offset of the first place", NUMBER, NULL)           \
    X(INNER, "inner", "Encapsulated packets", BYTES, NULL)                 \
    X(BODY, "body", "Body of unknown layout", BYTES, NULL)                 \
    X(NEXT_HDR, "next_hdr", "Next Header", BYTES, NULL)                    \
    X(ECRC, "ecrc", "End-to-end CRC", NUMBER, NULL)

#define ZF_WIRE_FIELD_ID(id, name, title, format, value_name) ZF_F_##id,

enum zf_wire_field_id {
    ZF_F_NONE, /* reserved bits */
    ZF_WIRE_FIELDS(ZF_WIRE_FIELD_ID) ZF_F_COUNT
};

struct zf_wire_field {
    const char *name;
    const char *title;
    enum zf_wire_format format;
    /* NULL if values have no names. An opcode's name needs the OpClass: see zf_opcode_name(). */
    const char *(*value_name)(unsigned value);
};

/* One field of one packet. */
struct zf_wire_value {
    uint64_t number;      /* for ZF_WIRE_NUMBER and ZF_WIRE_HEX */
    const uint8_t *bytes; /* for the other formats, else NULL */
    /* The bytes of the packet that it touches, from its first part to its last. */
    uint16_t offset, size;
    uint8_t field; /* enum zf_wire_field_id */
};

extern const struct zf_wire_field zf_wire_fields[ZF_F_COUNT];

/* ZF_F_NONE if no field has that name. */
enum zf_wire_field_id zf_wire_field_named(const char *name);

/* Enough for any value of a packet. */
#define ZF_WIRE_TEXT_SIZE 1024

/* Prints a value in its field's format, with a final NUL, and returns the text's length. */
size_t zf_wire_print(char text[ZF_WIRE_TEXT_SIZE], const struct zf_wire_value *value);
