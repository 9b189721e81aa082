/*
 * `zfab decode`. The first byte has its options. The rest is frames as captures.h has them, or else
 * a file: pcap, pcapng or hexadecimal. Whatever it is, the output is fit for a terminal or is JSON.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/capture/pcapng.h"
#include "dataplane/wire/frame.h"
#include "pcap-dissector/decode/decoder.h"
#include "tests/fuzz/host/captures.h"
#include "tests/fuzz/host/rig.h"
#include "tests/unit/wire/samples.h"

enum {
    JSON = 1,
    VERBOSE = 2,
    FILE_FOLLOWS = 4,
};

static struct zf_decoder decoder;
static int file;

static void start(void)
{
    file = memfd_create("input", MFD_CLOEXEC);
    decoder.out.fd = memfd_create("output", MFD_CLOEXEC);
    decoder.carriers = (struct zf_carriers){ZF_ETHERTYPE, ZF_UDP_PORT};
}

static void check_lines(const char *text, size_t size)
{
    rig_assert_printable(text, size);
    for (const char *line = text, *end; line < text + size; line = end + 1) {
        end = memchr(line, '\n', text + size - line);
        ck_assert_msg(end && end - line < ZF_OUT_ITEM_MAX / 4, "a line is unfinished or too long");

        /* Jansson has no integer for the upper half of a 64-bit field. */
        size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL;
        json_t *object = decoder.json ? json_loadb(line, end - line, flags, NULL) : json_object();
        ck_assert_msg(object, "not JSON: %.*s", (int)(end - line), line);
        json_decref(object);
    }
}

/* What it has written so far, and what it still holds. */
static void check_output(void)
{
    size_t written = lseek(decoder.out.fd, 0, SEEK_CUR);

    if (written) {
        char *text = zf_alloc(written, 1);

        ck_assert_int_eq(pread(decoder.out.fd, text, written, 0), written);
        lseek(decoder.out.fd, 0, SEEK_SET);
        check_lines(text, written);
        free(text);
    }
    check_lines(decoder.out.text, decoder.out.used);
    decoder.out.used = 0;
}

static void decode_file(struct zf_fuzz_input input)
{
    struct zf_error error;

    ck_assert(ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0);
    ck_assert_int_eq(pwrite(file, input.bytes, input.size, 0), input.size);
    if (zf_decode_file(&decoder, file, &error) != ZF_DECODE_DONE)
        rig_assert_printable(error.text, strlen(error.text));
}

static void run(struct zf_fuzz_input input)
{
    unsigned options = zf_fuzz_u8(&input);

    decoder.json = options & JSON;
    decoder.verbose = options & VERBOSE;
    decoder.frames = 0;
    if (options & FILE_FOLLOWS) {
        decode_file(input);
    } else {
        for (struct captured_frame frame = {0}; captures_next(&input, 1, &frame);) {
            zf_decode_frame(
                &decoder, &(struct zf_frame_notes){.number = 1, .comment = frame.comment},
                frame.link_type, (struct zf_span){frame.bytes, frame.size, frame.length});
            if (frame.iface == 1 && frame.size)
                zf_decode_bytes(&decoder, frame.bytes, frame.size);
        }
    }
    check_output();
}

static void seed_files(void)
{
    uint8_t frame[ZF_FRAME_HEADER_MAX + sizeof(sample_read)], blocks[4 * ZF_PCAPNG_OVERHEAD_MAX];
    size_t below = zf_frame_store_header(frame, &(struct zf_framing){.ethertype = ZF_ETHERTYPE},
                                         &(struct zf_station){0},
                                         &(struct zf_link_header){ZF_LINK_VERSION, .count = 1});
    uint32_t size = below + sizeof(sample_read);
    uint32_t pcap[] = {0xa1b2c3d4, 0x40002, 0, 0, 65535, ZF_LINKTYPE_ETHERNET, 1, 2, size, size};
    struct zf_pcapng pcapng = {blocks};

    memcpy(frame + below, sample_read, sizeof(sample_read));
    zf_fuzz_put_u8(FILE_FOLLOWS);
    zf_fuzz_put(pcap, sizeof(pcap));
    zf_fuzz_seed(frame, size);

    zf_pcapng_section(&pcapng, "a comment");
    zf_pcapng_interface(&pcapng, "sw0.1", "to host0.0");
    zf_pcapng_packet(&pcapng, 0, &(struct zf_pcapng_packet){1, frame, size, true, "dropped: x"}, 1);
    zf_pcapng_packet(&pcapng, 0, &(struct zf_pcapng_packet){2, frame, size}, 0);
    for (unsigned json = 0; json <= JSON; json++) {
        zf_fuzz_put_u8(FILE_FOLLOWS | json);
        zf_fuzz_seed(blocks, pcapng.size);
    }
    zf_fuzz_put_u8(FILE_FOLLOWS | VERBOSE);
    zf_fuzz_seed_text(
        "0x0000:  c300 0063 06:05:10:00 \\x00\\x00 0x0,0x20\n0000000000100000 0078dfc9");
}

static void seed(void)
{
    captures_seed((char[]){VERBOSE, 0});
    seed_files();
}

ZF_FUZZ_TARGET(decode, .max_size = CAPTURES_MAX_SIZE, .brief_runs = 1000, .start = start,
               .seed = seed, .run = run)
