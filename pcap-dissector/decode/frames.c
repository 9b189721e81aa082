/* Splits a frame into its packets or link messages, and judges each. */
#include <inttypes.h>
#include <stdio.h>

#include "dataplane/wire/crc.h"
#include "dataplane/wire/envelope.h"
#include "dataplane/wire/seal.h"
#include "pcap-dissector/decode/decoder.h"

enum {
    PRELUDE_SIZE = 4
};

/* JSON has objects for packets only. */
static void remark(struct zf_decoder *decoder, const struct zf_frame_notes *notes, const char *text)
{
    if (!decoder->json)
        zf_out_end(&decoder->out, zf_print_remark(zf_out_begin(&decoder->out), notes, text));
}

static bool starts_packet(struct zf_span span)
{
    return span.size >= PRELUDE_SIZE && zf_pcrc_ok(span.at) &&
           zf_packet_size(span.at) >= ZF_PACKET_MIN && zf_packet_size(span.at) <= ZF_PACKET_MAX;
}

static void find_fault(struct zf_decoded *decoded, enum zf_crc_verdict crc, const char *before,
                       size_t number, const char *after)
{
    decoded->crc = crc;
    *zf_put(zf_put_number(zf_put(decoded->problem, before), number), after) = '\0';
}

static void judge(struct zf_decoded *decoded, struct zf_span span, enum zf_wire_status status)
{
    bool has_prelude = span.size >= PRELUDE_SIZE;
    size_t size = has_prelude ? zf_packet_size(span.at) : ZF_PACKET_MIN;

    decoded->crc = ZF_CRC_GOOD;
    decoded->problem[0] = '\0';
    if (has_prelude && !zf_pcrc_ok(span.at)) {
        find_fault(decoded, ZF_CRC_BAD, "bad PCRC, should be ",
                   zf_pcrc(zf_packet_vc(span.at), size), "");
    } else if (size < ZF_PACKET_MIN || size > ZF_PACKET_MAX) {
        find_fault(decoded, ZF_CRC_BAD, "malformed: no packet has ", size, " bytes");
    } else if (size > span.length) {
        find_fault(decoded, ZF_CRC_BAD, "malformed: the frame ends ", span.length,
                   " bytes into the packet");
    } else if (size > span.size) {
        find_fault(decoded, ZF_CRC_UNSEEN, "cut short after ", span.size, " bytes");
    } else if (!zf_ecrc_ok(span.at, size)) {
        decoded->crc = ZF_CRC_BAD;
        *zf_put_hex(zf_put(decoded->problem, "bad ECRC, should be "), zf_ecrc(span.at, size)) = 0;
    } else if (status == ZF_WIRE_BAD_LENGTH) {
        find_fault(decoded, ZF_CRC_GOOD, "malformed: ", size, " bytes do not suit its flags");
    }
}

/* `header` is NULL for a packet that came without one. */
static void show_packet(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                        const struct zf_link_header *header, struct zf_span span)
{
    struct zf_decoded decoded;
    char *at = zf_out_begin(&decoder->out);

    judge(&decoded, span, zf_wire_decode(span.at, span.size, &decoded.packet));
    decoded.name = decoded.packet.kind
                       ? zf_opcode_name(zf_packet_ocl(span.at), zf_packet_opcode(span.at))
                       : NULL;
    if (decoder->json) {
        /* Scripts may count on `body` wherever Gen-Z has no public layout, whatever ours is. */
        if (decoded.packet.kind && decoded.packet.kind->project_defined)
            zf_wire_add_body(span.at, span.size, &decoded.packet);
        at = zf_print_packet_json(at, notes, &decoded);
    } else {
        at = zf_print_packet_line(at, notes, &decoded);
        if (decoder->verbose)
            at = zf_print_packet_fields(header ? zf_print_link_header(at, header) : at, &decoded);
    }
    zf_out_end(&decoder->out, at);
}

