/* Turns frames into text or JSON. It keeps nothing from one frame to the next. */
#pragma once

#include "base/error.h"
#include "pcap-dissector/decode/layers.h"
#include "pcap-dissector/decode/print.h"

struct zf_decoder {
    struct zf_carriers carriers;
    bool json;
    bool verbose;

    uint64_t frames;
    uint64_t genz_frames;
    uint64_t unread_frames; /* of a link type that is not understood */
    unsigned unread_link_type;
    struct zf_out out;
};

/* frames.c */

/* Shows the frame if it is Gen-Z. */
void zf_decode_frame(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                     unsigned link_type, struct zf_span frame);

/* Shows bytes that may start at the Ethernet, IP or link header, or at a packet. */
void zf_decode_bytes(struct zf_decoder *decoder, const uint8_t *bytes, size_t size);

/* sources.c */

/* False, having shown nothing, unless `text` is hexadecimal as hex.h describes. */
bool zf_decode_hex(struct zf_decoder *decoder, const char *text, size_t length,
                   struct zf_error *error);

enum zf_decode_end {
    ZF_DECODE_DONE,    /* or the output has failed */
    ZF_DECODE_STOPPED, /* all that came before the cut or the damage was shown */
    ZF_DECODE_INVALID, /* it is no capture */
};

/* Reads pcap, pcapng or hexadecimal text to its end. */
enum zf_decode_end zf_decode_file(struct zf_decoder *decoder, int fd, struct zf_error *error);
