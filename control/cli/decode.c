/* `zfab decode`. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "pcap-dissector/decode/decoder.h"

enum {
    ETHERTYPE_MIN = 0x600 /* smaller numbers are lengths */
};

static enum zf_exit decode_file(struct zf_decoder *decoder, int fd, const char *name,
                                struct zf_error *error)
{
    enum zf_decode_end end = zf_decode_file(decoder, fd, error);

    if (end == ZF_DECODE_DONE)
        return ZF_EXIT_OK;
    zf_error_prefix(error, "%s", name);
    return end == ZF_DECODE_STOPPED ? ZF_EXIT_FAILED : ZF_EXIT_USAGE;
}

/* A paste without quotes arrives as many arguments. */
static bool decode_words(struct zf_decoder *decoder, char *const *words, struct zf_error *error)
{
    char *text;
    size_t length;
    FILE *joined = zf_or_exit(open_memstream(&text, &length));

    for (; *words; words++)
        fprintf(joined, "%s ", *words);
    fclose(joined);

    bool decoded = zf_decode_hex(decoder, text, length, error);
    free(text);
    return decoded;
}

static enum zf_exit decode_arguments(struct zf_decoder *decoder,
                                     const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *first = invocation->arguments[0];
    bool alone = invocation->argument_count == 1;

    if (alone && strcmp(first, "-") == 0)
        return decode_file(decoder, STDIN_FILENO, "standard input", error);

    int fd = alone ? open(first, O_RDONLY | O_CLOEXEC) : -1;
    int cause = errno;
    if (fd >= 0) {
        enum zf_exit status = decode_file(decoder, fd, first, error);

        close(fd);
        return status;
    }
    if (decode_words(decoder, invocation->arguments, error))
        return ZF_EXIT_OK;
    if (!alone)
        zf_error_prefix(error, "give one file, or hex");
    else if (strpbrk(first, "./") || (cause != ENOENT && cause != ENAMETOOLONG))
        zf_error_set(error, "cannot open %s: %s", first, strerror(cause));
    else
        zf_error_prefix(error, "'%.60s' is neither a file nor hex", first);
    return ZF_EXIT_USAGE;
}

static void explain_silence(const struct zf_decoder *decoder)
{
    if (decoder->unread_frames)
        zf_say("zfab: left out %" PRIu64 " frames of link type %u, which is not Ethernet, Linux "
               "cooked or raw IP",
               decoder->unread_frames, decoder->unread_link_type);
    if (!decoder->genz_frames && decoder->frames > decoder->unread_frames)
        zf_say("zfab: none of the %" PRIu64 " frames has EtherType 0x%04x or UDP port %u; see "
               "--ethertype and --udp-port",
               decoder->frames, decoder->carriers.ethertype, decoder->carriers.udp_port);
}

static enum zf_exit run_decode(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint64_t ethertype = ZF_ETHERTYPE;
    uint64_t udp_port = ZF_UDP_PORT;

    if (!zf_option_number(invocation, "ethertype", ETHERTYPE_MIN, UINT16_MAX, &ethertype, error) ||
        !zf_option_number(invocation, "udp-port", 1, UINT16_MAX, &udp_port, error))
        return ZF_EXIT_USAGE;

    struct zf_decoder *decoder = zf_alloc(1, sizeof(*decoder));
    decoder->carriers = (struct zf_carriers){ethertype, udp_port};
    decoder->json = zf_option_value(invocation, "json") != NULL;
    decoder->verbose = zf_option_value(invocation, "verbose") != NULL;
    decoder->out.fd = STDOUT_FILENO;
    zf_widen_pipe(STDOUT_FILENO);

    enum zf_exit status = decode_arguments(decoder, invocation, error);
    zf_out_flush(&decoder->out);
    if (decoder->out.failure == EPIPE) { /* the reader has seen enough, as `head` does */
        error->text[0] = '\0';
        status = ZF_EXIT_FAILED;
    } else if (decoder->out.failure) {
        zf_error_set(error, "cannot write to standard output: %s", strerror(decoder->out.failure));
        status = ZF_EXIT_FAILED;
    } else {
        explain_silence(decoder);
    }
    free(decoder);
    return status;
}

const struct zf_command zf_decode_command = {
    .name = "decode",
    .arguments = "FILE|-|HEX...",
    .summary = "Print the Gen-Z packets of a capture or a hex string",
    .description =
        "Reads pcap or pcapng, from standard input for '-', and needs no running fabric. Each "
        "line\n"
        "has the frame's number, its time since the first, source > destination, the operation\n"
        "and its main fields. Faults follow in brackets. HEX is a packet or a whole frame.",
    .examples = "zfab decode fabric.pcapng\n"
                "zfab capture -w - sw0.2 | zfab decode -\n"
                "zfab decode -v c3000063 06051000 00000020 00000000 00100000 0078dfc9",
    .options =
        (const struct zf_option[]){
            {"verbose", NULL, "Print every field", 'v'},
            {"json", NULL, "Print one JSON object a line for each packet"},
            {"ethertype", "N", "The EtherType of Gen-Z frames (default: 0x88b5)"},
            {"udp-port", "N", "The UDP port of Gen-Z datagrams (default: 28789)"},
            {NULL},
        },
    .run = run_decode,
};