/* Moves past a packet. False if there is no telling where the next would start. */
static bool pass_packet(struct zf_span *span)
{
    size_t size = zf_bundle_next(span->at, span->size);
    bool trusted = size && zf_pcrc_ok(span->at);

    zf_span_skip(span, size);
    return trusted || (size && starts_packet(*span));
}

static void show_bundle(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                        const struct zf_link_header *header, struct zf_span span)
{
    unsigned left = header->count;
    char text[80];

    do {
        show_packet(decoder, notes, header, span);
    } while (--left && pass_packet(&span) && span.size);
    if (!left)
        return;
    snprintf(text, sizeof(text), "[%u more of the frame's %u packets %s]", left, header->count,
             span.size < span.length ? "did not fit in the capture" : "cannot be found");
    remark(decoder, notes, text);
}

static void show_message(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                         const struct zf_link_header *header, struct zf_span span)
{
    struct zf_message_reader reader = {span.at, span.size};
    struct zf_message_record record;
    bool shown = false;

    for (; !decoder->json && zf_message_next(&reader, &record); shown = true) {
        char *at = zf_print_record(zf_out_begin(&decoder->out), notes, &record, decoder->verbose);

        zf_out_end(&decoder->out, decoder->verbose ? zf_print_link_header(at, header) : at);
    }
    if (span.size < span.length && (reader.malformed || !shown))
        remark(decoder, notes, "link message [cut short]");
    else if (reader.malformed)
        remark(decoder, notes, "link message [malformed]");
    else if (!shown)
        remark(decoder, notes, "link message of no known type");
}

/* There is no key here to check its tag with. */
static bool pass_seal(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                      struct zf_span *span)
{
    char text[80];

    if (span->size < ZF_SEAL_SIZE) {
        remark(decoder, notes,
               span->length < ZF_SEAL_SIZE ? "[malformed: the frame ends in its seal]"
                                           : "[cut short in the seal]");
        return false;
    }
    snprintf(text, sizeof(text), "seal (zfab's own) for path %u, counter %" PRIu64,
             zf_link_header_load(span->at).link_id, zf_seal_counter(span->at));
    if (decoder->verbose)
        remark(decoder, notes, text);
    zf_span_skip(span, ZF_SEAL_SIZE);
    return true;
}

/* False if it encloses nothing. */
static bool pass_envelope(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                          struct zf_span *span)
{
    if (span->size < ZF_ENVELOPE_SIZE) {
        remark(decoder, notes, "[cut short in the envelope]");
        return false;
    }

    struct zf_envelope envelope = zf_envelope_load(span->at);
    char text[80];
    snprintf(text, sizeof(text), "envelope (zfab's own) %u%s", envelope.sequence,
             envelope.flags & ZF_ENVELOPE_KNOCK ? ", a knock"
             : envelope.is_empty                ? ", empty"
                                                : "");
    if (decoder->verbose || envelope.is_empty)
        remark(decoder, notes, text);
    zf_span_skip(span, ZF_ENVELOPE_SIZE);
    return !envelope.is_empty;
}

static bool starts_envelope(struct zf_span span)
{
    if (span.size >= ZF_ENVELOPE_SIZE)
        return zf_is_envelope(span.at, span.size);
    return span.length >= ZF_ENVELOPE_SIZE && span.size > ZF_ENVELOPE_DOMAIN_AT &&
           zf_load_be16(span.at) == ZF_PTP_SYNC_V2 &&
           span.at[ZF_ENVELOPE_DOMAIN_AT] == ZF_PTP_DOMAIN;
}

