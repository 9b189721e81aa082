#include "dataplane/wire/envelope.h"

enum {
    LENGTH_AT = 2,
    PTP_FLAGS_AT = 6,
    IDENTITY_AT = 20,
    INTERVAL_AT = 33,
    TLV_HEADER_SIZE = 4,

    /* Two-step, so that nothing on the way expects a time in it. */
    TWO_STEP_UNICAST = 0x0600,
    NO_INTERVAL = 0x7f,
    EXPERIMENTAL_TLV = 0x2004,
};

static void store_envelope(uint8_t *at, const struct zf_framing *framing, size_t enclosed,
                           const struct zf_envelope *envelope)
{
    memset(at, 0, ZF_ENVELOPE_SIZE);
    zf_store_be16(at, ZF_PTP_SYNC_V2);
    zf_store_be16(at + LENGTH_AT, ZF_ENVELOPE_SIZE + enclosed);
    at[ZF_ENVELOPE_DOMAIN_AT] = ZF_PTP_DOMAIN;
    zf_store_be16(at + PTP_FLAGS_AT, TWO_STEP_UNICAST);
    memcpy(at + IDENTITY_AT, framing->mac, ZF_MAC_SIZE);
    zf_store_be16(at + ZF_ENVELOPE_SEQUENCE_AT, envelope->sequence);
    at[INTERVAL_AT] = NO_INTERVAL;
    zf_store_be16(at + ZF_ENVELOPE_TLV_AT, EXPERIMENTAL_TLV);
    zf_store_be16(at + ZF_ENVELOPE_TLV_AT + 2,
                  ZF_ENVELOPE_SIZE - ZF_ENVELOPE_TLV_AT - TLV_HEADER_SIZE + enclosed);
    zf_store_be32(at + ZF_ENVELOPE_MARK_AT, ZF_ENVELOPE_MARK);
    at[ZF_ENVELOPE_FLAGS_AT] = envelope->flags;
}

void zf_envelope_insert(const struct zf_framing *framing, uint8_t *frame, size_t below,
                        size_t enclosed, const struct zf_envelope *envelope)
{
    uint8_t *at = frame + below - ZF_ENVELOPE_SIZE;
    uint8_t *address = at - (framing->udp ? ZF_UDP_SIZE - 2 : 2);

    memmove(frame - ZF_ENVELOPE_SIZE, frame, below);
    store_envelope(at, framing, enclosed, envelope);
    /* The receiver's, which need not be this port's own. */
    zf_store_be16(at + ZF_ENVELOPE_CHANNEL_AT, zf_load_be16(address));
    if (envelope->addressed_as_ptp)
        zf_store_be16(address, framing->udp ? ZF_PTP_EVENT_PORT : ZF_PTP_ETHERTYPE);
    if (framing->udp)
        zf_frame_finish_udp(zf_frame_ipv4(at + ZF_LINK_HEADER_SIZE),
                            ZF_ENVELOPE_SIZE - ZF_LINK_HEADER_SIZE + enclosed);
}

bool zf_envelope_open(const struct zf_framing *framing, const uint8_t *frame, size_t size,
                      struct zf_frame_view *view, struct zf_envelope *envelope)
{
    struct zf_frame_view outer = zf_frame_open(framing, frame, size);
    bool addressed_as_ptp = outer.kind == ZF_FRAME_FOREIGN;

    if (addressed_as_ptp) {
        struct zf_framing ptp = *framing;

        ptp.ethertype = ZF_PTP_ETHERTYPE;
        ptp.udp_port = ZF_PTP_EVENT_PORT;
        outer = zf_frame_open(&ptp, frame, size);
    }

    const uint8_t *at = frame + outer.offset;
    if (outer.kind != ZF_FRAME_GENZ || !zf_is_envelope(at, outer.size) ||
        zf_load_be16(at + ZF_ENVELOPE_CHANNEL_AT) != zf_framing_channel(framing))
        return false;
    *envelope = zf_envelope_load(at);
    envelope->addressed_as_ptp = addressed_as_ptp;
    *view = (struct zf_frame_view){ZF_FRAME_GENZ, outer.offset + ZF_ENVELOPE_SIZE,
                                   outer.size - ZF_ENVELOPE_SIZE, outer.ipv4};
    return true;
}

struct zf_frame_view zf_frame_open_any(const struct zf_framing *framing, const uint8_t *frame,
                                       size_t size)
{
    struct zf_envelope envelope;
    struct zf_frame_view view;

    return zf_envelope_open(framing, frame, size, &view, &envelope)
               ? view
               : zf_frame_open(framing, frame, size);
}
