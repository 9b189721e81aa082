/* A file or a pipe, as a stream for libpcap. */
#pragma once

#include <stdio.h>

#include "pcap-dissector/decode/output.h"
#include "pcap-dissector/decode/pcapng.h"

struct zf_input {
    int fd;
    struct zf_out *out; /* flushed before each read, so a live pipe's packets never wait there */
    bool ended;
    int failure; /* an errno */

    uint8_t *bytes;
    size_t capacity;
    size_t start; /* of what has been read but not passed on */
    size_t end;

    bool by_block;     /* it is pcapng */
    size_t block_left; /* of the block that is being passed on */
    struct zf_pcapng_reader pcapng;
};

/* Reads until `count` bytes wait at `bytes + start`, or the input ends. Returns how many wait. */
size_t zf_input_fill(struct zf_input *input, size_t count);

/*
 * What is left of the input. A pcapng file is passed on one block at a time, so when libpcap
 * returns a packet, `pcapng` has the notes of that very packet.
 */
FILE *zf_input_stream(struct zf_input *input);

void zf_input_release(struct zf_input *input);
