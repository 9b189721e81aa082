/*
 * What libpcap leaves out of a pcapng file: interfaces' names, and packets' directions and
 * comments. Each block is shown here on its way to libpcap.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZF_PCAPNG_SECTION = 0x0a0d0d0a, /* the type of the first block, in either byte order */
    ZF_PCAPNG_BLOCK_MIN = 12,
    ZF_PCAPNG_INTERFACES_MAX = 1 << 20,
};

struct zf_pcapng_interface {
    unsigned link_type;
    char name[92];
};

struct zf_pcapng_reader {
    bool big_endian;
    struct zf_pcapng_interface *interfaces;
    size_t interface_count;

    /* Of the last packet. */
    const struct zf_pcapng_interface *interface; /* NULL if the file does not describe it */
    const char *direction;                       /* "in", "out" or NULL */
    char comment[512];
};

/* The size that a block states. It reads ZF_PCAPNG_BLOCK_MIN bytes. */
size_t zf_pcapng_block_size(struct zf_pcapng_reader *file, const uint8_t *block);

/*
 * Takes notes from a whole block. libpcap refuses a file whose interfaces differ in link type or
 * snap length, as those of merged captures do, so this also rewrites them to be alike.
 */
void zf_pcapng_note(struct zf_pcapng_reader *file, uint8_t *block, size_t size);

void zf_pcapng_release(struct zf_pcapng_reader *file);
