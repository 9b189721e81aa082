/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the registers in a read response that cannot be right, and adds them to its view. */
#pragma once

#include "pcap-dissector/wireshark/map.h"

/* Compares with what was written before frame `asked_in`. Call it before zf_ws_map_read(). */
void zf_ws_check_read_back(wmem_allocator_t *pool, const struct zf_ws_map *map,
                           struct zf_ws_view *view, uint32_t asked_in);

/* Checks headers, pointers and sizes. Call it after zf_ws_map_read(). */
void zf_ws_check_values(wmem_allocator_t *pool, const struct zf_ws_map *map,
                        struct zf_ws_view *view);
