#include "control/capture/pcapng.h"

#include <string.h>

#include "base/macros.h"

enum block_type {
    SECTION_HEADER = 0x0a0d0d0a,
    INTERFACE_DESCRIPTION = 1,
    INTERFACE_STATISTICS = 5,
    ENHANCED_PACKET = 6,
};

enum option {
    OPT_COMMENT = 1,
    SHB_USERAPPL = 4,
    IF_NAME = 2,
    IF_DESCRIPTION = 3,
    IF_TSRESOL = 9,
    EPB_FLAGS = 2,
    EPB_DROPCOUNT = 4,
    ISB_STARTTIME = 2,
    ISB_ENDTIME = 3,
    ISB_IFRECV = 4,
    ISB_IFDROP = 5,
    ISB_USRDELIV = 8,
};

enum {
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    LINKTYPE_ETHERNET = 1,
    FLAG_INBOUND = 1,
    FLAG_OUTBOUND = 2,
};

/* Pads to a multiple of four bytes. */
static void put(struct zf_pcapng *out, const void *bytes, size_t size)
{
    size_t padded = ZF_ROUND_UP(size, 4);

    memcpy(out->bytes + out->size, bytes, size);
    memset(out->bytes + out->size + size, 0, padded - size);
    out->size += padded;
}

static void put_word(struct zf_pcapng *out, uint32_t word)
{
    put(out, &word, sizeof(word));
}

static void put_halves(struct zf_pcapng *out, uint16_t first, uint16_t second)
{
    put(out, (uint16_t[]){first, second}, 2 * sizeof(uint16_t));
}

/* The high word comes first in either byte order. */
static void put_time(struct zf_pcapng *out, uint64_t time)
{
    put_word(out, time >> 32);
    put_word(out, time);
}

static void put_option(struct zf_pcapng *out, enum option code, const void *value, size_t size)
{
    put_halves(out, code, size);
    put(out, value, size);
}

static void put_text(struct zf_pcapng *out, enum option code, const char *text)
{
    if (text)
        put_option(out, code, text, strnlen(text, ZF_PCAPNG_TEXT_MAX));
}

static void put_count(struct zf_pcapng *out, enum option code, uint64_t count)
{
    put_option(out, code, &count, sizeof(count));
}

static size_t begin_block(struct zf_pcapng *out, enum block_type type)
{
    size_t start = out->size;

    put_word(out, type);
    put_word(out, 0);
    return start;
}

static void end_block(struct zf_pcapng *out, size_t start)
{
    put_word(out, 0); /* the end of the options */

    uint32_t length = out->size + sizeof(length) - start;
    put_word(out, length);
    memcpy(out->bytes + start + sizeof(uint32_t), &length, sizeof(length));
}

void zf_pcapng_section(struct zf_pcapng *out, const char *comment)
{
    size_t start = begin_block(out, SECTION_HEADER);
    int64_t unknown_length = -1;

    put_word(out, BYTE_ORDER_MAGIC);
    put_halves(out, 1, 0);
    put(out, &unknown_length, sizeof(unknown_length));
    put_text(out, OPT_COMMENT, comment);
    put_text(out, SHB_USERAPPL, "zfab " ZF_VERSION);
    end_block(out, start);
}

void zf_pcapng_interface(struct zf_pcapng *out, const char *name, const char *description)
{
    size_t start = begin_block(out, INTERFACE_DESCRIPTION);
    uint8_t decimal_places = 9;

    put_halves(out, LINKTYPE_ETHERNET, 0);
    put_word(out, ZF_PCAPNG_SNAP_LENGTH);
    put_text(out, IF_NAME, name);
    put_text(out, IF_DESCRIPTION, description);
    put_option(out, IF_TSRESOL, &decimal_places, sizeof(decimal_places));
    end_block(out, start);
}

void zf_pcapng_packet(struct zf_pcapng *out, uint32_t interface,
                      const struct zf_pcapng_packet *packet, uint64_t missed)
{
    size_t start = begin_block(out, ENHANCED_PACKET);
    uint32_t flags = packet->inbound ? FLAG_INBOUND : FLAG_OUTBOUND;

    put_word(out, interface);
    put_time(out, packet->time);
    put_word(out, packet->size);
    put_word(out, packet->size);
    put(out, packet->bytes, packet->size);
    put_option(out, EPB_FLAGS, &flags, sizeof(flags));
    put_text(out, OPT_COMMENT, packet->comment);
    if (missed)
        put_count(out, EPB_DROPCOUNT, missed);
    end_block(out, start);
}

void zf_pcapng_statistics(struct zf_pcapng *out, uint32_t interface,
                          const struct zf_pcapng_statistics *statistics)
{
    size_t start = begin_block(out, INTERFACE_STATISTICS);

    put_word(out, interface);
    put_time(out, statistics->end);
    put_halves(out, ISB_STARTTIME, sizeof(uint64_t));
    put_time(out, statistics->start);
    put_halves(out, ISB_ENDTIME, sizeof(uint64_t));
    put_time(out, statistics->end);
    put_count(out, ISB_IFRECV, statistics->written + statistics->missed);
    put_count(out, ISB_IFDROP, statistics->missed);
    put_count(out, ISB_USRDELIV, statistics->written);
    end_block(out, start);
}
