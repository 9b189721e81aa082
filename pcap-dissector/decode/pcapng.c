#include "pcap-dissector/decode/pcapng.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "dataplane/wire/frame.h"
#include "pcap-dissector/decode/layers.h"
#include "pcap-dissector/decode/output.h"

enum {
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    BLOCK_INTERFACE = 1,
    BLOCK_OLD_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_PACKET = 6,
    INTERFACE_HEADER_SIZE = 16,
    PACKET_HEADER_SIZE = 28,
    TRAILER_SIZE = 4,

    OPTION_HEADER_SIZE = 4,
    OPTION_END = 0,
    OPTION_COMMENT = 1,
    OPTION_NAME = 2,  /* of an interface */
    OPTION_FLAGS = 2, /* of a packet */
};

struct option {
    unsigned code;
    const uint8_t *value;
    size_t size;
};

static uint32_t load32(const struct zf_pcapng_reader *file, const uint8_t *at)
{
    return file->big_endian ? zf_load_be32(at) : zf_load32(at);
}

static unsigned load16(const struct zf_pcapng_reader *file, const uint8_t *at)
{
    return file->big_endian ? zf_load_be16(at) : (unsigned)(at[0] | at[1] << 8);
}

size_t zf_pcapng_block_size(struct zf_pcapng_reader *file, const uint8_t *block)
{
    if (zf_load32(block) == ZF_PCAPNG_SECTION)
        file->big_endian = zf_load_be32(block + 8) == BYTE_ORDER_MAGIC;
    return load32(file, block + 4);
}

/* Reads the option at `*offset`, and moves past it. */
static bool next_option(const struct zf_pcapng_reader *file, const uint8_t *block, size_t size,
                        uint64_t *offset, struct option *option)
{
    if (*offset + OPTION_HEADER_SIZE + TRAILER_SIZE > size)
        return false;

    const uint8_t *at = block + *offset;
    *option = (struct option){load16(file, at), at + OPTION_HEADER_SIZE, load16(file, at + 2)};
    *offset += OPTION_HEADER_SIZE + ZF_ROUND_UP(option->size, 4);
    return option->code != OPTION_END && *offset + TRAILER_SIZE <= size;
}

static void note_interface(struct zf_pcapng_reader *file, uint8_t *block, size_t size)
{
    if (size < INTERFACE_HEADER_SIZE + TRAILER_SIZE ||
        file->interface_count == ZF_PCAPNG_INTERFACES_MAX)
        return;

    struct zf_pcapng_interface *interface = ZF_APPEND(file->interfaces, file->interface_count);
    struct option option;

    file->interface = NULL;
    interface->link_type = load16(file, block + 8);
    for (uint64_t at = INTERFACE_HEADER_SIZE; next_option(file, block, size, &at, &option);)
        if (option.code == OPTION_NAME)
            zf_copy_printable(interface->name, sizeof(interface->name), option.value, option.size);
    memset(block + 8, 0, INTERFACE_HEADER_SIZE - 8);
    block[file->big_endian ? 9 : 8] = ZF_LINKTYPE_ETHERNET;
}

static void start_packet(struct zf_pcapng_reader *file, uint32_t interface)
{
    file->interface = interface < file->interface_count ? &file->interfaces[interface] : NULL;
    file->direction = NULL;
    file->comment[0] = '\0';
}

static void note_packet(struct zf_pcapng_reader *file, const uint8_t *block, size_t size, bool old)
{
    static const char *const directions[] = {NULL, "in", "out", NULL};
    struct option option;

    if (size < PACKET_HEADER_SIZE)
        return;
    start_packet(file, old ? load16(file, block + 8) : load32(file, block + 8));

    uint64_t at = PACKET_HEADER_SIZE + ZF_ROUND_UP((uint64_t)load32(file, block + 20), 4);
    while (next_option(file, block, size, &at, &option)) {
        if (option.code == OPTION_COMMENT && !file->comment[0])
            zf_copy_printable(file->comment, sizeof(file->comment), option.value, option.size);
        else if (option.code == OPTION_FLAGS && option.size == sizeof(uint32_t))
            file->direction = directions[load32(file, option.value) & 3];
    }
}

void zf_pcapng_note(struct zf_pcapng_reader *file, uint8_t *block, size_t size)
{
    uint32_t type = load32(file, block);

    if (type == BLOCK_PACKET || type == BLOCK_OLD_PACKET)
        note_packet(file, block, size, type == BLOCK_OLD_PACKET);
    else if (type == BLOCK_SIMPLE_PACKET)
        start_packet(file, 0);
    else if (type == BLOCK_INTERFACE)
        note_interface(file, block, size);
    else if (type == ZF_PCAPNG_SECTION)
        zf_pcapng_release(file);
}

void zf_pcapng_release(struct zf_pcapng_reader *file)
{
    free(file->interfaces);
    *file = (struct zf_pcapng_reader){.big_endian = file->big_endian};
}
