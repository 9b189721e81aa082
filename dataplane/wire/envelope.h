/*
 * The envelope, which is our own: what a Precision Time packet's frame has before its seal or link
 * header. It is a well-formed PTPv2 Sync whose one TLV holds the rest of the frame, because that is
 * the one kind of frame that every NIC with a clock stamps. docs/timestamps.md has the layout.
 */
#pragma once

#include "dataplane/wire/frame.h"

enum {
    ZF_PTP_ETHERTYPE = 0x88f7,
    ZF_PTP_EVENT_PORT = 319,
    ZF_PTP_SYNC_V2 = 0x0002, /* the first two bytes */
    ZF_PTP_DOMAIN = 247,     /* reserved by IEEE 1588, so no daemon is in it */

    ZF_ENVELOPE_DOMAIN_AT = 4,
    ZF_ENVELOPE_SEQUENCE_AT = 30,
    ZF_ENVELOPE_TLV_AT = 44,
    ZF_ENVELOPE_MARK_AT = 48,
    ZF_ENVELOPE_CHANNEL_AT = 52,
    ZF_ENVELOPE_FLAGS_AT = 54,
    ZF_ENVELOPE_SIZE = 56,

    ZF_ENVELOPE_MARK = 0x7a666162, /* "zfab" */
};

enum zf_envelope_flag {
    ZF_ENVELOPE_WANTS_PTP = 1,   /* the sender's NIC stamps, so it asks for PTP's own addresses */
    ZF_ENVELOPE_WANTS_KNOCK = 2, /* it stamps as it polls, so it asks for notice of each request */
    ZF_ENVELOPE_KNOCK = 4,
};

struct zf_envelope {
    uint16_t sequence;
    uint8_t flags;
    bool addressed_as_ptp; /* by its EtherType or UDP port, in place of the port's own */
    bool is_empty;
};

static inline bool zf_is_envelope(const uint8_t *at, size_t size)
{
    return size >= ZF_ENVELOPE_SIZE && zf_load_be16(at) == ZF_PTP_SYNC_V2 &&
           at[ZF_ENVELOPE_DOMAIN_AT] == ZF_PTP_DOMAIN &&
           zf_load_be32(at + ZF_ENVELOPE_MARK_AT) == ZF_ENVELOPE_MARK;
}

/* `at` is one for which zf_is_envelope() holds. */
static inline struct zf_envelope zf_envelope_load(const uint8_t *at)
{
    return (struct zf_envelope){.sequence = zf_load_be16(at + ZF_ENVELOPE_SEQUENCE_AT),
                                .flags = at[ZF_ENVELOPE_FLAGS_AT],
                                .is_empty = zf_load_be16(at + 2) <= ZF_ENVELOPE_SIZE};
}

/* What tells the ports on one interface apart, which PTP's addresses would hide. */
static inline unsigned zf_framing_channel(const struct zf_framing *framing)
{
    return framing->udp ? framing->udp_port : framing->ethertype;
}

/*
 * Puts an envelope after the first `below` bytes of a frame and before the next `enclosed`, an even
 * number. The frame then starts ZF_ENVELOPE_SIZE bytes earlier, and needs no padding.
 */
void zf_envelope_insert(const struct zf_framing *framing, uint8_t *frame, size_t below,
                        size_t enclosed, const struct zf_envelope *envelope);

/* False unless the frame has an envelope for this port. `view` is of what that encloses. */
bool zf_envelope_open(const struct zf_framing *framing, const uint8_t *frame, size_t size,
                      struct zf_frame_view *view, struct zf_envelope *envelope);

/* For those who only look: zf_frame_open(), but past an envelope if there is one. */
struct zf_frame_view zf_frame_open_any(const struct zf_framing *framing, const uint8_t *frame,
                                       size_t size);
