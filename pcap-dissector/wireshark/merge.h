/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The messages of managers that merge, within a Write MSG's payload. */
#pragma once

#include "pcap-dissector/wireshark/packet.h"

void zf_ws_merge_register(void);

/* If the packet has one, adds it to the tree and to the Info column. */
void zf_ws_merge_add(const struct zf_ws_packet *packet, proto_tree *tree);
