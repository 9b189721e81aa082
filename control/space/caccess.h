/* C-Access: what those who are not a component's manager may read and write in band. */
#pragma once

#include "control/space/map.h"
#include "dataplane/wire/control.h"

enum zf_caccess_verdict {
    ZF_CACCESS_OFF, /* no page of the request has its R-Keys enabled */
    ZF_CACCESS_OPEN,
    ZF_CACCESS_CLOSED,
};

enum zf_caccess_verdict zf_caccess_judge(const struct zf_space *space,
                                         const struct zf_control_request *request);

/* Zeroes, in what a holder of an R-Key has read, the fields that would help it pose as another. */
void zf_caccess_redact(struct zf_space *space, const struct zf_control_request *request,
                       uint8_t *bytes);

/* An entry of a bridge's table of control windows. False for a slot beyond those in use. */
bool zf_space_control_window(const struct zf_space *space, unsigned slot, uint8_t *entry);

enum {
    ZF_CACCESS_STRUCTURES = 4,
    ZF_CACCESS_ROWS = 1024, /* the room that each has for keys */
    ZF_CACCESS_TABLE_BYTES = ZF_CACCESS_ROWS * ZF_CACCESS_KEYS_BYTES,
};

static inline bool zf_caccess_holds_keys(uint64_t address)
{
    return address - ZF_AT_CACCESS_KEYS < ZF_CACCESS_STRUCTURES * ZF_CACCESS_TABLE_BYTES;
}
