/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a capture has shown of one component's Control Space, found by following its pointers. */
#pragma once

#include "pcap-dissector/wireshark/view.h"

/* Pointers beyond this are not followed. */
#define ZF_WS_ADDRESS_MAX ((uint64_t)UINT32_MAX * ZF_POINTER_UNIT)

/* Lists of pointers to one place are searched no further than this. */
#define ZF_WS_POINTERS_MAX 16

struct zf_ws_pointer {
    const struct zf_ws_part *owner;
    const char *name; /* "Core.Interface0PTR" */
    enum zf_layout_id layout;
    const struct zf_layout_row *row;
    struct zf_ws_pointer *next;
};

/* A structure's bytes, as last read or written. */
struct zf_ws_image {
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
    bool known[ZF_LAYOUT_MAX_BYTES];
    bool written[ZF_LAYOUT_MAX_BYTES]; /* and acknowledged, but not read since */
    uint32_t written_in;               /* the frame of the latest acknowledgement */
    unsigned generation;               /* the map's, at that time */
};

/* A place that some pointer has led to, or Core. */
struct zf_ws_part {
    uint64_t address;
    struct zf_ws_pointer *pointers; /* the latest first; some may have changed since */
    int iface;                      /* the interface that it belongs to, or -1 */
    struct zf_ws_image *image;      /* NULL for a table, and until it is first needed */
};

struct zf_ws_map {
    wmem_tree_t *parts; /* by address, in the pointers' units */
    struct zf_ws_part *core;
    const struct zf_ws_part *relay; /* the Switch structure */
    unsigned highest_vc;
    unsigned generation; /* grows whenever the component may have been reset */
};

void zf_ws_map_init(struct zf_ws_map *map);

/* Adds the places that only `other` has, for it has turned out to be of the same component. */
void zf_ws_map_adopt(struct zf_ws_map *map, const struct zf_ws_map *other);

/* Takes in the bytes of a read response, and the pointers among them. */
void zf_ws_map_read(struct zf_ws_map *map, const struct zf_ws_view *view);

/* A write is under way, and then has been acknowledged in `frame`. */
void zf_ws_map_writing(const struct zf_ws_view *view);
void zf_ws_map_written(struct zf_ws_map *map, const struct zf_ws_view *view, uint32_t frame);

/* The next pointer, after `last` or from the start, that still leads to the part; or NULL. */
const struct zf_ws_pointer *zf_ws_next_pointer(const struct zf_ws_part *part,
                                               const struct zf_ws_pointer *last);

/* False if the capture has not shown the field. */
bool zf_ws_part_get(const struct zf_ws_part *part, zf_control_field field, uint64_t *value);

struct zf_ws_part *zf_ws_part_at(const struct zf_ws_map *map, uint64_t address);

bool zf_ws_leads_to_table(const struct zf_layout_row *pointer);
