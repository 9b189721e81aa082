/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out from a component's map which structures and tables lie at an address. */
#pragma once

#include "control/layout/shape.h"
#include "pcap-dissector/wireshark/map.h"

/* Gives the view its places. A header among its own bytes counts. */
void zf_ws_resolve(const struct zf_ws_map *map, struct zf_ws_view *view);

/* False if the table has no possible shape, when each byte that was not seen is `unseen`. */
bool zf_ws_shape(const struct zf_ws_map *map, const struct zf_ws_pointer *pointer, uint8_t unseen,
                 struct zf_table_shape *shape);

/* The fields that every structure starts with. */
struct zf_layout zf_ws_header_layout(void);