static void show_link_frame(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                            struct zf_span span)
{
    decoder->genz_frames++;
    if (starts_envelope(span) && !pass_envelope(decoder, notes, &span))
        return;
    if (span.size && zf_is_seal(span.at) && !pass_seal(decoder, notes, &span))
        return;
    if (span.size < ZF_LINK_HEADER_SIZE) {
        remark(decoder, notes,
               span.length < ZF_LINK_HEADER_SIZE ? "[malformed: the frame ends in its link header]"
                                                 : "[cut short in the link header]");
        return;
    }

    struct zf_link_header header = zf_link_header_load(span.at);
    zf_span_skip(&span, ZF_LINK_HEADER_SIZE);
    if (header.version == ZF_LINK_VERSION && header.kind == ZF_LINK_MESSAGE) {
        show_message(decoder, notes, &header, span);
    } else if (header.version == ZF_LINK_VERSION && header.kind == ZF_LINK_PACKETS &&
               header.count) {
        show_bundle(decoder, notes, &header, span);
    } else {
        char text[80];

        snprintf(text, sizeof(text), "[malformed: a link header of version %u, kind %u, count %u]",
                 header.version, header.kind, header.count);
        remark(decoder, notes, text);
    }
}

void zf_decode_frame(struct zf_decoder *decoder, const struct zf_frame_notes *notes,
                     unsigned link_type, struct zf_span frame)
{
    decoder->frames++;
    if (zf_layers_unwrap(&decoder->carriers, link_type, &frame)) {
        show_link_frame(decoder, notes, frame);
    } else if (!zf_link_type_known(link_type)) {
        decoder->unread_frames++;
        decoder->unread_link_type = link_type;
    } else if (notes->comment) {
        remark(decoder, notes, "not Gen-Z");
    }
}

static bool is_sound_packet(struct zf_span span)
{
    size_t size = zf_bundle_next(span.at, span.size);

    return size && zf_ecrc_ok(span.at, size);
}

/* One flipped bit can make the start of a packet look like a link header, so look further. */
static bool starts_link_frame(struct zf_span span)
{
    if (zf_is_envelope(span.at, span.size))
        return true;
    if (span.size > ZF_SEAL_SIZE && zf_is_seal(span.at))
        zf_span_skip(&span, ZF_SEAL_SIZE);
    if (span.size <= ZF_LINK_HEADER_SIZE)
        return false;

    struct zf_link_header header = zf_link_header_load(span.at);
    zf_span_skip(&span, ZF_LINK_HEADER_SIZE);
    if (header.version != ZF_LINK_VERSION)
        return false;
    if (header.kind == ZF_LINK_PACKETS)
        return header.count && starts_packet(span);

    struct zf_message_reader reader = {span.at, span.size};
    struct zf_message_record record;
    return header.kind == ZF_LINK_MESSAGE && zf_message_next(&reader, &record);
}

static bool find_link_header(const struct zf_decoder *decoder, struct zf_span *span)
{
    static const unsigned guesses[] = {ZF_LINKTYPE_ETHERNET, ZF_LINKTYPE_RAW, ZF_LINKTYPE_SLL2,
                                       ZF_LINKTYPE_SLL};

    for (size_t i = 0; i < ZF_COUNT(guesses); i++) {
        struct zf_span inner = *span;

        if (zf_layers_unwrap(&decoder->carriers, guesses[i], &inner) &&
            (guesses[i] == ZF_LINKTYPE_ETHERNET || starts_link_frame(inner))) {
            *span = inner;
            return true;
        }
    }
    return starts_link_frame(*span);
}

void zf_decode_bytes(struct zf_decoder *decoder, const uint8_t *bytes, size_t size)
{
    /* Nothing says how long it was, so what is missing was left out of the paste. */
    struct zf_span span = {bytes, size, size + ZF_PACKET_MAX};
    struct zf_frame_notes notes = {.number = ++decoder->frames};

    if (!is_sound_packet(span) && find_link_header(decoder, &span)) {
        show_link_frame(decoder, &notes, span);
        return;
    }
    decoder->genz_frames++;
    do {
        show_packet(decoder, &notes, NULL, span);
    } while (starts_packet(span) && pass_packet(&span) && starts_packet(span));
}
