/* An input as a series of captured frames, for `zfab decode` and for the dissector. */
#pragma once

#include "tests/fuzz/frame/fuzz.h"

enum {
    CAPTURES_MAX_SIZE = 16384
};

struct captured_frame {
    uint8_t *bytes; /* from the heap, and no more than were captured */
    size_t size;
    size_t length; /* on the wire */
    unsigned link_type;
    unsigned iface;
    bool inbound;
    const char *comment; /* or NULL */
};

/* Frees the last frame, and takes the next. Start with a zeroed one. */
bool captures_next(struct zf_fuzz_input *input, uint16_t fabric_id, struct captured_frame *frame);

/* Packets and messages of every kind, and a manager's discovery. Each seed starts with `prefix`. */
void captures_seed(const char *prefix);
