/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shows a view's registers as fields, from the tables in control/layout. */
#pragma once

#include "pcap-dissector/wireshark/packet.h"
#include "pcap-dissector/wireshark/view.h"

void zf_ws_registers_register(void);

/* A packet that carries the view's bytes gets their values. Any other gets the names alone. */
void zf_ws_registers_add(const struct zf_ws_packet *packet, const struct zf_ws_view *view,
                         proto_tree *tree);
