/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Link messages, from the layouts in dataplane/wire/message.h. */
#pragma once

#include "pcap-dissector/wireshark/registry.h"

void zf_ws_message_register(void);

/* Returns where the message ends, or 0 if it is malformed. */
unsigned zf_ws_message_dissect(tvbuff_t *tvb, unsigned offset, packet_info *pinfo,
                               proto_tree *root);
