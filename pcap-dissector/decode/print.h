/* How one packet, link message or remark is shown. */
#pragma once

#include "dataplane/wire/codec.h"
#include "dataplane/wire/link.h"
#include "dataplane/wire/message.h"
#include "pcap-dissector/decode/output.h"

/* What is known of a frame besides its bytes. A text that is absent is NULL. */
struct zf_frame_notes {
    uint64_t number; /* from 1, counting other traffic too, as Wireshark does */
    bool timed;
    int64_t time; /* since the first frame */
    const char *interface;
    const char *direction;
    const char *comment;
};

enum zf_crc_verdict {
    ZF_CRC_GOOD,
    ZF_CRC_UNSEEN, /* the packet's end was not captured */
    ZF_CRC_BAD,
};

struct zf_decoded {
    struct zf_wire_packet packet;
    const char *name; /* NULL if the opcode has none, or was not captured */
    enum zf_crc_verdict crc;
    char problem[128]; /* or empty */
};

/* Each of these writes whole lines at `at`, and returns where it stopped. */

char *zf_print_packet_json(char *at, const struct zf_frame_notes *frame,
                           const struct zf_decoded *decoded);
char *zf_print_packet_line(char *at, const struct zf_frame_notes *frame,
                           const struct zf_decoded *decoded);
char *zf_print_packet_fields(char *at, const struct zf_decoded *decoded);
char *zf_print_link_header(char *at, const struct zf_link_header *header);
char *zf_print_record(char *at, const struct zf_frame_notes *frame,
                      const struct zf_message_record *record, bool verbose);
char *zf_print_remark(char *at, const struct zf_frame_notes *frame, const char *remark);

/* The start of a line of zf_print_packet_fields(). */
char *zf_print_field_name(char *at, const char *name);

/* These add nothing unless the packet is a message of an IO connection. */
char *zf_print_io_summary(char *at, const struct zf_wire_packet *packet);
char *zf_print_io_fields(char *at, const struct zf_wire_packet *packet);
char *zf_print_io_json(char *at, const struct zf_wire_packet *packet);

/* Both add nothing unless the packet is a message of managers that merge. */
char *zf_print_merge_summary(char *at, const struct zf_wire_packet *packet);
char *zf_print_merge_json(char *at, const struct zf_wire_packet *packet);
