/* Finds the link header in a captured frame, under whatever the capture and the network added. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The link types that are understood, by the numbers that capture files hold. */
enum zf_link_type {
    ZF_LINKTYPE_NULL = 0,
    ZF_LINKTYPE_ETHERNET = 1,
    ZF_LINKTYPE_RAW = 101,
    ZF_LINKTYPE_LOOP = 108,
    ZF_LINKTYPE_SLL = 113,
    ZF_LINKTYPE_IPV4 = 228,
    ZF_LINKTYPE_IPV6 = 229,
    ZF_LINKTYPE_SLL2 = 276,
};

struct zf_carriers {
    uint16_t ethertype;
    uint16_t udp_port; /* at either end */
};

struct zf_span {
    const uint8_t *at;
    size_t size;   /* that was captured */
    size_t length; /* that was sent; at least `size` */
};

static inline void zf_span_skip(struct zf_span *span, size_t count)
{
    *span = (struct zf_span){span->at + count, span->size - count, span->length - count};
}

bool zf_link_type_known(unsigned link_type);

/* Narrows `frame` to the link header and what follows it. False for other traffic. */
bool zf_layers_unwrap(const struct zf_carriers *carriers, unsigned link_type,
                      struct zf_span *frame);
