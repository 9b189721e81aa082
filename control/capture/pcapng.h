/* The blocks of a pcapng file, in this machine's byte order. Each function appends one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZF_PCAPNG_TEXT_MAX = 255,       /* a longer name or comment is cut */
    ZF_PCAPNG_STATISTICS_SIZE = 88, /* of that block */
    ZF_PCAPNG_OVERHEAD_MAX = 1024,  /* of any block, beyond a packet's own bytes */
    ZF_PCAPNG_SNAP_LENGTH = 65535,
};

/* The caller sees to it that there is room. */
struct zf_pcapng {
    uint8_t *bytes;
    size_t size;
};

void zf_pcapng_section(struct zf_pcapng *out, const char *comment);

/* Ethernet, with times in nanoseconds. Interfaces are numbered from 0 as they are appended. */
void zf_pcapng_interface(struct zf_pcapng *out, const char *name, const char *description);

struct zf_pcapng_packet {
    uint64_t time;
    const uint8_t *bytes;
    uint32_t size;
    bool inbound;
    const char *comment; /* or NULL */
};

/* `missed` counts the packets since the interface's previous one. */
void zf_pcapng_packet(struct zf_pcapng *out, uint32_t interface,
                      const struct zf_pcapng_packet *packet, uint64_t missed);

struct zf_pcapng_statistics {
    uint64_t start, end;
    uint64_t written, missed;
};

void zf_pcapng_statistics(struct zf_pcapng *out, uint32_t interface,
                          const struct zf_pcapng_statistics *statistics);
