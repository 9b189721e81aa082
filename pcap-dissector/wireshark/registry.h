/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells Wireshark of our fields, subtrees and expert information. */
#pragma once

#include <epan/packet.h>
#include <epan/strutil.h>
#include <stdbool.h>
#include <stdint.h>
#include <wsutil/str_util.h>

#include "base/macros.h"

extern int zf_ws_protocol;

/* Registers the protocol and its findings. The rest of this file needs that first. */
void zf_ws_registry_open(void);

/* Each returns the ID. The filter name is "genz." and `name`. Both texts are copied. */
int zf_ws_field(const char *name, const char *title, enum ftenum type, int display,
                const void *value_names);
int zf_ws_subtree(void);

/* The names that `name_of` gives to the numbers below `count`, for zf_ws_field(). */
const value_string *zf_ws_value_names(const char *(*name_of)(unsigned value), unsigned count);

/* Marks an item as worked out, not read from the wire, and returns it. */
proto_item *zf_ws_generated(proto_item *item);

/* clang-format off */
#define ZF_WS_FINDINGS(X) \
    X(BAD_PCRC, "pcrc.bad", CHECKSUM, ERROR, "Bad PCRC") \
    X(BAD_ECRC, "ecrc.bad", CHECKSUM, ERROR, "Bad ECRC") \
    X(MALFORMED, "malformed", MALFORMED, ERROR, "Malformed") \
    X(FOREIGN, "link.unknown", UNDECODED, WARN, "Unknown version or kind of link header") \
    X(NO_LAYOUT, "no_layout", UNDECODED, NOTE, "Layout not public") \
    X(UNKNOWN_RECORD, "msg.unknown", UNDECODED, NOTE, "Unknown record") \
    X(DROPPED, "dropped", SEQUENCE, WARN, "Dropped") \
    X(RETRANSMISSION, "retransmission", SEQUENCE, NOTE, "Retransmission") \
    X(REPEATED_RESPONSE, "repeated_response", SEQUENCE, NOTE, "Repeated response") \
    X(NO_RESPONSE, "no_response", SEQUENCE, WARN, "No response seen") \
    X(REFUSED, "refused", RESPONSE_CODE, WARN, "Refused") \
    X(WRONG_SIZE, "wrong_size", PROTOCOL, WARN, "Response of the wrong size") \
    X(WRONG_REGISTER, "wrong_register", PROTOCOL, WARN, "Register with a wrong value")
/* clang-format on */

enum zf_ws_finding {
#define ZF_WS_FINDING_ID(id, name, group, severity, text) ZF_WS_##id,
    ZF_WS_FINDINGS(ZF_WS_FINDING_ID) ZF_WS_FINDING_COUNT
};

/* Each adds expert information to `item`, and the same words in brackets to the Info column. */
void zf_ws_flag(packet_info *pinfo, proto_item *item, enum zf_ws_finding finding);
ZF_PRINTF(4)
void zf_ws_report(packet_info *pinfo, proto_item *item, enum zf_ws_finding finding,
                  const char *format, ...);

/* FNV-1a, continued from `hash`. */
#define ZF_WS_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t zf_ws_hash(uint64_t hash, const void *bytes, size_t size);

/* A map that Wireshark empties for each capture file. Its keys are 64-bit numbers. */
wmem_map_t *zf_ws_index_new(void);
void *zf_ws_index_get(wmem_map_t *index, uint64_t key);
void zf_ws_index_set(wmem_map_t *index, uint64_t key, void *value);
