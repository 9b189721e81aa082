/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shows how a packet stands to the others in the capture. */
#pragma once

#include "pcap-dissector/wireshark/exchange.h"

void zf_ws_analysis_register(void);

/* `sighting` may be NULL. */
void zf_ws_analysis_add(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                        proto_tree *tree);
