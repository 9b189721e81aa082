/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a read or write of Control Space into few enough words for the Info column. */
#pragma once

#include "pcap-dissector/wireshark/map.h"

/* Gives the view its subject and summary. Call it for a write before the map takes that in. */
void zf_ws_describe(wmem_allocator_t *pool, struct zf_ws_view *view);
