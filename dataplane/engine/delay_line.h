/* Packets that wait for their time, earliest first and otherwise in the order that they came. */
#pragma once

#include "dataplane/engine/packet_queue.h"
#include "dataplane/wire/header.h"

enum {
    ZF_DELAY_LINE_PACKETS = 1 << 17
};

struct zf_delayed {
    struct zf_record record;
    uint8_t bytes[ZF_PACKET_MAX];
    struct zf_delayed *next_free;
};

/* Zeroed memory is an empty line. It is large, and meant to be sparse. */
struct zf_delay_line {
    uint32_t count;
    uint32_t slots_used;
    uint64_t arrivals;
    struct zf_delayed *free_slots;
    struct zf_appointment {
        uint64_t due;
        uint64_t order;
        struct zf_delayed *packet;
    } heap[ZF_DELAY_LINE_PACKETS];
    struct zf_delayed slots[ZF_DELAY_LINE_PACKETS];
};

/* Room for a packet that is due at `due`, for the caller to fill; or NULL if the line is full. */
struct zf_delayed *zf_delay_line_add(struct zf_delay_line *line, uint64_t due);

/* When the first packet is due, or ZF_NEVER. */
uint64_t zf_delay_line_due(const struct zf_delay_line *line);

/* Takes the first packet out. Its room stays the caller's until zf_delay_line_free(). */
struct zf_delayed *zf_delay_line_take(struct zf_delay_line *line);
void zf_delay_line_free(struct zf_delay_line *line, struct zf_delayed *packet);
