/* The IO message in a packet, as `zfab decode` and Wireshark both show it. */
#pragma once

#include "dataplane/wire/path_record.h"

enum {
    ZF_IO_ITEMS_MAX = 64,
    ZF_IO_VALUE_SIZE = 72,
};

struct zf_io_item {
    const struct zf_io_field *field;
    unsigned at;         /* in the payload */
    unsigned record;     /* from 1, for a field that a message repeats; otherwise 0 */
    const char *meaning; /* of its value, or NULL */
};

/* Its texts are printable ASCII. */
struct zf_io_reading {
    const uint8_t *payload;
    const char *name;
    unsigned step; /* of a connection's five, or 0 */
    bool failed;   /* its status says so */
    char summary[400];
    size_t count;
    struct zf_io_item items[ZF_IO_ITEMS_MAX];
};

/* False unless the packet holds the whole of such a message. */
bool zf_io_read_packet(const struct zf_wire_packet *packet, struct zf_io_reading *reading);

void zf_io_item_text(const struct zf_io_reading *reading, const struct zf_io_item *item,
                     char text[ZF_IO_VALUE_SIZE]);

/* Calls `visit` for each field of each message. Fields of one name have one form. */
void zf_io_each_field(void (*visit)(const struct zf_io_field *field));
