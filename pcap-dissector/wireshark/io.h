/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The messages of IO connections, within a Write MSG's payload. */
#pragma once

#include "pcap-dissector/wireshark/packet.h"

void zf_ws_io_register(void);

/* For any other packet, the first returns NULL and the second false. */
const char *zf_ws_io_summary(const struct zf_ws_packet *packet);
bool zf_ws_io_add(const struct zf_ws_packet *packet, proto_tree *tree);
