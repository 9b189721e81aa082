/*
 * What a peer lacks of the operations that its kind of component may have. A member uses such a
 * peer through an OpCode Set without them, so that they are enabled only where both ends agree.
 */
#pragma once

#include "control/layout/field.h"
#include "dataplane/wire/repertoire.h"

struct zf_member;

/* For each of zf_data_ocls, two bits for each opcode, as in an OpCode Set table. */
struct zf_roles {
    uint64_t of[ZF_DATA_CLASSES];
};

/* The fields of a table, in the same order. */
extern const zf_control_field zf_supported_fields[ZF_DATA_CLASSES];
extern const zf_control_field zf_enabled_fields[ZF_DATA_CLASSES];

/* The member's own roles that have no counterpart in `peer`. False if there are none. */
bool zf_roles_unmatched(const struct zf_member *member, const struct zf_member *peer,
                        struct zf_roles *unmatched);
