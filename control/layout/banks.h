/* The Requester Bank and Responder Bank structures, to which a free pointer of Core leads. */
#pragma once

#include "control/layout/directory.h"

#define ZF_BANKS_POINTER ZF_CORE_StructPTR10

/* ICAP1Control.OpClassSelect */
#define ZF_OPCLASS_SELECT_P2P64 2

static inline bool zf_iface_selects_p2p(const uint8_t *iface)
{
    return zf_field_get(iface, ZF_IFACE_ICAP1Control_OpClassSelect) == ZF_OPCLASS_SELECT_P2P64;
}

/* The ProjectLayoutUUID of both. */
extern const uint8_t zf_banks_uuid[ZF_UUID_BYTES];

bool zf_is_requester_banks(const uint8_t bytes[ZF_REQUESTER_BANKS_BYTES]);

/* Appends the regions of a bridge's banks to those of its directory. */
bool zf_banks_list(const struct zf_control_reader *reader, const uint8_t *structure,
                   struct zf_directory_entry **entries, size_t *count, struct zf_error *error);
