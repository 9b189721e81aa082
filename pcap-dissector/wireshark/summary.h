/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A packet in words. `sighting` may be NULL, and texts last as long as the frame's dissection. */
#pragma once

#include "pcap-dissector/wireshark/exchange.h"

/* "5"; with a subnet "2:5"; "group 5"; behind a directed relay "peer of 5.1". */
const char *zf_ws_address(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                          bool source);

const char *zf_ws_summary(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting);
