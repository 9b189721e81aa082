/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A packet in a line, for the Info column. Texts last as long as the frame's dissection. */
#pragma once

#include "pcap-dissector/wireshark/exchange.h"

/* "5", with a subnet "2:5", and for multicast "group 5". */
const char *zf_ws_address(const struct zf_ws_packet *packet, bool source);

/* `sighting` may be NULL. */
const char *zf_ws_summary(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting);
