/* Where frames come from: a capture, which libpcap reads, or hexadecimal text. */
#include <ctype.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "pcap-dissector/decode/decoder.h"
#include "pcap-dissector/decode/hex.h"
#include "pcap-dissector/decode/input.h"

#define HEX_MAX ZF_MIB
#define MAGIC_SIZE 4

bool zf_decode_hex(struct zf_decoder *decoder, const char *text, size_t length,
                   struct zf_error *error)
{
    uint8_t *bytes = zf_alloc(length + 1, 1);
    size_t size;
    bool parsed = zf_hex_parse(text, length, bytes, &size, error);

    if (parsed)
        zf_decode_bytes(decoder, bytes, size);
    free(bytes);
    return parsed;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static uint64_t time_of(const struct pcap_pkthdr *header)
{
    return (uint64_t)header->ts.tv_sec * ZF_SECOND + (uint64_t)header->ts.tv_usec;
}

/* Returns what libpcap last did. */
static int decode_frames(struct zf_decoder *decoder, pcap_t *capture,
                         const struct zf_pcapng_reader *pcapng)
{
    /* Of the link types that we know, this is the only one that libpcap renumbers. */
    unsigned link_type =
        pcap_datalink(capture) == DLT_RAW ? ZF_LINKTYPE_RAW : pcap_datalink(capture);
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    uint64_t first_time = 0;
    int result = PCAP_ERROR_BREAK;

    while (!decoder->out.failure && (result = pcap_next_ex(capture, &header, &bytes)) == 1) {
        const struct zf_pcapng_interface *interface = pcapng->interface;

        if (!decoder->frames)
            first_time = time_of(header);

        struct zf_frame_notes notes = {
            .number = decoder->frames + 1,
            .timed = true,
            .time = (int64_t)(time_of(header) - first_time),
            .interface = interface ? unless_empty(interface->name) : NULL,
            .direction = pcapng->direction,
            .comment = unless_empty(pcapng->comment),
        };
        zf_decode_frame(
            decoder, &notes, interface ? interface->link_type : link_type,
            (struct zf_span){bytes, header->caplen, ZF_MAX(header->caplen, header->len)});
    }
    return result;
}

static enum zf_decode_end decode_capture(struct zf_decoder *decoder, struct zf_input *input,
                                         struct zf_error *error)
{
    char cause[PCAP_ERRBUF_SIZE];
    FILE *stream = zf_input_stream(input);
    pcap_t *capture =
        pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, cause);

    if (!capture) {
        zf_error_set(error, "%s (%s)",
                     feof(stream) ? "it ends before its first packet" : "it is not pcap or pcapng",
                     cause);
        fclose(stream);
        return ZF_DECODE_INVALID;
    }

    bool stopped =
        decode_frames(decoder, capture, &input->pcapng) == PCAP_ERROR && !decoder->out.failure;
    if (stopped)
        zf_error_set(error, "%s, after %" PRIu64 " whole frame%s (%s)",
                     feof(stream) ? "it is cut short in the middle of a packet" : "it is damaged",
                     decoder->frames, decoder->frames == 1 ? "" : "s", pcap_geterr(capture));
    pcap_close(capture);
    return stopped ? ZF_DECODE_STOPPED : ZF_DECODE_DONE;
}

static bool starts_as_text(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < ZF_MIN(size, MAGIC_SIZE); i++)
        if (!isprint(bytes[i]) && !isspace(bytes[i]))
            return false;
    return size < MAGIC_SIZE || zf_load32(bytes) != ZF_PCAPNG_SECTION;
}

static bool decode_text(struct zf_decoder *decoder, struct zf_input *input, struct zf_error *error)
{
    size_t length = zf_input_fill(input, HEX_MAX + 1);

    if (length > HEX_MAX)
        return zf_fail(error, "it is not pcap or pcapng, and too long to be one frame in hex");
    if (zf_decode_hex(decoder, (const char *)input->bytes, length, error))
        return true;
    zf_error_prefix(error, "it is not pcap, pcapng or hex");
    return false;
}

static enum zf_decode_end decode_input(struct zf_decoder *decoder, struct zf_input *input,
                                       struct zf_error *error)
{
    size_t size = zf_input_fill(input, MAGIC_SIZE);

    if (!size)
        zf_error_set(error, "it is empty");
    else if (size >= 2 && input->bytes[0] == 0x1f && input->bytes[1] == 0x8b)
        zf_error_set(error, "it is compressed; use 'zcat FILE | zfab decode -'");
    else if (!starts_as_text(input->bytes, size))
        return decode_capture(decoder, input, error);
    else if (decode_text(decoder, input, error))
        return ZF_DECODE_DONE;
    return ZF_DECODE_INVALID;
}

enum zf_decode_end zf_decode_file(struct zf_decoder *decoder, int fd, struct zf_error *error)
{
    struct zf_input input = {.fd = fd, .out = &decoder->out};
    enum zf_decode_end end = decode_input(decoder, &input, error);

    if (input.failure) {
        zf_error_set(error, "it cannot be read: %s", strerror(input.failure));
        end = decoder->frames ? ZF_DECODE_STOPPED : ZF_DECODE_INVALID;
    }
    zf_input_release(&input);
    return end;
}
