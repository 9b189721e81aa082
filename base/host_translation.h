/*
 * ZF_HOST_TRANSLATE, through the queues of base/host_queue.h. It asks where the byte at `address`,
 * a multiple of ZF_HOST_TRANSLATE_ALIGN, lies in its memory. `size` is that of the answer, which is
 * left in the buffer.
 */
#pragma once

#include <stdint.h>

enum {
    ZF_HOST_TRANSLATE_ALIGN = 64,
    ZF_HOST_TRANSLATE_FRESH = 1, /* in `argument`: the bridge's cache is not to answer */
};

struct zf_host_translation {
    uint64_t media_address;
    uint32_t span; /* bytes from there that lie together, with the same rights */
    uint16_t sid, cid;
    uint8_t writable;
    uint8_t cached;
    uint8_t reserved[6];
};
