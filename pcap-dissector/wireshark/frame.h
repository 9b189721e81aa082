/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The dissector's way in: the link header, and the bundle or link message behind it. */
#pragma once

#include "pcap-dissector/wireshark/registry.h"

/* Where a frame was seen. */
struct zf_ws_point {
    uint32_t iface;      /* the capture interface */
    uint16_t fabric;     /* 0 for the capture's first fabric, and for frames that name none */
    uint64_t hop;        /* differs between interfaces, directions, links and senders */
    const char *dropped; /* why the node dropped it, or NULL */
    bool incomplete;     /* a snap length has hidden packets of some bundle in this file */
};

void zf_ws_register(void);
void zf_ws_hand_off(void);
